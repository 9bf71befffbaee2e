// Cameras store the sensor's rows, and an Exif orientation from 1 to 8 that turns them upright.
#pragma once

#include <string_view>

#include "tools/cli/pictures/raster.h"

namespace oarlock::cli {

// An unsigned number of `size` bytes; 0 if it lies outside `bytes`.
size_t ReadNumber(std::string_view bytes, size_t offset, size_t size, bool big_endian);

// These give 1, for upright, if the file says nothing.
int JpegOrientation(std::string_view file);
int PngOrientation(std::string_view file);
int WebpOrientation(std::string_view file);

Picture TurnUpright(Picture stored, int orientation, const Limits& limits);

}  // namespace oarlock::cli
