#include "lite/analysis/matching.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "lite/ops/registry.h"

namespace oarlock::analysis {
namespace {

using ir::ValueId;

// Rounding to int8 keeps the cosine of two weights above this; other layers come nowhere near.
constexpr double kAlikeWeights = 0.98;
// Two converters that fold the same numbers differ by less.
constexpr double kSameConstants = 1e-4;
constexpr size_t kSampledWeights = 512;

const Constant* WeightOf(const ir::Graph& graph, const ir::Node& node) {
  if (!ops::HasTrait(node, ops::kLayer)) return nullptr;
  for (const ir::Operand& input : node.inputs) {
    const Constant* constant = graph.ConstantOf(input.value);
    if (constant != nullptr && constant->shape().rank() >= 2 && input.slot.value() != "Bias") {
      return constant;
    }
  }
  return nullptr;
}

// An evenly spread sample of the weight, of length 1.
std::vector<float> Direction(const Constant& weight) {
  const std::vector<float> all = weight.ToFloats();
  std::vector<float> sample;
  double squares = 0;
  // An odd stride does not stay in one column of the usual power-of-two widths.
  for (size_t i = 0; i < all.size(); i += (all.size() / kSampledWeights) | 1) {
    sample.push_back(std::isfinite(all[i]) ? all[i] : 0);
    squares += static_cast<double>(sample.back()) * sample.back();
  }
  for (float& value : sample)
    value = squares > 0 ? static_cast<float>(value / std::sqrt(squares)) : 0;
  return sample;
}

// One graph, with what matching asks about it.
struct Side {
  struct Layer {
    int head;
    int node;  // The last of a chain.
    int64_t size;
    std::vector<float> direction;
    int partner = -1;       // Among the other side's layers.
    bool absorbed = false;  // By the next layer of its chain.
  };

  explicit Side(const ir::Graph& whole) : graph(whole), uses(whole), feeders(whole.values.size()) {
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      feeders[graph.inputs[i]] = {-1 - static_cast<int>(i)};
    }
    for (int index = 0; index < std::ssize(graph.nodes); ++index) {
      const ir::Node& node = graph.nodes[index];
      std::vector<int> sources = FeedersOf(node);
      if (const Constant* weight = WeightOf(graph, node)) {
        sources = {static_cast<int>(layers.size())};
        layers.push_back({index, index, weight->shape().size(), Direction(*weight)});
      }
      for (const ir::Operand& output : node.outputs) feeders[output.value] = sources;
    }
  }

  // Makes one layer of each row of convolutions that have no partners.
  void FormChains() {
    for (Layer& layer : layers) {
      const ir::Node& node = graph.nodes[layer.node];
      if (layer.partner >= 0 || !node.Is("conv2d")) continue;
      const ValueId input = node.Input("Input");
      if (Producer(input, "conv2d") == nullptr || uses.SoleUser(input) < 0) continue;
      const auto before = std::ranges::find(layers, uses.producer[input], &Layer::node);
      if (before == layers.end() || before->partner >= 0) continue;
      before->absorbed = true;
      layer.head = before->head;
    }
  }

  std::vector<int> FeedersOf(const ir::Node& node) const {
    std::vector<int> all;
    // What only gives a shape is computed in many ways, and sometimes not at all.
    if (node.Is("shape")) return all;
    for (const ir::Operand& input : node.inputs) {
      all.insert(all.end(), feeders[input.value].begin(), feeders[input.value].end());
    }
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

  const ir::Node* Producer(ValueId value, std::string_view type = "") const {
    if (value == ir::kNoValue || uses.producer[value] < 0) return nullptr;
    const ir::Node& node = graph.nodes[uses.producer[value]];
    return type.empty() || node.Is(type) ? &node : nullptr;
  }

  // If `value` counts quantisation steps, the value that was rounded to give it.
  ValueId Unrounded(ValueId value) const {
    const ir::Node* clip = Producer(value, "clip");
    const ir::Node* round = clip != nullptr ? Producer(clip->Input("X"), "round") : nullptr;
    return round != nullptr ? round->Input("X") : ir::kNoValue;
  }

  // Steps back over the quantisation, and perhaps dequantisation, that gave `value`. Sets
  // `rescaled` if the division by the step was folded into an earlier node.
  ValueId BeforeQuantization(ValueId value, bool& rescaled) const {
    const ir::Node* dequantize = Producer(value, "scale");
    const ValueId unrounded = Unrounded(dequantize != nullptr ? dequantize->Input("X") : value);
    if (unrounded == ir::kNoValue) return value;
    const ir::Node* divide = Producer(unrounded, "scale");
    rescaled |= divide == nullptr;
    return divide != nullptr ? divide->Input("X") : unrounded;
  }

  // The inputs that carry data, as against constants and shapes.
  std::vector<ValueId> DataInputs(const ir::Node& node) const {
    std::vector<ValueId> values;
    for (const ir::Operand& input : node.inputs) {
      if (!feeders[input.value].empty()) values.push_back(input.value);
    }
    return values;
  }

  const ir::Graph& graph;
  ir::Uses uses;
  std::vector<Layer> layers;
  // For each value, the nearest layers that it depends on, sorted. Input i counts as layer -1 - i.
  std::vector<std::vector<int>> feeders;
};

class Matcher {
 public:
  Matcher(const ir::Graph& first, const ir::Graph& second) : a_(first), b_(second) {}

