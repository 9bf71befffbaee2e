#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lite/delegates/vulkan/entry_points.h"

namespace oarlock::delegates {

struct DeviceSurvey {
  std::vector<vulkan::AdapterSummary> adapters;  // An index is a value of vulkan_device.
  std::optional<size_t> chosen;                  // By default. Absent if none can be used.
  std::string absence;                           // Why `adapters` is empty, if it is.
};

// The first call loads Vulkan. Its absence is no error.
DeviceSurvey SurveyDevices();

}  // namespace oarlock::delegates
