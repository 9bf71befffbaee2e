// NumPy's .npy files.
#pragma once

#include <string>
#include <string_view>

#include "lite/analysis/array.h"

namespace oarlock::cli {

// Reads every version, byte order and memory order. uint16 becomes int32, and wider unsigned types
// int64. Any other bytes are an Error.
analysis::Array ParseNpy(std::string_view file);

// The contents of a file. bfloat16, which NumPy lacks, becomes float32.
std::string EncodeNpy(const analysis::Array& array);

}  // namespace oarlock::cli