  Matching Match() {
    MatchLayers(/*by_weights=*/true);
    a_.FormChains();
    b_.FormChains();
    MatchLayers(/*by_weights=*/false);
    for (size_t i = 0; i < std::min(a_.graph.outputs.size(), b_.graph.outputs.size()); ++i) {
      Spread(a_.graph.outputs[i], b_.graph.outputs[i]);
    }
    for (const Side::Layer& layer : a_.layers) {
      if (layer.partner < 0) {
        matching_.unmatched_layers += layer.absorbed ? 0 : 1;
        continue;
      }
      const Side::Layer& other = b_.layers[layer.partner];
      const NodePair nodes{layer.head, other.head};
      matching_.layers.push_back({nodes, {layer.node, other.node}});
      const std::vector<ValueId> first = a_.DataInputs(a_.graph.nodes[nodes.first]);
      const std::vector<ValueId> second = b_.DataInputs(b_.graph.nodes[nodes.second]);
      if (first.size() == 1 && second.size() == 1) Spread(first[0], second[0]);
    }
    return std::move(matching_);
  }

 private:
  bool SameFeeders(std::vector<int> first, const std::vector<int>& second) const {
    for (int& layer : first) {
      if (layer >= 0 && a_.layers[layer].partner < 0) return false;
      if (layer >= 0) layer = a_.layers[layer].partner;
    }
    std::ranges::sort(first);
    return first == second;
  }

  // How well two layers fit each other; negative if they do not.
  double Score(const Side::Layer& first, const Side::Layer& second, bool by_weights) const {
    const bool chain = first.head != first.node || second.head != second.node;
    if (second.partner >= 0 || second.absorbed || (!chain && first.size != second.size)) return -1;
    double cosine = 0;
    for (size_t i = 0; !chain && i < first.direction.size(); ++i) {
      cosine += first.direction[i] * second.direction[i];
    }
    if (by_weights && cosine < kAlikeWeights) return -1;
    const bool same_place = SameFeeders(a_.FeedersOf(a_.graph.nodes[first.head]),
                                        b_.FeedersOf(b_.graph.nodes[second.head]));
    if (same_place) return cosine + 2;
    return by_weights ? cosine : -1;
  }

  void MatchLayers(bool by_weights) {
    for (int i = 0; i < std::ssize(a_.layers); ++i) {
      Side::Layer& layer = a_.layers[i];
      if (layer.partner >= 0 || layer.absorbed) continue;
      double best = 0;
      for (int j = 0; j < std::ssize(b_.layers); ++j) {
        const double score = Score(layer, b_.layers[j], by_weights);
        if (score <= best) continue;
        best = score;
        layer.partner = j;
      }
      if (layer.partner >= 0) b_.layers[layer.partner].partner = i;
    }
  }

  // Whether equal results of the two nodes call for equal inputs, in models that agree.
  bool AreSameOp(NodePair nodes) const {
    const ir::Node& first = a_.graph.nodes[nodes.first];
    const ir::Node& second = b_.graph.nodes[nodes.second];
    if (first.type.value() != second.type.value() || !first.regions.empty() ||
        WeightOf(a_.graph, first) != nullptr) {
      return false;
    }
    if (first.Is("scale")) {
      for (const std::string_view name : {"scale", "bias"}) {
        const double x = first.attrs.GetAttr<double>(name, 0);
        if (std::abs(x - second.attrs.GetAttr<double>(name, 0)) > kSameConstants * std::abs(x)) {
          return false;
        }
      }
    }
    return WeightDifference(a_.graph, b_.graph, nodes) <= kSameConstants;
  }

