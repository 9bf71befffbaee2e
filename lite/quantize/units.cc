#include "lite/quantize/units.h"

#include <algorithm>
#include <map>

#include "lite/analysis/costs.h"
#include "lite/ops/registry.h"
#include "lite/quantize/judge.h"
#include "model_parser/base/checks.h"

namespace oarlock::quantize {
namespace {

// Integer kernels take four channels at a time, and the first layer is the most delicate.
constexpr int64_t kMostPictureChannels = 4;
// Fewer weights than these save too little to be worth any error.
constexpr int64_t kLeastLoneWeights = 4096;

std::vector<Unit> GroupLayers(const ir::Graph& graph, const ir::Uses& uses) {
  std::vector<Unit> units;
  std::map<std::pair<ir::ValueId, bool>, size_t> by_input;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    std::optional<Layer> layer = AsLayer(graph, uses, index);
    if (!layer || graph.ConstantOf(layer->input) != nullptr) continue;
    size_t unit = units.size();
    if (layer->kind != Layer::kTable) {
      unit = by_input.try_emplace({layer->input, layer->is_on_images()}, unit).first->second;
    }
    if (unit == units.size()) units.emplace_back();
    units[unit].layers.push_back(std::move(*layer));
  }
  return units;
}

bool HasIntegerKernel(const Layer& layer) {
  const bool is_depthwise = layer.groups == layer.channels && layer.groups == layer.outputs;
  if (layer.is_on_images()) return layer.groups == 1 || is_depthwise;
  return layer.kind == Layer::kProduct && layer.outputs > 1;
}

bool CanShare(const ir::Graph& graph, const ir::Uses& uses, const Unit& unit) {
  const std::vector<int>& users = uses.users[unit.input()];
  const auto joins = [&](int user) {
    return graph.nodes[user].Is("elementwise_add") || graph.nodes[user].Is("concat");
  };
  const auto joining = static_cast<size_t>(std::ranges::count_if(users, joins));
  return unit.layers[0].is_on_images() && !uses.is_output[unit.input()] && joining > 0 &&
         joining + unit.layers.size() == users.size();
}

std::optional<Shape> ShapeOf(const ir::Graph& graph, const ir::Uses& uses,
                             const analysis::Costs& costs, const Sample& sample,
                             ir::ValueId value) {
  const auto input = std::ranges::find(graph.inputs, value);
  if (input != graph.inputs.end()) return sample.inputs[input - graph.inputs.begin()].shape;
  const ir::Node& producer = graph.nodes[uses.producer[value]];
  const analysis::NodeCost* cost = costs.Find(graph, producer);
  if (cost == nullptr) return std::nullopt;
  const auto output = std::ranges::find(producer.outputs, value, &ir::Operand::value);
  return cost->outputs.at(output - producer.outputs.begin()).shape;
}

double ProductFlops(const ir::Graph& graph, const analysis::Costs& costs) {
  double flops = 0;
  for (const ir::Node& node : graph.nodes) {
    const analysis::NodeCost* cost = costs.Find(graph, node);
    if (cost != nullptr && ops::HasTrait(node, ops::kLayer)) flops += cost->flops;
    for (const ir::Graph& region : node.regions) flops += ProductFlops(region, costs);
  }
  return flops;
}

}  // namespace

Survey FindUnits(const ir::Graph& graph, const Sample& largest, const Limits& limits) {
  const ir::Uses uses(graph);
  const analysis::Costs costs = parser::About(
      largest.name, [&] { return analysis::Costs(graph, largest.inputs, limits, true); });
  Survey survey{GroupLayers(graph, uses), ProductFlops(graph, costs)};
  std::vector<ir::ValueId> results;
  for (const Unit& unit : survey.units) {
    for (const Layer& layer : unit.layers) results.push_back(layer.result);
  }
  Comparable comparable(graph, results);
  survey.compared = std::move(comparable.values);

  for (Unit& unit : survey.units) {
    const Layer& first = unit.layers[0];
    int64_t weights = 0;
    for (const Layer& layer : unit.layers) {
      const analysis::NodeCost* cost = costs.Find(graph, graph.nodes[layer.node]);
      unit.flops.push_back(cost != nullptr && layer.kind != Layer::kTable ? cost->flops : 0);
      weights += layer.weight->shape().size();
    }
    std::optional<Shape> shape;
    if (first.kind != Layer::kTable) shape = ShapeOf(graph, uses, costs, largest, unit.input());
    unit.input_size = shape ? shape->size() : 0;
    // One pixel, as in squeeze-and-excitation, needs no more time than its weights take to read.
    const bool is_pixel = first.is_on_images() && shape && shape->Product(2, shape->rank()) == 1;
    unit.rounds_input = !is_pixel && std::ranges::all_of(unit.layers, HasIntegerKernel);
    unit.can_share = unit.rounds_input && CanShare(graph, uses, unit);
    if (comparable.follows_decision[first.result]) {
      unit.why_float = "it follows a choice such as top-k";
    } else if (!unit.rounds_input && weights < kLeastLoneWeights) {
      unit.why_float = "it is tiny";
    } else if (first.is_on_images() && first.channels <= kMostPictureChannels) {
      unit.why_float = "it reads few channels";
    }
  }
  return survey;
}

}  // namespace oarlock::quantize
