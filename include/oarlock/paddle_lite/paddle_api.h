// What apps use of Paddle-Lite's C++ API, on top of Oarlock. Link Oarlock::paddle_lite. Where
// Paddle-Lite aborts, this throws oarlock::Error. This header needs only C++11.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>  // Apps rely on getting these two from here.
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "oarlock/error.h"
#include "oarlock/export.h"
#include "oarlock/paddle_lite/paddle_place.h"

namespace paddle {
namespace lite_api {

using shape_t = std::vector<int64_t>;
using lod_t = std::vector<std::vector<uint64_t>>;

enum class LiteModelType { kProtobuf, kNaiveBuffer, UNK };
enum class L3CacheSetMethod { kDeviceL3Cache, kDeviceL2Cache, kAbsolute };

// Whether there is a real GPU that Oarlock can use, which it does through Vulkan.
OARLOCK_API bool IsOpenCLBackendValid(bool check_fp16_valid = false);
// That GPU's family: 1 for Adreno, 2 for Mali, 3 for PowerVR, 4 for Apple's and 5 for any other.
// Without one it is -1.
OARLOCK_API int GetOpenCLDeviceType();

// A handle to an input or output of a predictor. It can be kept from run to run, and so can a
// pointer to its data, until the tensor grows.
struct OARLOCK_API Tensor {
  struct Contents;  // Private to the library.
  explicit Tensor(std::shared_ptr<Contents> contents) : contents_(std::move(contents)) {}

  void Resize(const shape_t& shape);
  shape_t shape() const;
  // At most one level.
  void SetLoD(const lod_t& lod);
  lod_t lod() const;
  void SetPrecision(PrecisionType precision);
  PrecisionType precision() const;
  TargetType target() const { return TargetType::kHost; }
  bool IsInitialized() const;

  // A T other than precision() is an Error; data<void>() always works.
  template <typename T>
  const T* data() const {
    return static_cast<const T*>(Read(PrecisionTypeTrait<T>::Type()));
  }
  // Makes room for shape() and sets the precision.
  template <typename T>
  T* mutable_data(TargetType /*target*/ = TargetType::kHost) const {
    return static_cast<T*>(Write(PrecisionTypeTrait<T>::Type(), sizeof(T)));
  }
  template <typename T, TargetType = TargetType::kHost>
  void CopyFromCpu(const T* source) {
    CopyIn(PrecisionTypeTrait<T>::Type(), sizeof(T), source);
  }
  template <typename T>
  void CopyToCpu(T* target) const {
    CopyOut(PrecisionTypeTrait<T>::Type(), target);
  }
  // Each run then reads this input from `memory`, or writes this output to it. `size` is in bytes.
  void ShareExternalMemory(void* memory, size_t size, TargetType target);

 private:
  friend Contents& ContentsOf(const Tensor& tensor);

  const void* Read(PrecisionType wanted) const;
  void* Write(PrecisionType type, size_t element_size) const;
  void CopyIn(PrecisionType type, size_t element_size, const void* source);
  void CopyOut(PrecisionType wanted, void* target) const;

  std::shared_ptr<Contents> contents_;
};

// For one thread at a time; Clone() makes one for another thread, with the same packed weights.
class OARLOCK_API PaddlePredictor {
 public:
  virtual ~PaddlePredictor() = default;

  virtual std::vector<std::string> GetInputNames() = 0;
  virtual std::vector<std::string> GetOutputNames() = 0;
  virtual std::vector<std::string> GetParamNames() = 0;
  virtual std::unique_ptr<Tensor> GetInput(int index) = 0;
  virtual std::unique_ptr<Tensor> GetInputByName(const std::string& name) = 0;
  virtual std::unique_ptr<const Tensor> GetOutput(int index) const = 0;
  virtual std::unique_ptr<const Tensor> GetOutputByName(const std::string& name) const = 0;
  // An input, an output or a copy of a weight. Other variables do not outlive their use.
  virtual std::unique_ptr<const Tensor> GetTensor(const std::string& name) const = 0;

  virtual void Run() = 0;

