#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "oarlock/export.h"

namespace oarlock {

// A GPU that Vulkan finds, or a driver that imitates one.
struct Device {
  std::string name;  // As the driver gives it, so it need not be UTF-8.
  int64_t memory_bytes = 0;
  bool is_usable = false;    // It has all that the delegate needs.
  bool is_software = false;  // It computes on the CPU, far slower than Oarlock itself does.
  bool is_default = false;   // "use_vulkan" takes it, unless "vulkan_device" names another.
  bool has_float16 = false;  // The precision "float16" has an effect on it.

  // Room for later members, each of which takes its place from this array.
  int64_t reserved[8] = {};  // NOLINT(modernize-avoid-c-arrays)
};

// A device's index is its value of "vulkan_device". Without Vulkan the list is empty. The first
// call loads Vulkan, which the child of a later fork() then cannot use.
OARLOCK_API OARLOCK_ABI_TAG std::vector<Device> ListDevices();

}  // namespace oarlock
