#include "lite/ops/common/elements.h"

#include <algorithm>
#include <cstring>

namespace oarlock::ops {

DataType WorkingType(DataType type) {
  return std::max(type, IsReal(type) ? DataType::kFloat32 : DataType::kInt32);
}

DataType CommonType(DataType a, DataType b) {
  const auto [narrow, wide] = std::minmax(a, b);
  if (narrow == DataType::kInt8 && wide == DataType::kUint8) return DataType::kInt16;
  if (narrow == DataType::kFloat16 && wide == DataType::kBFloat16) return DataType::kFloat32;
  return wide;
}

void RequireReal(DataType type) {
  if (!IsReal(type)) Unsupported("it takes real numbers, not {}", type);
}

void ConvertElements(DataType from, const void* source, DataType to, void* destination,
                     int64_t count) {
  if (count == 0) return;
  if (from == to) {
    std::memcpy(destination, source, count * SizeOf(to));
    return;
  }
  VisitDataType(from, [&]<typename From>() {
    VisitDataType(to, [&]<typename To>() {
      for (int64_t i = 0; i < count; ++i) {
        static_cast<To*>(destination)[i] = Convert<To>(static_cast<const From*>(source)[i]);
      }
    });
  });
}

const void* ElementsAs(OpContext& op, const Tensor& tensor, DataType type) {
  if (tensor.dtype == type) return tensor.bytes;
  void* copy = op.Scratch<std::byte>(ByteSize(type, tensor.shape)).data();
  ConvertElements(tensor.dtype, tensor.bytes, type, copy, tensor.size());
  return copy;
}

}  // namespace oarlock::ops
