// Finding Vulkan at run time, and learning what each adapter can do.
#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <array>
#include <vector>

#include "lite/delegates/vulkan/entry_points.h"

namespace oarlock::vulkan {

// clang-format off
#define OARLOCK_VULKAN_FUNCTIONS(F) \
  F(AllocateCommandBuffers) F(AllocateDescriptorSets) F(AllocateMemory) F(BeginCommandBuffer) \
  F(BindBufferMemory) F(CmdBindDescriptorSets) F(CmdBindPipeline) F(CmdCopyBuffer) F(CmdDispatch) \
  F(CmdPipelineBarrier) F(CmdResetQueryPool) F(CmdWriteTimestamp) F(CreateBuffer) \
  F(CreateCommandPool) F(CreateComputePipelines) F(CreateDescriptorPool) \
  F(CreateDescriptorSetLayout) F(CreateDevice) F(CreateFence) F(CreatePipelineCache) \
  F(CreatePipelineLayout) F(CreateQueryPool) F(CreateShaderModule) F(DestroyBuffer) \
  F(DestroyCommandPool) F(DestroyDescriptorPool) F(DestroyDescriptorSetLayout) F(DestroyDevice) \
  F(DestroyFence) F(DestroyPipeline) F(DestroyPipelineCache) F(DestroyPipelineLayout) \
  F(DestroyQueryPool) F(DestroyShaderModule) F(EndCommandBuffer) \
  F(EnumerateDeviceExtensionProperties) F(EnumeratePhysicalDevices) F(FreeMemory) \
  F(GetBufferMemoryRequirements) F(GetDeviceQueue) F(GetFenceStatus) F(GetPhysicalDeviceFeatures2) \
  F(GetPhysicalDeviceMemoryProperties) F(GetPhysicalDeviceProperties) \
  F(GetPhysicalDeviceProperties2) F(GetPhysicalDeviceQueueFamilyProperties) \
  F(GetPipelineCacheData) F(GetQueryPoolResults) F(MapMemory) F(QueueSubmit) F(ResetCommandPool) \
  F(ResetFences) F(UpdateDescriptorSets) F(WaitForFences)
// clang-format on

// The functions of Vulkan 1.1 that the delegate calls, without their prefix "vk".
struct Api {
#define OARLOCK_MEMBER(name) PFN_vk##name name = nullptr;
  OARLOCK_VULKAN_FUNCTIONS(OARLOCK_MEMBER)
#undef OARLOCK_MEMBER
};

// Tests change a copy, to make up a small device or one that fails.
struct Adapter {
  AdapterSummary summary;
  Api api;
  VkPhysicalDevice handle = nullptr;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  int64_t max_buffer_bytes = 0;
  uint32_t queue_family = 0;
  uint32_t timestamp_bits = 0;
  bool is_portability_subset = false;  // As MoltenVK is.
  // How many groups of threads run side by side: multiprocessors, or compute units.
  int units = 0;
  // These hold only if it has matrix units.
  uint32_t subgroup_size = 0;
  std::array<uint32_t, 3> matrix_sizes{};  // M, N and K.
};

// The first call loads Vulkan, for the rest of the process. A failure is a DeviceFailure, and so is
// any call in the child of a process that had loaded it.
const std::vector<Adapter>& Adapters();

// The adapter with that index. With -1 it is the best usable one, and a software driver comes last.
const Adapter& ChooseAdapter(int64_t index);

// Throws a DeviceFailure unless `result` is a success. `action` follows "could not".
void Check(VkResult result, std::string_view action);

// Adds `link` to the chain of structs that starts at `head`.
template <typename Head, typename Link>
void Chain(Head& head, Link& link) {
  link.pNext = const_cast<void*>(static_cast<const void*>(head.pNext));
  head.pNext = &link;
}

}  // namespace oarlock::vulkan
