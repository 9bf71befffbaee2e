#include "lite/analysis/verdict.h"

#include <algorithm>

#include "lite/analysis/steps.h"

namespace oarlock::analysis {

const ir::Node* LeadOf(const runtime::Plan& plan, const runtime::Step* step) {
  return step != nullptr ? &LeadNode(plan, *step) : nullptr;
}

double Verdict::ErrorOf(const ComparedTensor& tensor) const {
  return tolerance.on_mean ? tensor.errors.mean : tensor.errors.largest;
}

bool Verdict::Exceeds(const ComparedTensor& tensor) const {
  return !(ErrorOf(tensor) <= tolerance.bound);
}

const ComparedTensor* Verdict::FirstDifference() const {
  const auto found =
      std::ranges::find_if(tensors, [&](const ComparedTensor& tensor) { return Exceeds(tensor); });
  return found != tensors.end() ? &*found : nullptr;
}

// Several ops can lie between the tensors that agree and the first that does not. If one of them is
// a layer whose weights differ, the fault is that layer's.
Verdict::Culprit Verdict::Blame() const {
  constexpr double kRoundingOfWeights = 1e-4;
  const ComparedTensor& difference = *FirstDifference();
  const Culprit last = {LeadOf(first, difference.first_step),
                        LeadOf(second, difference.second_step)};
  if (!matching) return {last.second, last.second};
  const ir::Graph& graph = first.graph;
  std::vector<bool> agrees(graph.values.size());
  for (const ComparedTensor& tensor : tensors) agrees[tensor.values.first] = !Exceeds(tensor);
  std::vector<bool> in_doubt(graph.values.size());
  in_doubt[difference.values.first] = true;
  const auto is_suspect = [&](const ir::Node& node) {
    return std::ranges::any_of(node.outputs, [&](ir::Operand out) { return in_doubt[out.value]; });
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!is_suspect(*node)) continue;
    for (const ir::Operand& input : node->inputs) {
      if (!agrees[input.value]) in_doubt[input.value] = true;
    }
  }
  Culprit worst = last;
  for (const LayerPair& layer : matching->layers) {
    Culprit culprit = {&graph.nodes[layer.tails.first], &second.graph.nodes[layer.tails.second]};
    if (!is_suspect(*culprit.first)) continue;
    if (layer.merged()) {
      // Its weights cannot be compared, so it is blamed unless another layer's differ.
      culprit.merged = &layer;
      if (worst.weight_difference == 0) worst = culprit;
      continue;
    }
    culprit.weight_difference = WeightDifference(graph, second.graph, layer.tails);
    if (culprit.weight_difference > std::max(worst.weight_difference, kRoundingOfWeights)) {
      worst = culprit;
    }
  }
  return worst;
}

}  // namespace oarlock::analysis
