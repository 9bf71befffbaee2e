#include <cstdlib>
#include <cstring>
#include <new>
#include <span>

#include "lite/api/compat/paddle_inference_c/boundary.h"

using oarlock::compat::Call;
using oarlock::compat::Guard;
using oarlock::compat::NewText;
using oarlock::compat::NewTexts;
using oarlock::compat::Require;
using oarlock::compat::Text;
using paddle_infer::Config;

namespace {

Config::Precision ToPrecision(PD_PrecisionType precision) {
  return precision == PD_PRECISION_HALF   ? Config::Precision::kHalf
         : precision == PD_PRECISION_INT8 ? Config::Precision::kInt8
                                          : Config::Precision::kFloat32;
}

const char* PathOf(PD_Config* config, const std::string& (Config::*path)() const) {
  return Call(config, [&](Config& self) { return (self.*path)().c_str(); });
}

char* ForFree(const std::string& text) {
  void* copy = std::malloc(text.size() + 1);
  if (copy == nullptr) throw std::bad_alloc();
  return static_cast<char*>(std::memcpy(copy, text.c_str(), text.size() + 1));
}

}  // namespace

PD_Config* PD_ConfigCreate() {
  return Guard([] { return new PD_Config; });
}
void PD_ConfigDestroy(PD_Config* config) { delete config; }

void PD_ConfigSetModel(PD_Config* config, const char* program, const char* weights) {
  Call(config, [&](Config& self) { self.SetModel(Text{program}, Text{weights}); });
}
void PD_ConfigSetModelDir(PD_Config* config, const char* folder) {
  Call(config, [&](Config& self) { self.SetModel(Text{folder}); });
}
void PD_ConfigSetProgFile(PD_Config* config, const char* path) {
  Call(config, &Config::SetProgFile, Text{path});
}
void PD_ConfigSetParamsFile(PD_Config* config, const char* path) {
  Call(config, &Config::SetParamsFile, Text{path});
}
const char* PD_ConfigGetModelDir(PD_Config* config) { return PathOf(config, &Config::model_dir); }
const char* PD_ConfigGetProgFile(PD_Config* config) { return PathOf(config, &Config::prog_file); }
const char* PD_ConfigGetParamsFile(PD_Config* config) {
  return PathOf(config, &Config::params_file);
}
void PD_ConfigSetModelBuffer(PD_Config* config, const char* program, size_t program_size,
                             const char* weights, size_t weights_size) {
  Call(config, &Config::SetModelBuffer, program, program_size, weights, weights_size);
}
PD_Bool PD_ConfigModelFromMemory(PD_Config* config) {
  return Call(config, &Config::model_from_memory);
}
void PD_ConfigPartiallyRelease(PD_Config* config) { Call(config, &Config::PartiallyRelease); }

