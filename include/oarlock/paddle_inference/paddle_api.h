// Paddle Inference's older names, from PaddlePaddle 1. Paddle-Lite has another header of this name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "paddle_analysis_config.h"
#include "paddle_tensor.h"

namespace paddle_infer {
class Predictor;
}

namespace paddle {

using PaddleDType = paddle_infer::DataType;
using PaddlePlace = paddle_infer::PlaceType;

// Bytes of its own, or the app's. A copy of one that borrows also borrows.
class PaddleBuf {
 public:
  PaddleBuf() = default;
  explicit PaddleBuf(size_t length) : owned_(length) {}
  PaddleBuf(void* memory, size_t length) : borrowed_(memory), borrowed_length_(length) {}

  // It never shrinks, and the app's memory cannot grow.
  PD_INFER_DECL void Resize(size_t length);
  void Reset(void* memory, size_t length) { *this = PaddleBuf(memory, length); }
  void* data() const { return borrowed_ != nullptr ? borrowed_ : owned_.data(); }
  size_t length() const { return borrowed_ != nullptr ? borrowed_length_ : owned_.size(); }
  bool empty() const { return length() == 0; }

 private:
  mutable std::vector<char> owned_;
  void* borrowed_ = nullptr;
  size_t borrowed_length_ = 0;
};

struct PaddleTensor {
  std::string name;
  std::vector<int> shape;
  PaddleBuf data;
  PaddleDType dtype = PaddleDType::FLOAT32;
  std::vector<std::vector<size_t>> lod;
};

class ZeroCopyTensor : public paddle_infer::Tensor {
 public:
  explicit ZeroCopyTensor(Tensor tensor) : Tensor(std::move(tensor)) {}

  template <typename T>
  void copy_from_cpu(const T* source) {
    CopyFromCpu(source);
  }
  template <typename T>
  void copy_to_cpu(T* target) const {
    CopyToCpu(target);
  }
};

// Does what paddle_infer::Predictor does.
class PD_INFER_DECL PaddlePredictor {
 public:
  explicit PaddlePredictor(const AnalysisConfig& config);
  ~PaddlePredictor();

  std::vector<std::string> GetInputNames();
  std::vector<std::string> GetOutputNames();
  std::map<std::string, std::vector<int64_t>> GetInputTensorShape();
  std::unique_ptr<ZeroCopyTensor> GetInputTensor(const std::string& name);
  std::unique_ptr<ZeroCopyTensor> GetOutputTensor(const std::string& name);

  // Both return true or throw.
  bool ZeroCopyRun();
  bool Run(const std::vector<PaddleTensor>& inputs, std::vector<PaddleTensor>* outputs,
           int batch_size = -1);

  std::unique_ptr<PaddlePredictor> Clone(void* stream = nullptr);
  uint64_t TryShrinkMemory();
  void ClearIntermediateTensor() {}

 private:
  PaddlePredictor(std::unique_ptr<paddle_infer::Predictor> predictor, bool by_name);
  std::unique_ptr<paddle_infer::Predictor> predictor_;
  bool by_name_;
};

struct NativeConfig {
  void SetCpuMathLibraryNumThreads(int count) { threads_ = count; }
  int cpu_math_library_num_threads() const { return threads_; }

  std::string model_dir;
  std::string prog_file;
  std::string param_file;
  bool specify_input_name = false;
  bool use_gpu = false;
  int device = 0;
  float fraction_of_gpu_memory = -1;

 private:
  int threads_ = 1;
};

enum class PaddleEngineKind { kNative, kAutoMixedTensorRT, kAnalysis };

namespace detail {

inline AnalysisConfig ToAnalysisConfig(AnalysisConfig config) { return config; }
inline AnalysisConfig ToAnalysisConfig(const NativeConfig& native) {
  AnalysisConfig config(native.model_dir);
  config.SetProgFile(native.prog_file);
  config.SetParamsFile(native.param_file);
  config.SetCpuMathLibraryNumThreads(native.cpu_math_library_num_threads());
  config.SwitchSpecifyInputNames(native.specify_input_name);
  if (native.use_gpu) config.EnableUseGpu(0, native.device);
  return config;
}

}  // namespace detail

// Takes an AnalysisConfig or a NativeConfig.
template <typename Config, PaddleEngineKind = PaddleEngineKind::kAnalysis>
std::unique_ptr<PaddlePredictor> CreatePaddlePredictor(const Config& config) {
  return std::unique_ptr<PaddlePredictor>(new PaddlePredictor(detail::ToAnalysisConfig(config)));
}

inline int PaddleDtypeSize(PaddleDType type) { return paddle_infer::GetNumBytesOfDataType(type); }

// The first line names the release of PaddlePaddle whose behaviour is followed, since apps choose
// their calls by it. The second names Oarlock's.
PD_INFER_DECL std::string get_version();
// Paddle's flags mean nothing in Oarlock.
inline std::string UpdateDllFlag(const char* /*name*/, const char* /*value*/) { return ""; }

}  // namespace paddle
