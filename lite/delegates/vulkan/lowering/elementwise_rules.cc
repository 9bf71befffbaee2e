// The ops that become post-ops.
#include <algorithm>
#include <cmath>

#include "lite/delegates/vulkan/lowering/lowering.h"
#include "lite/delegates/vulkan/lowering/rules.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/math/unary.h"

namespace oarlock::vulkan {
namespace {

std::optional<PostOp> UnaryPostOp(const ir::Node& node) {
  const std::optional<ops::Unary> unary = ops::ParseUnary(node);
  if (!unary) return std::nullopt;
  const auto a = static_cast<float>(unary->a);
  const auto b = static_cast<float>(unary->b);
  const auto c = static_cast<float>(unary->c);
  const auto plain = [&](int kind) { return PostOp{kind, kNumberA, a, b, c}; };
  const auto only_if = [](bool holds, PostOp post_op) {
    return holds ? std::optional(post_op) : std::nullopt;
  };
  using Kind = ops::Unary::Kind;
  // clang-format off
  switch (unary->kind) {
    case Kind::kRelu: return PostOp{kClamp, kNumberA, 1, 0, 0, kUnbounded};
    case Kind::kClip: return PostOp{kClamp, kNumberA, 1, 0, a, b};
    case Kind::kScale: return PostOp{kClamp, kNumberA, a, b, -kUnbounded, kUnbounded};
    case Kind::kHardSigmoid: return PostOp{kClamp, kNumberA, a, b, 0, 1};
    case Kind::kHardSwish: return only_if(b > 0, {kGatedClamp, kNumberA, 1 / b, c / b, 0, a / b});
    case Kind::kLeakyRelu: return plain(kLeakyRelu);
    case Kind::kSigmoid: return plain(kSigmoid);
    case Kind::kSwish: return plain(kSwish);
    case Kind::kGelu: return plain(kGelu);
    case Kind::kGeluTanh: return plain(kGeluTanh);
    case Kind::kReciprocal: return WithNumber(kDivideInto, 1);
    case Kind::kSquare: return WithNumber(kPow, 2);
    case Kind::kPow: return only_if(a != 0, plain(kPow));
    case Kind::kTanh: return plain(kTanh);
    case Kind::kExp: return plain(kExp);
    case Kind::kLog: return plain(kLog);
    case Kind::kSqrt: return plain(kSqrt);
    case Kind::kRsqrt: return plain(kRsqrt);
    case Kind::kAbs: return plain(kAbs);
    case Kind::kErf: return plain(kErf);
    case Kind::kFloor: return plain(kFloor);
    case Kind::kCeil: return plain(kCeil);
    case Kind::kRound: return only_if(a == 1, plain(kRound));
    case Kind::kRoundToEven: return only_if(a == 1, plain(kRoundToEven));
    case Kind::kElu: return plain(kElu);
    case Kind::kSoftplus: return plain(kSoftplus);
    case Kind::kMish: return plain(kMish);
    default: return std::nullopt;
  }
  // clang-format on
}

struct Binary {
  std::string_view type;
  int kind;     // With X as the post-op's value.
  int swapped;  // With Y as that.
};

constexpr Binary kBinaries[] = {
    {"elementwise_add", kAdd, kAdd},           {"elementwise_sub", kSubtract, kSubtractFrom},
    {"elementwise_mul", kMultiply, kMultiply}, {"elementwise_div", kDivide, kDivideInto},
    {"elementwise_max", kMaximum, kMaximum},   {"elementwise_min", kMinimum, kMinimum}};

// A node with two operands, seen from one of them.
struct Side {
  int kind;
  ir::ValueId other;
};

std::optional<Side> SideOf(const ir::Node& node, ir::ValueId value) {
  const Binary* binary = std::ranges::find(kBinaries, node.type.value(), &Binary::type);
  if (binary == std::end(kBinaries)) return std::nullopt;
  return node.Input("X") == value ? Side{binary->kind, node.Input("Y")}
                                  : Side{binary->swapped, node.Input("X")};
}

// What a node does to `value`, if that needs no other tensor.
std::optional<PostOp> SimplePostOp(const Lowering& lowering, const ir::Node& node,
                                   ir::ValueId value) {
  if (lowering.ShapeOf(node.outputs[0].value) != lowering.ShapeOf(value)) return std::nullopt;
  const std::optional<Side> side = SideOf(node, value);
  if (!side) return UnaryPostOp(node);
  const std::optional<float> number = lowering.NumberIn(side->other);
  return number ? std::optional(WithNumber(side->kind, *number)) : std::nullopt;
}

// Takes x * f(x) and its kin in one go, as older models spell swish and hard_swish. The node at
// hand starts f, and `x` stays in a register.
bool LowerGate(Lowering& lowering, ir::ValueId x) {
  if (lowering.Waiting(x, 2) == nullptr) return false;
  const std::span<const ir::Node> nodes = lowering.graph().nodes;
  const int first = lowering.Readers(x)[0];
  const int last = lowering.Readers(x)[1];
  if (last <= first) return false;
  std::vector<PostOp> post_ops = {{kKeep, kNumberA}};
  std::vector<int> later;
  ir::ValueId value = x;
  for (int index = first; index != last; later.push_back(index)) {
    const std::optional<PostOp> post_op = SimplePostOp(lowering, nodes[index], value);
    if (!post_op || post_ops.size() + 2 > kMostPostOps) return false;
    post_ops.push_back(*post_op);
    value = nodes[index].outputs[0].value;
    const std::span<const int> readers = lowering.Readers(value);
    if (readers.size() != 1 || readers[0] < 0) return false;
    index = readers[0];
  }
  const std::optional<Side> side = SideOf(nodes[last], value);
  if (!side) return false;
  post_ops.push_back({side->kind, kKeptValue});
  Work work = lowering.Take(x, 2);
  lowering.Apply(work, post_ops);
  for (const int index : later) lowering.Absorb(work, index);
  lowering.Give(std::move(work));
  return true;
}

void LowerUnary(Lowering& lowering) {
  const ir::ValueId x = lowering.node().Input("X");
  if (LowerGate(lowering, x)) return;
  Work work = lowering.Take(x);
  lowering.Apply(work, UnaryPostOp(lowering.node()).value());
  lowering.Give(std::move(work));
}

std::string DeclineUnary(const NodeView& view) {
  return UnaryPostOp(view.node) ? "" : "it has no shader";
}

// The operand into whose work the node goes. The one that is ready later makes nothing wait.
bool PrefersY(const Lowering& lowering, ir::ValueId x, ir::ValueId y) {
  const auto merit = [&](ir::ValueId value) {
    const Work* work = lowering.Waiting(value);
    return std::tuple(lowering.ShapeOf(value).size(), !lowering.NumberIn(value),
                      work != nullptr ? lowering.LevelOf(*work) : 0,
                      !IsKnown(lowering.graph().values[value]));
  };
  return merit(y) > merit(x);
}

void LowerBinary(Lowering& lowering) {
  const ir::Node& node = lowering.node();
  ir::ValueId main = node.Input("X");
  ops::Broadcast shapes = ops::BroadcastShapes(lowering.ShapeOf(main), lowering.InputShape("Y"),
                                               node.attrs.GetAttr<int64_t>("axis", -1));
  if (PrefersY(lowering, main, node.Input("Y"))) {
    main = node.Input("Y");
    std::swap(shapes.x, shapes.y);
  }
  if (LowerGate(lowering, main)) return;
  const Side side = SideOf(node, main).value();
  Work work = lowering.ShapeOf(main) == shapes.out
                  ? lowering.Take(main)
                  : Builder::Elementwise(
                        lowering.Reshape(lowering.Read(main), shapes.x).Broadcast(shapes.out));
  if (const std::optional<float> number = lowering.NumberIn(side.other)) {
    lowering.Apply(work, WithNumber(side.kind, *number));
  } else {
    lowering.Apply(work, {side.kind}, lowering.Reshape(lowering.Read(side.other), shapes.y));
  }
  lowering.Give(std::move(work));
}

void LowerSum(Lowering& lowering) {
  const std::span<const ir::Operand> addends = lowering.node().Inputs("X");
  Work work = lowering.Take(addends[0].value);
  for (const ir::Operand& addend : addends.subspan(1)) {
    lowering.Apply(work, {kAdd}, lowering.Reshape(lowering.Read(addend.value), work.shape));
  }
  lowering.Give(std::move(work));
}

// The shape of a tensor with one number for each channel of `x`.
Shape PerChannel(const Shape& x, bool channels_last) {
  Shape shape = Shape::Filled(x.rank(), 1);
  const int axis = channels_last || x.rank() == 1 ? x.rank() - 1 : 1;
  shape[axis] = x[axis];
  return shape;
}

void LowerPrelu(Lowering& lowering) {
  const ir::DictionaryAttribute attrs = lowering.node().attrs;
  const std::string_view mode = attrs.GetAttr<std::string>("mode", "all");
  const Shape& x = lowering.InputShape("X");
  const Shape slopes = mode == "channel" ? PerChannel(x, ops::IsChannelsLast(attrs, "data_format"))
                       : mode == "element" ? x.Slice(1, x.rank())
                                           : Shape{};
  Work work = lowering.Take(lowering.node().Input("X"));
  lowering.Apply(work, {kPrelu}, lowering.Reshape(lowering.Read("Alpha"), slopes));
  lowering.Give(std::move(work));
}

std::string DeclineBatchNorm(const NodeView& view) {
  for (const std::string_view slot : {"Scale", "Bias", "Mean", "Variance"}) {
    if (view.Has(slot) && view.Weights(slot) == nullptr) return "its statistics are not constants";
  }
  return "";
}

// The factor of each channel, and then its shift.
std::vector<float> FoldBatchNorm(const NodeView& view) {
  const std::vector<float> mean = view.Weights("Mean")->ToFloats();
  const auto read = [&](std::string_view slot, float absent) {
    return view.Has(slot) ? view.Weights(slot)->ToFloats() : std::vector(mean.size(), absent);
  };
  const std::vector<float> variance = read("Variance", 1);
  const std::vector<float> bias = read("Bias", 0);
  std::vector<float> folded = read("Scale", 1);
  for (size_t c = 0; c < mean.size(); ++c) {
    folded[c] /= std::sqrt(variance[c] + view.Attr<float>("epsilon", 1e-5F));
    folded.push_back(bias[c] - mean[c] * folded[c]);
  }
  return folded;
}

void LowerBatchNorm(Lowering& lowering) {
  const NodeView view{lowering.graph(), lowering.node()};
  const Shape channels =
      PerChannel(lowering.InputShape("X"), ops::IsChannelsLast(view.node.attrs, "data_layout"));
  const View folded = lowering.AddWeights({&view.node, 0}, {2, channels.size()}, /*is_wide=*/true,
                                          [view] { return FoldBatchNorm(view); });
  Work work = lowering.Take(view.Input("X"));
  lowering.Apply(work, {kMultiply}, lowering.Reshape(folded.Sliced(0, 0, 1), channels));
  lowering.Apply(work, {kAdd}, lowering.Reshape(folded.Sliced(0, 1, 1), channels));
  lowering.Give(std::move(work));
}

}  // namespace

const Rule kUnaryRule{"", {"X"}, LowerUnary, DeclineUnary};

std::span<const Rule> ElementwiseRules() {
  static constexpr Rule kRules[] = {
      {"elementwise_add", {"X Y"}, LowerBinary},
      {"elementwise_sub", {"X Y"}, LowerBinary},
      {"elementwise_mul", {"X Y"}, LowerBinary},
      {"elementwise_div", {"X Y"}, LowerBinary},
      {"elementwise_max", {"X Y"}, LowerBinary},
      {"elementwise_min", {"X Y"}, LowerBinary},
      {"sum", {"X"}, LowerSum},
      {"prelu", {"X Alpha"}, LowerPrelu},
      {"batch_norm", {.inputs = "X", .output = "Y"}, LowerBatchNorm, DeclineBatchNorm},
  };
  return kRules;
}

}  // namespace oarlock::vulkan
