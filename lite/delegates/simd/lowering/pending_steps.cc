#include "lite/delegates/simd/lowering/pending_steps.h"

#include <algorithm>

namespace oarlock::simd {
namespace {

class OperatorKernel : public runtime::Kernel {
 public:
  OperatorKernel(OperatorPtr runs, Settings settings)
      : runs_(std::move(runs)), settings_(std::move(settings)) {}
  void Run(runtime::KernelContext& op) const override { runs_->Run(op, settings_); }

 private:
  OperatorPtr runs_;
  Settings settings_;
};

bool FitsCache(const CacheBudgets& budgets, std::span<const PendingLayer> layers) {
  constexpr int kMostConvolutions = 4;
  int64_t weights = 0;
  int64_t largest = 0;
  int convolutions = 0;
  for (const PendingLayer& entry : layers) {
    const int64_t count = entry.fused.layer->weight_count();
    weights += count;
    largest = std::max(largest, count);
    convolutions += count > 0 ? 1 : 0;
  }
  // One set of weights may be of any size: it has to be fetched for each band in any case.
  return layers.size() <= kMostChainLayers && weights - largest <= budgets.chain_weights() &&
         convolutions <= kMostConvolutions;
}

// The end of each chain, such that the images between them are as small as can be.
std::vector<size_t> ChainEnds(const CacheBudgets& budgets, std::span<const PendingLayer> layers) {
  std::vector<double> stored(layers.size() + 1);  // At the least, with a cut here.
  std::vector<size_t> start(layers.size() + 1);
  double size = 1;
  for (size_t end = 1; end <= layers.size(); ++end) {
    start[end] = end - 1;
    for (size_t count = 2; count <= end && FitsCache(budgets, layers.first(end).last(count));
         ++count) {
      const size_t first = end - count;
      if (stored[first] <= stored[start[end]]) start[end] = first;
    }
    const FusedLayer& last = layers[end - 1].fused;
    size *= last.layer->growth() / (last.post_ops.levels().quantizer ? 4 : 1);
    size = std::clamp(size, 1e-6, 1e6);
    // Gaps between pixels exist only inside a chain.
    const bool loses_gaps = end < layers.size() && layers[end].fused.layer->WantsGaps();
    stored[end] = stored[start[end]] + size * (loses_gaps ? 3 : 1);
  }
  std::vector<size_t> ends;
  for (size_t end = layers.size(); end > 0; end = start[end]) ends.push_back(end);
  std::ranges::reverse(ends);
  return ends;
}

// A chain of some of the row's layers, which starts at the row's input.
PendingSteps ChainStep(const ir::Graph& graph, const PendingSteps& row,
                       std::span<PendingLayer> layers, bool with_mean) {
  const ir::ValueId mean = with_mean ? row.mean : ir::kNoValue;
  std::string type;
  for (const PendingLayer& entry : layers) type.append("+").append(entry.fused.layer->name());
  if (mean != ir::kNoValue) type += "+mean";
  PendingSteps made;
  runtime::Step& step = made.step.emplace();
  if (with_mean) step.replaces = row.mean_replaces;
  step.node =
      graph.MakeNode("simd." + type.substr(1), {{"X", row.input}},
                     {{"Out", layers.empty() ? ir::kNoValue : layers.back().out}, {"Mean", mean}});
  std::vector<FusedLayer> chain;
  for (PendingLayer& entry : layers) {
    for (const ir::ValueId read : entry.reads) {
      if (std::ranges::count(step.node.inputs, read, &ir::Operand::value) == 0)
        step.node.inputs.push_back({graph.context->Str("X"), read});
    }
    step.replaces.insert(step.replaces.end(), entry.replaces.begin(), entry.replaces.end());
    chain.push_back(std::move(entry.fused));
  }
  made.runs = MakeChain(row.input, std::move(chain), row.empty_mean);
  return made;
}

}  // namespace

void AppendSteps(PendingSteps pending, const ir::Graph& graph, const Settings& settings,
                 std::vector<runtime::Step>& steps) {
  if (pending.step) {
    runtime::Step& step = steps.emplace_back(*std::move(pending.step));
    if (pending.runs != nullptr)
      step.kernel = std::make_shared<OperatorKernel>(std::move(pending.runs), settings);
    std::ranges::sort(step.replaces);
    if (!step.replaces.empty()) step.node.origin = graph.nodes[step.replaces[0]].origin;
    return;
  }
  const std::span<PendingLayer> layers = pending.layers;
  size_t first = 0;
  for (const size_t end : ChainEnds(settings.budgets, layers)) {
    if (end == layers.size()) break;
    AppendSteps(ChainStep(graph, pending, layers.subspan(first, end - first), /*with_mean=*/false),
                graph, settings, steps);
    pending.input = layers[end - 1].out;
    first = end;
  }
  if (!layers.empty() || pending.mean != ir::kNoValue) {
    AppendSteps(ChainStep(graph, pending, layers.subspan(first), /*with_mean=*/true), graph,
                settings, steps);
  }
}

}  // namespace oarlock::simd
