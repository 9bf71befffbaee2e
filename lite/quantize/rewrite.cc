#include "lite/quantize/rewrite.h"

#include <algorithm>
#include <map>

#include "lite/passes/channel_affine.h"

namespace oarlock::quantize {
namespace {

using ir::ChannelAffine;
using ir::ValueId;

bool AllAre(const std::vector<float>& values, float value) {
  return std::ranges::count(values, value) == std::ssize(values);
}

// A layer as it will be written.
struct Draft {
  const Layer* layer;
  const RoundedLayer* rounded = nullptr;  // Null for float.
  ValueId input = ir::kNoValue;
  std::optional<ChannelAffine> after;  // The next unit's equalisation, folded in.
};

class Rewriter {
 public:
  Rewriter(const ir::Graph& graph, std::span<const Unit> units, std::span<const ValueId> kept)
      : graph_(graph),
        context_(*graph.context),
        uses_(graph),
        before_(graph.nodes.size()),
        dropped_(graph.nodes.size()) {
    for (const ValueId value : kept) uses_.is_output[value] = true;
    for (const Unit& unit : units) {
      for (const Layer& layer : unit.layers) {
        drafts_[layer.result] = {.layer = &layer, .input = layer.input};
      }
    }
  }

  void Apply(const Unit& unit, const Rounding& rounding) {
    const bool shares = unit.shared && &rounding == &*unit.shared;
    const ValueId input = rounding.grid ? Round(unit, *rounding.grid, shares) : unit.input();
    for (size_t i = 0; i < unit.layers.size(); ++i) {
      Draft& draft = drafts_.at(unit.layers[i].result);
      draft.rounded = &rounding.layers[i];
      draft.input = input;
    }
  }

  ir::Graph Finish() {
    for (const auto& [result, draft] : drafts_) {
      if (draft.rounded != nullptr || draft.after) Write(draft);
    }
    std::vector<ir::Node> nodes;
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      std::ranges::move(before_[i], std::back_inserter(nodes));
      if (!dropped_[i]) nodes.push_back(std::move(graph_.nodes[i]));
    }
    graph_.nodes = std::move(nodes);
    return std::move(graph_);
  }

 private:
  ValueId NewValue(ValueId like, std::string_view suffix, ConstantPtr constant = nullptr) {
    return graph_.AddValue(fmt::format("{}.{}", graph_.values[like].name, suffix),
                           std::move(constant));
  }

  void SetInput(ir::Node& node, std::string_view slot, ValueId value) {
    const auto found = std::ranges::find(node.inputs, context_.Str(slot), &ir::Operand::slot);
    if (found == node.inputs.end()) {
      node.inputs.push_back({context_.Str(slot), value});
    } else {
      found->value = value;
    }
  }

  // Returns the rounded tensor.
  ValueId Round(const Unit& unit, const Grid& grid, bool shares) {
    const ValueId original = unit.input();
    const std::vector<int>& users = uses_.users[original];
    const int place = shares ? users[0] : unit.layers[0].node;
    ValueId x = original;
    const auto emit = [&](std::string_view type, std::string_view suffix, ValueId y,
                          ir::DictionaryAttribute attrs) {
      const ValueId out = NewValue(original, suffix);
      before_[place].push_back(graph_.MakeNode(type, {{"X", x}, {"Y", y}}, {{"Out", out}}, attrs));
      before_[place].back().origin = graph_.nodes[place].origin;
      x = out;
    };
    const bool is_image = unit.layers[0].is_on_images();
    const auto by_channel = [&](std::string_view type, const std::string& suffix,
                                const std::vector<float>& values) {
      emit(type, suffix,
           NewValue(original, suffix + "_by", Constant::Of({std::ssize(values)}, values)),
           context_.Dictionary({{"axis", context_.Int(is_image ? 1 : -1)}}));
    };

    ChannelAffine map{grid.factors, grid.offsets};
    const bool is_private = users.size() == unit.layers.size() && !uses_.is_output[original];
    if (is_private && !(AllAre(map.factors, 1) && AllAre(map.offsets, 0))) Fold(x, map, is_image);
    if (!AllAre(map.factors, 1)) by_channel("elementwise_mul", "scaled", map.factors);
    if (!AllAre(map.offsets, map.offsets[0])) {
      by_channel("elementwise_add", "shifted", map.offsets);
    } else if (map.offsets[0] != 0) {
      emit("scale", "shifted", ir::kNoValue,
           context_.Dictionary({{"bias", context_.Float(map.offsets[0])}}));
    }
    // As Paddle's kernels work them out from the range.
    emit("quantize_levels", "quantized", ir::kNoValue,
         context_.Dictionary({{"scale", context_.Float(kLargestLevel * (1 / grid.range))},
                              {"low", context_.Int(INT8_MIN)},
                              {"high", context_.Int(INT8_MAX)},
                              {"half_to_even", context_.Bool(true)}}));
    emit("dequantize_levels", "dequantized", ir::kNoValue,
         context_.Dictionary({{"scale", context_.Float(grid.range / kLargestLevel)}}));
    for (const int user : shares ? users : std::vector<int>()) {
      for (ir::Operand& input : graph_.nodes[user].inputs) {
        if (input.value == original) input.value = x;
      }
    }
    return x;
  }

  // The first input of the node that makes `value`, if nothing else reads that input.
  ValueId PrivateSource(ValueId value) const {
    if (uses_.producer[value] < 0) return ir::kNoValue;
    const ValueId source = graph_.nodes[uses_.producer[value]].Input("X");
    const bool is_old = source >= 0 && source < std::ssize(uses_.users);  // Not a shared rounding.
    return is_old && uses_.SoleUser(source) >= 0 ? source : ir::kNoValue;
  }