void PD_ConfigSetCpuMathLibraryNumThreads(PD_Config* config, int32_t count) {
  Call(config, &Config::SetCpuMathLibraryNumThreads, count);
}
int32_t PD_ConfigGetCpuMathLibraryNumThreads(PD_Config* config) {
  return Call(config, &Config::cpu_math_library_num_threads);
}
void PD_ConfigSetOptimCacheDir(PD_Config* config, const char* folder) {
  Call(config, &Config::SetOptimCacheDir, Text{folder});
}
void PD_ConfigEnableUseGpu(PD_Config* config, uint64_t pool_megabytes, int32_t device_id,
                           PD_PrecisionType precision) {
  Call(config, &Config::EnableUseGpu, pool_megabytes, device_id, ToPrecision(precision));
}
void PD_ConfigDisableGpu(PD_Config* config) { Call(config, &Config::DisableGpu); }
PD_Bool PD_ConfigUseGpu(PD_Config* config) { return Call(config, &Config::use_gpu); }
int32_t PD_ConfigGpuDeviceId(PD_Config* config) { return Call(config, &Config::gpu_device_id); }
void PD_ConfigEnableTensorRtEngine(PD_Config* config, int64_t, int32_t, int32_t,
                                   PD_PrecisionType precision, PD_Bool, PD_Bool) {
  Call(config, [&](Config& self) { self.EnableTensorRtEngine(0, 0, 0, ToPrecision(precision)); });
}
PD_Bool PD_ConfigTensorRtEngineEnabled(PD_Config* config) {
  return Call(config, &Config::tensorrt_engine_enabled);
}
void PD_ConfigEnableMKLDNN(PD_Config* config) { Call(config, &Config::EnableMKLDNN); }
PD_Bool PD_ConfigMkldnnEnabled(PD_Config* config) { return Call(config, &Config::mkldnn_enabled); }
void PD_ConfigEnableMkldnnBfloat16(PD_Config* config) {
  Call(config, &Config::EnableMkldnnBfloat16);
}
PD_Bool PD_ConfigMkldnnBfloat16Enabled(PD_Config* config) {
  return Call(config, &Config::mkldnn_bfloat16_enabled);
}
void PD_ConfigEnableONEDNN(PD_Config* config) { Call(config, &Config::EnableONEDNN); }
PD_Bool PD_ConfigOnednnEnabled(PD_Config* config) { return Call(config, &Config::onednn_enabled); }
void PD_ConfigEnableOnednnBfloat16(PD_Config* config) {
  Call(config, &Config::EnableOnednnBfloat16);
}
PD_Bool PD_ConfigOnednnBfloat16Enabled(PD_Config* config) {
  return Call(config, &Config::onednn_bfloat16_enabled);
}
void PD_ConfigSetBfloat16Op(PD_Config* config, size_t count, const char** ops) {
  Call(config, [&](Config& self) {
    Require(ops != nullptr || count == 0, "a list of ops is null");
    std::unordered_set<std::string> names;
    for (const char* op : std::span(ops, count)) names.insert(Text{op});
    self.SetBfloat16Op(names);
  });
}
PD_Cstr* PD_ConfigSummary(PD_Config* config) {
  return Call(config, [](Config& self) { return NewText(self.Summary()); });
}

void PD_ConfigAppendPass(PD_Config* config, const char* name) {
  Call(config, [&](Config& self) { self.pass_builder()->AppendPass(Text{name}); });
}
void PD_ConfigInsertPass(PD_Config* config, size_t index, const char* name) {
  Call(config, [&](Config& self) { self.pass_builder()->InsertPass(index, Text{name}); });
}
void PD_ConfigDeletePass(PD_Config* config, const char* name) {
  Call(config, &Config::DeletePass, Text{name});
}
PD_OneDimArrayCstr* PD_ConfigAllPasses(PD_Config* config) {
  return Call(config, [](Config& self) { return NewTexts(self.pass_builder()->AllPasses()); });
}
void PD_ConfigSwitchIrOptim(PD_Config* config, PD_Bool on) {
  Call(config, &Config::SwitchIrOptim, on != 0);
}
PD_Bool PD_ConfigIrOptim(PD_Config* config) { return Call(config, &Config::ir_optim); }
void PD_ConfigSwitchUseFeedFetchOps(PD_Config* config, PD_Bool on) {
  Call(config, &Config::SwitchUseFeedFetchOps, on != 0);
}
PD_Bool PD_ConfigUseFeedFetchOpsEnabled(PD_Config* config) {
  return Call(config, &Config::use_feed_fetch_ops_enabled);
}
void PD_ConfigSwitchSpecifyInputNames(PD_Config* config, PD_Bool on) {
  Call(config, &Config::SwitchSpecifyInputNames, on != 0);
}
PD_Bool PD_ConfigSpecifyInputName(PD_Config* config) {
  return Call(config, &Config::specify_input_name);
}
void PD_ConfigEnableMemoryOptim(PD_Config* config, PD_Bool on) {
  Call(config, &Config::EnableMemoryOptim, on != 0);
}
PD_Bool PD_ConfigMemoryOptimEnabled(PD_Config* config) {
  return Call(config, &Config::enable_memory_optim);
}
void PD_ConfigEnableNewExecutor(PD_Config* config, PD_Bool on) {
  Call(config, &Config::EnableNewExecutor, on != 0);
}
PD_Bool PD_ConfigNewExecutorEnabled(PD_Config* config) {
  return Call(config, &Config::new_executor_enabled);
}
void PD_ConfigEnableNewIR(PD_Config* config, PD_Bool on) {
  Call(config, &Config::EnableNewIR, on != 0);
}
PD_Bool PD_ConfigNewIREnabled(PD_Config* config) { return Call(config, &Config::new_ir_enabled); }
void PD_ConfigDisableFCPadding(PD_Config* config) { Call(config, &Config::DisableFCPadding); }
PD_Bool PD_ConfigUseFcPadding(PD_Config* config) { return Call(config, &Config::use_fc_padding); }
void PD_ConfigEnableProfile(PD_Config* config) { Call(config, &Config::EnableProfile); }
PD_Bool PD_ConfigProfileEnabled(PD_Config* config) {
  return Call(config, &Config::profile_enabled);
}
void PD_ConfigDisableGlogInfo(PD_Config* config) { Call(config, &Config::DisableGlogInfo); }
PD_Bool PD_ConfigGlogInfoDisabled(PD_Config* config) {
  return Call(config, &Config::glog_info_disabled);
}
void PD_ConfigSetInvalid(PD_Config* config) { Call(config, &Config::SetInValid); }
PD_Bool PD_ConfigIsValid(PD_Config* config) { return Call(config, &Config::is_valid); }
void PD_ConfigSwitchIrDebug(PD_Config*, PD_Bool) {}
void PD_ConfigUseOptimizedModel(PD_Config*, PD_Bool) {}
void PD_ConfigCollectShapeRangeInfo(PD_Config* config, const char* path) {
  Call(config, &Config::CollectShapeRangeInfo, Text{path});
}
PD_Bool PD_ConfigShapeRangeInfoCollected(PD_Config* config) {
  return Call(config, &Config::shape_range_info_collected);
}
const char* PD_ConfigShapeRangeInfoPath(PD_Config* config) {
  return Call(config, [](Config& self) { return ForFree(self.shape_range_info_path()); });
}

