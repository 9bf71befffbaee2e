// Takes apart the ops into which Paddle-Lite's converter packs several, and their int8 forms.
#include <algorithm>
#include <cmath>

#include "lite/import/attention.h"
#include "lite/import/expansions/expansion.h"
#include "lite/import/paddle/rules.h"

namespace oarlock::ir {
namespace {

// Applies the activation `name`. Only convolutions name the parameters of theirs; on other ops the
// one parameter is `alpha`.
ValueId Activate(OpImport& op, ValueId x, std::string_view name, bool on_convolution = false) {
  const auto number = [&](std::string_view attr, double fallback) {
    return op.context().Float(op.Take<double>(attr, fallback));
  };
  if (name.empty()) return x;
  if (name == "relu" || name == "sigmoid" || name == "tanh" || name == "abs" || name == "gelu") {
    op.TakeAttribute(fmt::format("fuse_{}", name));
    return op.Emit(name, {{"X", x}});
  }
  if (name == "relu6") {
    const Attribute limit = number(on_convolution ? "fuse_brelu_threshold" : "alpha", 6);
    return op.Emit(name, {{"X", x}}, {{"threshold", limit}});
  }
  if (name == "leaky_relu") {
    const auto slope = op.Take<double>(on_convolution ? "leaky_relu_alpha" : "alpha");
    return op.Emit(name, {{"X", x}}, {{"alpha", op.context().Float(slope)}});
  }
  if (name == "hard_swish") {
    return op.Emit(name, {{"X", x}},
                   {{"threshold", number("hard_swish_threshold", 6)},
                    {"scale", number("hard_swish_scale", 6)},
                    {"offset", number("hard_swish_offset", 3)}});
  }
  if (name == "hard_sigmoid") return op.Emit(name, {{"X", x}}, op.TakeAll({"slope", "offset"}));
  if (name == "swish") {
    op.TakeAttribute("fuse_swish");
    return op.Emit(name, {{"X", x}}, {{"beta", number("swish_scale", 1)}});
  }
  if (name == "prelu") {
    return op.Emit(name, {{"X", x}, {"Alpha", op.Input(on_convolution ? "Prelu_alpha" : "Alpha")}},
                   {{"mode", op.context().Str(op.Take<std::string>("prelu_mode"))}});
  }
  Fail(ErrorCode::kUnsupported, "the fused activation '{}' is not implemented", name);
}

// The scales of a slot, under their name since v2.7 or else their older one. Empty if absent.
std::vector<float> ScalesOf(const OpImport& op, std::string_view slot, std::string_view old_name) {
  std::optional<AttrDesc> attr = op.desc.FindAttr(fmt::format("{}0_scale", slot));
  if (!attr) attr = op.desc.FindAttr(old_name);
  if (!attr) return {};
  if (attr->Is<float>()) return {attr->Get<float>()};
  const std::span<const float> scales = attr->Get<std::vector<float>>();
  return {scales.begin(), scales.end()};
}

void RequireScales(const std::vector<float>& scales, std::string_view slot) {
  if (scales.empty()) Fail(ErrorCode::kInvalidModel, "the int8 op has no scale for its {}", slot);
}

float FirstScale(const std::vector<float>& scales, std::string_view slot) {
  RequireScales(scales, slot);
  return scales[0];
}

bool IsStoredAsIntegers(const OpImport& op, ValueId weight) {
  const Constant* constant = op.graph().ConstantOf(weight);
  if (constant == nullptr) return false;
  if (constant->dtype() == DataType::kInt8 || constant->dtype() == DataType::kInt16) return true;
  // The converter drops a dequantize_linear and leaves its input, even if that is held in floats.
  return op.desc.HasAttr("enable_int8") && op.scope.source.file().has_weights() &&
         std::ranges::all_of(constant->ToFloats(), [](float x) { return x == std::trunc(x); });
}

// The two factors of a convolution or matrix product.
struct Product {
  ValueId x;
  ValueId weight;
  // What each output channel's sum is still to be multiplied by. Empty unless the op is int8.
  std::vector<float> scales;
};

Product ReadProduct(OpImport& op, std::string_view x_slot, std::string_view weight_slot, ValueId x,
                    ValueId weight) {
  const bool int8_kernel = op.TakeKernel().int8;
  // Before a float kernel, a calib applies the first channel's scale to the whole weight.
  const auto calibrated = op.scope.calibrated_weights.find(weight);
  if (calibrated != op.scope.calibrated_weights.end() && op.desc.HasAttr("enable_int8")) {
    weight = calibrated->second;
  }
  if (!int8_kernel && !IsStoredAsIntegers(op, weight)) return {x, weight};
  Product product{x, weight, ScalesOf(op, weight_slot, "weight_scale")};
  if (!int8_kernel && product.scales.empty()) return product;
  RequireScales(product.scales, weight_slot);
  const std::vector<float> x_scales = ScalesOf(op, x_slot, "input_scale");
  if (!int8_kernel && x_scales.empty()) return product;
  const float x_scale = FirstScale(x_scales, x_slot);
  // No calib comes before the op in a subgraph, nor in a file that mixes int8 with the GPU.
  if (!op.scope.IsWhole(x)) product.x = QuantizeToInt8(op, x, x_scale);
  if (op.graph().ConstantOf(weight) == nullptr && !op.scope.IsWhole(weight)) {
    product.weight = QuantizeToInt8(op, weight, product.scales[0]);
  }
  for (float& scale : product.scales) scale *= x_scale;
  return product;
}

// The weight with the scales multiplied in along `axis`, which may count from the end.
ValueId ScaledWeight(OpImport& op, const Product& product, int axis) {
  if (product.scales.empty()) return product.weight;
  if (const ConstantPtr stored = op.graph().values[product.weight].constant) {
    if (!op.scope.source.file().has_weights()) return product.weight;
    return op.AddConstant(
        ScaleWeight(stored, axis < 0 ? axis + stored->shape().rank() : axis, product.scales));
  }
  if (std::ranges::count(product.scales, product.scales[0]) == std::ssize(product.scales)) {
    return op.Scale(product.weight, product.scales[0]);
  }
  if (axis < -1) Fail(ErrorCode::kUnsupported, "scales by row on a computed Y are not implemented");
  const ValueId scales = op.AddConstant(Constant::Of({std::ssize(product.scales)}, product.scales));
  return op.Emit("elementwise_mul", {{"X", product.weight}, {"Y", scales}},
                 {{"axis", op.context().Int(axis)}});
}

// A transposed filter is [inputs, outputs / groups, height, width].
ValueId ScaledTransposedFilter(OpImport& op, Product product, int64_t groups) {
  const ConstantPtr stored = op.graph().values[product.weight].constant;
  if (product.scales.empty() || stored == nullptr) return ScaledWeight(op, product, 1);
  const Shape shape = stored->shape();
  const int64_t count = std::ssize(product.scales);
  if (shape.rank() != 4 || shape.size() == 0 || groups <= 1 || shape[0] % groups != 0 ||
      count != groups * shape[1]) {
    return ScaledWeight(op, product, 1);
  }
  std::vector<float> factors;
  for (int64_t input = 0; input < shape[0]; ++input) {
    const auto first = product.scales.begin() + input / (shape[0] / groups) * shape[1];
    factors.insert(factors.end(), first, first + shape[1]);
  }
  const Shape planes = {shape[0] * shape[1], shape[2] * shape[3]};
  return op.AddConstant(Constant::Reshape(
      ScaleWeight(Constant::Reshape(stored, planes), 0, std::move(factors)), shape));
}

// The converter keeps the shape of the addition that it fused, such as [1, C, 1, 1].
ValueId FlatBias(OpImport& op) {
  const ValueId bias = op.OptionalInput("Bias");
  const Constant* stored = op.graph().ConstantOf(bias);
  if (stored == nullptr || stored->shape().rank() <= 1) return bias;
  const int64_t size = stored->shape().size();
  if (std::ranges::count(stored->shape(), size) == 0) return bias;
  return op.AddConstant(Constant::Reshape(op.graph().values[bias].constant, {size}));
}

void FinishProduct(OpImport& op, std::string_view slot, ValueId y) {
  const LiteKernel kernel = op.TakeKernel();
  if (kernel.int8 && (kernel.alias.ends_with("int8_out") || kernel.alias == "int8out")) {
    y = QuantizeToInt8(op, y, FirstScale(ScalesOf(op, slot, "output_scale"), slot));
  }
  op.Finish(slot, y);
}

ValueId AddSecondInput(OpImport& op, ValueId y) {
  const std::string_view type = op.Take<std::string>("fuse_elementwise_op_type", "");
  if (type.empty()) return y;
  if (type != "elementwise_add" && type != "fusion_elementwise_add_activation") {
    Fail(ErrorCode::kUnsupported, "the fused op '{}' is not implemented", type);
  }
  // Only GPU kernels have this fusion. On an int8 one, the scales are those from before the sum.
  if (op.TakeKernel().int8) {
    Fail(ErrorCode::kUnsupported,
         "the converter fused a sum into an int8 convolution; convert without the target opencl");
  }
  y = op.Emit("elementwise_add", {{"X", y}, {"Y", op.Input("SecondInput")}});
  return type == "elementwise_add" ? y : op.Emit("relu", {{"X", y}});
}

void Convolution(OpImport& op) {
  ValueId x = op.Input("Input");
  if (op.Take<bool>("fuse_relu_before_depthwise_conv", false)) x = op.Emit("relu", {{"X", x}});
  const ValueId stored =
      op.desc.type() == "sparse_conv2d" ? op.AddConstant(DenseFilter(op, x)) : op.Input("Filter");
  const Product product = ReadProduct(op, "Input", "Filter", x, stored);
  const bool transposed = op.new_type() == "conv2d_transpose";
  const ValueId filter = transposed
                             ? ScaledTransposedFilter(op, product, op.Take<int64_t>("groups", 1))
                             : ScaledWeight(op, product, 0);
  // Paddle 2.6 keeps biases on fused_conv2d, and passes over one on a plain convolution.
  const Source& source = op.scope.source;
  const bool has_bias = transposed || source.is_lite() || source.IsBefore(2'006'000);
  const ValueId bias = has_bias ? FlatBias(op) : kNoValue;
  Node conv = op.graph().MakeNode(
      op.new_type(), {{"Input", product.x}, {"Filter", filter}, {"Bias", bias}}, {},
      op.TakeAll({"strides", "paddings", "dilations", "groups", "padding_algorithm", "data_format",
                  "output_padding", "output_size"}));
  op.AddComputedAttributes(conv);
  ValueId y = op.Emit(std::move(conv), "Output");
  // Until Paddle 2.4, its oneDNN passes left their fusions on the plain op.
  const bool adds = op.Take<bool>("fuse_residual_connection", false);
  y = ApplyPostOps(op, y, adds ? op.Input("ResidualData") : kNoValue);

  // The oldest converters knew ReLU alone, and wrote only fuse_relu.
  const bool relu = op.Take<bool>("fuse_relu", false);
  const bool named = op.Take<bool>("with_act", false);
  y = Activate(op, y, named ? op.Take<std::string>("act_type") : relu ? "relu" : "", true);
  y = Activate(op, y, op.Take<std::string>("scale_activation_type", ""));
  FinishProduct(op, "Output", AddSecondInput(op, y));
}

ValueId MatMulV2(OpImport& op, ValueId x, ValueId y, bool trans_x = false, bool trans_y = false) {
  Context& context = op.context();
  const DictionaryAttribute attrs =
      context.Dictionary({{"trans_x", context.Bool(trans_x)}, {"trans_y", context.Bool(trans_y)}});
  return op.Emit("matmul_v2", {{"X", x}, {"Y", y}}, op.WithScalarForm(attrs, "Out"));
}

// x W + Bias
ValueId Affine(OpImport& op, const Product& product) {
  Context& context = op.context();
  const ValueId weight = ScaledWeight(op, product, 1);
  const IntAttribute row_axes = context.Int(op.Take<int>("in_num_col_dims", 1));
  ValueId y = op.Take<std::string>("op_type", "").starts_with("matmul")
                  ? MatMulV2(op, product.x, weight)
                  : op.Emit("mul", {{"X", product.x}, {"Y", weight}},
                            {{"x_num_col_dims", row_axes}, {"y_num_col_dims", context.Int(1)}});
  const ValueId bias = FlatBias(op);
  return bias == kNoValue ? y : op.Emit("elementwise_add", {{"X", y}, {"Y", bias}});
}

void FullyConnected(OpImport& op) {
  Context& context = op.context();
  const ValueId x = op.Input("Input");
  ValueId weight = op.Input("W");
  if (op.Take<bool>("padding_weights", false)) {
    weight = op.Emit("slice", {{"Input", weight}},
                     {{"axes", context.Ints({0, 1})},
                      {"starts", context.Ints({0, 0})},
                      {"ends", context.Ints({-4, -4})}});
  }
  const ValueId y = Affine(op, ReadProduct(op, "Input", "W", x, weight));
  const std::string_view activation = op.Take<std::string>("activation_type", "");
  FinishProduct(op, "Out", ApplyPostOps(op, Activate(op, y, activation)));
}

void MatMul(OpImport& op) {
  const bool old = op.desc.type() == "matmul";
  if (op.Take<int>("head_number", 1) != 1) {
    Fail(ErrorCode::kUnsupported, "a head_number other than 1 is not implemented");
  }
  const bool trans_x = op.Take<bool>(old ? "transpose_X" : "trans_x", false);
  const bool trans_y = op.Take<bool>(old ? "transpose_Y" : "trans_y", false);
  const ValueId x = op.Input("X");
  const Product product = ReadProduct(op, "X", "Y", x, op.Input("Y"));
  const ValueId weight = ScaledWeight(op, product, trans_y ? -2 : -1);
  const ValueId y = MatMulV2(op, product.x, weight, trans_x, trans_y);
  FinishProduct(op, "Out", op.Scale(y, op.Take<double>("alpha", 1)));
}

void Mul(OpImport& op) {
  const ValueId x = op.Input("X");
  const Product product = ReadProduct(op, "X", "Y", x, op.Input("Y"));
  FinishProduct(op, "Out",
                op.Emit("mul", {{"X", product.x}, {"Y", ScaledWeight(op, product, -1)}},
                        op.TakeAll({"x_num_col_dims", "y_num_col_dims"})));
}

// Only the recurrent weight is int8. The state stays float, where Paddle-Lite rounds it each step.
void Recurrent(OpImport& op) {
  op.TakeKernel();
  Node node = op.Copy(op.new_type());
  for (Operand& input : node.inputs) {
    if (input.slot.value() != "Weight" || !IsStoredAsIntegers(op, input.value)) continue;
    const Product product{kNoValue, input.value, ScalesOf(op, "Weight", "weight_scale")};
    RequireScales(product.scales, "Weight");
    input.value = ScaledWeight(op, product, 1);
  }
  op.Keep(std::move(node));
}

// One product gives queries, keys and values side by side. Residual is the attention mask.
void Attention(OpImport& op) {
  Context& context = op.context();
  const bool int8 = op.desc.GetAttr<bool>("enable_int8", false);
  op.TakeKernel();
  const auto scale = [&](std::string_view name) {
    return int8 ? FirstScale(ScalesOf(op, "", name), name) : 1;
  };
  const std::span<const int64_t> heads = op.Take<std::vector<int64_t>>("reshape_shape");
  if (heads.size() != 4) Fail(ErrorCode::kInvalidModel, "reshape_shape must have four dimensions");

  ValueId all = Affine(op, {op.Input("Input"), op.Input("W"), ScalesOf(op, "", "fc0_scale")});
  if (int8) all = QuantizeToInt8(op, all, 1);
  all = op.Emit("reshape2", {{"X", all}}, {{"shape", context.Ints({0, 0, 3, heads[2], heads[3]})}});
  all = op.Emit("transpose2", {{"X", all}}, {{"axis", context.Ints({2, 0, 3, 1, 4})}});
  std::array<ValueId, 3> parts{};
  for (int64_t i = 0; i < 3; ++i) {
    parts[i] = op.Emit("slice", {{"Input", all}},
                       {{"axes", context.Ints({0})},
                        {"starts", context.Ints({i})},
                        {"ends", context.Ints({i + 1})},
                        {"decrease_axis", context.Ints({0})}});
  }
  const int axis = op.Take<int>("softmax_axis");
  if (!int8 && (axis == -1 || axis == 3)) {
    return op.Finish("Out", EmitAttention(op, parts, op.Input("Residual"), op.Take<float>("scale"),
                                          ops::Causal::kNo));
  }
  // The int8 kernel rounds the weights between the softmax and the second product.
  ValueId scores = MatMulV2(op, parts[0], parts[1], false, true);
  scores = op.Scale(scores, int8 ? scale("fc1_scale") : op.Take<float>("scale"));
  scores = op.Emit("elementwise_add", {{"X", scores}, {"Y", op.Input("Residual")}});
  scores = op.Emit("softmax", {{"X", scores}}, {{"axis", context.Int(axis)}});
  if (int8) scores = QuantizeToInt8(op, scores, scale("calib1_scale"));
  op.Finish("Out", op.Scale(MatMulV2(op, scores, parts[2]), scale("fc2_scale")));
}

void ScaleOp(OpImport& op) {
  const std::string_view activation = op.Take<std::string>("activation_type", "");
  if (activation.empty()) return op.Keep("scale");
  ValueId y =
      op.Emit("scale", {{"X", op.Input("X")}, {"ScaleTensor", op.OptionalInput("ScaleTensor")}},
              op.TakeAll({"scale", "bias", "bias_after_scale"}));
  y = Activate(op, y, activation);
  if (op.Take<bool>("fuse_scaleact", false)) {
    y = op.Scale(y, op.Take<double>("scale1"), op.Take<double>("bias1"));
  }
  op.Finish("Out", y);
}

void Elementwise(OpImport& op) {
  ValueId y =
      op.Emit(op.new_type(), {{"X", op.Input("X")}, {"Y", op.Input("Y")}}, op.TakeAll({"axis"}));
  if (op.Take<bool>("fuse_scale", false)) {
    y = op.Scale(y, op.Take<double>("scale"), op.Take<double>("bias"));
    y = Activate(op, y, op.Take<std::string>("activation_type", ""));
  }
  if (op.desc.type().starts_with("fusion_")) {
    const std::string_view name = op.Take<std::string>("act_type");
    // An `alpha` here belongs to the fused scale.
    y = name == "relu6" ? op.Emit(name, {{"X", y}}) : Activate(op, y, name);
  }
  op.Finish("Out", y);
}

void InstanceNorm(OpImport& op) {
  const std::string_view activation = op.Take<std::string>("activation_type", "");
  if (activation.empty()) return op.Keep("instance_norm");
  const ValueId y = op.Emit("instance_norm",
                            {{"X", op.Input("X")},
                             {"Scale", op.OptionalInput("Scale")},
                             {"Bias", op.OptionalInput("Bias")}},
                            op.TakeAll({"epsilon"}), "Y");
  op.Finish("Y", Activate(op, y, activation));
}

void GreaterThan(OpImport& op) {
  const bool casts = op.Take<bool>("fuse_greater_than", false);
  const ValueId y = op.Emit(op.Copy("greater_than"), "Out");
  op.Finish("Out", casts ? op.Cast(y, DataType::kFloat32) : y);
}

// The converter removed the squeeze and reshape of TensorFlow's classifiers before this softmax.
void Softmax(OpImport& op) {
  if (!op.Take<bool>("eleminate_success", false)) return op.Keep("softmax");
  const ValueId rows = op.Emit("flatten2", {{"X", op.Input("X")}}, {{"axis", op.context().Int(1)}});
  op.Finish("Out", op.Emit("softmax", {{"X", rows}}, op.TakeAll({"axis"})));
}

// The converter makes a pad2d of unsqueeze2, pad3d and squeeze2, and leaves the paddings in pad3d's
// order, from the last axis. Only such a pad2d has pad3d's attribute `value`.
void Pad2d(OpImport& op) {
  if (op.scope.source.is_lite() && op.attrs().HasAttr("value")) {
    const std::span<const int64_t> amounts = op.Take<std::vector<int64_t>>("paddings");
    if (amounts.size() != 4) Fail(ErrorCode::kInvalidModel, "paddings must hold four numbers");
    op.SetAttr("paddings", op.context().Ints({amounts[2], amounts[3], amounts[0], amounts[1]}));
    op.RenameAttr("value", "pad_value");
  }
  op.Keep("pad2d");
}

// The converter turns a constant with no axes into a vector of one. Where the declared shape of the
// output shows that the op took no vectors, this turns them back.
void KeepWithScalars(OpImport& op, std::string_view output, size_t new_axes) {
  Node node = op.Copy(op.new_type());
  const auto declared = op.DeclaredShape(output);
  if (op.scope.source.is_lite() && new_axes > 0 && declared && declared->size() == new_axes) {
    for (auto& [slot, value] : node.inputs) {
      if (slot.value() == "X") value = op.Reshape(value, {});
    }
  }
  op.Keep(std::move(node));
}

// Elsewhere such vectors may meet tensors that still have no axes.
void AllowLooseScalars(OpImport& op) {
  const Source& source = op.scope.source;
  if (source.is_lite() && !source.IsBefore(2'005'000)) {
    op.SetAttr("loose_scalars", op.context().Bool(true));
  }
}

void Concat(OpImport& op) {
  AllowLooseScalars(op);
  op.Keep("concat");
}

void Stack(OpImport& op) {
  AllowLooseScalars(op);
  KeepWithScalars(op, "Y", 1);
}

void Unsqueeze(OpImport& op) {
  KeepWithScalars(op, "Out", op.attrs().GetAttr<std::vector<int64_t>>("axes", {}).size());
}

// Scale X + Bias, with a scale for each image and channel.
void Axpy(OpImport& op) {
  const ValueId x = op.Input("X");
  const ValueId scaled = op.Binary("elementwise_mul", x, op.Input("Scale"), 0);
  op.Finish("Out", op.Binary("elementwise_add", scaled, op.Input("Bias")));
}

// Moves between devices and between layouts in memory.
void Transfer(OpImport& op) {
  op.TakeKernel();
  if (op.Take<int>("process_type", 0) == 1) {
    Fail(ErrorCode::kUnsupported, "the conversion of uint8 images on the GPU is not implemented");
  }
  const bool array = !op.desc.Input("InputArray").empty();
  op.Finish(array ? "OutArray" : "Out", op.Input(array ? "InputArray" : "Input"));
}

constexpr Rule kRules[] = {
    {"axpy", "elementwise_mul elementwise_add", Axpy},
    {"concat", "concat", Concat},
    {"conv2d", "conv2d", Convolution},
    {"conv2d_transpose", "conv2d_transpose", Convolution},
    {"depthwise_conv2d", "conv2d", Convolution},
    {"depthwise_conv2d_transpose", "conv2d_transpose", Convolution},
    {"elementwise_mul", "elementwise_mul", Elementwise},
    {"fc", "mul matmul_v2 elementwise_add", FullyConnected},
    {"fused_attention", "matmul_v2 elementwise_add reshape2 transpose2 slice scaled_attention",
     Attention},
    {"fusion_elementwise_add_activation", "elementwise_add", Elementwise},
    {"fusion_elementwise_div_activation", "elementwise_div", Elementwise},
    {"fusion_elementwise_max_activation", "elementwise_max", Elementwise},
    {"fusion_elementwise_min_activation", "elementwise_min", Elementwise},
    {"fusion_elementwise_mul_activation", "elementwise_mul", Elementwise},
    {"fusion_elementwise_pow_activation", "elementwise_pow", Elementwise},
    {"fusion_elementwise_sub_activation", "elementwise_sub", Elementwise},
    {"greater_than", "greater_than", GreaterThan},
    {"gru", "gru", Recurrent},
    {"instance_norm", "instance_norm", InstanceNorm},
    {"io_copy", "", Transfer},
    {"io_copy_once", "", Transfer},
    {"layout", "", Transfer},
    {"layout_once", "", Transfer},
    {"lstm", "lstm", Recurrent},
    {"matmul", "matmul_v2 scale", MatMul},
    {"matmul_v2", "matmul_v2", MatMul},
    {"mul", "mul", Mul},
    {"pad2d", "pad2d", Pad2d},
    {"scale", "scale", ScaleOp},
    {"softmax", "softmax", Softmax},
    {"sparse_conv2d", "conv2d", Convolution},
    {"stack", "stack", Stack},
    {"unsqueeze2", "unsqueeze2", Unsqueeze},
};

}  // namespace

std::span<const Rule> FusionRules() { return kRules; }

}  // namespace oarlock::ir
