#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "lite/delegates/vulkan/device/device_buffer.h"
#include "lite/delegates/vulkan/lowering/program.h"

namespace oarlock::vulkan {

// The weights of one partition on the device, which all its sessions share. Any thread may call it.
class WeightStore {
 public:
  explicit WeightStore(Device& device) : device_(device) {}

  // For each of the memories that holds weights, where they lie. It uploads those that are new.
  std::vector<VkDescriptorBufferInfo> Find(std::span<const Memory> memories);

 private:
  VkDescriptorBufferInfo Allocate(int64_t size, int64_t still_wanted);

  Device& device_;
  std::mutex mutex_;
  std::map<WeightKey, VkDescriptorBufferInfo> uploaded_;
  // Drivers allow few allocations, so many weights share one.
  std::deque<DeviceBuffer> slabs_;
  int64_t slab_used_ = 0;
};

}  // namespace oarlock::vulkan