void PD_ConfigEnableMkldnnInt8(PD_Config* config) {
  Call(config, [](Config& self) { self.EnableMkldnnInt8(); });
}
PD_Bool PD_ConfigMkldnnInt8Enabled(PD_Config* config) {
  return Call(config, &Config::mkldnn_int8_enabled);
}
void PD_ConfigEnableOnednnInt8(PD_Config* config) { PD_ConfigEnableMkldnnInt8(config); }
PD_Bool PD_ConfigOnednnInt8Enabled(PD_Config* config) {
  return Call(config, &Config::onednn_int8_enabled);
}
void PD_ConfigEnableMkldnnQuantizer(PD_Config* config) {
  Call(config, &Config::EnableMkldnnQuantizer);
}
PD_Bool PD_ConfigMkldnnQuantizerEnabled(PD_Config* config) {
  return Call(config, &Config::mkldnn_quantizer_enabled);
}
void PD_ConfigSetMkldnnCacheCapacity(PD_Config*, int32_t) {}
void PD_ConfigSetOnednnCacheCapacity(PD_Config*, int32_t) {}
void PD_ConfigSetMkldnnOp(PD_Config*, size_t, const char**) {}
void PD_ConfigSetOnednnOp(PD_Config*, size_t, const char**) {}

int32_t PD_ConfigMemoryPoolInitSizeMb(PD_Config* config) {
  return Call(config, &Config::memory_pool_init_size_mb);
}
float PD_ConfigFractionOfGpuMemoryForPool(PD_Config* config) {
  return Call(config, &Config::fraction_of_gpu_memory_for_pool);
}
void PD_ConfigEnableCudnn(PD_Config* config) { Call(config, &Config::EnableCUDNN); }
PD_Bool PD_ConfigCudnnEnabled(PD_Config* config) { return Call(config, &Config::cudnn_enabled); }
void PD_ConfigEnableGpuMultiStream(PD_Config* config) {
  Call(config, &Config::EnableGpuMultiStream);
}
PD_Bool PD_ConfigThreadLocalStreamEnabled(PD_Config* config) {
  return Call(config, &Config::thread_local_stream_enabled);
}
void PD_ConfigSetExecStream(PD_Config*, void*) {}
// PaddleSharp gives a count of 10 whatever its arrays hold, so they must not be read.
void PD_ConfigSetTrtDynamicShapeInfo(PD_Config* config, size_t, const char**, size_t*, int32_t**,
                                     int32_t**, int32_t**, PD_Bool) {
  Call(config, [](Config& self) { self.SetTRTDynamicShapeInfo({}, {}, {}); });
}
PD_Bool PD_ConfigTensorRtDynamicShapeEnabled(PD_Config* config) {
  return Call(config, &Config::tensorrt_dynamic_shape_enabled);
}
void PD_ConfigEnableTunedTensorRtDynamicShape(PD_Config* config, const char* path,
                                              PD_Bool may_build) {
  Call(config, &Config::EnableTunedTensorRtDynamicShape, Text{path}, may_build != 0);
}
PD_Bool PD_ConfigTunedTensorRtDynamicShape(PD_Config* config) {
  return Call(config, &Config::tuned_tensorrt_dynamic_shape);
}
PD_Bool PD_ConfigTrtAllowBuildAtRuntime(PD_Config* config) {
  return Call(config, &Config::trt_allow_build_at_runtime);
}
void PD_ConfigDisableTensorRtOPs(PD_Config*, size_t, const char**) {}
void PD_ConfigEnableVarseqlen(PD_Config* config) { Call(config, &Config::EnableVarseqlen); }
void PD_ConfigEnableTensorRtOSS(PD_Config* config) { Call(config, &Config::EnableTensorRtOSS); }
PD_Bool PD_ConfigTensorRtOssEnabled(PD_Config* config) {
  return Call(config, &Config::tensorrt_oss_enabled);
}
void PD_ConfigEnableTensorRtDla(PD_Config* config, int32_t core) {
  Call(config, &Config::EnableTensorRtDLA, core);
}
PD_Bool PD_ConfigTensorRtDlaEnabled(PD_Config* config) {
  return Call(config, &Config::tensorrt_dla_enabled);
}

