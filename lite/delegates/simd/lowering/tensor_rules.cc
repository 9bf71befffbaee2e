// The ops that work on tensors of any rank, and on images too where the layout does not matter.
#include <algorithm>

#include "lite/delegates/simd/lowering/lowering.h"
#include "lite/delegates/simd/lowering/rules.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/layers/rnn.h"
#include "lite/passes/channel_affine.h"

namespace oarlock::simd {
namespace {

void LowerPostOps(Lowering& lowering, const NodeView& view, ir::ValueId x,
                  const ops::Unary& first) {
  PostOpList post_ops;
  post_ops.Append(first);
  if (lowering.HasImage(x)) {
    return lowering.AddLayers({{MakeIdentity()}, x, {}, lowering.FactsOf(x)}, view.result(),
                              std::move(post_ops));
  }
  const ir::ValueId out = lowering.FusePostOps(view.result(), post_ops);
  lowering.AddStep(view.graph.MakeNode("simd.map", {{"X", x}}, {{"Out", out}}),
                   MakeMap(std::move(post_ops)));
}

void LowerUnary(Lowering& lowering, const NodeView& view) {
  const ir::ValueId x = view.Input("X");
  if (const auto unary = AsUnary(view, x)) return LowerPostOps(lowering, view, x, *unary);
  // A rare formula runs its reference kernel, on whichever layout is there.
  ir::Node node = view.node;
  if (lowering.IsOnlyImage(x)) {
    node.inputs[0].value = lowering.Image(x);
    node.outputs[0].value = lowering.NewImage(view.result(), lowering.FactsOf(x));
  }
  lowering.AddStep(std::move(node), nullptr);
}

// Squeeze-and-excitation: x * gate, and in some networks x + x * gate.
bool TryLowerGate(Lowering& lowering, const NodeView& view, ir::ValueId x, ir::ValueId gate) {
  const ImageFacts facts = lowering.FactsOf(x);
  const ImageFacts pixel = lowering.FactsOf(gate);
  if (x == gate || !pixel.is_pixel || facts.channels == 0 || pixel.channels != facts.channels ||
      pixel.batch != facts.batch) {
    return false;
  }
  ir::ValueId result = view.result();
  const ir::Node* add = lowering.Fusable(result);
  const bool adds_x = add != nullptr && add->Is("elementwise_add") &&
                      (add->Input("X") == x || add->Input("Y") == x);
  if (adds_x) result = lowering.Fuse(*add);
  const ir::ValueId image = lowering.Image(gate);
  lowering.AddLayers({{MakeGate(image, adds_x ? 1 : 0)}, x, {image}, facts}, result);
  return true;
}

void AddBinary(Lowering& lowering, const NodeView& view, BinaryKind kind, ir::ValueId left,
               ir::ValueId right, int64_t axis, std::optional<ImageFacts> image) {
  PostOpList post_ops;
  ir::ValueId out = lowering.FusePostOps(view.result(), post_ops);
  if (image) out = lowering.NewImage(out, *image);
  lowering.AddStep(view.graph.MakeNode("simd." + std::string(view.node.type.value()),
                                       {{"X", left}, {"Y", right}}, {{"Out", out}}),
                   MakeBinary(kind, image ? -1 : axis, image.has_value(), std::move(post_ops)));
}

template <BinaryKind kKind>
void LowerBinary(Lowering& lowering, const NodeView& view) {
  const ir::ValueId x = view.Input("X");
  const ir::ValueId y = view.Input("Y");
  for (const auto& [first, second] : {std::pair(x, y), std::pair(y, x)}) {
    if (const auto unary = AsUnary(view, first)) return LowerPostOps(lowering, view, first, *unary);
    if (kKind == BinaryKind::kMul && TryLowerGate(lowering, view, first, second)) return;
  }
  const auto axis = view.Attr<int64_t>("axis", -1);
  if (view.graph.TypeOf(view.result()).rank != 4 ||
      !(lowering.IsOnlyImage(x) || lowering.IsOnlyImage(y))) {
    return AddBinary(lowering, view, kKind, lowering.Plain(x), lowering.Plain(y), axis,
                     std::nullopt);
  }
  // An image with several channels keeps their number, whatever it is combined with.
  const int64_t channels = std::max(lowering.FactsOf(x).channels, lowering.FactsOf(y).channels);
  const ir::ValueId left = lowering.Image(x, axis);
  AddBinary(lowering, view, kKind, left, lowering.Image(y, axis), axis,
            ImageFacts{.channels = channels > 1 ? channels : 0});
}

std::string DeclinePrelu(const NodeView& view) {
  const Constant* alpha = view.Weights("Alpha");
  if (alpha == nullptr) return "Alpha is not a constant";
  const std::string_view mode = view.Attr<std::string>("mode", "all");
  // A single slope would be spread over any number of channels.
  const bool fits = alpha->shape().size() == 1
                        ? mode == "all"
                        : mode == "channel" && !ops::IsChannelsLast(view.node.attrs, "data_format");
  return fits ? "" : "its slopes are not one for all or one for each NCHW channel";
}

void LowerPrelu(Lowering& lowering, const NodeView& view) {
  const ir::ValueId x = view.Input("X");
  if (const auto unary = AsUnary(view, x)) return LowerPostOps(lowering, view, x, *unary);
  const ir::Value alpha = view.graph.values[view.Input("Alpha")];
  const ir::ValueId slopes = lowering.graph().AddValue(
      alpha.name, Constant::Reshape(alpha.constant, {1, 1, 1, alpha.constant->shape().size()}));
  lowering.graph().values[slopes].channels_last = true;
  AddBinary(lowering, view, BinaryKind::kPrelu, lowering.Image(x), slopes, -1, lowering.FactsOf(x));
}

// The constant that `add` adds to each row of `product`, or null.
const Constant* BiasOf(const NodeView& add, ir::ValueId product, int64_t columns) {
  if (!add.node.Is("elementwise_add")) return nullptr;
  const Constant* bias = add.Weights(add.node.Input("X") == product ? "Y" : "X");
  if (bias == nullptr || bias->shape().size() != columns) return nullptr;
  const int bias_rank = bias->shape().rank();
  const std::optional<int> rank = add.graph.TypeOf(product).rank;
  const auto axis = add.Attr<int64_t>("axis", -1);
  const bool ends_meet = bias_rank > 0 && bias_rank <= rank.value_or(1) &&
                         bias->shape().back() == columns &&
                         (axis == -1 || (rank && axis == *rank - bias_rank));
  return ends_meet ? bias : nullptr;
}

void LowerMatmul(Lowering& lowering, const NodeView& view) {
  const Constant* weights = view.Weights("Y");
  if (weights != nullptr && weights->shape().rank() != 2) weights = nullptr;
  const ir::ValueId x = lowering.Plain(view.Input("X"));
  const ir::ValueId y = lowering.Plain(view.Input("Y"));
  ir::ValueId out = view.result();
  const Constant* bias = nullptr;
  if (const ir::Node* next = lowering.Fusable(out); next != nullptr && weights != nullptr) {
    const int64_t columns =
        weights->shape()[view.node.Is("matmul_v2") && view.Attr<bool>("trans_y", false) ? 0 : 1];
    bias = BiasOf({view.graph, *next}, out, columns);
    if (bias != nullptr) out = lowering.Fuse(*next);
  }
  PostOpList post_ops;
  out = lowering.FusePostOps(out, post_ops);
  lowering.AddStep(
      view.graph.MakeNode("simd.matmul", {{"X", x}, {"Y", weights != nullptr ? ir::kNoValue : y}},
                          {{"Out", out}}),
      MakeMatmul(view.node, weights != nullptr ? view.graph.values[y].constant : nullptr, bias,
                 std::move(post_ops)));
}

void LowerSoftmax(Lowering& lowering, const NodeView& view) {
  ir::ValueId x = view.Input("X");
  ir::ValueId out = view.result();
  auto axis = view.Attr<int64_t>("axis", -1);
  if (lowering.IsOnlyImage(x) && (axis == 1 || axis == -3)) {
    out = lowering.NewImage(out, lowering.FactsOf(x));
    x = lowering.Image(x);
    axis = 3;
  } else {
    x = lowering.Plain(x);
  }
  lowering.AddStep(view.graph.MakeNode("simd.softmax", {{"X", x}}, {{"Out", out}}),
                   MakeSoftmax(axis));
}

// The node under a name of the delegate's, on plain inputs, less those in the slot `without`.
ir::Node Renamed(Lowering& lowering, const NodeView& view, std::string_view without = "") {
  ir::Node node = view.node;
  node.type = view.graph.context->Str("simd." + std::string(node.type.value()));
  std::erase_if(node.inputs, [&](ir::Operand input) { return input.slot.value() == without; });
  for (ir::Operand& input : node.inputs) input.value = lowering.Plain(input.value);
  return node;
}

void LowerLayerNorm(Lowering& lowering, const NodeView& view) {
  lowering.AddStep(Renamed(lowering, view), MakeLayerNorm());
}

std::string DeclineRnn(const NodeView& view) {
  const ops::RnnAttrs attrs(view.node.attrs);
  if (attrs.gates() == 1) return "it is neither an LSTM nor a GRU";
  const std::span<const ir::Operand> list = view.node.Inputs("WeightList");
  const auto shape_of = [&](int64_t index) {
    const Constant* weight = view.graph.ConstantOf(list[index].value);
    return weight != nullptr && weight->byte_size() > 0 ? weight->shape() : Shape{};
  };
  const int64_t gates = attrs.gates() * attrs.hidden;
  bool fits = std::ssize(list) == 4 * attrs.cells() && shape_of(0).rank() == 2;
  for (int64_t cell = 0; fits && cell < attrs.cells(); ++cell) {
    const ops::RnnWeights w = attrs.WeightsOf(cell);
    const int64_t width =
        cell < attrs.directions ? shape_of(0)[1] : attrs.directions * attrs.hidden;
    fits = shape_of(w.input_weight) == Shape{gates, width} &&
           shape_of(w.hidden_weight) == Shape{gates, attrs.hidden} &&
           shape_of(w.input_bias) == Shape{gates} && shape_of(w.hidden_bias) == Shape{gates};
  }
  return fits ? "" : "its weights are not constants of the usual shapes";
}

void LowerRnn(Lowering& lowering, const NodeView& view) {
  std::vector<ConstantPtr> weights;
  for (const ir::Operand& weight : view.node.Inputs("WeightList")) {
    weights.push_back(view.graph.values[weight.value].constant);
  }
  lowering.AddStep(Renamed(lowering, view, "WeightList"), MakeRnn(view.node, std::move(weights)));
}

// Whether `shape` holds one number that the node's broadcast spreads over `x`, whatever the
// dimensions of `x` are. Between equal ranks, an axis would shift one operand against the other.
bool IsSpreadOver(const NodeView& view, const Shape& shape, const ir::Type& x) {
  const int rank = x.rank.value_or(0);
  const auto axis = view.Attr<int64_t>("axis", -1);
  if (shape.size() != 1) return false;
  if (axis == -1 || axis == 0) return shape.rank() <= rank;
  return shape.rank() < rank && axis > 0 && axis <= rank;
}

}  // namespace

std::optional<ops::Unary> AsUnary(const NodeView& view, ir::ValueId x) {
  std::optional<ops::Unary> unary = ops::ParseUnary(view.node);
  if (view.node.Is("prelu")) {
    const Constant* alpha = view.Weights("Alpha");
    if (alpha != nullptr && alpha->shape().size() == 1)
      unary = {ops::Unary::kLeakyRelu, alpha->ToFloats()[0]};
  } else if (view.node.Is("elementwise_div") && !view.graph.TypeOf(x).IsFloatImage()) {
    // The quotient may become a size, and multiplying by the inverse could fall just short of it.
    return std::nullopt;
  } else if (view.node.type.value().starts_with("elementwise_")) {
    const Constant* other = view.Weights(view.Input("X") == x ? "Y" : "X");
    if (other != nullptr && IsSpreadOver(view, other->shape(), view.graph.TypeOf(x))) {
      if (const auto map = ir::AsChannelAffine(view.graph, view.node, x)) {
        const bool adds = view.node.Is("elementwise_add") || view.node.Is("elementwise_sub");
        unary = {ops::Unary::kScale, map->factors[0], adds ? map->offsets[0] : kNoOffset};
      }
    }
  }
  return unary && PostOpList::Takes(*unary) ? unary : std::nullopt;
}

const Rule kUnaryRule{"", {"X"}, nullptr, LowerUnary};

std::span<const Rule> TensorRules() {
  using delegates::CheckBroadcastAxis;
  static constexpr Rule kRules[] = {
      {"elementwise_add", {"X Y"}, CheckBroadcastAxis, LowerBinary<BinaryKind::kAdd>},
      {"elementwise_sub", {"X Y"}, CheckBroadcastAxis, LowerBinary<BinaryKind::kSub>},
      {"elementwise_mul", {"X Y"}, CheckBroadcastAxis, LowerBinary<BinaryKind::kMul>},
      {"elementwise_div", {"X Y"}, CheckBroadcastAxis, LowerBinary<BinaryKind::kDiv>},
      {"elementwise_max", {"X Y"}, CheckBroadcastAxis, LowerBinary<BinaryKind::kMax>},
      {"elementwise_min", {"X Y"}, CheckBroadcastAxis, LowerBinary<BinaryKind::kMin>},
      {"prelu", {"X Alpha", Signature::kImages}, DeclinePrelu, LowerPrelu},
      {"matmul_v2", {"X Y"}, nullptr, LowerMatmul},
      {"mul", {"X Y"}, nullptr, LowerMatmul},
      {"softmax", {"X"}, nullptr, LowerSoftmax},
      {"layer_norm", {.inputs = "X Scale? Bias?", .output = "Y"}, nullptr, LowerLayerNorm},
      {"rnn", {"Input PreState WeightList"}, DeclineRnn, LowerRnn},
  };
  return kRules;
}

}  // namespace oarlock::simd
