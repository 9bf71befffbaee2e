// Stands in for the delegate in a build that lacks Vulkan's headers or a shader compiler.
#include "lite/delegates/vulkan/entry_points.h"

namespace oarlock::vulkan {

constexpr const char* kReason = "this Oarlock was built without Vulkan";

std::vector<AdapterSummary> ListAdapters() { throw runtime::DeviceFailure(kReason); }

std::shared_ptr<const runtime::Delegate> OpenVulkanDelegate(const Request& /*request*/) {
  throw runtime::DeviceFailure(kReason);
}

}  // namespace oarlock::vulkan
