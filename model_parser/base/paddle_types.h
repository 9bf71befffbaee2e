// Paddle's codes for element types, as in a `dtype` attribute, and for kinds of variable.
#pragma once

#include <cstdint>
#include <optional>

#include "oarlock/data_type.h"
#include "oarlock/descriptors.h"

namespace oarlock {

std::optional<DataType> FindPaddleType(int64_t code);
// A type that DataType lacks is an Error (kUnsupported), as is a code that means nothing
// (kInvalidModel).
DataType FromPaddleType(int64_t code);
int32_t ToPaddleType(DataType type);

VarKind FromPaddleKind(int32_t code);
int32_t ToPaddleKind(VarKind kind);

}  // namespace oarlock
