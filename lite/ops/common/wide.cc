#include "lite/ops/common/wide.h"

#include "lite/ops/common/broadcast.h"

namespace oarlock::ops {
namespace {

Tensor Gathered(OpContext& op, const Tensor& tensor, const Shape& shape, const Shape& strides) {
  Tensor copy{tensor.dtype, shape, op.Scratch<std::byte>(ByteSize(tensor.dtype, shape)).data()};
  if (copy.size() > 0) CopyStrided(shape, tensor.bytes, strides, copy);
  return copy;
}

}  // namespace

std::span<double> CopyOfValues(OpContext& op, const Tensor& tensor) {
  const std::span<double> copy = op.Scratch<double>(tensor.size());
  ConvertElements(tensor.dtype, tensor.bytes, DataType::kFloat64, copy.data(), tensor.size());
  return copy;
}

void Store(Floats values, Tensor& out) {
  ConvertElements(DataType::kFloat64, values.data(), out.dtype, out.bytes, out.size());
}

void Store(Ints values, Tensor& out) {
  ConvertElements(DataType::kInt64, values.data(), out.dtype, out.bytes, out.size());
}

void StoreScalar(double value, Tensor& out) { Store(Floats(&value, 1), out); }

const Tensor& RealInput(const OpContext& op, Name slot) {
  const Tensor& tensor = op.Input(slot);
  RequireReal(tensor.dtype);
  return tensor;
}

Tensor BroadcastTo(OpContext& op, const Tensor& tensor, const Shape& shape) {
  if (tensor.shape == shape) return {tensor.dtype, shape, tensor.bytes};
  return Gathered(op, tensor, shape, BroadcastStrides(tensor.shape, shape));
}

Tensor Permuted(OpContext& op, const Tensor& tensor, const Shape& order) {
  const Shape dense = tensor.shape.Strides();
  Shape shape;
  Shape strides;
  for (const int64_t axis : order) {
    shape.push_back(tensor.shape[axis]);
    strides.push_back(dense[axis]);
  }
  return Gathered(op, tensor, shape, strides);
}

}  // namespace oarlock::ops
