#include "lite/runtime/plan.h"

#include <algorithm>
#include <set>

#include "lite/core/log.h"
#include "lite/ops/registry.h"
#include "lite/passes/constant_operands.h"
#include "lite/passes/fold_constants.h"
#include "lite/passes/fusion.h"
#include "lite/passes/infer_types.h"
#include "lite/passes/loop_analysis.h"
#include "lite/passes/passes.h"
#include "lite/passes/quantization.h"
#include "lite/passes/regions.h"
#include "lite/passes/shape_arithmetic.h"
#include "lite/runtime/control_flow.h"
#include "lite/runtime/delegate.h"
#include "lite/runtime/fallback.h"

namespace oarlock::runtime {
namespace {

// Fits each node to its reference kernel: drops the outputs that the kernel does not make and
// nothing reads, and refuses the node if another slot is foreign to the kernel.
void MatchSlots(ir::Graph& graph) {
  const ir::Uses uses(graph);
  for (ir::Node& node : graph.nodes) {
    const ops::OpDef* op = ops::FindOp(node.type.value());
    if (op == nullptr || node.refusal) continue;
    std::erase_if(node.outputs, [&](ir::Operand output) {
      return uses.users[output.value].empty() && !uses.is_output[output.value] &&
             !op->HasOutput(output.slot.value());
    });
    const auto refuse = [&](std::string_view role, ir::StrAttribute slot) {
      node.refusal = graph.context->Str(fmt::format("with the {} {}", role, slot.value()));
    };
    for (const ir::Operand& input : node.inputs) {
      if (!op->HasInput(input.slot.value())) refuse("input", input.slot);
    }
    for (const ir::Operand& output : node.outputs) {
      if (!op->HasOutput(output.slot.value())) refuse("output", output.slot);
    }
  }
}

void Clean(ir::Graph& graph) {
  ir::RemoveDeadNodes(graph);
  MatchSlots(graph);
}

// Passes and delegates rescale or pack a weight for each node that reads it, so a small file whose
// nodes share one weight can unfold into any amount of memory. Returns `others` plus the graph's.
int64_t RequireWeightsFit(const ir::Graph& graph, const Limits& limits, int64_t others) {
  int64_t bytes = others;
  const auto count = [&](ir::ValueId value) {
    if (const Constant* weight = graph.ConstantOf(value)) {
      bytes = CheckedAdd(bytes, weight->byte_size());
    }
  };
  for (const ir::Node& node : graph.nodes) {
    for (const ir::Operand& input : node.inputs) count(input.value);
  }
  std::ranges::for_each(graph.outputs, count);
  CheckWeightBytes(bytes, limits);
  return bytes;
}

void Optimize(ir::Graph& graph, const Limits& limits, int64_t other_weight_bytes) {
  ir::RemoveIdentities(graph);
  ir::SimplifyRegions(graph);
  ir::MoveConstantsIntoRegions(graph);
  ir::FoldConstants(graph, limits);
  ir::SimplifyQuantization(graph);
  ir::MoveConstantsIntoRegions(graph);
  RequireWeightsFit(graph, limits, other_weight_bytes);
  ir::InlineConstantOperands(graph);
  ir::MergeDuplicateNodes(graph, ir::IsRepeatable);
  ir::FoldIntoConvolutions(graph);
  ir::RemoveDeadNodes(graph);
}

bool FusesOps(const PlanOptions& options) {
  return !options.delegates.empty() && options.delegates.front()->TakesFusedOps();
}

bool Fuses(const PlanOptions& options) {
  return options.optimize && options.fuse && FusesOps(options);
}

bool UsesDevice(const PlanOptions& options) {
  return std::ranges::any_of(options.delegates, &Delegate::RunsOnDevice);
}

void Fuse(ir::Graph& graph, ops::Certainty certainty) {
  if (ir::ArrangeQuantization(graph)) ir::InferTypes(graph, certainty);
  const bool simplified = ir::SimplifyWhere(graph);
  if (ir::FusePadding(graph) || simplified) ir::InferTypes(graph, certainty);
  const bool merged = ir::MergeConvolutions(graph);
  if (merged) ir::FoldIntoConvolutions(graph);
  if (ir::FuseAttention(graph) || merged) ir::InferTypes(graph, certainty);
}

void NoteIfUnsupported(const ir::Node& node, std::set<std::string>& unsupported) {
  const std::string_view type = node.FileType();
  if (node.refusal) {
    unsupported.insert(fmt::format("{} ({})", type, node.refusal.value()));
  } else if (!IsControlFlow(node) && ops::FindOp(node.type.value()) == nullptr) {
    unsupported.emplace(type);
  }
}

void FindUnsupported(ir::Graph& graph, std::set<std::string>& unsupported) {
  Clean(graph);
  for (ir::Node& node : graph.nodes) {
    NoteIfUnsupported(node, unsupported);
    for (ir::Graph& region : node.regions) FindUnsupported(region, unsupported);
  }
}

// Keeps a delegate from the nodes whose reference kernels update a loop's state in place.
class SparingUpdates final : public Delegate {
 public:
  SparingUpdates(const Delegate& delegate, const std::vector<bool>& updates)
      : delegate_(delegate), updates_(updates) {}

  std::string_view name() const override { return delegate_.name(); }
  bool RunsOnDevice() const override { return delegate_.RunsOnDevice(); }
  std::string ReasonToLeave(const ir::Graph& graph, const Partition& partition) const override {
    return delegate_.ReasonToLeave(graph, partition);
  }
  std::string ReasonToDecline(const ir::Graph& graph, const ir::Node& node) const override {
    if (updates_[&node - graph.nodes.data()]) return "it updates a loop's variable in place";
    return delegate_.ReasonToDecline(graph, node);
  }
  std::vector<Step> Compile(ir::Graph& graph,
                            std::span<const Partition> partitions) const override {
    return delegate_.Compile(graph, partitions);
  }

