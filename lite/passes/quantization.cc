#include "lite/passes/quantization.h"

#include <algorithm>
#include <cmath>

#include "lite/ir/data_layout.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/math/quantization.h"
#include "lite/passes/editor.h"
#include "lite/passes/infer_types.h"

namespace oarlock::ir {
namespace {

constexpr std::string_view kQuantize = "quantize_levels";
constexpr std::string_view kDequantize = "dequantize_levels";
constexpr int64_t kPaddleFloat32 = 5;
// So many products of -128 and -128 still fit int32.
constexpr int64_t kMostTerms = (1 << 17) - 1;

bool IsUnscaled(const Node& node) {
  return node.Input("Scale") == kNoValue && node.attrs.GetAttr<double>("scale", 1) == 1;
}

ValueId Multiply(Editor& editor, const Node& node, ValueId x, ValueId result = kNoValue) {
  if (IsUnscaled(node) && result == kNoValue) return x;
  if (node.Input("Scale") == kNoValue) {
    const auto factor = node.attrs.GetAttr<double>("scale", 1);
    return editor.Emit("scale", {{"X", x}}, {{"scale", editor.context.Float(factor)}}, result);
  }
  return editor.Emit("elementwise_mul", {{"X", x}, {"Y", node.Input("Scale")}},
                     {{"axis", editor.context.Int(node.attrs.GetAttr<int64_t>("axis", -1))}},
                     result);
}

void ExpandQuantize(Editor& editor, const Node& node) {
  Context& context = editor.context;
  const ops::Quantizer quantizer = ops::QuantizerOf(node);
  ValueId result = node.outputs[0].value;
  const Node* user = editor.SoleUser(result);
  if (user != nullptr && user->Is(kDequantize) && IsUnscaled(*user)) {
    result = user->outputs[0].value;
    editor.Replace(*user);
  }
  editor.Replace(node);
  const ValueId scaled = Multiply(editor, node, node.Input("X"));
  const ValueId rounded =
      quantizer.half_to_even
          ? editor.Emit("round", {{"X", scaled}}, {{"half_to_even", context.Bool(true)}})
          : editor.Emit("round", {{"X", scaled}});
  editor.Emit("clip", {{"X", rounded}},
              {{"min", context.Float(quantizer.low)}, {"max", context.Float(quantizer.high)}},
              result);
}

void ExpandDequantize(Editor& editor, const Node& node) {
  editor.Replace(node);
  ValueId x = node.Input("X");
  const Constant* weight = editor.graph.ConstantOf(x);
  if (weight != nullptr && weight->dtype() < DataType::kFloat16) {
    x = editor.Emit("cast", {{"X", x}}, {{"out_dtype", editor.context.Int(kPaddleFloat32)}});
  }
  Multiply(editor, node, x, node.outputs[0].value);
}

// Files often store levels as floats. Returns `stored` unless all of them fit int8.
ConstantPtr AsInt8(const ConstantPtr& stored) {
  const auto is_level = [](float x) {
    return x >= INT8_MIN && x <= INT8_MAX && x == static_cast<float>(static_cast<int>(x));
  };
  if (stored->dtype() != DataType::kFloat32 || !std::ranges::all_of(stored->ToFloats(), is_level))
    return stored;
  return Constant::Lazy(DataType::kInt8, stored->shape(), [stored](void* out) {
    std::ranges::transform(stored->ToFloats(), static_cast<int8_t*>(out),
                           [](float level) { return static_cast<int8_t>(level); });
  });
}

bool IsConvolution(const Node& node) { return node.Is("conv2d") || node.Is("conv2d_transpose"); }
bool IsProduct(const Node& node) { return node.Is("matmul_v2") || node.Is("mul"); }
ValueId WeightOf(const Node& node) { return node.Input(IsConvolution(node) ? "Filter" : "Y"); }
std::string_view DataSlotOf(const Node& node) { return IsConvolution(node) ? "Input" : "X"; }

// A value that is the result of `quantize` times `step`.
struct Levels {
  const Node* quantize = nullptr;
  double step = 1;
};

Levels LevelsOf(const Editor& editor, ValueId value) {
  Levels levels;
  const Node* node = editor.Producer(value);
  if (node != nullptr && node->Is("scale") && node->inputs.size() == 1 &&
      node->attrs.GetAttr<double>("bias", 0) == 0) {
    levels.step = node->attrs.GetAttr<double>("scale", 1);
    node = editor.Producer(node->Input("X"));
  }
  if (node == nullptr || !node->Is(kDequantize) || node->Input("Scale") != kNoValue) return {};
  levels.step *= node->attrs.GetAttr<double>("scale", 1);
  node = editor.Producer(node->Input("X"));
  if (node != nullptr && node->Is(kQuantize) && editor.graph.TypeOf(node->Input("X")).IsFloat() &&
      std::isnormal(static_cast<float>(levels.step))) {
    levels.quantize = node;
  }
  return levels;
}

// Whether `node` reads levels and can keep them as integers.
bool IsIntegerLayer(const Editor& editor, const Node& node) {
  return TakesLevels(editor.graph, node) &&
         LevelsOf(editor, node.Input(DataSlotOf(node))).quantize != nullptr;
}

void NarrowWeights(const Editor& editor, const Node& node) {
  if ((!IsConvolution(node) && !IsProduct(node)) ||
      LevelsOf(editor, node.Input(DataSlotOf(node))).quantize == nullptr ||
      editor.graph.ConstantOf(WeightOf(node)) == nullptr ||
      !editor.graph.TypeOf(WeightOf(node)).IsFloat()) {
    return;
  }
  ConstantPtr& weight = editor.graph.values[WeightOf(node)].constant;
  const Constant::Scaling scaling =
      weight->scaling() != nullptr ? *weight->scaling() : Constant::Scaling{weight, 0, {1}};
  const ConstantPtr levels = AsInt8(scaling.stored);
  if (levels != scaling.stored) weight = Constant::Scaled(levels, scaling.axis, scaling.factors);
}

// Has `reader` take the levels in `slot` through nodes that are its alone.
void ReadOwnLevels(Editor& editor, Node& reader, std::string_view slot) {
  const Levels levels = LevelsOf(editor, reader.Input(slot));
  ValueId x = levels.quantize->outputs[0].value;
  if (IsProduct(reader)) {
    Node quantize = *levels.quantize;
    x = quantize.outputs[0].value = editor.NewValue();
    editor.Add(std::move(quantize));
  }
  x = editor.Emit(kDequantize, {{"X", x}}, {{"scale", editor.context.Float(levels.step)}});
  std::ranges::find(reader.inputs, editor.context.Str(slot), &Operand::slot)->value = x;
}

void GiveReadersOwnLevels(Graph& graph) {
  Editor editor(graph);
  std::vector<const Node*> stored;  // The quantisers whose levels a convolution reads.
  for (const Node& node : graph.nodes) {
    try {
      NarrowWeights(editor, node);
      if (IsConvolution(node) && IsIntegerLayer(editor, node))
        stored.push_back(LevelsOf(editor, node.Input("Input")).quantize);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the run reports a malformed node.
    }
  }
  std::ranges::sort(stored);
  for (const Node& node : graph.nodes) {
    std::vector<std::string_view> slots;
    try {
      if (IsIntegerLayer(editor, node)) slots = {DataSlotOf(node)};
      for (const char* slot : {"X", "Y"}) {
        if (node.Is("elementwise_add") && !node.refusal && !node.outputs.empty() &&
            std::ranges::binary_search(stored, LevelsOf(editor, node.Input(slot)).quantize)) {
          slots.emplace_back(slot);
        }
      }
    } catch (const Error&) {
      continue;
    }
    if (slots.empty()) continue;
    Node reader = node;
    editor.Replace(node);
    for (const std::string_view slot : slots) ReadOwnLevels(editor, reader, slot);
    editor.Add(std::move(reader));
  }
  editor.Finish();
}

void ExpandUnlessKept(Editor& editor, const Node& node) {
  for (const int dequantize : editor.uses.users[node.outputs[0].value]) {
    for (const Operand& result : editor.graph.nodes[dequantize].outputs) {
      for (const int reader : editor.uses.users[result.value]) {
        if (IsIntegerLayer(editor, editor.graph.nodes[reader])) return;
      }
    }
  }
  ExpandQuantize(editor, node);
}

void ExpandUnlessOfLevels(Editor& editor, const Node& node) {
  const Node* source = editor.Producer(node.Input("X"));
  if (source == nullptr || !source->Is(kQuantize)) ExpandDequantize(editor, node);
}

template <typename Test>
bool AnyNode(const Graph& graph, const Test& test) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return test(graph, node) || std::ranges::any_of(node.regions, [&](const Graph& region) {
             return AnyNode(region, test);
           });
  });
}

}  // namespace

