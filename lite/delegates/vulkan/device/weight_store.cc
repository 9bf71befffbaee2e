#include "lite/delegates/vulkan/device/weight_store.h"

#include <algorithm>

#include "lite/core/cancellation.h"
#include "lite/delegates/vulkan/device/command_list.h"
#include "lite/ops/common/elements.h"

namespace oarlock::vulkan {
namespace {

// Sends weights through a staging buffer of a bounded size, many in one submission.
class Uploader {
 public:
  Uploader(Device& device, int64_t total)
      : staging_(device, DeviceBuffer::kStaging), commands_(device) {
    constexpr int64_t kMostStaged = 8 << 20;
    staging_.Reserve(std::min({total, kMostStaged, device.adapter().max_buffer_bytes}));
    commands_.Begin();
  }

  void Send(const Memory& memory, const VkDescriptorBufferInfo& place) {
    const std::vector<float> elements = memory.make();
    const DataType type = memory.is_wide ? DataType::kFloat32 : DataType::kFloat16;
    const auto size = static_cast<int64_t>(SizeOf(type));
    for (int64_t sent = 0; sent < memory.count;) {
      if (used_ + size > staging_.capacity()) Flush();
      const int64_t count = std::min(memory.count - sent, (staging_.capacity() - used_) / size);
      ops::ConvertElements(DataType::kFloat32, &elements[sent], type, staging_.data() + used_,
                           count);
      commands_.Copy(staging_.handle(), used_, place.buffer,
                     static_cast<int64_t>(place.offset) + sent * size, count * size);
      used_ += Aligned(count * size);
      sent += count;
    }
  }

  void Flush() {
    commands_.End();
    commands_.Run();
    commands_.Begin();
    used_ = 0;
  }

 private:
  DeviceBuffer staging_;
  CommandList commands_;
  int64_t used_ = 0;
};

}  // namespace

VkDescriptorBufferInfo WeightStore::Allocate(int64_t size, int64_t still_wanted) {
  constexpr int64_t kMostInSlab = 256 << 20;
  if (slabs_.empty() || slab_used_ + size > slabs_.back().capacity()) {
    slab_used_ = 0;
    slabs_.emplace_back(device_, DeviceBuffer::kLocal)
        .Reserve(std::max(
            size, std::min({still_wanted, kMostInSlab, device_.adapter().max_buffer_bytes})));
  }
  return {slabs_.back().handle(),
          static_cast<VkDeviceSize>(std::exchange(slab_used_, slab_used_ + size)),
          static_cast<VkDeviceSize>(size)};
}

std::vector<VkDescriptorBufferInfo> WeightStore::Find(std::span<const Memory> memories) {
  const std::scoped_lock lock(mutex_);
  std::map<WeightKey, const Memory*> missing;
  int64_t wanted = 0;
  for (const Memory& memory : memories) {
    if (memory.role != Memory::kWeights || uploaded_.contains(memory.key)) continue;
    if (missing.emplace(memory.key, &memory).second) wanted += Aligned(memory.bytes());
  }
  if (!missing.empty()) {
    const size_t slabs_before = slabs_.size();
    std::map<WeightKey, VkDescriptorBufferInfo> sent;
    try {
      Uploader uploader(device_, wanted);
      for (const auto& [key, memory] : missing) {
        FailIfStopped();
        uploader.Send(*memory, sent[key] = Allocate(Aligned(memory->bytes()), wanted));
        wanted -= Aligned(memory->bytes());
      }
      uploader.Flush();
    } catch (...) {
      // What a model could not fill stays free for others.
      while (slabs_.size() > slabs_before) slabs_.pop_back();
      slab_used_ = slabs_.empty() ? 0 : slabs_.back().capacity();
      throw;
    }
    uploaded_.merge(sent);
  }
  std::vector<VkDescriptorBufferInfo> places;
  for (const Memory& memory : memories) {
    places.push_back(memory.role == Memory::kWeights ? uploaded_.at(memory.key)
                                                     : VkDescriptorBufferInfo{});
  }
  return places;
}

}  // namespace oarlock::vulkan
