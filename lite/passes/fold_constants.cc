#include "lite/passes/fold_constants.h"

#include <algorithm>

#include "lite/ops/evaluate.h"
#include "lite/ops/registry.h"
#include "lite/passes/passes.h"
#include "lite/passes/quantization.h"

namespace oarlock::ir {
namespace {

// Smaller results are not worth computing twice.
constexpr int64_t kLeastLazyBytes = 64 << 10;
// Reading a lazy result may touch this many times its size. That bounds both the depth of a chain
// of them and the work that a result with several readers repeats.
constexpr int64_t kMostLazyCost = 16;

// These cost little, and cannot fail once their shapes are known.
bool MayBeLazy(const Node& node) {
  static constexpr std::string_view kTypes[] = {"cast",
                                                "concat",
                                                "elementwise_add",
                                                "elementwise_mul",
                                                "elementwise_sub",
                                                "flatten2",
                                                "flatten_contiguous_range",
                                                "quantize_levels",
                                                "reshape2",
                                                "scale",
                                                "slice",
                                                "split",
                                                "squeeze2",
                                                "stack",
                                                "transpose2",
                                                "unsqueeze2"};
  return std::ranges::count(kTypes, node.type.value()) > 0;
}

class Folder {
 public:
  Folder(Graph& graph, const Limits& limits)
      : graph_(graph),
        limits_(limits),
        left_(limits),
        readers_(graph.values.size()),
        lazy_costs_(graph.values.size()),
        stand_ins_(graph.values.size()) {
    for (const Node& node : graph.nodes) {
      for (const Operand& input : node.inputs) ++readers_[input.value];
    }
    for (const ValueId output : graph.outputs) ++readers_[output];
  }

  bool Fold(const Node& node) {
    const auto is_constant = [&](Operand in) { return graph_.ConstantOf(in.value) != nullptr; };
    if (!std::ranges::all_of(node.inputs, is_constant) || !IsRepeatable(node)) return false;
    std::vector<ConstantPtr> results;
    try {
      if (ConstantPtr weight = FoldDequantization(graph_, node)) results = {std::move(weight)};
      if (results.empty() && MayBeLazy(node)) results = Lazily(node);
      if (results.empty()) results = AtOnce(node);
    } catch (const Error&) {
      return false;
    }
    if (results.empty()) return false;
    for (size_t i = 0; i < results.size(); ++i) {
      graph_.values[node.outputs[i].value].constant = results[i];
    }
    // A weight is let go as soon as its last reader is folded, which keeps the peak low.
    for (const auto [slot, value] : node.inputs) {
      if (--readers_[value] == 0) graph_.values[value].constant = stand_ins_[value] = nullptr;
    }
    return true;
  }

 private:
  // The bytes that are touched to read a constant. One that is computed in a way that is not known
  // here counts as half of what is allowed.
  int64_t Cost(ValueId value) const {
    if (lazy_costs_[value] > 0) return lazy_costs_[value];
    const Constant& constant = *graph_.ConstantOf(value);
    return CheckedMul(constant.byte_size(), constant.has_cheap_parts() ? 1 : kMostLazyCost / 2);
  }

  std::vector<ConstantPtr> Lazily(const Node& node) {
    std::vector<ConstantPtr> inputs;
    int64_t cost = 0;
    for (const Operand& input : node.inputs) {
      inputs.push_back(graph_.values[input.value].constant);
      cost = CheckedAdd(cost, Cost(input.value));
    }
    if (cost < kLeastLazyBytes) return {};
    std::vector<ConstantPtr> results = ops::EvaluateLazily(graph_.context, node, inputs, limits_);
    for (const ConstantPtr& result : results) cost = CheckedAdd(cost, result->byte_size());
    for (const ConstantPtr& result : results) {
      if (result->byte_size() < std::max(kLeastLazyBytes, cost / kMostLazyCost)) return {};
    }
    for (size_t i = 0; i < results.size(); ++i) lazy_costs_[node.outputs[i].value] = cost;
    return results;
  }

  std::vector<ConstantPtr> AtOnce(const Node& node) {
    std::vector<ConstantPtr> inputs;
    for (const auto [slot, value] : node.inputs) {
      const ConstantPtr& constant = graph_.values[value].constant;
      if (stand_ins_[value] == nullptr) {
        const bool is_large = constant->byte_size() >= kLeastLazyBytes;
        stand_ins_[value] = is_large ? Constant::Reshape(constant, constant->shape()) : constant;
      }
      inputs.push_back(stand_ins_[value]);
    }
    std::vector<ConstantPtr> results = ops::Evaluate(node, inputs, left_);
    for (const ConstantPtr& result : results) left_.max_arena_bytes -= result->byte_size();
    return results;
  }

  Graph& graph_;
  const Limits& limits_;
  Limits left_;
  std::vector<int> readers_;
  std::vector<int64_t> lazy_costs_;  // 0 unless this pass made the value lazy.
  // Kernels read these, so that a weight which stays in the graph does not stay in memory.
  std::vector<ConstantPtr> stand_ins_;
};

// Makes a product with a transposed constant matrix read that matrix itself. A language model's
// last product reads its embedding table so, which can be half of all its weights.
void AbsorbTransposedWeights(Graph& graph) {
  std::vector<ValueId> stored(graph.values.size(), kNoValue);
  const Attribute swapped = graph.context->Ints({1, 0});
  const Attribute yes = graph.context->Bool(true);
  const Attribute no = graph.context->Bool(false);
  bool has_absorbed = false;
  for (Node& node : graph.nodes) {
    if (node.refusal || node.outputs.size() != 1) continue;
    if (node.Is("transpose2") && node.attrs.Find("axis") == swapped) {
      const Constant* matrix = graph.ConstantOf(node.Input("X"));
      if (matrix != nullptr && matrix->shape().rank() == 2) {
        stored[node.outputs[0].value] = node.Input("X");
      }
    }
    if (!node.Is("matmul_v2") || node.Inputs("Y").size() != 1) continue;
    const Attribute was = node.attrs.Find("trans_y");
    if (was && was != yes && was != no) continue;
    for (Operand& input : node.inputs) {
      if (input.slot.value() != "Y" || stored[input.value] == kNoValue) continue;
      input.value = stored[input.value];
      node.attrs = graph.context->With(node.attrs, "trans_y", was == yes ? no : yes);
      has_absorbed = true;
    }
  }
  if (has_absorbed) RemoveDeadNodes(graph);
}

}  // namespace

bool IsRepeatable(const Node& node) {
  const ops::OpDef* op = ops::FindOp(node.type.value());
  return op != nullptr && !op->Has(ops::kRandom) && !node.refusal;
}

void FoldConstants(Graph& graph, const Limits& limits) {
  AbsorbTransposedWeights(graph);
  Folder folder(graph, limits);
  std::vector<bool> folded;
  for (const Node& node : graph.nodes) folded.push_back(folder.Fold(node));
  graph.EraseNodes(folded);
}

}  // namespace oarlock::ir
