// What the rest of the library knows of Vulkan. A build without Vulkan has these functions too.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lite/core/disk_cache.h"
#include "lite/runtime/delegate.h"

namespace oarlock::vulkan {

// An adapter is a GPU, or a driver that imitates one on the processor.
struct AdapterSummary {
  std::string name;
  std::string driver;
  bool is_software = false;
  int64_t memory_bytes = 0;
  bool has_halves = false;        // With --precision float16, it stores tensors as such.
  bool has_matrix_units = false;  // And then multiplies them with cooperative matrices.
  std::string lack;               // Why the delegate cannot use it; empty if it can.
};

// In the order of their indices. Without a loader or a driver it throws a runtime::DeviceFailure.
std::vector<AdapterSummary> ListAdapters();

struct Request {
  int64_t adapter = -1;  // With -1, the best one.
  bool halves = false;
  std::shared_ptr<const DiskCache> cache;  // For the compiled shaders. It may be null.
};

// An adapter that is absent or cannot be opened is a runtime::DeviceFailure.
std::shared_ptr<const runtime::Delegate> OpenVulkanDelegate(const Request& request);

}  // namespace oarlock::vulkan
