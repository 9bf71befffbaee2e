#include "oarlock/devices.h"

#include "lite/delegates/device_survey.h"

namespace oarlock {

std::vector<Device> ListDevices() {
  const delegates::DeviceSurvey survey = delegates::SurveyDevices();
  std::vector<Device> devices;
  devices.reserve(survey.adapters.size());
  for (const vulkan::AdapterSummary& adapter : survey.adapters) {
    devices.push_back({.name = adapter.name,
                       .memory_bytes = adapter.memory_bytes,
                       .is_usable = adapter.lack.empty(),
                       .is_software = adapter.is_software,
                       .is_default = survey.chosen == devices.size(),
                       .has_float16 = adapter.has_halves});
  }
  return devices;
}

}  // namespace oarlock
