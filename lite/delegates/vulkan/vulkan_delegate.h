#pragma once

#include "lite/delegates/vulkan/steps.h"

namespace oarlock::vulkan {

// See OpenVulkanDelegate() for one on a device of the system's.
std::shared_ptr<const runtime::Delegate> MakeVulkanDelegate(Settings settings);

}  // namespace oarlock::vulkan
