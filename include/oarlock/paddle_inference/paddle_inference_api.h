// Paddle Inference's C++ API, on top of Oarlock. Link Oarlock::paddle_inference. Failure is an
// oarlock::Error, which is a std::runtime_error, and the predictor stays usable after it.
#pragma once

#include <cassert>  // Apps rely on getting this and <functional> from here.
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "paddle_analysis_config.h"
#include "paddle_api.h"
#include "paddle_tensor.h"

namespace paddle_infer {

using Config = paddle::AnalysisConfig;
using PrecisionType = Config::Precision;
using XpuConfig = paddle::XpuConfig;

// For one thread at a time. It needs nothing of its config afterwards.
class PD_INFER_DECL Predictor {
 public:
  explicit Predictor(const Config& config);
  Predictor(Predictor&& other) noexcept;
  ~Predictor();

  std::vector<std::string> GetInputNames();
  std::vector<std::string> GetOutputNames();
  // What the model declares, with -1 for an open dimension.
  std::map<std::string, std::vector<int64_t>> GetInputTensorShape();
  std::map<std::string, std::vector<int64_t>> GetOutputTensorShape();
  std::map<std::string, DataType> GetInputTypes();
  std::map<std::string, DataType> GetOutputTypes();

  std::unique_ptr<Tensor> GetInputHandle(const std::string& name);
  std::unique_ptr<Tensor> GetOutputHandle(const std::string& name);

  // Returns true or throws. A run that fails leaves the outputs without data.
  bool Run();

  // A predictor for another thread, with the same packed weights and empty tensors of its own. This
  // may be called during a run.
  std::unique_ptr<Predictor> Clone(void* stream = nullptr);
  // Frees the working memory, at most once a second, and keeps the inputs and outputs. It returns
  // 0, as Paddle does on a CPU.
  uint64_t TryShrinkMemory();
  // All intermediate tensors share the working memory.
  void ClearIntermediateTensor() {}
  void* GetExecStream() const { return nullptr; }

 private:
  struct State;
  explicit Predictor(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

inline std::shared_ptr<Predictor> CreatePredictor(const Config& config) {
  return std::make_shared<Predictor>(config);
}

inline std::string GetVersion() { return paddle::get_version(); }
inline std::tuple<int, int, int> GetTrtCompileVersion() { return std::make_tuple(0, 0, 0); }
inline std::tuple<int, int, int> GetTrtRuntimeVersion() { return std::make_tuple(0, 0, 0); }
using paddle::UpdateDllFlag;

namespace services {

// Predictors that share their weights, one for each thread.
class PD_INFER_DECL PredictorPool {
 public:
  explicit PredictorPool(const Config& config, size_t size = 1);
  PredictorPool(const PredictorPool&) = delete;
  PredictorPool& operator=(const PredictorPool&) = delete;

  Predictor* Retrieve(size_t index);
  // So spelt until PaddlePaddle 3.
  Predictor* Retrive(size_t index) { return Retrieve(index); }

 private:
  std::vector<std::unique_ptr<Predictor>> predictors_;
};

}  // namespace services
}  // namespace paddle_infer
