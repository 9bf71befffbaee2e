#pragma once

#include "lite/delegates/vulkan/device/device.h"

namespace oarlock::vulkan {

// Commands that are recorded once and then run any number of times, by one thread at a time.
class CommandList {
 public:
  explicit CommandList(Device& device);

  // Forgets the earlier commands.
  void Begin();
  void Copy(VkBuffer from, int64_t from_offset, VkBuffer to, int64_t to_offset, int64_t size);
  // Each makes what the commands before it have written visible to the next kind of work. A
  // barrier that names more than it must makes a device drop more of its caches.
  void AfterUploads();
  void BetweenDispatches();
  void BeforeDownloads();
  void AfterDownloads();
  void End();
  // Returns when the device is done.
  void Run() { device_.Run(handle_, fence_.get()); }

  VkCommandBuffer handle() const { return handle_; }

 private:
  void Barrier(VkPipelineStageFlags before, VkAccessFlags writes, VkPipelineStageFlags after,
               VkAccessFlags uses);

  Device& device_;
  Owned<VkCommandPool, &Api::DestroyCommandPool> pool_;
  Owned<VkFence, &Api::DestroyFence> fence_;
  VkCommandBuffer handle_ = nullptr;
};

}  // namespace oarlock::vulkan
