#include "lite/delegates/vulkan/device/device_buffer.h"

#include "lite/delegates/vulkan/failure.h"

namespace oarlock::vulkan {
namespace {

// Drivers list their memory types so that the first which fits is the best.
uint32_t ChooseType(const Adapter& adapter, uint32_t allowed, DeviceBuffer::Kind kind) {
  constexpr VkMemoryPropertyFlags kShared =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  // The processor reads memory that it does not cache a hundred times more slowly.
  using Choices = std::array<VkMemoryPropertyFlags, 2>;
  const Choices choices = kind == DeviceBuffer::kStaging
                              ? Choices{kShared | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, kShared}
                              : Choices{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
  for (const VkMemoryPropertyFlags wanted : choices) {
    for (uint32_t type = 0; type < adapter.memory.memoryTypeCount; ++type) {
      const VkMemoryPropertyFlags flags = adapter.memory.memoryTypes[type].propertyFlags;
      if ((allowed >> type & 1) != 0 && (flags & wanted) == wanted) return type;
    }
  }
  GiveUp("the Vulkan device has no memory of the kind that is needed");
}

}  // namespace

void DeviceBuffer::Free() {
  buffer_ = {};
  memory_ = {};
  data_ = nullptr;
  device_.allocated_bytes -= std::exchange(capacity_, 0);
}

void DeviceBuffer::Reserve(int64_t size) {
  if (size <= capacity_) return;
  const Adapter& adapter = device_.adapter();
  const Api& api = adapter.api;
  if (size > adapter.max_buffer_bytes) {
    GiveUp("a buffer of {} bytes is above the Vulkan device's limit of {}", size,
           adapter.max_buffer_bytes);
  }
  Free();
  VkBufferCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = static_cast<VkDeviceSize>(size),
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (kind_ == kLocal) {
    info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  }
  buffer_ = {device_, api.CreateBuffer, info, "make a buffer"};
  VkMemoryRequirements needs;
  api.GetBufferMemoryRequirements(device_.handle(), handle(), &needs);
  const uint32_t type = ChooseType(adapter, needs.memoryTypeBits, kind_);
  const std::string action = fmt::format("allocate {} bytes", size);
  // A driver need not notice this itself.
  if (needs.size > adapter.memory.memoryHeaps[adapter.memory.memoryTypes[type].heapIndex].size) {
    Check(VK_ERROR_OUT_OF_DEVICE_MEMORY, action);
  }
  const VkMemoryAllocateInfo allocation{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                        .allocationSize = needs.size,
                                        .memoryTypeIndex = type};
  memory_ = {device_, api.AllocateMemory, allocation, action};
  Check(api.BindBufferMemory(device_.handle(), handle(), memory_.get(), 0), action);
  if (kind_ == kStaging) {
    void* mapped = nullptr;
    Check(api.MapMemory(device_.handle(), memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped), action);
    data_ = static_cast<std::byte*>(mapped);
  }
  device_.allocated_bytes += capacity_ = size;
}

}  // namespace oarlock::vulkan
