// Paddle's codes for element types, as in a tensor's description or a `dtype` attribute.
#pragma once

#include <cstdint>
#include <optional>

#include "oarlock/data_type.h"

namespace oarlock {

std::optional<DataType> FindPaddleType(int64_t code);
// A type that DataType lacks is an Error (kUnsupported), as is a code that means nothing
// (kInvalidModel).
DataType FromPaddleType(int64_t code);
int32_t ToPaddleType(DataType type);

}  // namespace oarlock
