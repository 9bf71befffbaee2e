#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "paddle_infer_declare.h"
#include "paddle_pass_builder.h"

namespace paddle {

// Means nothing in Oarlock.
struct XpuConfig {
  int device_id = 0;
  size_t l3_size = 0;
  void* l3_ptr = nullptr;
  size_t l3_autotune_size = 0;
  void* stream = nullptr;
  int conv_autotune_level = 0;
  std::string conv_autotune_file;
  bool conv_autotune_file_writeback = false;
  int fc_autotune_level = 0;
  std::string fc_autotune_file;
  bool fc_autotune_file_writeback = false;
  int gemm_compute_precision = 1;
};

struct ConfigAccess;  // Private to the library.

// Apps compile the config's layout in. This name keeps a program with another layout, such as
// Paddle's own, from finding the library's symbols, so a change of the layout needs a new one.
inline namespace oarlock1 {

// Names a model in any format, and serves any number of predictors.
struct AnalysisConfig {
 private:
  using Names = std::vector<std::string>;
  using NameSet = std::unordered_set<std::string>;
  using Shapes = std::map<std::string, std::vector<int>>;

 public:
  enum class Precision { kFloat32, kInt8, kHalf, kBf16 };

  AnalysisConfig() = default;
  explicit AnalysisConfig(const std::string& folder) { SetModel(folder); }
  explicit AnalysisConfig(const std::string& program, const std::string& weights) {
    SetModel(program, weights);
  }

  // The model.
  PD_INFER_DECL void SetModel(const std::string& folder);
  // Takes the two files, or a folder and the prefix of the two files in it.
  PD_INFER_DECL void SetModel(const std::string& program, const std::string& weights);
  // The bytes are copied.
  PD_INFER_DECL void SetModelBuffer(const char* program, size_t program_size, const char* weights,
                                    size_t weights_size);
  void SetProgFile(const std::string& path) { program_file_ = path; }
  void SetParamsFile(const std::string& path) { weights_file_ = path; }
  const std::string& model_dir() const { return folder_; }
  const std::string& prog_file() const { return program_file_; }
  const std::string& params_file() const { return weights_file_; }
  bool model_from_memory() const { return Has(kFromMemory); }
  // Frees the bytes that SetModelBuffer copied.
  PD_INFER_DECL void PartiallyRelease();

  // Up to the number of cores. As in Paddle, less than 1 means 1.
  void SetCpuMathLibraryNumThreads(int count) { threads_ = count; }
  int cpu_math_library_num_threads() const { return threads_; }
  // Where the optimised graph and the packed weights are kept between processes.
  void SetOptimCacheDir(const std::string& folder) { cache_folder_ = folder; }

  // Asks for a GPU, which is used through Vulkan. Without a real one the model runs on the CPU, and
  // use_gpu() stays false.
  void EnableUseGpu(uint64_t pool_megabytes, int device_id = 0,
                    Precision precision = Precision::kFloat32) {
    Set(kGpu);
    pool_megabytes_ = static_cast<int>(pool_megabytes);
    gpu_id_ = device_id;
    gpu_precision_ = precision;
  }
  void DisableGpu() { Set(kGpu, false); }
  PD_INFER_DECL bool use_gpu() const;
  int gpu_device_id() const { return gpu_id_; }
  // Only the precision has an effect, and only on a GPU.
  void EnableTensorRtEngine(int64_t /*workspace_size*/ = 0, int /*max_batch_size*/ = 1,
                            int /*min_subgraph_size*/ = 3,
                            Precision precision = Precision::kFloat32, bool /*use_static*/ = false,
                            bool /*use_calibration*/ = true, bool /*use_cuda_graph*/ = false) {
    Set(kTensorRt);
    tensorrt_precision_ = precision;
  }
  bool tensorrt_engine_enabled() const { return Has(kTensorRt); }
  Precision tensorrt_precision_mode() const { return tensorrt_precision_; }

  // The CPU computes in bfloat16 if that is enabled and oneDNN is not disabled.
  void EnableONEDNN() { Set(kOneDnn); }
  void DisableONEDNN() { Set(kOneDnn, false); }
  bool onednn_enabled() const { return Has(kOneDnn); }
  void EnableOnednnBfloat16() { Set(kBfloat16); }
  bool onednn_bfloat16_enabled() const { return Has(kBfloat16); }
  void EnableMKLDNN() { EnableONEDNN(); }
  void DisableMKLDNN() { DisableONEDNN(); }
  bool mkldnn_enabled() const { return onednn_enabled(); }
  void EnableMkldnnBfloat16() { EnableOnednnBfloat16(); }
  bool mkldnn_bfloat16_enabled() const { return onednn_bfloat16_enabled(); }

  // An app names ops here to protect the accuracy of some. Oarlock's precision holds for a whole
  // model, so it then stays float32: on the CPU for the first, and on a GPU for the second.
  void SetBfloat16Op(const NameSet& ops) { Set(kFewBfloat16Ops, !ops.empty()); }
  void Exp_DisableMixedPrecisionOps(const NameSet& ops) { Set(kSomeWideOps, !ops.empty()); }

  // Whether PaddlePredictor::Run matches its tensors to the inputs by name, and not by position.
  void SwitchSpecifyInputNames(bool on = true) { Set(kByName, on); }
  bool specify_input_name() const { return Has(kByName); }

  // The model and the settings that have an effect, one on each line.
  PD_INFER_DECL std::string Summary() const;

  // Nothing below changes how a model runs. What has a getter is read back.

  // Paddle's passes and executor.
  PassStrategy* pass_builder() const { return &passes_; }
  void DeletePass(const std::string& name) { passes_.DeletePass(name); }
  void SwitchIrOptim(int on = true) { Set(kIrOptim, on != 0); }
  bool ir_optim() const { return Has(kIrOptim); }
  void SwitchUseFeedFetchOps(int on = true) { Set(kFeedFetch, on != 0); }
  bool use_feed_fetch_ops_enabled() const { return Has(kFeedFetch); }
  void EnableMemoryOptim(bool on = true) { Set(kMemoryOptim, on); }
  bool enable_memory_optim() const { return Has(kMemoryOptim); }
  void EnableNewExecutor(bool on = true) { Set(kNewExecutor, on); }
  bool new_executor_enabled() const { return Has(kNewExecutor); }
  void EnableNewIR(bool on = true) { Set(kNewIr, on); }
  bool new_ir_enabled() const { return Has(kNewIr); }
  void DisableFCPadding() { Set(kFcPadding, false); }
  bool use_fc_padding() const { return Has(kFcPadding); }
  void EnableProfile() { Set(kProfile); }
  bool profile_enabled() const { return Has(kProfile); }
  void DisableGlogInfo() { Set(kQuiet); }
  bool glog_info_disabled() const { return Has(kQuiet); }
  void SetInValid() const { flags_ &= ~Bit(kValid); }
  bool is_valid() const { return Has(kValid); }
  void CollectShapeRangeInfo(const std::string& path) {
    Set(kCollectShapes);
    shapes_file_ = path;
  }
  bool shape_range_info_collected() const { return Has(kCollectShapes); }
  const std::string& shape_range_info_path() const { return shapes_file_; }
  void SwitchIrDebug(int /*on*/ = true, const Names& /*passes*/ = {}) {}
  void EnableCustomPasses(const Names& /*passes*/, bool /*only_these*/ = false) {}
  void SetOptimizationLevel(int /*level*/) {}
  void EnableSaveOptimModel(bool /*on*/) {}
  void UseOptimizedModel(bool /*on*/ = true) {}

  // oneDNN.
  void EnableOnednnInt8(const NameSet& /*ops*/ = {}) { Set(kOneDnnInt8); }
  bool onednn_int8_enabled() const { return Has(kOneDnnInt8); }
  void EnableMkldnnInt8(const NameSet& ops = {}) { EnableOnednnInt8(ops); }
  bool mkldnn_int8_enabled() const { return onednn_int8_enabled(); }
  void EnableMkldnnQuantizer() { Set(kQuantizer); }
  bool mkldnn_quantizer_enabled() const { return Has(kQuantizer); }
  void SetOnednnCacheCapacity(int /*shapes*/) {}
  void SetMkldnnCacheCapacity(int /*shapes*/) {}
  void SetONEDNNOp(const NameSet& /*ops*/) {}
  void SetMKLDNNOp(const NameSet& /*ops*/) {}
  void DisableOnednnFcPasses() {}
  void DisableMkldnnFcPasses() {}

  // CUDA.
  int memory_pool_init_size_mb() const { return pool_megabytes_; }
  float fraction_of_gpu_memory_for_pool() const { return 0; }
  void EnableCUDNN() { Set(kCudnn); }
  bool cudnn_enabled() const { return Has(kCudnn); }
  void EnableGpuMultiStream() { Set(kMultiStream); }
  bool thread_local_stream_enabled() const { return Has(kMultiStream); }
  void SetExecStream(void* stream) { stream_ = stream; }
  void* GetExecStream() const { return stream_; }
  bool external_stream_enabled() const { return stream_ != nullptr; }
  void EnableLowPrecisionIO(bool /*on*/ = true) {}
  void Exp_EnableUseCutlass() {}
  void Exp_EnableMixedPrecisionOps(const NameSet& /*ops*/) {}

  // TensorRT.
  void SetTRTDynamicShapeInfo(const Shapes& /*least*/, const Shapes& /*most*/,
                              const Shapes& /*usual*/, bool /*no_float16_plugins*/ = false) {
    Set(kTrtShapes);
  }
  bool tensorrt_dynamic_shape_enabled() const { return Has(kTrtShapes); }
  void EnableTunedTensorRtDynamicShape(const std::string& path = "", bool may_build = true) {
    Set(kTrtTuned);
    Set(kTrtMayBuild, may_build);
    shapes_file_ = path;
  }
  bool tuned_tensorrt_dynamic_shape() const { return Has(kTrtTuned); }
  bool trt_allow_build_at_runtime() const { return Has(kTrtMayBuild); }
  void EnableVarseqlen() { Set(kTrtVarseqlen); }
  bool tensorrt_varseqlen_enabled() const { return Has(kTrtVarseqlen); }
  void EnableTensorRtOSS() { EnableVarseqlen(); }
  bool tensorrt_oss_enabled() const { return tensorrt_varseqlen_enabled(); }
  void EnableTensorRtDLA(int /*core*/ = 0) { Set(kTrtDla); }
  bool tensorrt_dla_enabled() const { return Has(kTrtDla); }
  void EnableTensorRTMemoryOptim(bool /*share*/ = true, int /*group*/ = 0) {}
  void EnableTensorRtInspector(bool /*serialize*/ = false) { Set(kTrtInspector); }
  bool tensorrt_inspector_enabled() const { return Has(kTrtInspector); }
  void EnableTensorRtExplicitQuantization() { Set(kTrtExplicit); }
  bool tensorrt_explicit_quantization_enabled() const { return Has(kTrtExplicit); }
  void SetTensorRtOptimizationLevel(int /*level*/) {}
  void MarkTrtEngineOutputs(const Names& /*tensors*/ = {}) {}
  void Exp_DisableTensorRtOPs(const Names& /*ops*/) {}
  void Exp_DisableTensorRtSubgraph(const Names& /*tensors*/) {}
  void Exp_DisableTensorRTDynamicShapeOPs(bool /*on*/) {}
  void Exp_SpecifyTensorRTSubgraphPrecision(const Names& /*float16*/, const Names& /*int8*/,
                                            const Names& /*bfloat16*/) {}

  // Other engines.
  void EnableONNXRuntime() { Set(kOnnxRuntime); }
  void DisableONNXRuntime() { Set(kOnnxRuntime, false); }
  bool use_onnxruntime() const { return Has(kOnnxRuntime); }
  void EnableORTOptimization() { Set(kOrtOptimization); }
  bool ort_optimization_enabled() const { return Has(kOrtOptimization); }
  void EnableOpenVINOEngine(Precision /*precision*/ = Precision::kFloat32) { Set(kOpenVino); }
  bool openvino_engine_enabled() const { return Has(kOpenVino); }
  void EnableCINN() { Set(kCinn); }
  bool cinn_enabled() const { return Has(kCinn); }
  void Exp_EnableCINNCompiler() { EnableCINN(); }
  bool cinn_compiler_enabled() const { return cinn_enabled(); }
  void EnableLiteEngine(Precision /*precision*/ = Precision::kFloat32, bool /*zero_copy*/ = false,
                        const Names& /*passes*/ = {}, const Names& /*ops*/ = {}) {
    Set(kLite);
  }
  bool lite_engine_enabled() const { return Has(kLite); }

  // Other devices.
  void EnableXpu(int /*l3_size*/ = 0, bool /*l3_locked*/ = false, bool /*autotune*/ = false,
                 const std::string& /*autotune_file*/ = "", const std::string& /*precision*/ = "",
                 bool /*adaptive_length*/ = false, bool /*multi_stream*/ = false) {
    Set(kXpu);
  }
  bool use_xpu() const { return Has(kXpu); }
  void SetXpuConfig(const XpuConfig& config) { xpu_ = config; }
  XpuConfig xpu_config() const { return xpu_; }
  void SetXpuDeviceId(int device_id = 0) { xpu_.device_id = device_id; }
  int xpu_device_id() const { return xpu_.device_id; }
  void EnableNpu(int device_id = 0) { EnableCustomDevice("npu", device_id); }
  bool use_npu() const { return custom_device_ == "npu"; }
  int npu_device_id() const { return custom_device_id_; }
  void EnableCustomDevice(const std::string& type, int device_id = 0,
                          Precision /*precision*/ = Precision::kFloat32) {
    custom_device_ = type;
    custom_device_id_ = device_id;
  }
  bool use_custom_device() const { return !custom_device_.empty(); }
  std::string custom_device_type() const { return custom_device_; }
  int custom_device_id() const { return custom_device_id_; }
  void EnableIpu(int /*devices*/ = 1, int /*batch_size*/ = 1, bool /*pipelining*/ = false,
                 int /*batches_per_step*/ = 1) {
    Set(kIpu);
  }
  bool use_ipu() const { return Has(kIpu); }
  void SetIpuConfig(bool /*float16*/ = false, int /*replicas*/ = 1, float /*memory_share*/ = 1,
                    bool /*half_partials*/ = false, bool /*runtime_executor*/ = false) {}
  void LoadIpuConfig(const std::string& /*path*/) {}

 private:
  friend struct paddle::ConfigAccess;

  // A new switch goes at the end, which keeps the layout.
  // clang-format off
  enum Flag {
    kFromMemory, kGpu, kTensorRt, kOneDnn, kBfloat16, kByName, kIrOptim, kFeedFetch, kMemoryOptim,
    kNewExecutor, kNewIr, kFcPadding, kProfile, kQuiet, kValid, kCollectShapes, kOneDnnInt8,
    kQuantizer, kCudnn, kMultiStream, kTrtShapes, kTrtTuned, kTrtMayBuild, kTrtVarseqlen, kTrtDla,
    kOnnxRuntime, kOrtOptimization, kOpenVino, kCinn, kLite, kXpu, kIpu, kFewBfloat16Ops,
    kSomeWideOps, kTrtInspector, kTrtExplicit
  };
  // clang-format on
  static uint64_t Bit(Flag flag) { return uint64_t{1} << flag; }
  bool Has(Flag flag) const { return (flags_ & Bit(flag)) != 0; }
  void Set(Flag flag, bool on = true) { flags_ = on ? flags_ | Bit(flag) : flags_ & ~Bit(flag); }

  mutable uint64_t flags_ = Bit(kOneDnn) | Bit(kIrOptim) | Bit(kFcPadding) | Bit(kValid);
  std::string folder_;
  std::string program_file_;
  std::string weights_file_;
  std::string program_bytes_;
  std::string weights_bytes_;
  std::string cache_folder_;
  std::string shapes_file_;
  std::string custom_device_;
  int threads_ = 1;
  int gpu_id_ = 0;
  int pool_megabytes_ = 100;
  int custom_device_id_ = 0;
  Precision gpu_precision_ = Precision::kFloat32;
  Precision tensorrt_precision_ = Precision::kFloat32;
  void* stream_ = nullptr;
  XpuConfig xpu_;
  mutable PassStrategy passes_;
};

}  // namespace oarlock1
}  // namespace paddle
