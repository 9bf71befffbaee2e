#include "lite/delegates/vulkan/device/command_list.h"

namespace oarlock::vulkan {
namespace {

constexpr std::string_view kAction = "record commands";
constexpr VkPipelineStageFlags kCopying = VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkPipelineStageFlags kComputing = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
constexpr VkAccessFlags kShaderUses = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;

}  // namespace

CommandList::CommandList(Device& device)
    : device_(device),
      pool_(device, device.api().CreateCommandPool,
            VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = device.adapter().queue_family},
            kAction),
      fence_(device, device.api().CreateFence,
             VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, kAction) {
  const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool_.get(),
                                         .commandBufferCount = 1};
  Check(device.api().AllocateCommandBuffers(device.handle(), &info, &handle_), kAction);
}

void CommandList::Begin() {
  Check(device_.api().ResetCommandPool(device_.handle(), pool_.get(), 0), kAction);
  const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  Check(device_.api().BeginCommandBuffer(handle_, &info), kAction);
}

void CommandList::Copy(VkBuffer from, int64_t from_offset, VkBuffer to, int64_t to_offset,
                       int64_t size) {
  const VkBufferCopy region{static_cast<VkDeviceSize>(from_offset),
                            static_cast<VkDeviceSize>(to_offset), static_cast<VkDeviceSize>(size)};
  if (size > 0) device_.api().CmdCopyBuffer(handle_, from, to, 1, &region);
}

void CommandList::Barrier(VkPipelineStageFlags before, VkAccessFlags writes,
                          VkPipelineStageFlags after, VkAccessFlags uses) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, writes, uses};
  device_.api().CmdPipelineBarrier(handle_, before, after, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

void CommandList::AfterUploads() {
  Barrier(kCopying, VK_ACCESS_TRANSFER_WRITE_BIT, kComputing | kCopying,
          kShaderUses | VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT);
}

void CommandList::BetweenDispatches() {
  Barrier(kComputing, VK_ACCESS_SHADER_WRITE_BIT, kComputing, kShaderUses);
}

void CommandList::BeforeDownloads() {
  Barrier(kComputing, VK_ACCESS_SHADER_WRITE_BIT, kCopying, VK_ACCESS_TRANSFER_READ_BIT);
}

void CommandList::AfterDownloads() {
  Barrier(kCopying, VK_ACCESS_TRANSFER_WRITE_BIT, VK_PIPELINE_STAGE_HOST_BIT,
          VK_ACCESS_HOST_READ_BIT);
}

void CommandList::End() { Check(device_.api().EndCommandBuffer(handle_), kAction); }

}  // namespace oarlock::vulkan
