#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "paddle_infer_declare.h"

namespace paddle_infer {

enum DataType { FLOAT32, INT64, INT32, UINT8, INT8, FLOAT16, BOOL, FLOAT64, BFLOAT16 };
enum class PlaceType { kUNK = -1, kCPU, kGPU, kXPU, kIPU, kCUSTOM };
enum class DataLayout { kUNK = -1, kAny, kNHWC, kNCHW };

// A handle to an input or output of a predictor, which it may outlive. An input keeps its data from
// run to run, and a pointer to the data stays good until the tensor grows.
//
// T is bool, int8_t, uint8_t, int32_t, int64_t, float or double. Any type of two bytes but
// int16_t stands for the tensor's own FLOAT16 or BFLOAT16.
class PD_INFER_DECL Tensor {
 public:
  struct Contents;  // Private to the library.
  explicit Tensor(std::shared_ptr<Contents> contents) : contents_(std::move(contents)) {}

  const std::string& name() const;
  DataType type() const;
  // Also where the model runs on a GPU.
  PlaceType place() const { return PlaceType::kCPU; }
  void Reshape(const std::vector<int>& shape);
  std::vector<int> shape() const;
  // At most one level.
  void SetLoD(const std::vector<std::vector<size_t>>& lod);
  std::vector<std::vector<size_t>> lod() const;

  // These two make room for shape() and set the type.
  template <typename T>
  T* mutable_data(PlaceType place) {
    return static_cast<T*>(Write(TypeOf(static_cast<T*>(nullptr)), place));
  }
  template <typename T>
  void CopyFromCpu(const T* source) {
    CopyIn(TypeOf(source), source);
  }
  // Each run then reads this input from `memory`, or writes this output to it.
  template <typename T>
  void ShareExternalData(const T* memory, const std::vector<int>& shape, PlaceType place,
                         DataLayout /*layout*/ = DataLayout::kNCHW) {
    Share(TypeOf(memory), memory, shape, place);
  }

  // For these, a T other than type() is an error. `size` gets the number of elements.
  template <typename T>
  T* data(PlaceType* place, int* size) const {
    return static_cast<T*>(Read(TypeOf(static_cast<T*>(nullptr)), place, size));
  }
  template <typename T>
  void CopyToCpu(T* target) const {
    CopyOut(TypeOf(target), target);
  }
  template <typename T>
  void CopyToCpuAsync(T* target, void* /*stream*/) const {
    CopyToCpu(target);
  }
  template <typename T>
  void CopyToCpuAsync(T* target, void (*when_done)(void*), void* argument) const {
    CopyToCpu(target);
    if (when_done != nullptr) when_done(argument);
  }

 private:
  friend Contents& ContentsOf(const Tensor& tensor);

  static DataType TypeOf(const bool*) { return BOOL; }
  static DataType TypeOf(const int8_t*) { return INT8; }
  static DataType TypeOf(const uint8_t*) { return UINT8; }
  static DataType TypeOf(const int32_t*) { return INT32; }
  static DataType TypeOf(const int64_t*) { return INT64; }
  static DataType TypeOf(const float*) { return FLOAT32; }
  static DataType TypeOf(const double*) { return FLOAT64; }
  template <typename T>
  DataType TypeOf(const T*) const {
    static_assert(sizeof(T) == 2 && !std::is_same<T, int16_t>::value,
                  "a tensor cannot hold this type");
    return type() == BFLOAT16 ? BFLOAT16 : FLOAT16;
  }

  void* Write(DataType type, PlaceType place);
  void CopyIn(DataType type, const void* source);
  void Share(DataType type, const void* memory, const std::vector<int>& shape, PlaceType place);
  void* Read(DataType wanted, PlaceType* place, int* size) const;
  void CopyOut(DataType wanted, void* target) const;

  std::shared_ptr<Contents> contents_;
};

PD_INFER_DECL int GetNumBytesOfDataType(DataType type);

}  // namespace paddle_infer
