// The ops that compute each element by itself. A node whose only user is another such node waits
// for it, so that a whole tree of them becomes one formula.
#include <algorithm>
#include <cmath>

#include "lite/delegates/simd/layers/formula.h"
#include "lite/delegates/simd/lowering/lowering.h"
#include "lite/delegates/simd/lowering/rules.h"
#include "lite/ops/common/layout.h"
#include "lite/passes/channel_affine.h"

namespace oarlock::simd {
namespace {

// A node has at most three operands, so one that waits may bring a third of the terms.
constexpr int kMostWaitingTerms = (Formula::kMostTerms - 1) / 3;

struct BinaryForm {
  std::string_view type;
  BinaryKind kind;
  bool swaps = false;
  bool negates = false;
};

const BinaryForm* FindBinary(const ir::Node& node) {
  using enum BinaryKind;
  static constexpr BinaryForm kForms[] = {
      {"elementwise_add", kAdd},
      {"elementwise_sub", kSub},
      {"elementwise_mul", kMul},
      {"elementwise_div", kDiv},
      {"elementwise_max", kMax},
      {"elementwise_min", kMin},
      {"less_than", kLess},
      {"less_equal", kLessEqual},
      {.type = "greater_than", .kind = kLess, .swaps = true},
      {.type = "greater_equal", .kind = kLessEqual, .swaps = true},
      {"equal", kEqual},
      {.type = "not_equal", .kind = kEqual, .negates = true},
      {"logical_and", kMin},
      {"logical_or", kMax},
      {.type = "logical_xor", .kind = kEqual, .negates = true}};
  const auto* found = std::ranges::find(kForms, node.type.value(), &BinaryForm::type);
  return found != std::end(kForms) ? found : nullptr;
}

constexpr ops::Unary kNegation{ops::Unary::kScale, -1, 1};

// What one node computes, and from which values.
struct Operation {
  Term term;
  std::vector<ir::ValueId> operands;
  std::optional<ops::Unary> unary;  // After the term.
};

// The least float that is not below the node's tolerance.
float ToleranceOf(const NodeView& view) {
  const auto exact = view.Attr<double>("tolerance", 1e-8);
  const auto rounded = static_cast<float>(exact);
  return rounded < exact ? std::nextafter(rounded, INFINITY) : rounded;
}

// Empty if the node cannot be part of a formula.
std::optional<Operation> OperationOf(const NodeView& view) {
  const ir::ValueId x = view.Input("X");
  const ir::ValueId y = view.Input("Y");
  for (const ir::ValueId operand : {x, y}) {
    const auto unary = operand != ir::kNoValue ? AsUnary(view, operand) : std::nullopt;
    if (unary) return Operation{{Term::kUnary}, {operand}, unary};
  }
  if (view.node.Is("cast")) return Operation{{Term::kUnary}, {x}};
  if (view.node.Is("logical_not")) return Operation{{Term::kUnary}, {x}, kNegation};
  if (view.node.Is("where")) return Operation{{Term::kSelect}, {view.Input("Condition"), x, y}};
  const BinaryForm* form = FindBinary(view.node);
  if (form == nullptr) return std::nullopt;
  Operation operation{
      {.kind = Term::kBinary, .binary = form->kind, .axis = view.Attr<int64_t>("axis", -1)},
      {x, y}};
  if (form->swaps) std::swap(operation.operands[0], operation.operands[1]);
  if (form->negates) operation.unary = kNegation;
  if (view.node.type.value().ends_with("equal")) operation.term.tolerance = ToleranceOf(view);
  return operation;
}

class FormulaBuilder {
 public:
  explicit FormulaBuilder(Lowering& lowering) : lowering_(lowering), graph_(lowering.graph()) {}