void PD_ConfigEnableONNXRuntime(PD_Config* config) { Call(config, &Config::EnableONNXRuntime); }
void PD_ConfigDisableONNXRuntime(PD_Config* config) { Call(config, &Config::DisableONNXRuntime); }
PD_Bool PD_ConfigONNXRuntimeEnabled(PD_Config* config) {
  return Call(config, &Config::use_onnxruntime);
}
void PD_ConfigEnableORTOptimization(PD_Config* config) {
  Call(config, &Config::EnableORTOptimization);
}
void PD_ConfigEnableLiteEngine(PD_Config* config, PD_PrecisionType, PD_Bool, size_t, const char**,
                               size_t, const char**) {
  Call(config, [](Config& self) { self.EnableLiteEngine(); });
}
PD_Bool PD_ConfigLiteEngineEnabled(PD_Config* config) {
  return Call(config, &Config::lite_engine_enabled);
}
void PD_ConfigEnableXpu(PD_Config* config, int32_t, PD_Bool, PD_Bool, const char*, const char*,
                        PD_Bool, PD_Bool) {
  Call(config, [](Config& self) { self.EnableXpu(); });
}
PD_Bool PD_ConfigUseXpu(PD_Config* config) { return Call(config, &Config::use_xpu); }
int32_t PD_ConfigXpuDeviceId(PD_Config* config) { return Call(config, &Config::xpu_device_id); }
void PD_ConfigEnableNpu(PD_Config* config, int32_t device_id) {
  Call(config, &Config::EnableNpu, device_id);
}
PD_Bool PD_ConfigUseNpu(PD_Config* config) { return Call(config, &Config::use_npu); }
int32_t PD_ConfigNpuDeviceId(PD_Config* config) { return Call(config, &Config::npu_device_id); }
void PD_ConfigEnableCustomDevice(PD_Config* config, char* type, int32_t device_id,
                                 PD_PrecisionType precision) {
  Call(config, &Config::EnableCustomDevice, Text{type}, device_id, ToPrecision(precision));
}
PD_Bool PD_ConfigUseCustomDevice(PD_Config* config) {
  return Call(config, &Config::use_custom_device);
}
int32_t PD_ConfigCustomDeviceId(PD_Config* config) {
  return Call(config, &Config::custom_device_id);
}
char* PD_ConfigCustomDeviceType(PD_Config* config) {
  return Call(config, [](Config& self) { return ForFree(self.custom_device_type()); });
}
