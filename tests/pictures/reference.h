// The plain form of lite/pictures: each stage makes a whole picture, a pixel at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "oarlock/pictures.h"

namespace oarlock::testing {

using Bytes = std::vector<uint8_t>;

// Seeded by their count.
Bytes RandomBytes(size_t count);
int DepthOf(PixelFormat format);  // Of the luma, for NV21 and NV12.
// Of a picture without gaps.
size_t ByteCount(PixelFormat format, int64_t width, int64_t height);

// Rows of pixels in the format `channels`. `picture` has no gaps, and its chroma is in `pixels`.
Bytes ReferenceLevels(const PictureView& picture, PixelFormat channels, int64_t width,
                      int64_t height);

// One image of the batch, which `how` gives the size of. With `as_levels` it is not normalised.
std::vector<double> ReferenceImage(const PictureView& picture, const Preprocessing& how,
                                   PictureLayout layout, bool as_levels);

}  // namespace oarlock::testing
