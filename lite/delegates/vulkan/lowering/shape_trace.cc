#include "lite/delegates/vulkan/lowering/shape_trace.h"

#include <algorithm>
#include <cstring>

#include "lite/delegates/vulkan/failure.h"
#include "lite/ops/registry.h"

namespace oarlock::vulkan {
namespace {

// A shape rule sees the elements of a constant up to this size. A larger one is a weight.
constexpr int64_t kMostArgumentBytes = 1024;

}  // namespace

ShapeTrace::ShapeTrace(const ir::Graph& graph, ops::TensorList inputs, const Limits& limits)
    : OpContext(limits), graph_(graph), table_(graph.values.size()) {
  tensors_ = table_.data();
  for (size_t index = 0; const Tensor& input : inputs) {
    const ir::ValueId id = graph.inputs[index++];
    Tensor& tensor = table_[id] = {input.dtype, input.shape};
    tensor.lod.assign(input.lod.begin(), input.lod.end());
    if (!IsKnown(graph.values[id])) continue;
    if (input.bytes == nullptr) throw ops::ValuesUnknown{};
    tensor.bytes = std::memcpy(ScratchBytes(input.byte_size()), input.bytes, input.byte_size());
  }
  for (const ir::Node& node : graph.nodes) {
    try {
      Visit(node);
    } catch (const ops::ValuesUnknown&) {
      GiveUp("the shapes of {} depend on data", ir::Describe(node, graph.values));
    } catch (const Error& error) {
      Fail(error.code(), "{}: {}", ir::Describe(node, graph.values), error.what());
    }
  }
}

bool ShapeTrace::Holds(ops::TensorList inputs) const {
  for (size_t index = 0; const Tensor& input : inputs) {
    const Tensor& traced = table_[graph_.inputs[index++]];
    if (input.dtype != traced.dtype || input.shape != traced.shape || input.lod != traced.lod) {
      return false;
    }
    if (traced.bytes != nullptr &&
        (input.bytes == nullptr ||
         std::memcmp(input.bytes, traced.bytes, input.byte_size()) != 0)) {
      return false;
    }
  }
  return true;
}

ops::OpContext& ShapeTrace::At(const ir::Node& node) {
  node_ = &node;
  computing_ = true;
  return *this;
}

void ShapeTrace::Visit(const ir::Node& node) {
  const ops::OpDef& op = *ops::FindOp(node.type.value());
  node_ = &node;
  computing_ = IsKnown(graph_.values[node.outputs[0].value]);
  for (const auto [slot, id] : node.inputs) {
    const Constant* constant = graph_.ConstantOf(id);
    if (constant == nullptr) continue;
    const int64_t size = ops::CheckTensorSize(constant->dtype(), constant->shape(), limits_);
    const bool is_read =
        computing_ ? !op.ReadsOnlyShapeOf(slot.value()) : size <= kMostArgumentBytes;
    table_[id].dtype = constant->dtype();
    table_[id].shape = constant->shape();
    if (is_read) table_[id].bytes = const_cast<void*>(constant->data());
  }
  declared_ = 0;
  op.kernel(*this);
  if (declared_ < node.outputs.size()) {
    Fail(ErrorCode::kInvalidModel, "it has more outputs than it makes");
  }
}

Tensor& ShapeTrace::Output(ops::Name slot, DataType dtype, const Shape& shape, int64_t index) {
  const std::span<const ir::Operand> operands = OutputOperands(slot);
  const int64_t size = ops::CheckTensorSize(dtype, shape, limits_);
  const bool is_wanted = index < std::ssize(operands);
  declared_ += is_wanted ? 1 : 0;
  Tensor& out = is_wanted ? table_[operands[index].value] : unwanted_.emplace_back();
  out = {dtype, shape, computing_ ? ScratchBytes(size) : nullptr};
  InheritLod(out);
  return out;
}

Tensor& ShapeTrace::OutputView(ops::Name slot, const Tensor& source, const Shape& shape) {
  Tensor& out = Output(slot, source.dtype, shape, 0);
  ops::Require(out.size() == source.size(), "the shape {} cannot become {}", source.shape, shape);
  if (computing_) std::memcpy(out.bytes, source.bytes, source.byte_size());
  return out;
}

void* ShapeTrace::ScratchBytes(int64_t size) {
  bytes_ = CheckedAdd(bytes_, size);
  if (bytes_ > limits_.max_arena_bytes) Fail(ErrorCode::kLimit, "it goes past max_arena_bytes");
  return buffers_.emplace_back(size).data();
}

}  // namespace oarlock::vulkan
