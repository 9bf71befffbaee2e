#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "oarlock/data_type.h"
#include "oarlock/export.h"

namespace oarlock {

// A dense row-major tensor in someone else's memory. It owns its shape, borrows its data and its
// LoD, and allocates nothing.
//
// The LoD cuts axis 0 into sequences: it holds where each starts, and then the total, as in
// {0, 9, 23}. It is empty for an ordinary tensor.
class OARLOCK_API TensorView {
 public:
  // A negative dimension, more than nine dimensions, missing data or a LoD that does not fit is an
  // Error.
  TensorView(DataType dtype, const void* data, std::span<const int64_t> shape,
             std::span<const int64_t> lod = {});
  template <typename T>
  TensorView(const T* data, std::span<const int64_t> shape, std::span<const int64_t> lod = {})
      : TensorView(kDataTypeOf<T>, data, shape, lod) {}
  template <typename T>
  TensorView(const T* data, std::initializer_list<int64_t> shape, std::span<const int64_t> lod = {})
      : TensorView(data, std::span(shape.begin(), shape.size()), lod) {}

  DataType dtype() const { return dtype_; }
  // Points into this view, so it does not outlive a temporary one.
  std::span<const int64_t> shape() const { return {dims_.data(), rank_}; }
  std::span<const int64_t> lod() const { return lod_; }
  // The number of elements.
  size_t size() const { return size_; }
  std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(data_), size_ * SizeOf(dtype_)};
  }
  // A T other than dtype() is an Error.
  template <typename T>
  std::span<const T> values() const {
    Expect(kDataTypeOf<T>);
    return {static_cast<const T*>(data_), size_};
  }

 private:
  void Expect(DataType wanted) const;

  DataType dtype_;
  const void* data_;
  std::array<int64_t, 9> dims_{};
  size_t rank_;
  size_t size_ = 0;
  std::span<const int64_t> lod_;
};

}  // namespace oarlock
