// Types and shapes as text, for drawings and listings.
#pragma once

#include <span>
#include <string>

#include "lite/core/shape.h"
#include "oarlock/model_file.h"

namespace oarlock::analysis {

// "[?, 3, 48, 192]"
std::string FormatShape(std::span<const int64_t> dims);
// "float32 [?, 3, 48, 192]", with as much as is declared.
std::string TypeOf(const Port& port);
std::string TypeOf(DataType dtype, const Shape& shape);

}  // namespace oarlock::analysis
