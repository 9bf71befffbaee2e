#include "lite/api/compat/paddle_lite/placement.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <mutex>

#include "lite/api/compat/services.h"
#include "oarlock/paddle_lite/paddle_api.h"

namespace paddle::lite_api {
namespace {

using oarlock::compat::RealGpus;

struct ProcessSettings {
  std::mutex mutex;
  OpenClSettings settings;
};

ProcessSettings& OfProcess() {
  static ProcessSettings shared;
  return shared;
}

bool IsForGpu(const Place& place) {
  return place.target == TargetType::kOpenCL || place.target == TargetType::kCUDA ||
         place.target == TargetType::kMetal;
}

// Takes what precedes the next slash off `text`.
std::string_view TakeWord(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find('/'));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

template <typename Enum>
Enum Numbered(std::string_view word) {
  int number = 0;
  std::from_chars(word.data(), word.data() + word.size(), number);
  return number > 0 && number < static_cast<int>(Enum::NUM) ? static_cast<Enum>(number)
                                                            : Enum::kUnk;
}

}  // namespace

void ConfigBase::set_opencl_precision(CLPrecisionType precision) {
  const std::scoped_lock lock(OfProcess().mutex);
  OfProcess().settings.precision = precision;
}

void ConfigBase::set_opencl_binary_path_name(const std::string& path, const std::string& /*name*/) {
  const std::scoped_lock lock(OfProcess().mutex);
  OfProcess().settings.cache_folder = path;
}

OpenClSettings CurrentOpenClSettings() {
  const std::scoped_lock lock(OfProcess().mutex);
  return OfProcess().settings;
}

bool IsOpenCLBackendValid(bool check_fp16_valid) {
  const std::vector<oarlock::Device> devices = oarlock::ListDevices();
  const std::vector<int64_t> gpus = RealGpus(devices);
  return !gpus.empty() && (!check_fp16_valid || devices[gpus[0]].has_float16);
}

int OpenClDeviceType(std::span<const oarlock::Device> devices) {
  const std::vector<int64_t> gpus = RealGpus(devices);
  if (gpus.empty()) return -1;
  const std::string& name = devices[static_cast<size_t>(gpus[0])].name;
  constexpr std::array kFamilies = {"Adreno", "Mali", "PowerVR", "Apple M"};
  const auto family = std::ranges::find_if(
      kFamilies, [&](const char* word) { return name.find(word) != std::string::npos; });
  return static_cast<int>(family - kFamilies.begin()) + 1;
}

int GetOpenCLDeviceType() { return OpenClDeviceType(oarlock::ListDevices()); }

bool MobileConfig::check_fp16_valid() { return oarlock::compat::CpuHasFloat16(); }

std::vector<Place> KernelPlaces(const oarlock::Model& model) {
  std::vector<Place> places;
  for (const oarlock::OpDesc op : model.program().block(0).ops()) {
    // It reads op/alias/target/precision/layout.
    std::string_view kernel = op.GetAttr<std::string>("__@kernel_type_attr@__", "");
    TakeWord(kernel);
    TakeWord(kernel);
    const auto target = Numbered<TargetType>(TakeWord(kernel));
    const Place place(target, Numbered<PrecisionType>(TakeWord(kernel)));
    if (place.is_valid() && std::ranges::count(places, place) == 0) places.push_back(place);
  }
  return places;
}

oarlock::DelegateParams DelegatesFor(
    std::span<const Place> places, const OpenClSettings& settings,
    const std::function<std::vector<oarlock::Device>()>& list_devices) {
  const auto has_float16_place = [&](TargetType target) {
    return std::ranges::any_of(places, [&](const Place& place) {
      return place.target == target && place.precision == PrecisionType::kFP16;
    });
  };
  oarlock::DelegateParams params;
  bool is_narrow = has_float16_place(TargetType::kARM);
  if (const auto wanted = std::ranges::find_if(places, IsForGpu); wanted != places.end()) {
    const std::vector<int64_t> gpus = RealGpus(list_devices());
    if (wanted->device >= 0 && wanted->device < std::ssize(gpus)) {
      params.Set("use_vulkan", true).Set("vulkan_device", gpus[wanted->device]);
      if (!settings.cache_folder.empty()) params.Set("cache_dir", settings.cache_folder);
      // OpenCL's kernels are all named for fp16, whatever they compute in.
      is_narrow = wanted->target == TargetType::kOpenCL ? settings.precision != CL_PRECISION_FP32
                                                        : has_float16_place(wanted->target);
    }
  }
  if (is_narrow) params.Set("precision", "float16");
  return params;
}

}  // namespace paddle::lite_api
