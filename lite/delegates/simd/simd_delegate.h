#pragma once

#include <memory>

#include "lite/delegates/simd/settings.h"
#include "lite/runtime/delegate.h"

namespace oarlock::simd {

// Float32 kernels on Highway, for the best instruction set that the CPU has.
std::shared_ptr<const runtime::Delegate> MakeSimdDelegate(Settings settings = {});

}  // namespace oarlock::simd
