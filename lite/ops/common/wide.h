// For ops that are seldom a model's main work. They compute in double, or in int64 for integers,
// and so need at most two copies of their code.
#pragma once

#include <algorithm>
#include <span>

#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/layout.h"

namespace oarlock::ops {

// Calls `visitor.operator()<T>()` with double for a real `type`, and else with int64_t.
template <typename Visitor>
void VisitWide(DataType type, Visitor visitor) {
  if (IsReal(type)) {
    visitor.template operator()<double>();
  } else {
    visitor.template operator()<int64_t>();
  }
}

// The elements of a tensor whose values are known.
template <typename T = double>
std::span<const T> Values(OpContext& op, const Tensor& tensor) {
  return {ElementsAs<T>(op, tensor), static_cast<size_t>(tensor.size())};
}

// These two are in scratch memory.
template <typename T = double>
std::span<T> Zeros(OpContext& op, int64_t count) {
  const std::span<T> zeros = op.Scratch<T>(count);
  std::fill_n(zeros.data(), count, T{});
  return zeros;
}
std::span<double> CopyOfValues(OpContext& op, const Tensor& tensor);

// Fills `out` from the first of `values`, in its own type.
void Store(Floats values, Tensor& out);
void Store(Ints values, Tensor& out);
void StoreScalar(double value, Tensor& out);

// Adds each of `values` to the element of `sums` that the first operand of `walk` is at.
template <typename T>
void AddStrided(std::span<const T> values, StridedWalk walk, std::span<T> sums) {
  for (; !walk.done(); walk.Next()) {
    for (int64_t i = 0; i < walk.length(); ++i) {
      T& sum = sums[walk.offset(0) + i * walk.step(0)];
      sum = Plus(sum, values[walk.position() + i]);
    }
  }
}

// The input in `slot`, which must hold real numbers.
const Tensor& RealInput(const OpContext& op, Name slot);

// `tensor` as it would be after broadcasting to `shape`, or after a transpose to the axes `order`.
// The elements may be in scratch memory.
Tensor BroadcastTo(OpContext& op, const Tensor& tensor, const Shape& shape);
Tensor Permuted(OpContext& op, const Tensor& tensor, const Shape& order);

}  // namespace oarlock::ops
