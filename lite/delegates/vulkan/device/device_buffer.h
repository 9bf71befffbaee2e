#pragma once

#include <cstddef>

#include "lite/delegates/vulkan/device/device.h"

namespace oarlock::vulkan {

// The largest alignment that Vulkan may ask of an offset into a buffer.
inline constexpr int64_t kOffsetAlignment = 256;
inline int64_t Aligned(int64_t bytes) {
  return (bytes + kOffsetAlignment - 1) / kOffsetAlignment * kOffsetAlignment;
}

// A buffer with memory of its own. The device must outlive it.
class DeviceBuffer {
 public:
  // A staging buffer lies where both sides can reach it, and is only copied to and from.
  enum Kind : uint8_t { kLocal, kStaging };

  DeviceBuffer(Device& device, Kind kind) : device_(device), kind_(kind) {}
  ~DeviceBuffer() { Free(); }
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;

  // Growing loses the content and changes the handle.
  void Reserve(int64_t size);

  VkBuffer handle() const { return buffer_.get(); }
  int64_t capacity() const { return capacity_; }
  std::byte* data() const { return data_; }  // Of a staging buffer.

 private:
  void Free();

  Device& device_;
  Kind kind_;
  Owned<VkDeviceMemory, &Api::FreeMemory> memory_;
  Owned<VkBuffer, &Api::DestroyBuffer> buffer_;
  int64_t capacity_ = 0;
  std::byte* data_ = nullptr;
};

}  // namespace oarlock::vulkan
