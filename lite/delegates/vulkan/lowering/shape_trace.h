#pragma once

#include <deque>
#include <vector>

#include "lite/core/buffer.h"
#include "lite/ops/op_context.h"

namespace oarlock::vulkan {

// Whether the host has a value's elements before any run.
inline bool IsKnown(const ir::Value& value) {
  return value.constant != nullptr || value.follows_from_shapes;
}

// Goes through a graph with the reference kernels, which check each node and size its results. They
// compute only what follows from the shapes. The graph must outlive it.
class ShapeTrace final : private ops::OpContext {
 public:
  // There is one tensor for each of the graph's inputs. Only the known ones need their elements,
  // and it throws ops::ValuesUnknown if one lacks them.
  ShapeTrace(const ir::Graph& graph, ops::TensorList inputs, const Limits& limits);

  // Whether those inputs would give the same trace.
  bool Holds(ops::TensorList inputs) const;

  const Tensor& operator[](ir::ValueId value) const { return table_[value]; }
  // For the functions that read a node's geometry. It lasts until the next call.
  ops::OpContext& At(const ir::Node& node);

 private:
  void Visit(const ir::Node& node);

  Tensor& Output(ops::Name slot, DataType dtype, const Shape& shape, int64_t index) override;
  Tensor& OutputView(ops::Name slot, const Tensor& source, const Shape& shape) override;
  ConstantPtr NewMember(DataType dtype, const Shape& shape, const void* elements) override {
    return Constant::Copy(dtype, shape, elements);
  }
  void* ScratchBytes(int64_t size) override;

  const ir::Graph& graph_;
  std::vector<Tensor> table_;
  std::deque<Tensor> unwanted_;
  std::vector<Buffer> buffers_;
  int64_t bytes_ = 0;
  size_t declared_ = 0;
};

}  // namespace oarlock::vulkan
