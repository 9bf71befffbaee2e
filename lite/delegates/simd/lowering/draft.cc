#include "lite/delegates/simd/lowering/draft.h"

#include <algorithm>

namespace oarlock::simd {
namespace {

// The layers of a chain take turns, so their weights and rows have to share the second cache.
bool FitsCache(std::span<const DraftLink> links) {
  constexpr int64_t kMostWeights = 24 * 1024;
  constexpr int kMostConvolutions = 4;
  int64_t weights = 0;
  int64_t largest = 0;
  int convolutions = 0;
  for (const DraftLink& link : links) {
    const int64_t count = link.link.layer->weight_count();
    weights += count;
    largest = std::max(largest, count);
    convolutions += count > 0 ? 1 : 0;
  }
  // One set of weights may be of any size: it has to be fetched for each band in any case.
  return links.size() <= kMostLinks && weights - largest <= kMostWeights &&
         convolutions <= kMostConvolutions;
}

// The end of each chain, such that the images between them are as small as can be.
std::vector<size_t> ChainEnds(std::span<const DraftLink> links) {
  std::vector<double> stored(links.size() + 1);  // At the least, with a cut here.
  std::vector<size_t> start(links.size() + 1);
  double size = 1;
  for (size_t end = 1; end <= links.size(); ++end) {
    start[end] = end - 1;
    for (size_t count = 2; count <= end && FitsCache(links.first(end).last(count)); ++count) {
      const size_t first = end - count;
      if (stored[first] <= stored[start[end]]) start[end] = first;
    }
    size = std::clamp(size * links[end - 1].link.layer->growth(), 1e-6, 1e6);
    // Gaps between pixels exist only inside a chain.
    const bool loses_gaps = end < links.size() && links[end].link.layer->WantsGaps();
    stored[end] = stored[start[end]] + size * (loses_gaps ? 3 : 1);
  }
  std::vector<size_t> ends;
  for (size_t end = links.size(); end > 0; end = start[end]) ends.push_back(end);
  std::ranges::reverse(ends);
  return ends;
}

runtime::Step ChainStep(const ir::Graph& graph, ir::ValueId input, std::span<DraftLink> links,
                        ir::ValueId mean, std::vector<int> replaces) {
  std::string type;
  for (const DraftLink& link : links) type.append("+").append(link.link.layer->name());
  if (mean != ir::kNoValue) type += "+mean";
  runtime::Step step;
  step.node =
      graph.MakeNode("simd." + type.substr(1), {{"X", input}},
                     {{"Out", links.empty() ? ir::kNoValue : links.back().out}, {"Mean", mean}});
  std::vector<Link> chain;
  for (DraftLink& link : links) {
    for (const ir::ValueId read : link.reads)
      step.node.inputs.push_back({graph.context->Str("X"), read});
    replaces.insert(replaces.end(), link.replaces.begin(), link.replaces.end());
    chain.push_back(std::move(link.link));
  }
  step.kernel = MakeChain(input, std::move(chain));
  step.replaces = std::move(replaces);
  return step;
}

}  // namespace

void AppendSteps(Draft draft, const ir::Graph& graph, std::vector<runtime::Step>& steps) {
  const auto append = [&](runtime::Step step) {
    std::ranges::sort(step.replaces);
    if (!step.replaces.empty()) step.node.origin = graph.nodes[step.replaces[0]].origin;
    steps.push_back(std::move(step));
  };
  if (draft.step) return append(*std::move(draft.step));
  const std::span<DraftLink> links = draft.links;
  size_t first = 0;
  for (const size_t end : ChainEnds(links)) {
    if (end == links.size()) break;
    append(ChainStep(graph, draft.input, links.subspan(first, end - first), ir::kNoValue, {}));
    draft.input = links[end - 1].out;
    first = end;
  }
  if (!links.empty() || draft.mean != ir::kNoValue) {
    append(ChainStep(graph, draft.input, links.subspan(first), draft.mean,
                     std::move(draft.mean_replaces)));
  }
}

}  // namespace oarlock::simd
