// The fused ops in a model that Paddle Inference saved after its passes for oneDNN, Intel's
// library.
#include <algorithm>

#include "lite/import/expansions/expansion.h"
#include "lite/ir/data_layout.h"

namespace oarlock::ir {
namespace {

// oneDNN calls the two parameters of every activation alpha and beta.
ValueId Activate(OpBuilder& op, ValueId x) {
  const std::string_view name = op.Take<std::string>("fuse_activation", "");
  const auto alpha = op.Take<double>("fuse_alpha", 0);
  const auto beta = op.Take<double>("fuse_beta", 0);
  Context& context = op.context();
  if (name.empty()) return x;
  for (const std::string_view plain :
       {"abs", "hard_swish", "mish", "relu", "sigmoid", "sqrt", "tanh"}) {
    if (name == plain) return op.Unary(name, x);
  }
  if (name == "gelu" || name == "gelu_erf" || name == "gelu_tanh") {
    return op.Emit("gelu", {{"X", x}}, {{"approximate", context.Bool(name == "gelu_tanh")}});
  }
  if (name == "clip") return op.Clip(x, alpha, beta);
  if (name == "relu6") {  // Early releases have the limit in alpha.
    return op.Emit(name, {{"X", x}}, {{"threshold", context.Float(std::max(alpha, beta))}});
  }
  if (name == "leaky_relu") return op.Emit(name, {{"X", x}}, {{"alpha", context.Float(alpha)}});
  if (name == "swish") return op.Emit(name, {{"X", x}}, {{"beta", context.Float(alpha)}});
  if (name == "hard_sigmoid") {
    return op.Emit(name, {{"X", x}},
                   {{"slope", context.Float(alpha)}, {"offset", context.Float(beta)}});
  }
  Fail(ErrorCode::kUnsupported, "the fused activation '{}' is not implemented", name);
}

// Applies the op `type` if the list `fused` is not empty, which becomes its attribute `attr`.
ValueId Rearrange(OpBuilder& op, ValueId x, std::string_view fused, std::string_view type,
                  std::string_view attr) {
  const std::span<const int64_t> list = op.Take<std::vector<int64_t>>(fused, {});
  return list.empty() ? x : op.Emit(type, {{"X", x}}, {{attr, op.context().Ints(list)}});
}

void Convolution(Expansion& op, std::string_view type) {
  const ValueId x = op.Input("Input");
  const DictionaryAttribute attrs =
      op.TakeAll({"strides", "paddings", "padding_algorithm", "dilations", "groups", "data_format",
                  "output_padding", "output_size"});
  ValueId y = op.Emit(type, {{"Input", x}, {"Filter", op.Input("Filter")}}, attrs, "Output");
  if (const ValueId bias = op.OptionalInput("Bias"); bias != kNoValue) {
    const bool channels_last = LayoutOf(attrs, "data_format") == DataLayout::kChannelsLast;
    y = op.Binary("elementwise_add", y, op.Reshape(bias, {-1}), channels_last ? -1 : 1);
  }
  const ValueId residual = op.OptionalInput("ResidualData");
  const bool adds = op.Take<bool>("fuse_residual_connection", false);
  op.Give("Output", ApplyPostOps(op, y, adds ? residual : kNoValue));
}

void Elementwise(Expansion& op) {
  const std::string_view type = op.type().substr(std::string_view("fused_").size());
  const ValueId x = op.Input("X");
  op.Give("Out", ApplyPostOps(op, op.Binary(type, x, op.Input("Y"), op.Take<int64_t>("axis", -1))));
}

void MatMul(Expansion& op) {
  ValueId x = Rearrange(op, op.Input("X"), "fused_reshape_X", "reshape2", "shape");
  x = Rearrange(op, x, "fused_transpose_X", "transpose2", "axis");
  ValueId y = Rearrange(op, op.Input("Y"), "fused_reshape_Y", "reshape2", "shape");
  y = Rearrange(op, y, "fused_transpose_Y", "transpose2", "axis");
  const bool transpose_x = op.Take<bool>("trans_x", false);
  ValueId out = op.Product(x, y, transpose_x, op.Take<bool>("trans_y", false));
  out = op.Scale(out, op.Take<double>("matmul_alpha", 1));
  out = ApplyPostOps(op, out, op.OptionalInput("ResidualData"));
  out = Rearrange(op, out, "fused_transpose_Out", "transpose2", "axis");
  op.Give("Out", Rearrange(op, out, "fused_reshape_Out", "reshape2", "shape"));
}

void Softplus(Expansion& op) {
  const ValueId y = op.Emit("softplus", {{"X", op.Input("X")}}, op.TakeAll({"beta", "threshold"}));
  op.Give("Out", ApplyPostOps(op, y));
}

void Transpose(Expansion& op) {
  const ValueId x = Rearrange(op, op.Input("X"), "fused_squeeze2_axes", "squeeze2", "axes");
  op.Give("Out", ApplyPostOps(op, Rearrange(op, x, "axis", "transpose2", "axis")));
}

constexpr ExpansionRule kRules[] = {
    {"conv2d_transpose_bias", "conv2d_transpose elementwise_add",
     [](Expansion& op) { Convolution(op, "conv2d_transpose"); }},
    {"fused_conv2d", "conv2d elementwise_add", [](Expansion& op) { Convolution(op, "conv2d"); }},
    {"fused_conv3d", "conv3d elementwise_add", [](Expansion& op) { Convolution(op, "conv3d"); }},
    {"fused_elementwise_add", "elementwise_add", Elementwise},
    {"fused_elementwise_div", "elementwise_div", Elementwise},
    {"fused_elementwise_mul", "elementwise_mul", Elementwise},
    {"fused_elementwise_sub", "elementwise_sub", Elementwise},
    {"fused_matmul", "reshape2 transpose2 matmul_v2 scale elementwise_add", MatMul},
    {"fused_softplus", "softplus", Softplus},
    {"fused_transpose", "squeeze2 transpose2 unsqueeze2 reshape2", Transpose},
};

}  // namespace

ValueId ApplyPostOps(OpBuilder& op, ValueId y, ValueId residual) {
  if (residual != kNoValue) y = op.Binary("elementwise_add", y, residual);
  y = Activate(op, y);
  y = op.Scale(y, op.Take<double>("fused_output_scale", 1));
  y = Rearrange(op, y, "fused_unsqueeze2_axes", "unsqueeze2", "axes");
  return Rearrange(op, y, "fused_reshape2_shape", "reshape2", "shape");
}

std::span<const ExpansionRule> OneDnnExpansions() { return kRules; }

}  // namespace oarlock::ir
