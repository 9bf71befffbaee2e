#include "lite/delegates/simd/lowering/pending_steps.h"

#include <algorithm>

namespace oarlock::simd {
namespace {

// The layers of a chain take turns, so their weights and rows have to share L2.
bool FitsCache(std::span<const PendingLayer> layers) {
  constexpr int64_t kMostWeights = 24 * 1024;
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
  return layers.size() <= kMostChainLayers && weights - largest <= kMostWeights &&
         convolutions <= kMostConvolutions;
}

// The end of each chain, such that the images between them are as small as can be.
std::vector<size_t> ChainEnds(std::span<const PendingLayer> layers) {
  std::vector<double> stored(layers.size() + 1);  // At the least, with a cut here.
  std::vector<size_t> start(layers.size() + 1);
  double size = 1;
  for (size_t end = 1; end <= layers.size(); ++end) {
    start[end] = end - 1;
    for (size_t count = 2; count <= end && FitsCache(layers.first(end).last(count)); ++count) {
      const size_t first = end - count;
      if (stored[first] <= stored[start[end]]) start[end] = first;
    }
    size = std::clamp(size * layers[end - 1].fused.layer->growth(), 1e-6, 1e6);
    // Gaps between pixels exist only inside a chain.
    const bool loses_gaps = end < layers.size() && layers[end].fused.layer->WantsGaps();
    stored[end] = stored[start[end]] + size * (loses_gaps ? 3 : 1);
  }
  std::vector<size_t> ends;
  for (size_t end = layers.size(); end > 0; end = start[end]) ends.push_back(end);
  std::ranges::reverse(ends);
  return ends;
}

runtime::Step ChainStep(const ir::Graph& graph, ir::ValueId input, std::span<PendingLayer> layers,
                        ir::ValueId mean, std::vector<int> replaces) {
  std::string type;
  for (const PendingLayer& entry : layers) type.append("+").append(entry.fused.layer->name());
  if (mean != ir::kNoValue) type += "+mean";
  runtime::Step step;
  step.node =
      graph.MakeNode("simd." + type.substr(1), {{"X", input}},
                     {{"Out", layers.empty() ? ir::kNoValue : layers.back().out}, {"Mean", mean}});
  std::vector<FusedLayer> chain;
  for (PendingLayer& entry : layers) {
    for (const ir::ValueId read : entry.reads)
      step.node.inputs.push_back({graph.context->Str("X"), read});
    replaces.insert(replaces.end(), entry.replaces.begin(), entry.replaces.end());
    chain.push_back(std::move(entry.fused));
  }
  step.kernel = MakeChain(input, std::move(chain));
  step.replaces = std::move(replaces);
  return step;
}

}  // namespace

void AppendSteps(PendingSteps pending, const ir::Graph& graph, std::vector<runtime::Step>& steps) {
  const auto append = [&](runtime::Step step) {
    std::ranges::sort(step.replaces);
    if (!step.replaces.empty()) step.node.origin = graph.nodes[step.replaces[0]].origin;
    steps.push_back(std::move(step));
  };
  if (pending.step) return append(*std::move(pending.step));
  const std::span<PendingLayer> layers = pending.layers;
  size_t first = 0;
  for (const size_t end : ChainEnds(layers)) {
    if (end == layers.size()) break;
    append(ChainStep(graph, pending.input, layers.subspan(first, end - first), ir::kNoValue, {}));
    pending.input = layers[end - 1].out;
    first = end;
  }
  if (!layers.empty() || pending.mean != ir::kNoValue) {
    append(ChainStep(graph, pending.input, layers.subspan(first), pending.mean,
                     std::move(pending.mean_replaces)));
  }
}

}  // namespace oarlock::simd
