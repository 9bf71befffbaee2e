// A view is a tensor whose elements stay where another tensor has them. Reshaping, transposing,
// slicing or repeating it changes only how they are found.
//
// Plain strides cannot describe all of that: [batch, position, head] transposed and then reshaped
// to [batch * head, position] has a first axis with two strides. So a view keeps its shape apart
// from a list of nested loops, which visit its elements in order.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "lite/delegates/simd/kernels/thin_products.h"
#include "lite/ops/tensors/geometry.h"
#include "lite/runtime/kernel.h"

namespace oarlock::simd {

class Loops {
 public:
  struct Loop {
    int64_t count;
    int64_t stride;
  };
  // A change of a view adds at most two loops for each axis, and starts from few enough.
  static constexpr int kMostBeforeChange = 12;
  static constexpr int kMost = kMostBeforeChange + 2 * kMaxRank;

  Loops() {}  // NOLINT(modernize-use-equals-default): the loops stay uninitialised.

  // Adds a loop inside the others. It is merged with the one before if they run as one.
  void Append(Loop loop);
  void Append(const Loops& inner);
  // Moves the loops over the innermost `count` elements to `inner`. False if no loop ends there.
  bool SplitOff(int64_t count, Loops& inner);

  std::span<const Loop> all() const { return {loops_.data(), static_cast<size_t>(depth_)}; }
  // The distance between neighbours, if it is the same for all. For one element it is `lone`.
  std::optional<int64_t> Step(int64_t lone = 1) const;
  int64_t OffsetOf(int64_t index) const;
  // The offsets of `count` elements, from the one at `first` on.
  void Offsets(int64_t first, int64_t count, int64_t* out) const;

 private:
  std::array<Loop, kMost> loops_;
  int depth_ = 0;
};

// Where the loops cannot express a change, it first copies the elements to scratch memory. Shapes
// that do not fit are an Error. While the step is not computing, there are no elements.
struct View {
  View(const float* elements, const Shape& dense_shape);
  explicit View(const Tensor& tensor) : View(tensor.data<float>(), tensor.shape) {}

  const float* data() const { return base + offset; }
  bool IsDense() const { return loops.Step() == 1; }

  void Reshape(const Shape& same_size) { shape = same_size; }
  void Permute(runtime::KernelContext& op, const Shape& order);
  void Select(runtime::KernelContext& op, const ops::Selection& selection);
  // Repeats each axis as a whole. `times` may have more axes.
  void Tile(runtime::KernelContext& op, const Shape& times);
  void BroadcastTo(runtime::KernelContext& op, const Shape& to);
  void MakeDense(runtime::KernelContext& op);
  // One stride for each axis, which is 0 for a dimension of 1.
  Shape MakeStrided(runtime::KernelContext& op);

  const float* base;
  int64_t offset = 0;
  Shape shape;
  Loops loops;           // None if there are no elements.
  bool is_copy = false;  // They have been copied to scratch memory.
};

// Copies the elements, on the session's threads.
void CopyDense(runtime::KernelContext& op, const View& view, float* out);
// The same to a place that has `strides` along the view's axes.
void CopyStrided(runtime::KernelContext& op, View view, float* out, const Shape& strides);

// A view with elements, as matrices on its last two axes.
struct Matrices {
  Matrices(runtime::KernelContext& op, View view);
  Matrix operator[](int64_t item) const {
    Matrix matrix = first;
    matrix.data += items.OffsetOf(item);
    return matrix;
  }

  Matrix first;
  Loops items;
};

}  // namespace oarlock::simd
