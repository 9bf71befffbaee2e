#include "lite/delegates/simd/simd_delegate.h"

#include <algorithm>

#include "lite/core/weight_cache.h"
#include "lite/delegates/simd/lowering/lowering.h"
#include "lite/delegates/simd/lowering/rules.h"
#include "lite/ops/registry.h"

namespace oarlock::simd {
namespace {

const Rule* FindRule(const ir::Node& node) {
  for (const std::span<const Rule> rules : {ImageRules(), ElementwiseRules(), ProductRules(),
                                            LayoutRules(), TensorRules(), LevelRules()}) {
    const auto found = std::ranges::find(rules, node.type.value(), &Rule::type);
    if (found != rules.end()) return &*found;
  }
  if (ops::ParseUnary(node)) return &kUnaryRule;
  const ops::OpDef* op = ops::FindOp(node.type.value());
  const bool reads_shape =
      op != nullptr && std::ranges::any_of(node.inputs, [&](ir::Operand input) {
        return op->ReadsOnlyShapeOf(input.slot.value());
      });
  return reads_shape ? &kShapeReaderRule : nullptr;
}

// All that decides the packed weights, besides the model and the options. What a delegate of higher
// rank has taken may depend on a device, so the nodes are named too.
std::string DescribeWork(const ir::Graph& graph, std::span<const runtime::Partition> partitions,
                         const Settings& settings) {
  std::string work = fmt::format(
      "simd {} {} {} {}", VectorLanes(), settings.floats ? NameOf(*settings.floats) : "float32",
      settings.budgets.elementwise_chunk(), settings.budgets.product_left());
  for (const runtime::Partition& partition : partitions) {
    work += ';';
    for (const int index : partition.nodes) {
      const ir::Node& node = graph.nodes[index];
      fmt::format_to(std::back_inserter(work), " {} {} {}", index, node.origin.block,
                     node.origin.op);
    }
  }
  return work;
}

class SimdDelegate : public runtime::Delegate {
 public:
  explicit SimdDelegate(Settings settings) : settings_(std::move(settings)) {}

  std::string_view name() const override { return "simd"; }
  bool TakesFusedOps() const override { return true; }

  std::string Remark() const override {
    if (settings_.precision == Precision::kFloat32) return "";
    const std::string_view asked = NameOf(settings_.precision);
    return settings_.floats
               ? fmt::format("convolutions and matrix products may compute in {}", asked)
               : fmt::format("this processor has no fast {} arithmetic, so float32 is used", asked);
  }

  std::string ReasonToDecline(const ir::Graph& graph, const ir::Node& node) const override {
    const Rule* rule = FindRule(node);
    if (rule == nullptr) return "there is no vector kernel for this op";
    if (node.outputs.empty()) return "it has no output";
    if (node.outputs.size() > 1 && !rule->takes_several_outputs) {
      return "it has more than one output";
    }
    const NodeView view{graph, node};
    const std::string reason = delegates::CheckSignature(view, rule->signature);
    return reason.empty() && rule->decline != nullptr ? rule->decline(view) : reason;
  }

  // The partitions are lowered as one, so that an image stays channels last between them.
  std::vector<runtime::Step> Compile(
      ir::Graph& graph, std::span<const runtime::Partition> partitions) const override {
    if (WeightCache::IsInScope()) WeightCache::DependOn(DescribeWork(graph, partitions, settings_));
    Lowering lowering(graph, partitions, settings_, shared_weights_);
    for (int index = 0; index < std::ssize(graph.nodes); ++index) {
      if (!lowering.Begin(index)) continue;
      const ir::Node& node = graph.nodes[index];
      FindRule(node)->lower(lowering, {graph, node});
    }
    return lowering.TakeSteps();
  }

 private:
  Settings settings_;
  mutable SharedWeights shared_weights_;
};

}  // namespace

std::shared_ptr<const runtime::Delegate> MakeSimdDelegate(Settings settings) {
  return std::make_shared<SimdDelegate>(std::move(settings));
}

}  // namespace oarlock::simd
