#include "lite/passes/infer_types.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "lite/ops/math/unary.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::ir {
namespace {

using Rank = std::optional<int>;

struct Facts {
  Type Of(std::string_view slot) const {
    const ir::ValueId value = node.Input(slot);
    return value == ir::kNoValue ? Type{} : types[value];
  }
  bool Has(std::string_view slot) const { return node.Input(slot) != ir::kNoValue; }
  int Length(std::string_view attr) const {
    return static_cast<int>(node.attrs.GetAttr<std::vector<int64_t>>(attr, {}).size());
  }
  bool OnlyInput() const { return node.inputs.size() == 1; }

  const ir::Graph& graph;
  const std::vector<Type>& types;
  const ir::Node& node;
};

Rank Plus(Rank rank, int more) { return rank ? Rank(*rank + more) : std::nullopt; }

Type LikeX(const Facts& op) { return op.Of("X"); }
Type Image(const Facts& op) { return {op.Of("X").dtype, 4}; }
Type SameType(const Facts& op) { return {op.Of("X").dtype, std::nullopt}; }
Type Convolution(const Facts& op) { return {op.Of("Filter").dtype, 4}; }
Type Embedding(const Facts& op) { return {op.Of("W").dtype, Plus(op.Of("Ids").rank, 1)}; }
Type Recurrent(const Facts& op) { return {op.Of("WeightList").dtype, 3}; }
Type Stack(const Facts& op) { return {op.Of("X").dtype, Plus(op.Of("X").rank, 1)}; }
Type Transpose(const Facts& op) { return {op.Of("X").dtype, op.Length("axis")}; }
Type Matrix(const Facts& op) { return {op.Of("X").dtype, 2}; }

Type Arithmetic(const Facts& op) {
  const Type x = op.Of("X");
  const Type y = op.Of("Y");
  return {x.dtype ? x.dtype : y.dtype, x.rank && y.rank ? std::max(x.rank, y.rank) : std::nullopt};
}

Type Matmul(const Facts& op) {
  const bool matrices = op.Of("X").rank >= 2 && op.Of("Y").rank >= 2;
  return {Arithmetic(op).dtype, matrices ? Arithmetic(op).rank : std::nullopt};
}

Type Mul(const Facts& op) {
  const int rows = op.node.attrs.GetAttr<int>("x_num_col_dims", 1);
  const int inner = op.node.attrs.GetAttr<int>("y_num_col_dims", 1);
  const bool sane = rows > 0 && rows <= kMaxRank && inner > 0 && inner <= kMaxRank;
  return {Arithmetic(op).dtype, sane ? Plus(op.Of("Y").rank, rows - inner) : std::nullopt};
}

Type Reshape(const Facts& op) {
  Rank rank;
  if (op.OnlyInput()) rank = op.Length("shape");
  if (op.Has("ShapeTensor") && !op.Has("Shape")) rank = op.node.Inputs("ShapeTensor").size();
  return {op.Of("X").dtype, rank};
}

Type Unsqueeze(const Facts& op) {
  return {op.Of("X").dtype,
          op.OnlyInput() ? Plus(op.Of("X").rank, op.Length("axes")) : std::nullopt};
}

Type Flatten(const Facts& op) {
  const Type x = op.Of("X");
  const int rank = x.rank.value_or(0);
  const int first = op.node.attrs.GetAttr<int>("start_axis", 1);
  const int last = op.node.attrs.GetAttr<int>("stop_axis", 1);
  if (std::min(first, last) < -rank || std::max(first, last) >= rank)
    return {x.dtype, std::nullopt};
  return {x.dtype, rank - (last + rank) % rank + (first + rank) % rank};
}

Type Slice(const Facts& op) {
  const Type x = op.Of("Input");
  return {x.dtype, op.Length("decrease_axis") == 0 ? x.rank : std::nullopt};
}

Type Reduce(const Facts& op) {
  const Type x = op.Of("X");
  if (!x.IsFloat() || op.node.attrs.GetAttr<int>("out_dtype", -1) != -1) return {};
  return {x.dtype, op.node.attrs.GetAttr<bool>("keep_dim", false) ? x.rank : std::nullopt};
}

Type Cast(const Facts& op) {
  const bool to_float =
      op.node.attrs.GetAttr<int>("out_dtype", -1) == ToPaddleType(DataType::kFloat32);
  return {to_float ? std::optional(DataType::kFloat32) : std::nullopt, op.Of("X").rank};
}

using Rule = Type (*)(const Facts&);

// Only the ops that lie between the layers of common networks; the rest give unknown types.
Rule RuleFor(const ir::Node& node) {
  static const std::unordered_map<std::string_view, Rule> rules = {
      {"assign", LikeX},
      {"batch_norm", LikeX},
      {"bilinear_interp_v2", Image},
      {"cast", Cast},
      {"channel_shuffle", Image},
      {"concat", LikeX},
      {"conv2d", Convolution},
      {"conv2d_transpose", Convolution},
      {"elementwise_add", Arithmetic},
      {"elementwise_div", Arithmetic},
      {"elementwise_max", Arithmetic},
      {"elementwise_min", Arithmetic},
      {"elementwise_mul", Arithmetic},
      {"elementwise_sub", Arithmetic},
      {"expand_v2", SameType},
      {"flatten2", Matrix},
      {"flatten_contiguous_range", Flatten},
      {"gather", SameType},
      {"group_norm", LikeX},
      {"instance_norm", LikeX},
      {"layer_norm", LikeX},
      {"lookup_table_v2", Embedding},
      {"matmul_v2", Matmul},
      {"mul", Mul},
      {"nearest_interp_v2", LikeX},
      {"pad2d", Image},
      {"pad3d", LikeX},
      {"pixel_shuffle", Image},
      {"pool2d", Image},
      {"prelu", LikeX},
      {"reduce_max", Reduce},
      {"reduce_mean", Reduce},
      {"reduce_sum", Reduce},
      {"reshape2", Reshape},
      {"rnn", Recurrent},
      {"shuffle_channel", Image},
      {"slice", Slice},
      {"softmax", LikeX},
      {"split", LikeX},
      {"squeeze2", SameType},
      {"stack", Stack},
      {"sum", LikeX},
      {"tile", SameType},
      {"transpose2", Transpose},
      {"unsqueeze2", Unsqueeze},
  };
  if (const auto found = rules.find(node.type.value()); found != rules.end()) return found->second;
  return ops::ParseUnary(node) ? LikeX : nullptr;
}

// The oldest files declare nothing about their inputs, but what a convolution reads must be an
// image of its filter's type, and so must whatever is mapped to that element by element.
void InferInputsFromUses(const ir::Graph& graph, std::vector<Type>& types) {
  std::vector<Type> needed(types.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->refusal || node->inputs.empty() || node->outputs.empty()) continue;
    if (node->Is("conv2d") && node->Input("Input") != ir::kNoValue) {
      needed[node->Input("Input")] = Convolution({graph, types, *node});
    } else if (needed[node->outputs[0].value].IsFloat() && ops::ParseUnary(*node)) {
      needed[node->inputs[0].value] = needed[node->outputs[0].value];
    }
  }
  for (const ir::ValueId input : graph.inputs) {
    if (!types[input].dtype && needed[input].IsFloat()) types[input] = needed[input];
  }
}

}  // namespace

void InferTypes(Graph& graph) {
  std::vector<Type> types(graph.values.size());
  for (size_t i = 0; i < types.size(); ++i) {
    if (const ConstantPtr& constant = graph.values[i].constant) {
      types[i] = {constant->dtype(), constant->shape().rank()};
    }
  }
  for (const ir::ValueId input : graph.inputs) {
    const ir::Value& value = graph.values[input];
    types[input].dtype = value.dtype;
    // Files write no dimensions both for a scalar and for an unknown shape.
    if (value.shape && value.shape->rank() > 0) types[input].rank = value.shape->rank();
  }
  InferInputsFromUses(graph, types);
  for (const ir::Node& node : graph.nodes) {
    const Rule rule = node.refusal ? nullptr : RuleFor(node);
    if (rule == nullptr) continue;
    Type type = rule({graph, types, node});
    if (type.rank < 1) type.rank.reset();  // Old models give [1] for a scalar.
    for (const auto [slot, value] : node.outputs) {
      if (slot.value() == "Out" || slot.value() == "Output" || slot.value() == "Y")
        types[value] = type;
    }
  }
  for (size_t i = 0; i < types.size(); ++i) graph.values[i].type = types[i];
}

}  // namespace oarlock::ir
