// Giving an array from a file the element type that a model takes.
#pragma once

#include "lite/analysis/array.h"

namespace oarlock::cli {

// Converts between real types, and between integer types if every value fits. Anything else is an
// Error, since raw pixels or indices read as real numbers would give a wrong result in silence.
analysis::Array Convert(const analysis::Array& array, DataType dtype);

}  // namespace oarlock::cli