  void Spread(ValueId first_value, ValueId second_value) {
    std::vector<ValuePair> pending = {{first_value, second_value}};
    while (!pending.empty()) {
      ValuePair pair = pending.back();
      pending.pop_back();
      if (!seen_.emplace(pair.first, pair.second).second) continue;
      ValuePair real = pair;
      real.first = a_.BeforeQuantization(pair.first, real.rescaled);
      real.second = b_.BeforeQuantization(pair.second, real.rescaled);
      pair.rescaled |=
          a_.Unrounded(pair.first) != ir::kNoValue || b_.Unrounded(pair.second) != ir::kNoValue;
      matching_.values.push_back(pair);
      if (real.first != pair.first || real.second != pair.second) {
        pending.push_back(real);
      } else {
        AddInputs(pair, pending);
      }
    }
  }

  void AddInputs(ValuePair pair, std::vector<ValuePair>& pending) const {
    const NodePair nodes{a_.uses.producer[pair.first], b_.uses.producer[pair.second]};
    if (nodes.first < 0 || nodes.second < 0 || !AreSameOp(nodes)) return;
    const std::vector<ValueId> first = a_.DataInputs(a_.graph.nodes[nodes.first]);
    std::vector<ValueId> second = b_.DataInputs(b_.graph.nodes[nodes.second]);
    if (first.size() != second.size()) return;
    // A converter may swap the operands of a sum or a product.
    const auto fits = [&](ValueId x, ValueId y) {
      const ir::Node* p = a_.Producer(x);
      const ir::Node* q = b_.Producer(y);
      return (SameFeeders(a_.feeders[x], b_.feeders[y]) ? 2 : 0) +
             (p != nullptr && q != nullptr && q->Is(p->type.value()) ? 1 : 0);
    };
    if (first.size() == 2 && fits(first[0], second[1]) + fits(first[1], second[0]) >
                                 fits(first[0], second[0]) + fits(first[1], second[1])) {
      std::swap(second[0], second[1]);
    }
    for (size_t i = 0; i < first.size(); ++i) {
      if (SameFeeders(a_.feeders[first[i]], b_.feeders[second[i]])) {
        pending.push_back({first[i], second[i], pair.rescaled});
      }
    }
  }

  Side a_;
  Side b_;
  std::set<std::pair<ValueId, ValueId>> seen_;
  Matching matching_;
};

double RelativeDifference(const std::vector<float>& first, const std::vector<float>& second) {
  double largest = 0;
  double difference = 0;
  for (size_t i = 0; i < first.size(); ++i) {
    if (first[i] == second[i]) {
      if (std::isfinite(first[i])) largest = std::max<double>(largest, std::abs(first[i]));
    } else if (std::isfinite(first[i]) && std::isfinite(second[i])) {
      largest = std::max<double>({largest, std::abs(first[i]), std::abs(second[i])});
      difference = std::max(difference, std::abs(static_cast<double>(first[i]) - second[i]));
    } else {
      return INFINITY;
    }
  }
  return difference > 0 ? difference / largest : 0;
}

}  // namespace

Matching MatchGraphs(const ir::Graph& first, const ir::Graph& second) {
  return Matcher(first, second).Match();
}

double WeightDifference(const ir::Graph& first, const ir::Graph& second, NodePair nodes) {
  const ir::Node& node = first.nodes[nodes.first];
  double difference = 0;
  for (const ir::Operand& input : node.inputs) {
    const auto slot = node.Inputs(input.slot.value());
    const auto other_slot = second.nodes[nodes.second].Inputs(input.slot.value());
    if (slot.size() != other_slot.size()) continue;
    const Constant* x = first.ConstantOf(input.value);
    const Constant* y = second.ConstantOf(other_slot[&input - slot.data()].value);
    if (x == nullptr || y == nullptr || x->shape().size() != y->shape().size()) continue;
    difference = std::max(difference, RelativeDifference(x->ToFloats(), y->ToFloats()));
  }
  return difference;
}

bool QuantizesActivations(const ir::Graph& graph) {
  const ir::Uses uses(graph);
  return std::ranges::any_of(graph.nodes, [&](const ir::Node& node) {
    if (node.Is("quantize_levels")) return true;
    if (!node.Is("round") || node.outputs.empty()) return false;
    const int user = uses.SoleUser(node.outputs[0].value);
    return user >= 0 && graph.nodes[user].Is("clip");
  });
}

}  // namespace oarlock::analysis
