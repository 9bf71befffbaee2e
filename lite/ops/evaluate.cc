#include "lite/ops/evaluate.h"

#include <cstring>
#include <deque>

#include "lite/ops/registry.h"

namespace oarlock::ops {
namespace {

// A shape rule sees the values of an input up to this size, which is ample for a list of axes.
constexpr int64_t kMostArgumentBytes = 4096;

class Evaluator final : public OpContext {
 public:
  // The node is copied with its values numbered from 0, the inputs first.
  Evaluator(const ir::Node& node, std::span<const ConstantPtr> inputs, const Limits& limits,
            bool computing)
      : OpContext(limits),
        op_(*FindOp(node.type.value())),
        numbered_(node),
        inputs_(inputs),
        table_(node.inputs.size() + node.outputs.size()) {
    ir::ValueId next = 0;
    for (ir::Operand& input : numbered_.inputs) {
      const Constant& constant = *inputs[next];
      const int64_t size = CheckTensorSize(constant.dtype(), constant.shape(), limits);
      const std::string_view slot = input.slot.value();
      const bool is_read = (computing || size <= kMostArgumentBytes) &&
                           !op_.ReadsOnlyShapeOf(slot) &&
                           !(op_.Has(kReadsInParts) && slot == op_.FirstInput());
      input.value = next++;
      table_[input.value] = {constant.dtype(), constant.shape(),
                             is_read ? const_cast<void*>(constant.data()) : nullptr};
    }
    for (ir::Operand& output : numbered_.outputs) output.value = next++;
    node_ = &numbered_;
    tensors_ = table_.data();
    computing_ = computing;
  }

  // Makes the kernel write one of its results to `bytes`.
  void Redirect(size_t index, void* bytes) {
    redirected_ = &results()[index];
    destination_ = bytes;
  }

  // Returns false if the kernel has left a result out.
  bool Run() {
    op_.kernel(*this);
    return declared_ >= numbered_.outputs.size();
  }

  std::span<const Tensor> results() const { return std::span(table_).subspan(inputs_.size()); }
  // The input that the result is a view of, if it is one.
  const ConstantPtr& viewed() const { return viewed_; }

 private:
  Tensor& Output(Name slot, DataType dtype, const Shape& shape, int64_t index) override {
    const std::span<const ir::Operand> operands = numbered_.Outputs(slot);
    const int64_t size = CheckTensorSize(dtype, shape, limits_);
    const bool is_wanted = index < std::ssize(operands);
    declared_ += is_wanted ? 1 : 0;
    Tensor& out = is_wanted ? table_[operands[index].value] : unwanted_.emplace_back();
    if (!computing_) return out = {dtype, shape};
    return out = {dtype, shape, &out == redirected_ ? destination_ : ScratchBytes(size)};
  }

  Tensor& OutputView(Name slot, const Tensor& source, const Shape& shape) override {
    Tensor& out = Output(slot, source.dtype, shape, 0);
    Require(out.size() == source.size(), "the shape {} cannot become {}", source.shape, shape);
    viewed_ = ConstantOf(source);
    if (computing_) std::memcpy(out.bytes, source.bytes, source.byte_size());
    return out;
  }

  const void* InputPart(const Tensor& input, int64_t first, int64_t count) override {
    const auto size = static_cast<int64_t>(SizeOf(input.dtype));
    return ConstantOf(input)->Part(first * size, count * size);
  }

  ConstantPtr NewMember(DataType dtype, const Shape& shape, const void* elements) override {
    return Constant::Copy(dtype, shape, elements);
  }

  void* ScratchBytes(int64_t size) override {
    bytes_ = CheckedAdd(bytes_, size);
    if (bytes_ > limits_.max_arena_bytes) Fail(ErrorCode::kLimit, "it goes past max_arena_bytes");
    return buffers_.emplace_back(size).data();
  }

  const ConstantPtr& ConstantOf(const Tensor& input) const {
    return inputs_[&input - table_.data()];
  }

  const OpDef& op_;
  ir::Node numbered_;
  std::span<const ConstantPtr> inputs_;
  std::vector<Tensor> table_;
  std::deque<Tensor> unwanted_;
  std::vector<Buffer> buffers_;
  int64_t bytes_ = 0;
  size_t declared_ = 0;
  ConstantPtr viewed_;
  const Tensor* redirected_ = nullptr;
  void* destination_ = nullptr;
};

// What the lazy results of one node share.
struct Recipe {
  void Compute(size_t result, void* destination) const {
    // The kernel reads stand-ins, which take their elements with them.
    std::vector<ConstantPtr> stand_ins;
    for (const ConstantPtr& input : inputs) {
      stand_ins.push_back(Constant::Reshape(input, input->shape()));
    }
    Evaluator evaluator(node, stand_ins, limits, true);
    evaluator.Redirect(result, destination);
    evaluator.Run();
  }

  std::shared_ptr<ir::Context> context;  // It owns the node's names and attributes.
  ir::Node node;
  std::vector<ConstantPtr> inputs;
  Limits limits;
};

}  // namespace

std::vector<ConstantPtr> Evaluate(const ir::Node& node, std::span<const ConstantPtr> inputs,
                                  const Limits& limits) {
  Evaluator evaluator(node, inputs, limits, true);
  evaluator.Run();
  std::vector<ConstantPtr> results;
  for (const Tensor& result : evaluator.results()) {
    if (result.bytes == nullptr || !result.lod.empty() || !result.members.empty()) return {};
    results.push_back(Constant::Copy(result.dtype, result.shape, result.bytes));
  }
  return results;
}

std::vector<ConstantPtr> EvaluateLazily(const std::shared_ptr<ir::Context>& context,
                                        const ir::Node& node, std::span<const ConstantPtr> inputs,
                                        const Limits& limits) {
  Evaluator sizer(node, inputs, limits, false);
  try {
    if (!sizer.Run()) return {};
  } catch (const ValuesUnknown&) {
    return {};
  }
  if (sizer.viewed() != nullptr && sizer.results().size() == 1) {
    return {Constant::Reshape(sizer.viewed(), sizer.results()[0].shape)};
  }
  const auto recipe =
      std::make_shared<const Recipe>(Recipe{context, node, {inputs.begin(), inputs.end()}, limits});
  std::vector<ConstantPtr> results;
  for (const Tensor& result : sizer.results()) {
    results.push_back(Constant::Lazy(
        result.dtype, result.shape,
        [recipe, index = results.size()](void* out) { recipe->Compute(index, out); }));
  }
  return results;
}

}  // namespace oarlock::ops
