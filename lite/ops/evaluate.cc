#include "lite/ops/evaluate.h"

#include <cstring>
#include <deque>

#include "lite/ops/registry.h"

namespace oarlock::ops {
namespace {

class Evaluator final : public OpContext {
 public:
  // The node is copied with its values numbered from 0, the inputs first.
  Evaluator(const ir::Graph& graph, const ir::Node& node, const Limits& limits)
      : OpContext(limits), numbered_(node), table_(node.inputs.size() + node.outputs.size()) {
    ir::ValueId next = 0;
    for (ir::Operand& input : numbered_.inputs) {
      const Constant& constant = *graph.ConstantOf(input.value);
      CheckTensorSize(constant.dtype(), constant.shape(), limits);
      input.value = next++;
      table_[input.value] = {constant.dtype(), constant.shape(),
                             const_cast<void*>(constant.data())};
    }
    for (ir::Operand& output : numbered_.outputs) output.value = next++;
    node_ = &numbered_;
    tensors_ = table_.data();
    computing_ = true;
  }

  std::vector<ConstantPtr> Run() {
    FindOp(numbered_.type.value())->kernel(*this);
    std::vector<ConstantPtr> results;
    for (const ir::Operand& output : numbered_.outputs) {
      const Tensor& result = table_[output.value];
      if (result.bytes == nullptr || !result.lod.empty() || !result.members.empty()) return {};
      results.push_back(Constant::Copy(result.dtype, result.shape, result.bytes));
    }
    return results;
  }

 private:
  Tensor& Output(Name slot, DataType dtype, const Shape& shape, int64_t index) override {
    const std::span<const ir::Operand> operands = numbered_.Outputs(slot);
    void* bytes = ScratchBytes(CheckTensorSize(dtype, shape, limits_));
    Tensor& out =
        index < std::ssize(operands) ? table_[operands[index].value] : unwanted_.emplace_back();
    return out = {dtype, shape, bytes};
  }

  Tensor& OutputView(Name slot, const Tensor& source, const Shape& shape) override {
    Tensor& out = Output(slot, source.dtype, shape, 0);
    Require(out.size() == source.size(), "the shape {} cannot become {}", source.shape, shape);
    std::memcpy(out.bytes, source.bytes, source.byte_size());
    return out;
  }

  ConstantPtr NewMember(DataType dtype, const Shape& shape, const void* elements) override {
    return Constant::Copy(dtype, shape, elements);
  }

  void* ScratchBytes(int64_t size) override {
    bytes_ = CheckedAdd(bytes_, size);
    if (bytes_ > limits_.max_arena_bytes) Fail(ErrorCode::kLimit, "it goes past max_arena_bytes");
    return buffers_.emplace_back(size).data();
  }

  ir::Node numbered_;
  std::vector<Tensor> table_;
  std::deque<Tensor> unwanted_;
  std::vector<Buffer> buffers_;
  int64_t bytes_ = 0;
};

}  // namespace

std::vector<ConstantPtr> Evaluate(const ir::Graph& graph, const ir::Node& node,
                                  const Limits& limits) {
  return Evaluator(graph, node, limits).Run();
}

}  // namespace oarlock::ops
