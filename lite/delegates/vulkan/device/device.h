#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "lite/delegates/vulkan/device/adapter.h"

namespace oarlock::vulkan {

// An opened adapter with its one queue. Any thread may call it. Each failure is a DeviceFailure.
class Device {
 public:
  explicit Device(Adapter adapter);
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  const Adapter& adapter() const { return adapter_; }
  const Api& api() const { return adapter_.api; }
  VkDevice handle() const { return handle_; }

  // In the child of a fork, the driver must not be called at all, even to free something.
  bool IsInherited() const;
  bool IsLost() const { return is_lost_; }
  void RequireUsable() const;

  // Returns when the commands are done, and leaves the fence reset.
  void Run(VkCommandBuffer commands, VkFence fence);

  // Totals of the memory that is held, and of the submissions and pipelines so far.
  std::atomic<int64_t> allocated_bytes = 0;
  std::atomic<int64_t> submissions = 0;
  std::atomic<int64_t> compiled_pipelines = 0;

 private:
  VkResult Wait(VkFence fence) const;

  const Adapter adapter_;
  const uint32_t generation_;
  VkDevice handle_ = nullptr;
  VkQueue queue_ = nullptr;
  std::mutex queue_mutex_;
  std::atomic<bool> is_lost_ = false;
};

// Destroys a handle of a device, which must outlive it. `kDestroy` is the member of Api for that.
template <typename Handle, auto kDestroy>
class Owned {
 public:
  Owned() = default;
  // `create` is a function such as Api::CreateFence.
  template <typename Create, typename Info>
  Owned(const Device& device, Create create, const Info& info, std::string_view action)
      : device_(&device) {
    Handle made{};
    Check(create(device.handle(), &info, nullptr, &made), action);
    handle_ = made;
  }
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Owned() {
    if (handle_ == Handle{} || device_->IsInherited()) return;
    (device_->api().*kDestroy)(device_->handle(), handle_, nullptr);
  }

  const Handle& get() const { return handle_; }

 private:
  const Device* device_ = nullptr;
  Handle handle_{};
};

}  // namespace oarlock::vulkan
