#pragma once

#include "lite/analysis/array.h"

namespace oarlock::analysis {

// Converts between real types, and between integer types, if every value fits. Anything else is an
// Error.
Array Cast(const Array& array, DataType dtype);

}  // namespace oarlock::analysis
