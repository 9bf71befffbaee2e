// For each kind of node: why XNNPACK cannot take it, and the steps that it becomes.
#include "lite/delegates/xnnpack/xnnpack_delegate.h"

#include <algorithm>

#include "lite/delegates/common/node_view.h"
#include "lite/delegates/xnnpack/builder.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/layers/conv.h"
#include "lite/ops/layers/pool.h"
#include "lite/ops/layers/resize.h"
#include "lite/passes/channel_affine.h"

namespace oarlock::xnnpack {
namespace {

using delegates::NodeView;
using Kind = ops::Unary::Kind;
using Reason = std::string_view;

constexpr Reason kNotFloat = "its input is not known to be float32";
constexpr Reason kNotImage = "its input is not known to be a float32 image";

ConstantPtr ConstantAt(const Builder& b, const ir::Node& node, std::string_view slot) {
  const ir::ValueId value = node.Input(slot);
  return value != ir::kNoValue ? b.graph.values[value].constant : nullptr;
}

// Adds an op on images, whose step has `layout_attr` set to say so. A model that is NHWC
// itself needs no change of layout.
void AddImageOp(Builder& b, const ir::Node& node, KernelPtr kernel, std::string_view layout_attr) {
  const bool changes = !ops::IsChannelsLast(node.attrs, layout_attr);
  std::vector<ir::Operand> inputs;
  for (const auto [slot, value] : node.inputs) {
    const std::string_view name = slot.value();
    if (name == "X" || name == "Input") {
      inputs.push_back(b.Slot("X", b.Input(value, changes)));
    } else if (name == "OutSize" || name == "SizeTensor" || name == "Scale") {
      inputs.push_back({slot, b.Input(value, false)});
    }
  }
  ir::Context& context = *b.graph.context;
  b.Add(std::move(kernel), std::move(inputs), b.Output(changes),
        context.With(node.attrs, layout_attr, context.Str("NHWC")));
}

Reason CheckConvolution(const NodeView& op) {
  if (op.node.Input("output_size") != ir::kNoValue) return "its output size is a tensor";
  const ops::ConvAttrs attrs(op.node.attrs);
  const Constant* filter = op.Weights("Filter");
  if (filter == nullptr || filter->shape().rank() != 4)
    return "its filter is not a float32 constant";
  const bool transposed = op.node.Is("conv2d_transpose");
  const int64_t outputs =
      transposed ? CheckedMul(filter->shape()[1], attrs.groups) : filter->shape()[0];
  const Constant* bias = op.Weights("Bias");
  if (op.node.Input("Bias") != ir::kNoValue &&
      (bias == nullptr || bias->shape().size() != outputs)) {
    return "its bias is not a float32 constant with one value for each channel";
  }
  const bool adjusted = attrs.output_size.rank() > 0 || attrs.output_padding != Shape{0, 0};
  if (transposed && adjusted &&
      (attrs.dilations[0] > attrs.strides[0] || attrs.dilations[1] > attrs.strides[1])) {
    return "its output may be padded by a whole stride";
  }
  return "";
}

void AddConvolution(Builder& b, const ir::Node& node) {
  const auto make = node.Is("conv2d") ? Convolution : TransposedConvolution;
  AddImageOp(b, node, make(ConstantAt(b, node, "Filter"), ConstantAt(b, node, "Bias"), b.Fuse()),
             "data_format");
}

Reason CheckFullyConnected(const NodeView& op) {
  const Constant* weights = op.Weights("Y");
  if (weights == nullptr || weights->shape().rank() != 2) {
    return "its second operand is not a constant float32 matrix";
  }
  if (op.node.attrs.GetAttr<bool>("trans_x", false)) return "its first operand is transposed";
  return op.TypeOf("X").dtype.value_or(DataType::kFloat32) == DataType::kFloat32 ? "" : kNotFloat;
}

void AddFullyConnected(Builder& b, const ir::Node& node) {
  KernelPtr kernel = FullyConnected(ConstantAt(b, node, "Y"), b.Fuse());
  b.Add(std::move(kernel), {b.Slot("X", b.Input(node.Input("X"), false))}, b.Output(false),
        node.attrs);
}

Reason CheckPool(const NodeView& op) {
  if (op.node.inputs.size() > 1) return "its window size is a tensor";
  const ops::PoolAttrs attrs(op.node.attrs);
  if (attrs.adaptive && attrs.ksize != Shape{1, 1}) return "it is adaptive, to more than one pixel";
  if (!attrs.is_max && !attrs.exclusive && attrs.pads_begin != Shape{0, 0}) {
    return "its average counts the padding";
  }
  return op.TypeOf("X").IsFloat() ? "" : kNotFloat;
}

void AddPool(Builder& b, const ir::Node& node) {
  AddImageOp(b, node, Pool(b.flags()), "data_format");
}

Reason CheckImage(const NodeView& op) { return op.TypeOf("X").IsFloatImage() ? "" : kNotImage; }

void AddResize(Builder& b, const ir::Node& node) {
  AddImageOp(b, node, node.Is("nearest_interp_v2") ? NearestResize() : BilinearResize(b.flags()),
             "data_layout");
}

Reason CheckPrelu(const NodeView& op) {
  if (op.Weights("Alpha") == nullptr) return "its slopes are not a float32 constant";
  if (op.node.attrs.GetAttr<std::string>("mode", "all") != "channel") {
    return "it has not one slope for each channel";
  }
  return CheckImage(op);
}

void AddPrelu(Builder& b, const ir::Node& node) {
  AddImageOp(b, node, Prelu(ConstantAt(b, node, "Alpha"), b.flags()), "data_format");
}

bool IsOnChannels(const ir::Node& node, int64_t fallback) {
  const auto axis = node.attrs.GetAttr<int64_t>("axis", fallback);
  return axis == 1 || axis == -3;
}

bool IsOnLastAxis(const ir::Node& node, const ir::Type& x) {
  const auto axis = node.attrs.GetAttr<int64_t>("axis", -1);
  return axis == -1 || (x.rank && axis == *x.rank - 1);
}

Reason CheckSoftmax(const NodeView& op) {
  const ir::Type x = op.TypeOf("X");
  if (!x.IsFloat()) return kNotFloat;
  if (IsOnLastAxis(op.node, x) || (x.rank == 4 && IsOnChannels(op.node, -1))) return "";
  return "its axis is neither the last nor an image's channels";
}

void AddSoftmax(Builder& b, const ir::Node& node) {
  const ir::ValueId x = node.Input("X");
  const bool last = !IsOnLastAxis(node, b.graph.TypeOf(x));
  b.Add(Softmax(b.flags()), {b.Slot("X", b.Input(x, last))}, b.Output(last));
}

// XNNPACK has no such operator. The reference kernel copies rows, and does so for NHWC too.
Reason CheckConcat(const NodeView& op) {
  const auto is_image = [&](ir::Operand input) {
    return op.graph.TypeOf(input.value).IsFloatImage();
  };
  const bool joins_images = !op.node.inputs.empty() &&
                            op.node.Input("AxisTensor") == ir::kNoValue &&
                            std::ranges::all_of(op.node.inputs, is_image);
  return joins_images && IsOnChannels(op.node, 0) ? "" : "it does not join images' channels";
}

void AddConcat(Builder& b, const ir::Node& node) {
  std::vector<ir::Operand> inputs = node.inputs;
  for (ir::Operand& input : inputs) input.value = b.Input(input.value, true);
  ir::Context& context = *b.graph.context;
  b.Add(nullptr, std::move(inputs), b.Output(true),
        context.With(node.attrs, "axis", context.Int(3)));
}

Reason CheckBinary(const NodeView& op) {
  for (const ir::Type operand : {op.TypeOf("X"), op.TypeOf("Y")}) {
    if (!operand.IsFloat()) return kNotFloat;
    if (operand.rank.value_or(kMaxRank) > XNN_MAX_TENSOR_DIMS) {
      return "its inputs' ranks are not known to be 6 or less";
    }
  }
  return "";
}

void AddBinary(Builder& b, const ir::Node& node) {
  const ir::ValueId x = node.Input("X");
  const ir::ValueId y = node.Input("Y");
  const auto axis = node.attrs.GetAttr<int64_t>("axis", -1);
  const auto can_follow = [&](ir::ValueId value) {
    const int rank = b.graph.TypeOf(value).rank.value_or(kMaxRank);
    const bool fits = rank < 4 && axis >= -1 && axis <= 4 - rank;
    return rank == 4 || (fits && b.graph.ConstantOf(value) != nullptr);
  };
  const bool last = (b.IsChannelsLast(x) || b.IsChannelsLast(y)) && can_follow(x) && can_follow(y);
  const auto operand = [&](ir::ValueId value) {
    return last && b.graph.ConstantOf(value) != nullptr ? b.ConstantImage(value, axis)
                                                        : b.Input(value, last);
  };
  const bool can_bound = !node.Is("elementwise_max") && !node.Is("elementwise_min");
  KernelPtr kernel =
      Binary(node.type.value(), can_bound ? b.Fuse() : OperatorOptions{.flags = b.flags()});
  b.Add(std::move(kernel), {b.Slot("X", operand(x)), b.Slot("Y", operand(y))}, b.Output(last),
        last ? ir::DictionaryAttribute() : node.attrs);
}

// Adds out = x * factors + offsets, with constants that are broadcast from the last axis.
void AddAffine(Builder& b, ir::ValueId x, bool last, const Shape& shape,
               const ir::ChannelAffine& map, OperatorOptions options) {
  const ir::ValueId product = b.Temporary();
  b.Add(Binary("elementwise_mul", {}),
        {b.Slot("X", b.Input(x, last)), b.Slot("Y", b.Constant(Constant::Of(shape, map.factors)))},
        product);
  b.Add(Binary("elementwise_add", options),
        {b.Slot("X", product), b.Slot("Y", b.Constant(Constant::Of(shape, map.offsets)))},
        b.Output(last));
}

Reason CheckBatchNorm(const NodeView& op) {
  if (!op.TypeOf("X").IsFloatImage()) return kNotImage;
  const bool constant = ir::AsChannelAffine(op.graph, op.node, op.node.Input("X")).has_value();
  return constant ? "" : "it is not a constant map of an NCHW image's channels";
}

void AddBatchNorm(Builder& b, const ir::Node& node) {
  const ir::ValueId x = node.Input("X");
  const ir::ChannelAffine map = ir::AsChannelAffine(b.graph, node, x).value();
  AddAffine(b, x, true, {map.size()}, map, b.Fuse());
}

Reason CheckUnary(const NodeView& op) {
  const std::optional<ops::Unary> unary = ops::ParseUnary(op.node);
  const bool composed =
      unary && (unary->kind == Kind::kScale || unary->kind == Kind::kHardSigmoid ||
                (unary->kind == Kind::kSwish && unary->a == 1));
  if (!composed && !(unary && HasOperator(*unary))) return "XNNPACK has no such operator";
  const ir::Type x = op.TypeOf("X");
  if (unary->kind == Kind::kSwish && x.rank.value_or(kMaxRank) > XNN_MAX_TENSOR_DIMS) {
    return "its input's rank is not known to be 6 or less";
  }
  return x.IsFloat() ? "" : kNotFloat;
}

void AddUnary(Builder& b, const ir::Node& node) {
  const ops::Unary unary = ops::ParseUnary(node).value();
  const ir::ValueId x = node.Input("X");
  const bool last = b.IsChannelsLast(x);
  const ir::Operand input = b.Slot("X", b.Input(x, last));
  const ir::ChannelAffine map{{static_cast<float>(unary.a)}, {static_cast<float>(unary.b)}};
  if (unary.kind == Kind::kScale) {
    AddAffine(b, x, last, {}, map, b.Fuse());
  } else if (unary.kind == Kind::kHardSigmoid) {
    AddAffine(b, x, last, {}, map, {.min = 0, .max = 1, .flags = b.flags()});
  } else if (unary.kind == Kind::kSwish) {
    const ir::ValueId gate = b.Temporary();
    b.Add(Unary({Kind::kSigmoid}, 0), {input}, gate);
    b.Add(Binary("elementwise_mul", {.flags = b.flags()}), {input, b.Slot("Y", gate)},
          b.Output(last));
  } else {
    b.Add(Unary(unary, b.flags()), {input}, b.Output(last));
  }
}

struct Rule {
  std::string_view type;
  Reason (*check)(const NodeView&);
  void (*add)(Builder&, const ir::Node&);
};

Rule RuleFor(const ir::Node& node) {
  static constexpr Rule kRules[] = {
      {"batch_norm", CheckBatchNorm, AddBatchNorm},
      {"bilinear_interp_v2", CheckImage, AddResize},
      {"concat", CheckConcat, AddConcat},
      {"conv2d", CheckConvolution, AddConvolution},
      {"conv2d_transpose", CheckConvolution, AddConvolution},
      {"elementwise_add", CheckBinary, AddBinary},
      {"elementwise_div", CheckBinary, AddBinary},
      {"elementwise_max", CheckBinary, AddBinary},
      {"elementwise_min", CheckBinary, AddBinary},
      {"elementwise_mul", CheckBinary, AddBinary},
      {"elementwise_sub", CheckBinary, AddBinary},
      {"matmul_v2", CheckFullyConnected, AddFullyConnected},
      {"mul", CheckFullyConnected, AddFullyConnected},
      {"nearest_interp_v2", CheckImage, AddResize},
      {"pool2d", CheckPool, AddPool},
      {"prelu", CheckPrelu, AddPrelu},
      {"softmax", CheckSoftmax, AddSoftmax},
  };
  const auto* rule = std::ranges::find(kRules, node.type.value(), &Rule::type);
  return rule != std::end(kRules) ? *rule : Rule{"", CheckUnary, AddUnary};
}

class XnnpackDelegate final : public runtime::Delegate {
 public:
  std::string_view name() const override { return "xnnpack"; }

  std::string ReasonToDecline(const ir::Graph& graph, const ir::Node& node) const override {
    const Reason reason = RuleFor(node).check({graph, node});
    if (!reason.empty()) return std::string(reason);
    if (node.Input("X") == ir::kNoValue && node.Input("Input") == ir::kNoValue) {
      return "it has no input";
    }
    return node.outputs.size() == 1 ? "" : "it has not exactly one output";
  }

  std::vector<runtime::Step> Compile(
      ir::Graph& graph, std::span<const runtime::Partition> partitions) const override {
    Builder builder(graph, partitions);
    for (const runtime::Partition& partition : partitions) {
      for (const int index : partition.nodes) {
        if (builder.Begin(index)) RuleFor(graph.nodes[index]).add(builder, graph.nodes[index]);
      }
    }
    return std::move(builder).TakeSteps();
  }
};

}  // namespace

std::shared_ptr<const runtime::Delegate> MakeXnnpackDelegate() {
  if (xnn_initialize(/*allocator=*/nullptr) != xnn_status_success) {
    Fail(ErrorCode::kUnsupported, "XNNPACK cannot run on this processor");
  }
  return std::make_shared<XnnpackDelegate>();
}

}  // namespace oarlock::xnnpack