 private:
  const Delegate& delegate_;
  const std::vector<bool>& updates_;
};

void ApplyDelegatesInLoop(Plan& plan, PlanOptions options, const std::vector<bool>& is_invariant) {
  const std::vector<bool> updates = ir::StateUpdates(plan.graph, is_invariant);
  // The caller's options keep the delegates alive.
  for (auto& delegate : options.delegates) {
    delegate = std::make_shared<SparingUpdates>(*delegate, updates);
  }
  // As outputs, the invariant values are not fused into steps that run in each turn.
  std::vector<ir::ValueId>& outputs = plan.graph.outputs;
  const size_t count = outputs.size();
  for (const ir::ValueId value : ir::InvariantFrontier(plan.graph, is_invariant)) {
    outputs.push_back(value);
  }
  ApplyDelegates(plan, options);
  outputs.resize(count);
}

// Of a graph and all its regions.
struct Totals {
  std::set<std::string> unsupported;
  int64_t weight_bytes = 0;
};

ir::Graph Passed(ir::Graph graph, const PlanOptions& options, int64_t& weight_bytes) {
  Clean(graph);
  if (options.optimize) Optimize(graph, options.limits, weight_bytes);
  weight_bytes = RequireWeightsFit(graph, options.limits, weight_bytes);
  ir::InferTypes(graph, options.certainty);
  if (Fuses(options)) Fuse(graph, options.certainty);
  if (UsesDevice(options)) ir::MarkShapeArithmetic(graph);
  return graph;
}

Plan Build(ir::Graph graph, const PlanOptions& options, const ir::LoopInputs& loop,
           Totals& totals) {
  Plan plan{.graph = std::move(graph)};
  const std::vector<bool> is_invariant = ir::InvariantValues(plan.graph, loop);
  if (loop) {
    ApplyDelegatesInLoop(plan, options, is_invariant);
  } else {
    ApplyDelegates(plan, options);
  }

  PlanOptions inner = options;
  inner.partitioning.in_region = true;
  inner.partitioning.first_delegate_node_index = 0;
  inner.partitioning.last_delegate_node_index = -1;
  for (Step& step : plan.steps) {
    if (step.kernel != nullptr) continue;
    NoteIfUnsupported(step.node, totals.unsupported);
    if (!IsControlFlow(step.node) || step.node.refusal) continue;
    const ir::Node& node = plan.graph.nodes[step.replaces[0]];
    CheckRegions(node);
    for (const ir::Graph& region : node.regions) {
      step.regions.push_back(Build(Passed(region, inner, totals.weight_bytes), inner,
                                   ir::LoopInputsOf(node, loop, is_invariant), totals));
    }
  }
  return plan;
}

bool AnyOnDevice(const Plan& plan, std::span<const ir::Operand> operands) {
  return std::ranges::any_of(operands, [&](ir::Operand operand) {
    return plan.graph.values[operand.value].space == ir::MemorySpace::kDevice;
  });
}

}  // namespace

bool ReadsFromDevice(const Plan& plan, const Step& step) {
  return AnyOnDevice(plan, step.node.inputs);
}

bool WritesToDevice(const Plan& plan, const Step& step) {
  return AnyOnDevice(plan, step.node.outputs);
}

Plan BuildPlan(ir::Graph graph, const PlanOptions& options) {
  return BuildPlan(RunPasses(std::move(graph), options), options);
}

OptimizedGraph RunPasses(ir::Graph graph, const PlanOptions& options) {
  const size_t imported = graph.nodes.size();
  OptimizedGraph optimized;
  if (UsesDevice(options) && !options.partitioning.require_full_delegation) {
    optimized.fallback = std::make_shared<Fallback>(graph, options);
  }
  ir::DeclareInputTypes(graph, options.certainty);
  // The parts accept more shapes than the whole op does, so it stays whole unless one delegate has
  // to run everything.
  if (options.partitioning.require_full_delegation && !FusesOps(options)) {
    ir::InferTypes(graph, options.certainty);
    ir::ExpandFusedOps(graph);
  }
  const bool computes_levels = Fuses(options) && !options.delegates.front()->RunsOnDevice();
  if ((!computes_levels && !options.keep_levels) ||
      ir::QuantizesOtherTypes(graph, options.certainty)) {
    ir::ExpandQuantization(graph);
  }
  optimized.graph = Passed(std::move(graph), options, optimized.weight_bytes);
  Log(LogLevel::kInfo,
      fmt::format("{} nodes, {} after the passes", imported, optimized.graph.nodes.size()));
  return optimized;
}

Plan BuildPlan(OptimizedGraph optimized, const PlanOptions& options) {
  Totals totals{.weight_bytes = optimized.weight_bytes};
  Plan plan = Build(std::move(optimized.graph), options, std::nullopt, totals);
  plan.fallback = std::move(optimized.fallback);
  if (!totals.unsupported.empty()) {
    std::string list;
    for (const std::string& op : totals.unsupported) list += (list.empty() ? "" : ", ") + op;
    Fail(ErrorCode::kUnsupported, "the model needs unsupported ops: {}", list);
  }
  Log(LogLevel::kInfo,
      fmt::format("{} nodes run as {} steps", plan.graph.nodes.size(), plan.steps.size()));
  return plan;
}

std::vector<std::string> UnsupportedOps(ir::Graph graph) {
  std::set<std::string> unsupported;
  FindUnsupported(graph, unsupported);
  return {unsupported.begin(), unsupported.end()};
}

}  // namespace oarlock::runtime
