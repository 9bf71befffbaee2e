#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>
#include <vector>

#include "lite/core/constant.h"
#include "lite/core/shape.h"
#include "lite/core/tensor_array.h"

namespace oarlock {

// A dense row-major tensor as kernels see it. The executor owns the memory.
struct Tensor {
  DataType dtype = DataType::kFloat32;
  Shape shape;
  // Null while the values are unknown. Otherwise aligned for its type, with Buffer::kSlack
  // readable bytes after its end.
  void* bytes = nullptr;
  // Where each sequence starts along axis 0, and then the total. Empty for an ordinary tensor.
  std::pmr::vector<int64_t> lod;
  // The members of a tensor array, whose own shape is [0].
  TensorArray members;

  int rank() const { return shape.rank(); }
  int64_t size() const { return shape.size(); }
  int64_t byte_size() const { return size() * static_cast<int64_t>(SizeOf(dtype)); }

  // Asking for another type than `dtype` is an Error.
  template <typename T>
  T* data() {
    Expect(kDataTypeOf<T>);
    return static_cast<T*>(bytes);
  }
  template <typename T>
  const T* data() const {
    Expect(kDataTypeOf<T>);
    return static_cast<const T*>(bytes);
  }
  template <typename T>
  std::span<T> values() {
    return {data<T>(), static_cast<size_t>(size())};
  }
  template <typename T>
  std::span<const T> values() const {
    return {data<T>(), static_cast<size_t>(size())};
  }

  void Expect(DataType wanted) const {
    if (dtype != wanted) Fail(ErrorCode::kInvalidInput, "a tensor is {}, not {}", dtype, wanted);
  }
};

}  // namespace oarlock
