// What a config means to Oarlock.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "oarlock/devices.h"
#include "oarlock/paddle_inference/paddle_analysis_config.h"
#include "oarlock/session.h"

namespace paddle {

struct ConfigAccess {
  // This loads Vulkan, so it is called only if the config asks for a GPU.
  using ListDevices = std::function<std::vector<oarlock::Device>()>;

  static oarlock::Model LoadModel(const AnalysisConfig& config);
  // The value of "vulkan_device", if the config asks for a GPU that is there.
  static std::optional<int64_t> GpuOf(const AnalysisConfig& config, const ListDevices& devices);
  static oarlock::SessionOptions OptionsOf(const AnalysisConfig& config,
                                           const ListDevices& devices);
  static void WarnOfMissingDevices(const AnalysisConfig& config);
};

}  // namespace paddle
