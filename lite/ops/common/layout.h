// What the kernels of network layers share: image layouts and the checks of their operands.
#pragma once

#include <string_view>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/elements.h"

namespace oarlock::ops {

template <typename Visitor>
void VisitReal(DataType type, Visitor&& visitor) {
  VisitDataType<RealTypes>(type, visitor);
}

// The elements of a tensor of any real type as T. Null stays null.
template <typename T>
const T* Reals(OpContext& op, const Tensor* tensor) {
  if (tensor == nullptr) return nullptr;
  RequireReal(tensor->dtype);
  return ElementsAs<T>(op, *tensor);
}

// Whether there is anything to write. The other dimensions of an empty tensor may be huge, so loops
// over them must not start.
inline bool MustFill(const OpContext& op, const Tensor& out) {
  return op.computing() && out.size() > 0;
}

// Reads an attribute such as data_format: true for NHWC and its 1-D and 3-D forms.
bool IsChannelsLast(ir::DictionaryAttribute attrs, std::string_view name);
// From the shape as stored to [N, C, ...], and back. The rank must be at least 2.
Shape LogicalShape(Shape stored, bool channels_last);
Shape StoredShape(Shape logical, bool channels_last);

void RequireShape(const Tensor& tensor, const Shape& shape, std::string_view what);
// Refuses an input in `slot` that does not hold `count` values. It may be absent.
void RequireInputSize(const OpContext& op, Name slot, int64_t count);
// The input in `slot`, which must hold `count` values. The optional one may be null.
const Tensor& SizedInput(const OpContext& op, Name slot, int64_t count);
const Tensor* OptionalSizedInput(const OpContext& op, Name slot, int64_t count);

template <typename T>
const T* DataOrNull(const Tensor* tensor) {
  return tensor != nullptr ? tensor->data<T>() : nullptr;
}

// Refuses a `value` that is below `least` or does not fit 32 bits, as Paddle's sizes do. The
// product of two such numbers cannot overflow.
void RequireSize(int64_t value, int64_t least, std::string_view name);
inline int64_t CheckedSize(int64_t value, int64_t least, std::string_view name) {
  RequireSize(value, least, name);
  return value;
}
inline int64_t SizeAttr(const OpContext& op, Name name, int64_t least) {
  return CheckedSize(op.Attr<int64_t>(name), least, name);
}
inline int64_t SizeAttr(const OpContext& op, Name name, int64_t least, int64_t fallback) {
  return CheckedSize(op.Attr<int64_t>(name, fallback), least, name);
}

template <typename T>
T Sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}

// Transposes each of `count` matrices.
template <typename T>
void TransposeMatrices(const T* from, int64_t count, int64_t rows, int64_t columns, T* to) {
  for (int64_t i = 0; i < count; ++i, from += rows * columns) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = 0; row < rows; ++row) *to++ = from[row * columns + column];
    }
  }
}

// Like Compute() for real types, but `body` takes and gives channels first, whatever the layout.
template <typename Body>
void ComputeChannelsFirst(OpContext& op, bool channels_last, const Tensor& x, Tensor& out,
                          Body body) {
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* from, T* to) {
    T* result = to;
    if (channels_last) {
      T* planes = op.Scratch<T>(x.size()).data();
      TransposeMatrices(from, x.shape[0], x.shape.Product(1, x.rank() - 1), x.shape.back(), planes);
      from = planes;
      result = op.Scratch<T>(out.size()).data();
    }
    body(from, result);
    if (channels_last) {
      TransposeMatrices(result, out.shape[0], out.shape.back(),
                        out.shape.Product(1, out.rank() - 1), to);
    }
  });
}

}  // namespace oarlock::ops
