#include "lite/analysis/array.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "model_parser/base/text.h"

namespace oarlock::analysis {
Array::Array(DataType type, const Shape& dims)
    : dtype(type), shape(dims), bytes(static_cast<size_t>(ByteSize(type, dims))) {}

Array::Array(DataType type, const Shape& dims, const void* elements) : Array(type, dims) {
  std::copy_n(static_cast<const std::byte*>(elements), bytes.size(), bytes.data());
  if (type == DataType::kBool) {
    for (uint8_t& byte : values<uint8_t>()) byte = byte != 0 ? 1 : 0;
  }
}

std::vector<double> ToDoubles(const Array& array) {
  return VisitDataType(array.dtype, [&]<typename T>() {
    return std::vector<double>(array.values<T>().begin(), array.values<T>().end());
  });
}

Array Transpose(const Array& array, const Shape& axes) {
  const Shape source_strides = array.shape.Strides();
  const size_t item = SizeOf(array.dtype);
  Shape shape;
  Shape strides;
  for (const int64_t axis : axes) {
    shape.push_back(array.shape[axis]);
    strides.push_back(source_strides[axis]);
  }
  Array result(array.dtype, shape);
  Shape index = Shape::Filled(shape.rank(), 0);
  int64_t source = 0;
  for (size_t offset = 0; offset < result.bytes.size(); offset += item) {
    std::memcpy(&result.bytes[offset], &array.bytes[static_cast<size_t>(source) * item], item);
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      source += strides[axis];
      if (++index[axis] < shape[axis]) break;
      source -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return result;
}

Array Capture(const Tensor& tensor, bool channels_last) {
  Array array(tensor.dtype, tensor.shape, tensor.bytes);
  if (channels_last && tensor.rank() == 4) array = Transpose(array, {0, 3, 1, 2});
  array.lod.assign(tensor.lod.begin(), tensor.lod.end());
  return array;
}

std::string Statistics::Faults() const {
  std::vector<std::string> faults;
  if (nans > 0) faults.push_back(fmt::format("{} NaN", nans));
  if (infinities > 0) faults.push_back(fmt::format("{} Inf", infinities));
  return Join(faults);
}

Statistics Measure(const Array& array) {
  const std::vector<double> values = ToDoubles(array);
  Statistics statistics;
  double sum = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) {
      ++(std::isnan(value) ? statistics.nans : statistics.infinities);
      continue;
    }
    ++statistics.finite;
    statistics.zeros += value == 0 ? 1 : 0;
    statistics.min = std::min(statistics.min, value);
    statistics.max = std::max(statistics.max, value);
    sum += value;
  }
  if (statistics.finite == 0) return statistics;
  statistics.mean = sum / static_cast<double>(statistics.finite);
  double squares = 0;
  for (const double value : values) {
    if (std::isfinite(value)) squares += (value - statistics.mean) * (value - statistics.mean);
  }
  statistics.deviation = std::sqrt(squares / static_cast<double>(statistics.finite));
  return statistics;
}

}  // namespace oarlock::analysis