void ExpandQuantization(Graph& graph) {
  RewriteEach(graph, kQuantize, ExpandQuantize);
  RewriteEach(graph, kDequantize, ExpandDequantize);
  for (Node& node : graph.nodes) std::ranges::for_each(node.regions, ExpandQuantization);
}

bool QuantizesOtherTypes(Graph& graph, ops::Certainty certainty) {
  const auto converts = [](const Graph& /*owner*/, const Node& node) {
    return node.Is(kQuantize) || node.Is(kDequantize);
  };
  if (!AnyNode(graph, converts)) return false;
  InferTypes(graph, certainty);
  return AnyNode(graph, [&](const Graph& owner, const Node& node) {
    return converts(owner, node) && std::ranges::any_of(node.inputs, [&](const Operand& input) {
             const DataType dtype = owner.TypeOf(input.value).dtype.value_or(DataType::kFloat32);
             const bool are_levels =
                 node.Is(kDequantize) && input.slot.value() == "X" && dtype < DataType::kFloat16;
             return dtype != DataType::kFloat32 && !are_levels;
           });
  });
}

void SimplifyQuantization(Graph& graph) {
  RewriteEach(graph, kQuantize, [](Editor& editor, const Node& node) {
    if (node.Input("Scale") != kNoValue) ExpandQuantize(editor, node);
  });
  RewriteEach(graph, kDequantize, ExpandUnlessOfLevels);
}

