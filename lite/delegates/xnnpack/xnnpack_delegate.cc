// For each kind of node: why XNNPACK cannot take it, and the steps that it becomes.
#include "lite/delegates/xnnpack/xnnpack_delegate.h"

#include <algorithm>

#include "lite/delegates/common/signature.h"
#include "lite/delegates/xnnpack/builder.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/layers/conv.h"
#include "lite/ops/layers/pool.h"
#include "lite/ops/layers/resize.h"
#include "lite/passes/channel_affine.h"

namespace oarlock::xnnpack {
namespace {

using delegates::NodeView;
using delegates::Signature;
using Kind = ops::Unary::Kind;
using Reason = std::string;  // Empty to take the node.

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
  return "";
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
  if (attrs.divide_by_window ||
      (!attrs.is_max && !attrs.exclusive && attrs.pads_begin != Shape{0, 0})) {
    return "its average counts the padding";
  }
  return "";
}

void AddPool(Builder& b, const ir::Node& node) {
  AddImageOp(b, node, Pool(b.flags()), "data_format");
}

void AddResize(Builder& b, const ir::Node& node) {
  AddImageOp(b, node, node.Is("nearest_interp_v2") ? NearestResize() : BilinearResize(b.flags()),
             "data_layout");
}

Reason CheckPrelu(const NodeView& op) {
  if (op.Weights("Alpha") == nullptr) return "its slopes are not a float32 constant";
  if (op.node.attrs.GetAttr<std::string>("mode", "all") != "channel") {
    return "it has not one slope for each channel";
  }
  return "";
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
  const bool on_channels = !op.Has("AxisTensor") && IsOnChannels(op.node, 0);
  return on_channels ? "" : "it does not join images' channels";
}

void AddConcat(Builder& b, const ir::Node& node) {
  std::vector<ir::Operand> inputs = node.inputs;
  for (ir::Operand& input : inputs) input.value = b.Input(input.value, true);
  ir::Context& context = *b.graph.context;
  b.Add(nullptr, std::move(inputs), b.Output(true),
        context.With(node.attrs, "axis", context.Int(3)));
}

Reason CheckBinary(const NodeView& op) {
  Reason reason = delegates::CheckRankAtMost("its input", op.TypeOf("X"), XNN_MAX_TENSOR_DIMS);
  if (reason.empty())
    reason = delegates::CheckRankAtMost("its input Y", op.TypeOf("Y"), XNN_MAX_TENSOR_DIMS);
  return reason.empty() ? delegates::CheckBroadcastAxis(op) : reason;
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

// Adds out = x * factors + offsets. The constants have rank 0, or one value for each channel.
void AddAffine(Builder& b, ir::ValueId x, bool last, const Shape& shape,
               const ir::ChannelAffine& map, OperatorOptions options) {
  const ir::ValueId product = b.Temporary();
  b.Add(shape.rank() == 0 ? Binary("elementwise_mul", {}) : ScaleChannels(),
        {b.Slot("X", b.Input(x, last)), b.Slot("Y", b.Constant(Constant::Of(shape, map.factors)))},
        product);
  b.Add(Binary("elementwise_add", options),
        {b.Slot("X", product), b.Slot("Y", b.Constant(Constant::Of(shape, map.offsets)))},
        b.Output(last));
}

Reason CheckBatchNorm(const NodeView& op) {
  const bool constant = ir::AsChannelAffine(op.graph, op.node, op.node.Input("X")).has_value();
  return constant ? "" : "it is not a constant map of an NCHW image's channels";
}

void AddBatchNorm(Builder& b, const ir::Node& node) {
  const ir::ValueId x = node.Input("X");
  const ir::ChannelAffine map = ir::AsChannelAffine(b.graph, node, x).value();
  AddAffine(b, x, true, {map.size()}, map, b.Fuse());
}

// Whether one operator computes it, or two in a row.
bool TakesUnary(const ops::Unary& unary) {
  return unary.kind == Kind::kScale || unary.kind == Kind::kHardSigmoid ||
         (unary.kind == Kind::kSwish && unary.a == 1) || HasOperator(unary);
}

Reason CheckUnary(const NodeView& op) {
  if (ops::ParseUnary(op.node).value().kind != Kind::kSwish) return "";
  return delegates::CheckRankAtMost("its input", op.TypeOf("X"), XNN_MAX_TENSOR_DIMS);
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
  Signature signature;
  Reason (*check)(const NodeView&);  // For a node that fits the signature. May be null.
  void (*add)(Builder&, const ir::Node&);
};

const Rule* FindRule(const ir::Node& node) {
  constexpr Signature kConv{.inputs = "Input Filter Bias?", .output = "Output"};
  constexpr Signature kImage{"X", Signature::kImages};
  static constexpr Rule kRules[] = {
      {"batch_norm",
       {"X Scale? Bias? Mean Variance", Signature::kImages, "Y"},
       CheckBatchNorm,
       AddBatchNorm},
      {"bilinear_interp_v2", kImage, nullptr, AddResize},
      {"concat", kImage, CheckConcat, AddConcat},
      {"conv2d", kConv, CheckConvolution, AddConvolution},
      {"conv2d_transpose", kConv, CheckConvolution, AddConvolution},
      {"elementwise_add", {"X Y"}, CheckBinary, AddBinary},
      {"elementwise_div", {"X Y"}, CheckBinary, AddBinary},
      {"elementwise_max", {"X Y"}, CheckBinary, AddBinary},
      {"elementwise_min", {"X Y"}, CheckBinary, AddBinary},
      {"elementwise_mul", {"X Y"}, CheckBinary, AddBinary},
      {"elementwise_sub", {"X Y"}, CheckBinary, AddBinary},
      {"matmul_v2", {"X Y"}, CheckFullyConnected, AddFullyConnected},
      {"mul", {"X Y"}, CheckFullyConnected, AddFullyConnected},
      {"nearest_interp_v2", kImage, nullptr, AddResize},
      {"pool2d", {"X"}, CheckPool, AddPool},
      {"prelu", {"X Alpha", Signature::kImages}, CheckPrelu, AddPrelu},
      {"softmax", {"X"}, CheckSoftmax, AddSoftmax},
  };
  static constexpr Rule kUnary{"", {"X"}, CheckUnary, AddUnary};
  const auto* rule = std::ranges::find(kRules, node.type.value(), &Rule::type);
  if (rule != std::end(kRules)) return rule;
  const std::optional<ops::Unary> unary = ops::ParseUnary(node);
  return unary && TakesUnary(*unary) ? &kUnary : nullptr;
}

class XnnpackDelegate final : public runtime::Delegate {
 public:
  std::string_view name() const override { return "xnnpack"; }

  std::string ReasonToDecline(const ir::Graph& graph, const ir::Node& node) const override {
    const Rule* rule = FindRule(node);
    if (rule == nullptr) return "XNNPACK has no such operator";
    if (node.outputs.size() != 1) return "it has not exactly one output";
    const NodeView view{graph, node};
    const Reason reason = delegates::CheckSignature(view, rule->signature);
    return reason.empty() && rule->check != nullptr ? rule->check(view) : reason;
  }

  std::vector<runtime::Step> Compile(
      ir::Graph& graph, std::span<const runtime::Partition> partitions) const override {
    Builder builder(graph, partitions);
    for (const runtime::Partition& partition : partitions) {
      for (const int index : partition.nodes) {
        if (builder.Begin(index)) FindRule(graph.nodes[index])->add(builder, graph.nodes[index]);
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