  // Ends the node at hand, and those that waited for it.
  void Finish(const NodeView& view) {
    Add(view);
    const bool gives_bools = !graph_.TypeOf(view.result()).IsFloat();
    Formula formula{.gives_bools = gives_bools};
    const auto is_float = [&](const Input& input) { return graph_.TypeOf(input.value).IsFloat(); };
    const auto is_image = [&](const Input& input) { return lowering_.IsOnlyImage(input.value); };
    formula.on_images = graph_.TypeOf(view.result()).IsFloatImage() &&
                        std::ranges::all_of(inputs_, is_float) &&
                        std::ranges::any_of(inputs_, is_image);
    std::vector<ir::ValueId> reads;
    // An image with several channels keeps their number, whatever it is combined with.
    int64_t channels = 0;
    for (const Input& input : inputs_) {
      Term& term = terms_[input.term];
      if (!is_float(input)) {
        term.bools = reads.emplace_back(input.value);
      } else if (formula.on_images) {
        term.floats = lowering_.ReadImage(input.value, input.axis, reads);
      } else {
        term.floats = lowering_.Read(input.value, reads);
      }
      channels = std::max(channels, lowering_.FactsOf(input.value).channels);
    }
    for (Term& term : terms_) term.axis = formula.on_images ? -1 : term.axis;

    ir::ValueId out =
        gives_bools ? view.result() : lowering_.FusePostOps(view.result(), terms_.back().post_ops);
    if (formula.on_images) out = lowering_.NewImage(out, {.channels = channels > 1 ? channels : 0});
    const std::string_view name = terms_.size() > inputs_.size() + 1   ? "formula"
                                  : terms_.back().kind == Term::kUnary ? "map"
                                                                       : last_type_;
    formula.terms = std::move(terms_);
    lowering_.AddStep(name, reads, out, MakeFormula(std::move(formula)));
  }

 private:
  struct Input {
    ir::ValueId value;
    int64_t axis;
    int term;
  };

  // Returns the node's term.
  int Add(const NodeView& view) {
    Operation operation = OperationOf(view).value();
    for (size_t i = 0; i < operation.operands.size(); ++i) {
      const ir::ValueId value = operation.operands[i];
      if (const ir::Node* waiting = lowering_.TakePostponed(value)) {
        operation.term.operands[i] = Add({graph_, *waiting});
      } else {
        operation.term.operands[i] = static_cast<int>(terms_.size());
        inputs_.push_back({value, operation.term.axis, operation.term.operands[i]});
        terms_.push_back({Term::kInput});
      }
    }
    // A formula of one operand becomes a post-op of the term before it.
    if (operation.term.kind != Term::kUnary) last_type_ = view.node.type.value();
    if (operation.term.kind != Term::kUnary || terms_.back().kind == Term::kInput)
      terms_.push_back(std::move(operation.term));
    if (operation.unary) terms_.back().post_ops.Append(*operation.unary);
    return static_cast<int>(terms_.size()) - 1;
  }

