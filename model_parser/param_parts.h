#pragma once

#include <cstddef>

#include "oarlock/descriptors.h"

namespace oarlock {

// As ParamDesc::CopyTo(), for the `size` bytes from `offset` on, which must lie in the weight.
void CopyPart(const ParamDesc& param, size_t offset, size_t size, void* destination);

}  // namespace oarlock
