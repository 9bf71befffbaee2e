#pragma once

#include <string_view>

#include "tools/cli/pictures/raster.h"

namespace oarlock::cli {

struct StoredPicture {
  Picture rgba;
  int orientation = 1;
};

// A file of several pages is an Error.
StoredPicture DecodeTiff(std::string_view file, const Limits& limits);

}  // namespace oarlock::cli
