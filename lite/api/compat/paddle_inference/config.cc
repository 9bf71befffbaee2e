#include <algorithm>

#include "lite/api/compat/paddle_inference/config_access.h"
#include "lite/api/compat/services.h"
#include "oarlock/oarlock.h"

namespace paddle {
namespace {

[[noreturn]] void Refuse(const char* problem) {
  throw oarlock::Error(oarlock::ErrorCode::kInvalidInput, problem);
}

}  // namespace

void AnalysisConfig::SetModel(const std::string& folder) {
  folder_ = folder;
  program_file_.clear();
  weights_file_.clear();
  PartiallyRelease();
}

void AnalysisConfig::SetModel(const std::string& program, const std::string& weights) {
  if (!weights.empty() && oarlock::compat::IsFolder(program)) {
    const std::string prefix = program + "/" + weights;
    program_file_ = prefix + (oarlock::compat::IsFile(prefix + ".json") ? ".json" : ".pdmodel");
    weights_file_ = prefix + ".pdiparams";
  } else {
    program_file_ = program;
    weights_file_ = weights;
  }
  PartiallyRelease();
}

void AnalysisConfig::SetModelBuffer(const char* program, size_t program_size, const char* weights,
                                    size_t weights_size) {
  // So that no earlier model is run after a failure here, which C cannot report.
  SetModel("");
  if (program == nullptr || (weights == nullptr && weights_size > 0)) {
    Refuse("a buffer of the model is null");
  }
  program_bytes_.assign(program, program_size);
  if (weights_size > 0) weights_bytes_.assign(weights, weights_size);
  Set(kFromMemory);
}

void AnalysisConfig::PartiallyRelease() {
  std::string().swap(program_bytes_);
  std::string().swap(weights_bytes_);
  Set(kFromMemory, false);
}

bool AnalysisConfig::use_gpu() const {
  return ConfigAccess::GpuOf(*this, oarlock::ListDevices).has_value();
}

std::string AnalysisConfig::Summary() const {
  std::string text;
  const auto add = [&](std::string name, const std::string& value) {
    constexpr size_t kColumn = 18;
    name.resize(kColumn, ' ');
    if (!value.empty()) text += name + value + "\n";
  };
  add("engine", std::string("Oarlock ") + oarlock::Version());
  add("model_dir", folder_);
  add("model_file", program_file_);
  add("params_file", weights_file_);
  add("model_from_memory", model_from_memory() ? "true" : "false");
  add("cpu_math_thread", std::to_string(threads_));
  add("use_gpu", use_gpu() ? "true" : "false");
  add("precision",
      ConfigAccess::OptionsOf(*this, oarlock::ListDevices).delegates.GetString("precision"));
  add("cache_dir", cache_folder_);
  return text;
}

oarlock::Model ConfigAccess::LoadModel(const AnalysisConfig& config) {
  if (config.model_from_memory()) {
    return oarlock::Model::FromBytes(std::as_bytes(std::span(config.program_bytes_)),
                                     std::as_bytes(std::span(config.weights_bytes_)));
  }
  const std::string& path = config.prog_file().empty() ? config.model_dir() : config.prog_file();
  if (path.empty()) Refuse("the config names no model: set its files, folder or buffers");
  return oarlock::Model::LoadCached(
      path, {.weights_path = config.params_file()},
      oarlock::DelegateParams().Set("cache_dir", config.cache_folder_));
}

std::optional<int64_t> ConfigAccess::GpuOf(const AnalysisConfig& config,
                                           const ListDevices& devices) {
  if (!config.Has(AnalysisConfig::kGpu)) return std::nullopt;
  const std::vector<int64_t> gpus = oarlock::compat::RealGpus(devices());
  if (config.gpu_id_ < 0 || config.gpu_id_ >= std::ssize(gpus)) return std::nullopt;
  return gpus[static_cast<size_t>(config.gpu_id_)];
}

oarlock::SessionOptions ConfigAccess::OptionsOf(const AnalysisConfig& config,
                                                const ListDevices& devices) {
  using enum AnalysisConfig::Precision;
  constexpr int kMaxThreads = 1024;  // A session lowers this to the cores that it is allowed.
  oarlock::SessionOptions options{.num_threads = std::clamp(config.threads_, 1, kMaxThreads)};
  const bool wants_bfloat16 = config.onednn_enabled() && config.onednn_bfloat16_enabled() &&
                              !config.Has(AnalysisConfig::kFewBfloat16Ops);
  auto precision = wants_bfloat16 ? kBf16 : kFloat32;
  if (const std::optional<int64_t> gpu = GpuOf(config, devices)) {
    options.delegates.Set("use_vulkan", true).Set("vulkan_device", *gpu);
    precision =
        config.tensorrt_precision_ == kFloat32 ? config.gpu_precision_ : config.tensorrt_precision_;
    if (config.Has(AnalysisConfig::kSomeWideOps)) precision = kFloat32;
  }
  options.delegates.Set("precision", precision == kHalf   ? "float16"
                                     : precision == kBf16 ? "bfloat16"
                                                          : "float32");
  if (!config.cache_folder_.empty()) options.delegates.Set("cache_dir", config.cache_folder_);
  return options;
}

void ConfigAccess::WarnOfMissingDevices(const AnalysisConfig& config) {
  const bool wants_device = config.Has(AnalysisConfig::kGpu) || config.use_xpu() ||
                            config.use_ipu() || config.use_custom_device();
  if (wants_device && !config.use_gpu()) {
    oarlock::compat::Warn("the config's device is not available, so the model runs on the CPU");
  }
}

}  // namespace paddle
