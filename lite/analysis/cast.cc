#include "lite/analysis/cast.h"

#include <cmath>

#include "lite/ops/common/elements.h"

namespace oarlock::analysis {
namespace {

using IntegerTypes = TypeList<bool, int8_t, uint8_t, int16_t, int32_t, int64_t>;
using RealTypes = TypeList<Float16, BFloat16, float, double>;

void ConvertReals(const Array& from, Array& to) {
  const std::vector<double> values = ToDoubles(from);
  VisitDataType<RealTypes>(to.dtype, [&]<typename T>() {
    using Source = std::conditional_t<std::is_same_v<T, double>, double, float>;
    for (size_t i = 0; i < values.size(); ++i) {
      to.values<T>()[i] = T(static_cast<Source>(values[i]));
      if (std::isfinite(values[i]) && std::isinf(static_cast<double>(to.values<T>()[i]))) {
        Fail(ErrorCode::kInvalidInput, "the value {} does not fit {}", values[i], to.dtype);
      }
    }
  });
}

void ConvertIntegers(const Array& from, Array& to) {
  const auto values = VisitDataType<IntegerTypes>(from.dtype, [&]<typename T>() {
    return std::vector<int64_t>(from.values<T>().begin(), from.values<T>().end());
  });
  VisitDataType<IntegerTypes>(to.dtype, [&]<typename T>() {
    for (size_t i = 0; i < values.size(); ++i) {
      to.values<T>()[i] = static_cast<T>(values[i]);
      if (static_cast<int64_t>(to.values<T>()[i]) != values[i]) {
        Fail(ErrorCode::kInvalidInput, "the value {} does not fit {}", values[i], to.dtype);
      }
    }
  });
}

}  // namespace

Array Cast(const Array& array, DataType dtype) {
  if (array.dtype == dtype) return array;
  if (ops::IsReal(array.dtype) != ops::IsReal(dtype)) {
    Fail(ErrorCode::kInvalidInput, "it takes {}, not {}", dtype, array.dtype);
  }
  Array result(dtype, array.shape);
  result.lod = array.lod;
  if (ops::IsReal(dtype)) {
    ConvertReals(array, result);
  } else {
    ConvertIntegers(array, result);
  }
  return result;
}

}  // namespace oarlock::analysis