  Lowering& lowering_;
  const ir::Graph& graph_;
  std::vector<Term> terms_;
  std::vector<Input> inputs_;
  std::string_view last_type_;
};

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
  const float offset = adds_x ? 1 : 0;
  if (TryLowerGatedConv(lowering, result, x, image, offset)) return true;
  lowering.AddLayers({{MakeGate(image, offset)}, x, {image}, facts}, result);
  return true;
}

// On an image, some nodes are better off as layers, since those join a chain.
bool TryLowerAsLayer(Lowering& lowering, const NodeView& view, const Operation& operation) {
  const ir::ValueId x = operation.operands[0];
  if (lowering.HasImage(x) && lowering.TryAddQuantize(view.node, x)) return true;
  if (operation.term.kind == Term::kUnary && operation.unary && lowering.HasImage(x)) {
    PostOpList post_ops;
    post_ops.Append(*operation.unary);
    lowering.AddLayers({{MakeIdentity()}, x, {}, lowering.FactsOf(x)}, view.result(),
                       std::move(post_ops));
    return true;
  }
  if (operation.term.kind != Term::kBinary || operation.term.binary != BinaryKind::kMul)
    return false;
  const ir::ValueId y = operation.operands[1];
  return TryLowerGate(lowering, view, x, y) || TryLowerGate(lowering, view, y, x);
}

bool CanWaitForUser(Lowering& lowering, const NodeView& view) {
  const ir::Node* user = lowering.Fusable(view.result());
  const auto next = user != nullptr ? OperationOf({view.graph, *user}) : std::nullopt;
  if (!next || next->term.axis != -1 ||
      view.graph.TypeOf(user->outputs[0].value).rank != view.graph.TypeOf(view.result()).rank) {
    return false;
  }
  // A step that is still to come may add this result as its residual.
  return !user->Is("elementwise_add") ||
         std::ranges::none_of(next->operands,
                              [&](ir::ValueId value) { return lowering.IsToCome(value); });
}

void LowerElementwise(Lowering& lowering, const NodeView& view) {
  const Operation operation = OperationOf(view).value();
  int terms = 1;
  for (const ir::ValueId operand : operation.operands)
    terms += lowering.PostponedTerms(operand).value_or(1);
  const bool is_alone = terms == 1 + std::ssize(operation.operands);
  if (is_alone && TryLowerAsLayer(lowering, view, operation)) return;
  if (terms <= kMostWaitingTerms && CanWaitForUser(lowering, view))
    return lowering.Postpone(view.result(), terms);
  FormulaBuilder(lowering).Finish(view);
}

void LowerUnary(Lowering& lowering, const NodeView& view) {
  const ir::ValueId x = view.Input("X");
  if (AsUnary(view, x)) return LowerElementwise(lowering, view);
  // A rare formula runs its reference kernel, on whichever layout is there.
  ir::Node node = view.node;
  const bool as_image = lowering.IsOnlyImage(x);
  node.inputs[0].value = as_image ? lowering.Image(x) : lowering.Plain(x);
  if (as_image) node.outputs[0].value = lowering.NewImage(view.result(), lowering.FactsOf(x));
  lowering.AddStep(std::move(node), nullptr);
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
  if (AsUnary(view, x)) return LowerElementwise(lowering, view);
  const ir::Value alpha = view.graph.values[view.Input("Alpha")];
  const ir::ValueId slopes = lowering.graph().AddValue(
      alpha.name, Constant::Reshape(alpha.constant, {1, 1, 1, alpha.constant->shape().size()}));
  lowering.graph().values[slopes].channels_last = true;
  const ir::ValueId image = lowering.Image(x);
  Formula formula{.terms = {{.kind = Term::kInput, .floats = Source(image)},
                            {.kind = Term::kInput, .floats = Source(slopes)},
                            {Term::kBinary, {0, 1}, BinaryKind::kPrelu}},
                  .on_images = true};
  const ir::ValueId out = lowering.FusePostOps(view.result(), formula.terms.back().post_ops);
  lowering.AddStep("prelu", {image, slopes}, lowering.NewImage(out, lowering.FactsOf(x)),
                   MakeFormula(std::move(formula)));
}

std::string DeclinePower(const NodeView& view) {
  return AsUnary(view, view.Input("X")) ? "" : "its exponent is not the constant 2 or 3";
}

std::string DeclineOtherThanBools(const NodeView& view,
                                  std::initializer_list<std::string_view> slots) {
  for (const std::string_view slot : slots) {
    if (view.TypeOf(slot).dtype != DataType::kBool)
      return fmt::format("its input {} is not known to be bool", slot);
  }
  return "";
}

std::string DeclineWhere(const NodeView& view) {
  return DeclineOtherThanBools(view, {"Condition"});
}

// The reference kernel starts faster, which is all that counts for the conditions of a loop.
std::string DeclineSingleBools(const NodeView& view) {
  return view.graph.TypeOf(view.result()).rank >= 2 ? "" : "its result may be a single bool";
}

std::string DeclineComparison(const NodeView& view) {
  const std::string reason = DeclineSingleBools(view);
  return reason.empty() ? delegates::CheckBroadcastAxis(view) : reason;
}

std::string DeclineLogic(const NodeView& view) {
  const std::string reason =
      DeclineOtherThanBools(view, {"X", view.node.Is("logical_not") ? "X" : "Y"});
  return reason.empty() ? DeclineComparison(view) : reason;
}

std::string DeclineCast(const NodeView& view) {
  return view.TypeOf("X").dtype == DataType::kBool ? "" : "it does not turn bools into float32";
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
  const Constant* other = view.Weights(view.Input("X") == x ? "Y" : "X");
  if (view.node.Is("prelu")) {
    const Constant* alpha = view.Weights("Alpha");
    if (alpha != nullptr && alpha->shape().size() == 1)
      unary = {ops::Unary::kLeakyRelu, alpha->ToFloats()[0]};
  } else if (view.node.Is("elementwise_div") && !view.graph.TypeOf(x).IsFloatImage()) {
    // The quotient may become a size, and multiplying by the inverse could fall just short of it.
    return std::nullopt;
  } else if (view.node.type.value().starts_with("elementwise_") && other != nullptr &&
             IsSpreadOver(view, other->shape(), view.graph.TypeOf(x))) {
    if (view.node.Is("elementwise_pow") && view.Input("X") == x) {
      unary = {ops::Unary::kPow, other->ToFloats()[0]};
    } else if (const auto map = ir::AsChannelAffine(view.graph, view.node, x)) {
      const bool adds = view.node.Is("elementwise_add") || view.node.Is("elementwise_sub");
      unary = {ops::Unary::kScale, map->factors[0], adds ? map->offsets[0] : kNoOffset};
    }
  }
  return unary && PostOpList::Takes(*unary) ? unary : std::nullopt;
}

const Rule kUnaryRule{"", {"X"}, nullptr, LowerUnary};

std::span<const Rule> ElementwiseRules() {
  using delegates::CheckBroadcastAxis;
  constexpr Signature kComparison{.inputs = "X Y", .output = ""};
  constexpr Signature kLogic{.output = ""};
  static constexpr Rule kRules[] = {
      {"elementwise_add", {"X Y"}, CheckBroadcastAxis, LowerElementwise},
      {"elementwise_sub", {"X Y"}, CheckBroadcastAxis, LowerElementwise},
      {"elementwise_mul", {"X Y"}, CheckBroadcastAxis, LowerElementwise},
      {"elementwise_div", {"X Y"}, CheckBroadcastAxis, LowerElementwise},
      {"elementwise_max", {"X Y"}, CheckBroadcastAxis, LowerElementwise},
      {"elementwise_min", {"X Y"}, CheckBroadcastAxis, LowerElementwise},
      {"elementwise_pow", {"X Y"}, DeclinePower, LowerElementwise},
      {"less_than", kComparison, DeclineComparison, LowerElementwise},
      {"less_equal", kComparison, DeclineComparison, LowerElementwise},
      {"greater_than", kComparison, DeclineComparison, LowerElementwise},
      {"greater_equal", kComparison, DeclineComparison, LowerElementwise},
      {"equal", kComparison, DeclineComparison, LowerElementwise},
      {"not_equal", kComparison, DeclineComparison, LowerElementwise},
      {"logical_and", kLogic, DeclineLogic, LowerElementwise},
      {"logical_or", kLogic, DeclineLogic, LowerElementwise},
      {"logical_xor", kLogic, DeclineLogic, LowerElementwise},
      {"logical_not", kLogic, DeclineLogic, LowerElementwise},
      {"where", {"X Y"}, DeclineWhere, LowerElementwise},
      {"cast", {}, DeclineCast, LowerElementwise},
      {"prelu", {"X Alpha", Signature::kImages}, DeclinePrelu, LowerPrelu},
  };
  return kRules;
}

}  // namespace oarlock::simd