  virtual std::shared_ptr<PaddlePredictor> Clone() = 0;
  // Weights never change, so none needs a private copy.
  std::shared_ptr<PaddlePredictor> Clone(const std::vector<std::string>& /*var_names*/) {
    return Clone();
  }
  // Frees the working memory until the next run.
  virtual bool TryShrinkMemory() = 0;
  virtual std::string GetVersion() const = 0;

  // Writes PATH.nb, or for kProtobuf PATH/model and PATH/params, over what is there. The .nb file
  // is for the first of kARM and kX86 among the places, or else for this processor. No lists for a
  // tailored build are written. Built apps count on the order of the virtual functions, so this
  // one and any later ones stand last.
  virtual void SaveOptimizedModel(const std::string& /*path*/,
                                  LiteModelType /*type*/ = LiteModelType::kProtobuf,
                                  bool /*record_info*/ = false) {
    throw oarlock::Error(oarlock::ErrorCode::kUnsupported, "this predictor cannot be saved");
  }
};

// Built apps hold the layouts of the configs, so no data member can be added to them.
class ConfigBase {
 public:
  explicit ConfigBase(PowerMode mode = LITE_POWER_NO_BIND, int count = 1)
      : power_mode_(mode), threads_(count) {}

  void set_model_dir(const std::string& folder) { model_dir_ = folder; }
  const std::string& model_dir() const { return model_dir_; }
  // The program and its combined weights, which are copied.
  void set_model_buffer(const char* program, size_t program_size, const char* weights,
                        size_t weights_size) {
    SetBuffers(std::string(program, program_size), std::string(weights, weights_size));
  }
  const std::string& model_buffer() const { return program_; }
  const std::string& param_buffer() const { return weights_; }
  bool is_model_from_memory() const { return from_memory_; }
  bool model_from_memory() const { return from_memory_; }

  // The larger of the two counts is used, up to the number of cores.
  void set_threads(int count) { threads_ = count; }
  int threads() const { return threads_; }
  void set_x86_math_num_threads(int count) { math_threads_ = count; }
  int x86_math_num_threads() const { return math_threads_; }

  // As in Paddle-Lite, these two hold for the whole process. They bear only on the later predictors
  // that run on a GPU. Those compute in float32 until another precision is set, and keep their
  // compiled shaders in the folder `path`, under names of their own.
  OARLOCK_API void set_opencl_precision(CLPrecisionType precision = CL_PRECISION_AUTO);
  OARLOCK_API void set_opencl_binary_path_name(const std::string& path, const std::string& name);

  // Hints, which change nothing.
  void set_power_mode(PowerMode mode) { power_mode_ = mode; }
  PowerMode power_mode() const { return power_mode_; }
  void add_discarded_pass(const std::string& /*pass*/) {}
  void set_opencl_tune(CLTuneMode /*mode*/ = CL_TUNE_NONE, const std::string& /*path*/ = "",
                       const std::string& /*name*/ = "", size_t /*repeats*/ = 0) {}

  // The settings of accelerators that Oarlock lacks, which change nothing either.
  void set_device_id(int /*device*/) {}
  void set_subgraph_model_cache_dir(const std::string& /*folder*/) {}
  void set_subgraph_model_cache_buffers(const std::string& /*key*/,
                                        const std::vector<char>& /*settings*/,
                                        const std::vector<char>& /*binary*/) {}
  bool check_nnadapter_device_name(const std::string& /*name*/) { return false; }
  void set_nnadapter_device_names(const std::vector<std::string>& /*names*/) {}
  void set_nnadapter_context_properties(const std::string& /*properties*/) {}
  void set_nnadapter_context_callback(int (* /*callback*/)(int event, void* data)) {}
  void set_nnadapter_model_cache_dir(const std::string& /*folder*/) {}
  void set_nnadapter_model_cache_buffers(const std::string& /*key*/,
                                         const std::vector<char>& /*binary*/) {}
  void set_nnadapter_dynamic_shape_info(
      const std::map<std::string, std::vector<shape_t>>& /*shapes*/) {}
  void set_metal_lib_path(const std::string& /*path*/) {}
  void set_metal_use_mps(bool /*on*/) {}
  void set_metal_use_aggressive(bool /*on*/) {}
  void set_metal_use_memory_reuse(bool /*on*/) {}
  void set_metal_device(void* /*device*/) {}