bool ArrangeQuantization(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, [](const Node& node) { return node.Is(kQuantize); }))
    return false;
  GiveReadersOwnLevels(graph);
  RewriteEach(graph, kQuantize, ExpandUnlessKept);
  RewriteEach(graph, kDequantize, ExpandUnlessOfLevels);
  return true;
}

bool TakesLevels(const Graph& graph, const Node& node) {
  if (node.refusal || node.outputs.size() != 1 || (!IsConvolution(node) && !IsProduct(node)))
    return false;
  const Constant* weight = graph.ConstantOf(WeightOf(node));
  const Constant::Scaling* scaling = weight != nullptr ? weight->scaling() : nullptr;
  if (scaling == nullptr || scaling->stored->dtype() != DataType::kInt8) return false;
  const Shape& shape = weight->shape();
  if (shape.rank() != (IsProduct(node) ? 2 : 4) || shape.size() == 0) return false;
  int axis = node.Is("conv2d") ? 0 : 1;  // Of the output channels.
  if (IsProduct(node)) {
    if (node.Is("matmul_v2") && node.attrs.GetAttr<bool>("trans_y", false)) axis = 0;
    if (shape[axis] == 1) return false;
  } else {
    const auto groups = node.attrs.GetAttr<int64_t>("groups", 1);
    const bool is_depthwise = node.Is("conv2d") && shape[0] == groups && shape[1] == 1;
    if ((groups != 1 && !is_depthwise) ||
        LayoutOf(node.attrs, "data_format") != DataLayout::kChannelsFirst) {
      return false;
    }
  }
  return (scaling->factors.size() == 1 || scaling->axis == axis) &&
         shape.size() / shape[axis] <= kMostTerms;
}

ConstantPtr FoldDequantization(const Graph& graph, const Node& node) {
  if (graph.ConstantOf(node.Input("X")) == nullptr || node.outputs.size() != 1) return nullptr;
  const ConstantPtr& x = graph.values[node.Input("X")].constant;
  if (x->byte_size() == 0) return nullptr;
  if (node.Is("cast")) {
    const bool widens = (x->dtype() == DataType::kInt8 || x->dtype() == DataType::kFloat16) &&
                        node.attrs.GetAttr<int64_t>("out_dtype", -1) == kPaddleFloat32;
    return widens ? Constant::Scaled(x, 0, {1}) : nullptr;
  }
  const bool is_product = node.Is("elementwise_mul") && x->scaling() != nullptr &&
                          graph.TypeOf(node.Input("Y")).IsFloat();
  if (!is_product && !node.Is(kDequantize)) return nullptr;
  std::vector<float> factors = {is_product ? 1 : node.attrs.GetAttr<float>("scale", 1)};
  int axis = 0;
  if (const Constant* scale = graph.ConstantOf(node.Input(is_product ? "Y" : "Scale"))) {
    const ops::Broadcast shapes =
        ops::BroadcastShapes(x->shape(), scale->shape(), node.attrs.GetAttr<int64_t>("axis", -1));
    axis = static_cast<int>(std::ranges::find(shapes.y, shapes.y.size()) - shapes.y.begin());
    if (shapes.out != x->shape() || (shapes.y.size() != 1 && axis == shapes.y.rank()))
      return nullptr;
    factors = scale->ToFloats();
  }
  return Constant::Scaled(x->scaling() != nullptr ? x : AsInt8(x), axis, std::move(factors));
}

}  // namespace oarlock::ir
