#pragma once

#include "lite/runtime/kernel.h"
#include "model_parser/base/fail.h"

namespace oarlock::vulkan {

// Hands the work back to the processor. The text must read well before ", so the model runs on the
// CPU".
template <typename... Args>
[[noreturn]] void GiveUp(fmt::string_view format, const Args&... args) {
  throw runtime::DeviceFailure(fmt::vformat(format, fmt::make_format_args(args...)));
}

}  // namespace oarlock::vulkan
