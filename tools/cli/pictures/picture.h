// Pictures in files.
#pragma once

#include <string>
#include <string_view>

#include "tools/cli/pictures/raster.h"

namespace oarlock::cli {

// Whether the file starts as a PNG, JPEG, BMP, WebP or TIFF file does.
bool IsPicture(std::string_view file);
bool HasPictureEnding(const std::string& path);

// Upright, and with 1, 3 or 4 channels.
Picture DecodePicture(std::string_view file, int channels, const Limits& limits);

// Whether `path` ends as a PNG, JPEG or BMP file does.
bool CanEncodePicture(const std::string& path);
// The contents of the file `path`, whose ending gives the format.
std::string EncodePicture(const Picture& picture, const std::string& path);

}  // namespace oarlock::cli
