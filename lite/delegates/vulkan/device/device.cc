#include "lite/delegates/vulkan/device/device.h"

#include <chrono>

#include "lite/delegates/vulkan/failure.h"
#include "model_parser/platform/fork.h"

namespace oarlock::vulkan {

Device::Device(Adapter adapter)
    : adapter_(std::move(adapter)), generation_(platform::ForkGeneration()) {
  const float priority = 0.5;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter_.queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkPhysicalDeviceFeatures features{.shaderStorageBufferArrayDynamicIndexing = VK_TRUE};
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = &queue,
                          .pEnabledFeatures = &features};
  std::vector<const char*> extensions;
  if (adapter_.is_portability_subset) extensions.push_back("VK_KHR_portability_subset");
  VkPhysicalDevice16BitStorageFeatures halves{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES,
      .storageBuffer16BitAccess = VK_TRUE};
  if (adapter_.summary.has_halves) Chain(info, halves);
#ifdef OARLOCK_COOPERATIVE_MATRICES
  VkPhysicalDeviceVulkan12Features core12{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .shaderFloat16 = VK_TRUE,
      .vulkanMemoryModel = VK_TRUE};
  VkPhysicalDeviceVulkan13Features core13{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
      .subgroupSizeControl = VK_TRUE,
      .computeFullSubgroups = VK_TRUE};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
      .cooperativeMatrix = VK_TRUE};
  if (adapter_.summary.has_matrix_units) {
    extensions.push_back(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME);
    Chain(info, core12);
    Chain(info, core13);
    Chain(info, matrices);
  }
#endif
  info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();
  Check(api().CreateDevice(adapter_.handle, &info, nullptr, &handle_), "open the device");
  api().GetDeviceQueue(handle_, adapter_.queue_family, 0, &queue_);
}

Device::~Device() {
  if (!IsInherited()) api().DestroyDevice(handle_, nullptr);
}

bool Device::IsInherited() const { return generation_ != platform::ForkGeneration(); }

void Device::RequireUsable() const {
  if (IsInherited()) GiveUp("the child of a fork cannot use its parent's Vulkan device");
  if (is_lost_) GiveUp("the Vulkan device is lost");
}

VkResult Device::Wait(VkFence fence) const {
  // Waking a sleeping thread takes a good part of a short run. A software driver needs the core.
  constexpr auto kSpinning = std::chrono::milliseconds(3);
  const auto start = std::chrono::steady_clock::now();
  while (!adapter_.summary.is_software && std::chrono::steady_clock::now() - start < kSpinning) {
    const VkResult status = api().GetFenceStatus(handle_, fence);
    if (status != VK_NOT_READY) return status;
  }
  return api().WaitForFences(handle_, 1, &fence, VK_TRUE, UINT64_MAX);
}

void Device::Run(VkCommandBuffer commands, VkFence fence) {
  const VkSubmitInfo submission{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                .commandBufferCount = 1,
                                .pCommandBuffers = &commands};
  std::unique_lock lock(queue_mutex_);
  VkResult result = api().QueueSubmit(queue_, 1, &submission, fence);
  lock.unlock();
  ++submissions;
  if (result == VK_SUCCESS) result = Wait(fence);
  if (result == VK_SUCCESS) result = api().ResetFences(handle_, 1, &fence);
  if (result == VK_ERROR_DEVICE_LOST) is_lost_ = true;
  Check(result, "run the model");
}

}  // namespace oarlock::vulkan
