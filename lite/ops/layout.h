// What the kernels of network layers share: image layouts and the checks of their operands.
#pragma once

#include <string_view>

#include "lite/ops/op_context.h"

namespace oarlock::ops {

template <typename Visitor>
void VisitReal(DataType type, Visitor&& visitor) {
  VisitDataType<TypeList<float, double>>(type, visitor);
}

// Whether there is anything to write. The other sides of an empty tensor may be huge, so loops
// over them must not start.
inline bool MustFill(const OpContext& op, const Tensor& out) {
  return op.computing() && out.size() > 0;
}

// Reads an attribute such as data_format: true for NHWC and its 1-D and 3-D forms.
bool IsChannelsLast(ir::DictionaryAttribute attrs, std::string_view name);
// From the shape as stored to [N, C, ...], and back. The rank must be at least 2.
Shape LogicalShape(Shape stored, bool channels_last);
Shape StoredShape(Shape logical, bool channels_last);

// A tensor seen as [outer, size, inner] around one axis.
struct AroundAxis {
  AroundAxis(const Shape& shape, int axis)
      : outer(shape.Product(0, axis)),
        size(shape[axis]),
        inner(shape.Product(axis + 1, shape.rank())) {}
  int64_t outer;
  int64_t size;
  int64_t inner;
};

void RequireShape(const Tensor& tensor, const Shape& shape, std::string_view what);
// The input in `slot`, which must hold `count` values. The optional one may be null.
const Tensor& SizedInput(const OpContext& op, std::string_view slot, int64_t count);
const Tensor* OptionalSizedInput(const OpContext& op, std::string_view slot, int64_t count);

template <typename T>
const T* DataOrNull(const Tensor* tensor) {
  return tensor != nullptr ? tensor->data<T>() : nullptr;
}

// Returns `value` if it is at least `least` and fits 32 bits, as Paddle's sizes do. The product of
// two such numbers cannot overflow.
int64_t CheckedSize(int64_t value, int64_t least, std::string_view name);
inline int64_t SizeAttr(const OpContext& op, std::string_view name, int64_t least) {
  return CheckedSize(op.Attr<int64_t>(name), least, name);
}
inline int64_t SizeAttr(const OpContext& op, std::string_view name, int64_t least,
                        int64_t fallback) {
  return CheckedSize(op.Attr<int64_t>(name, fallback), least, name);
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

// Calls `compute(const T* x, T* out)`, which takes and gives channels first, whatever the layout.
template <typename T, typename Compute>
void WithChannelsFirst(OpContext& op, bool channels_last, const Tensor& x, Tensor& out,
                       Compute compute) {
  const T* from = x.data<T>();
  T* to = out.data<T>();
  if (channels_last) {
    T* planes = op.Scratch<T>(x.size()).data();
    if (x.size() > 0) {
      TransposeMatrices(from, x.shape[0], x.shape.Product(1, x.rank() - 1), x.shape.back(), planes);
    }
    from = planes;
    to = op.Scratch<T>(out.size()).data();
  }
  compute(from, to);
  if (channels_last) {
    TransposeMatrices(to, out.shape[0], out.shape.back(), out.shape.Product(1, out.rank() - 1),
                      out.data<T>());
  }
}

}  // namespace oarlock::ops
