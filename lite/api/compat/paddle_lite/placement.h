// Where, and in which precision, a predictor runs. python/oarlock/compat has the same rules.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "oarlock/delegate_params.h"
#include "oarlock/devices.h"
#include "oarlock/model.h"
#include "oarlock/paddle_lite/paddle_place.h"

namespace paddle::lite_api {

struct OpenClSettings {
  CLPrecisionType precision = CL_PRECISION_FP32;
  std::string cache_folder;
};

// What the configs of this process have set so far.
OpenClSettings CurrentOpenClSettings();

// The value of GetOpenCLDeviceType() for the best of these.
int OpenClDeviceType(std::span<const oarlock::Device> devices);

// The places of the kernels that a .nb file names, each once.
std::vector<Place> KernelPlaces(const oarlock::Model& model);

// `list_devices` loads Vulkan, so it is called only if a place is a GPU's.
oarlock::DelegateParams DelegatesFor(
    std::span<const Place> places, const OpenClSettings& settings,
    const std::function<std::vector<oarlock::Device>()>& list_devices);

}  // namespace paddle::lite_api