 protected:
  void SetBuffers(std::string program, std::string weights) {
    program_ = std::move(program);
    weights_ = std::move(weights);
    from_memory_ = true;
  }
  void ForgetBuffers() {
    SetBuffers({}, {});
    from_memory_ = false;
  }

 private:
  std::string model_dir_;
  std::string program_;
  std::string weights_;
  bool from_memory_ = false;
  PowerMode power_mode_;
  int threads_;
  int math_threads_ = 1;
};

// Either kind of config opens a model in any format.
class MobileConfig : public ConfigBase {
 public:
  void set_model_from_file(const std::string& path) {
    ForgetBuffers();
    file_ = path;
  }
  const std::string& lite_model_file() const { return file_; }
  void set_model_from_buffer(std::string bytes) { SetBuffers(std::move(bytes), {}); }
  void set_model_from_buffer(const char* bytes, size_t size) {
    set_model_from_buffer(std::string(bytes, size));
  }
  // Whether a model for fp16 computes in float16 on this processor. It runs on any.
  OARLOCK_API bool check_fp16_valid();

  // Hints, which change nothing.
  void set_precision_mode(PrecisionMode mode) { precision_mode_ = mode; }
  PrecisionMode precision_mode() const { return precision_mode_; }
  void SetArmL3CacheSize(L3CacheSetMethod /*method*/ = L3CacheSetMethod::kDeviceL3Cache,
                         int /*size*/ = -1) {}

 private:
  std::string file_;
  PrecisionMode precision_mode_ = LITE_PRECISION_NORMAL;
};

// A program and its combined weights.
class CxxModelBuffer {
 public:
  CxxModelBuffer() = default;
  CxxModelBuffer(const char* program, size_t program_size, const char* weights, size_t weights_size)
      : program_(program, program_size), weights_(weights, weights_size) {}
  CxxModelBuffer(std::string program, std::string weights)
      : program_(std::move(program)), weights_(std::move(weights)) {}

  const std::string& get_program() const { return program_; }
  const std::string& get_params() const { return weights_; }
  bool is_empty() const { return program_.empty(); }

 private:
  std::string program_;
  std::string weights_;
};

class CxxConfig : public ConfigBase {
 public:
  using ConfigBase::set_model_buffer;
  // The bytes are copied. A null pointer goes back to the files.
  void set_model_buffer(const std::shared_ptr<CxxModelBuffer>& buffer) {
    if (buffer) {
      SetBuffers(buffer->get_program(), buffer->get_params());
    } else {
      ForgetBuffers();
    }
  }
  void set_model_file(const std::string& path) { program_file_ = path; }
  std::string model_file() const { return program_file_; }
  void set_param_file(const std::string& path) { weights_file_ = path; }
  std::string param_file() const { return weights_file_; }

  // A place for OpenCL, CUDA or Metal asks for a GPU. Without one, the model runs on the CPU.
  void set_valid_places(const std::vector<Place>& places) { places_ = places; }
  const std::vector<Place>& valid_places() const { return places_; }

  // These change nothing.
  void set_passes_internal(const std::vector<std::string>& /*passes*/ = {}) {}
  void set_nnadapter_subgraph_partition_config_path(const std::string& /*path*/) {}
  void set_nnadapter_subgraph_partition_config_buffer(const std::string& /*text*/) {}
  void set_nnadapter_mixed_precision_quantization_config_path(const std::string& /*path*/) {}
  void set_nnadapter_mixed_precision_quantization_config_buffer(const std::string& /*text*/) {}

 private:
  std::string program_file_;
  std::string weights_file_;
  std::vector<Place> places_;
};

// The predictor needs nothing of `config` afterwards.
template <typename Config>
std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const Config& config);
template <>
OARLOCK_API std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const MobileConfig& config);
template <>
OARLOCK_API std::shared_ptr<PaddlePredictor> CreatePaddlePredictor(const CxxConfig& config);

}  // namespace lite_api
}  // namespace paddle
