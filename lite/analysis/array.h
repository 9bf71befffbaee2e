#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "lite/core/tensor.h"

namespace oarlock::analysis {

// A dense row-major tensor that owns its elements.
struct Array {
  Array() = default;
  Array(DataType type, const Shape& dims);  // Of zeros.
  // Copies unaligned elements.
  Array(DataType type, const Shape& dims, const void* elements);

  template <typename T>
  std::span<T> values() {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  template <typename T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  DataType dtype = DataType::kFloat32;
  Shape shape;
  std::vector<std::byte> bytes;
  std::vector<int64_t> lod;
};

std::vector<double> ToDoubles(const Array& array);
// Dimension i of the result is dimension axes[i] of `array`.
Array Transpose(const Array& array, const Shape& axes);
// A copy of a value's tensor, with channels first even if a delegate keeps them last.
Array Capture(const Tensor& tensor, bool channels_last);

struct Statistics {
  int64_t finite = 0;
  int64_t nans = 0;
  int64_t infinities = 0;
  int64_t zeros = 0;
  // Of the finite values.
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  double mean = 0;
  double deviation = 0;

  // "3 NaN, 1 Inf"; empty if all values are finite.
  std::string Faults() const;
};
Statistics Measure(const Array& array);

}  // namespace oarlock::analysis