  // Null unless `value` is the result of a layer with its channels where they are expected.
  Draft* LayerThatMakes(ValueId value, bool is_image) {
    const auto found = drafts_.find(value);
    if (found == drafts_.end()) return nullptr;
    const Layer& layer = *found->second.layer;
    // A product with a vector has one axis less, but its channels are still the last.
    return layer.kind != Layer::kTable && layer.is_on_images() == is_image ? &found->second
                                                                           : nullptr;
  }

  // Moves as much of `map` as it can into the nodes that make `x`, which nothing else reads. What
  // is left of the map then applies to the new `x`.
  void Fold(ValueId& x, ChannelAffine& map, bool is_image) {
    while (is_image && PrivateSource(x) != ir::kNoValue && !drafts_.contains(x)) {
      const ValueId source = PrivateSource(x);
      const auto earlier =
          graph_.TypeOf(source).IsFloatImage()
              ? ir::AsChannelAffine(graph_, graph_.nodes[uses_.producer[x]], source)
              : std::nullopt;
      // One with several channels might spread an image of one over them.
      if (!earlier || earlier->size() != 1) break;
      ChannelAffine both{std::vector(map.factors.size(), earlier->factors[0]),
                         std::vector(map.factors.size(), earlier->offsets[0])};
      both.Append(map);
      map = std::move(both);
      dropped_[uses_.producer[x]] = true;
      x = source;
    }
    if (uses_.producer[x] < 0 || std::ranges::min(map.factors) <= 0) return;
    ir::Node& producer = graph_.nodes[uses_.producer[x]];
    const ChannelAffine none{std::vector<float>(map.size(), 1), std::vector<float>(map.size(), 0)};
    const bool commutes = producer.Is("relu") || producer.Is("leaky_relu");
    if (Draft* layer = LayerThatMakes(x, is_image)) {
      layer->after = std::exchange(map, none);
    } else if (Draft* first = commutes ? LayerThatMakes(PrivateSource(x), is_image) : nullptr) {
      first->after = {std::exchange(map.factors, none.factors), none.offsets};
      graph_.values[PrivateSource(x)].name += ".equalized";
    } else if (!is_image && FoldIntoNorm(producer, map)) {
      map = none;
    } else {
      return;
    }
    // Tools that match values by name must not take it for the float model's.
    graph_.values[x].name += ".equalized";
  }

  bool FoldIntoNorm(ir::Node& node, const ChannelAffine& map) {
    const Constant* scale = graph_.ConstantOf(node.Input("Scale"));
    const Constant* bias = graph_.ConstantOf(node.Input("Bias"));
    const Shape channels = {map.size()};
    if (!node.Is("layer_norm") || scale == nullptr || bias == nullptr ||
        scale->shape() != channels || bias->shape() != channels) {
      return false;
    }
    ChannelAffine both{scale->ToFloats(), bias->ToFloats()};
    both.Append(map);
    for (const auto& [slot, values] : {std::pair("Scale", both.factors), {"Bias", both.offsets}}) {
      SetInput(node, slot, NewValue(node.Input(slot), "equalized", Constant::Of(channels, values)));
    }
    return true;
  }

  void Write(const Draft& draft) {
    const Layer& layer = *draft.layer;
    const RoundedLayer* rounded = draft.rounded;
    ChannelAffine map{rounded != nullptr ? rounded->scales : std::vector<float>(layer.outputs, 1),
                      rounded != nullptr ? rounded->bias : layer.bias};
    map.offsets.resize(layer.outputs);
    if (draft.after) map.Append(*draft.after);
    const ConstantPtr stored =
        rounded != nullptr ? rounded->levels : WeightOf(layer, MatrixOf(layer));

    ir::Node& node = graph_.nodes[layer.node];
    const ValueId weight = node.Input(layer.weight_slot());
    SetInput(node, layer.weight_slot(),
             NewValue(weight, rounded != nullptr ? "int8" : "equalized",
                      Constant::Scaled(stored, OutputAxis(layer), map.factors)));
    if (layer.kind == Layer::kTable) return;
    SetInput(node, layer.input_slot(), draft.input);
    const ValueId bias = NewValue(weight, "bias", Constant::Of({layer.outputs}, map.offsets));
    if (layer.is_on_images()) return SetInput(node, "Bias", bias);

    node.attrs = context_.With(node.attrs, "trans_y", context_.Bool(false));
    if (layer.bias_node >= 0) return SetInput(graph_.nodes[layer.bias_node], "Y", bias);
    const ValueId sums = node.outputs[0].value = NewValue(layer.result, "unbiased");
    ir::Node add =
        graph_.MakeNode("elementwise_add", {{"X", sums}, {"Y", bias}}, {{"Out", layer.result}});
    add.origin = node.origin;
    before_[layer.node].push_back(node);
    node = std::move(add);
  }

  ir::Graph graph_;
  ir::Context& context_;
  ir::Uses uses_;                    // Of the graph as it was.
  std::map<ValueId, Draft> drafts_;  // By result.
  // By node: those that go in front of it, and whether it goes.
  std::vector<std::vector<ir::Node>> before_;
  std::vector<bool> dropped_;
};

}  // namespace

ir::Graph Rewrite(const ir::Graph& graph, std::span<const Unit> units, const Choice& choice,
                  std::span<const ir::ValueId> kept) {
  Rewriter rewriter(graph, units, kept);
  for (size_t i = 0; i < units.size(); ++i) {
    if (choice[i] != nullptr) rewriter.Apply(units[i], *choice[i]);
  }
  return rewriter.Finish();
}

}  // namespace oarlock::quantize
