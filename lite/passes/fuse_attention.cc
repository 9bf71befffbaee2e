#include <algorithm>
#include <array>
#include <cmath>

#include "lite/ops/layers/attention.h"
#include "lite/ops/math/einsum.h"
#include "lite/ops/math/unary.h"
#include "lite/passes/editor.h"
#include "lite/passes/fusion.h"

namespace oarlock::ir {
namespace {

using ops::ScoreStep;

struct Step {
  ScoreStep kind;
  ValueId operand = kNoValue;
  float number = 0;               // The fill, or the factor if there is no operand.
  const Node* reshape = nullptr;  // For kReshape.
};

// A product of matrices on the last two axes.
struct Product {
  ValueId x;
  ValueId y;
  bool transposes_y = false;
  bool is_einsum = false;
};

// The way from the first product to the softmax.
struct Scores {
  Product product;
  std::vector<Step> steps;
};

class Matcher {
 public:
  explicit Matcher(Editor& editor) : editor_(editor), graph_(editor.graph) {}

  void Try(const Node& node) {
    const std::optional<Product> product = AsProduct(node);
    if (!product || product->transposes_y) return;
    const Node* softmax = Maker(product->x);
    if (softmax == nullptr || !softmax->Is("softmax")) return;
    const auto axis = softmax->attrs.GetAttr<int64_t>("axis", -1);
    if (axis != -1 && axis + 1 != graph_.TypeOf(softmax->Input("X")).rank) return;
    const std::optional<Scores> scores = Trace(softmax->Input("X"), ops::kMostScoreSteps);
    if (scores && scores->product.is_einsum == product->is_einsum) Fuse(*scores, node, product->y);
  }

 private:
  bool HoldsMatrices(ValueId value) const {
    return graph_.TypeOf(value).IsFloat() && graph_.TypeOf(value).rank >= 2;
  }

  std::optional<Product> AsProduct(const Node& node) const {
    if (node.inputs.size() != 2 || node.outputs.size() != 1) return std::nullopt;
    Product product{node.Input("X"), node.Input("Y"), node.attrs.GetAttr<bool>("trans_y", false)};
    if (node.Is("einsum"))
      product = {.x = node.inputs[0].value, .y = node.inputs[1].value, .is_einsum = true};
    if (!HoldsMatrices(product.x) || !HoldsMatrices(product.y)) return std::nullopt;
    if (node.Is("matmul_v2") && !node.attrs.GetAttr<bool>("trans_x", false)) return product;
    if (!node.Is("einsum")) return std::nullopt;

    const std::array ranks = {*graph_.TypeOf(product.x).rank, *graph_.TypeOf(product.y).rank};
    const std::vector<Shape> labels = ops::EinsumLabels(node, ranks);
    const Shape& out = labels[2];
    const int last = out.rank() - 1;
    if (out.rank() != ranks[0] || std::ranges::count(out, labels[0][last]) > 0) return std::nullopt;
    // The operands must be the result with one of its last two labels replaced by the summed one.
    Shape x = out;
    Shape y = out;
    x[last] = y[last - 1] = labels[0][last];
    product.transposes_y = y != labels[1];
    if (product.transposes_y) std::swap(y[last - 1], y[last]);
    return x == labels[0] && y == labels[1] ? std::optional(product) : std::nullopt;
  }

  // The node that computes a float32 value for one reader alone, past any cast to the same type.
  const Node* Maker(ValueId value) const {
    const Node* node = nullptr;
    do {
      node = graph_.TypeOf(value).IsFloat() ? editor_.SoleProducer(value) : nullptr;
      if (node != nullptr) value = node->Input("X");
    } while (node != nullptr && node->Is("cast"));
    return node;
  }

  // The factor, if all that the node does is to multiply X by a number.
  static std::optional<float> FactorOf(const Node& node) {
    const std::optional<ops::Unary> unary = ops::ParseUnary(node);
    if (!unary || unary->kind != ops::Unary::kScale || unary->b != 0) return std::nullopt;
    return static_cast<float>(unary->a);
  }

  // The readings of `node` as a step, each with the input that then holds the scores.
  std::vector<std::pair<ValueId, Step>> Readings(const Node& node) const {
    const ValueId x = node.Input("X");
    const ValueId y = node.Input("Y");
    if (node.Is("reshape2")) return {{x, {.kind = ScoreStep::kReshape, .reshape = &node}}};
    if (const auto factor = FactorOf(node)) return {{x, {ScoreStep::kMultiply, kNoValue, *factor}}};
    if (!graph_.TypeOf(x).IsFloat() || !graph_.TypeOf(y).IsFloat()) return {};
    if (node.Is("where")) {
      const ValueId condition = node.Input("Condition");
      if (graph_.TypeOf(condition).dtype != DataType::kBool) return {};
      if (const auto fill = LoneNumber(y, x)) return {{x, {ScoreStep::kKeep, condition, *fill}}};
      if (const auto fill = LoneNumber(x, y)) return {{y, {ScoreStep::kHide, condition, *fill}}};
    }
    if (node.attrs.GetAttr<int64_t>("axis", -1) != -1) return {};
    if (node.Is("elementwise_div")) return {{x, {ScoreStep::kDivide, y}}};
    if (!node.Is("elementwise_add") && !node.Is("elementwise_mul")) return {};
    const ScoreStep kind = node.Is("elementwise_add") ? ScoreStep::kAdd : ScoreStep::kMultiply;
    return {{x, {kind, y}}, {y, {kind, x}}};
  }

  // The number in `value`, if broadcasting it adds no axis to `scores`.
  std::optional<float> LoneNumber(ValueId value, ValueId scores) const {
    const std::optional<float> number = editor_.Number(value);
    return number && graph_.TypeOf(value).rank <= graph_.TypeOf(scores).rank ? number
                                                                             : std::nullopt;
  }

  std::optional<Scores> Trace(ValueId value, int most_steps) const {
    const Node* node = Maker(value);
    if (node == nullptr) return std::nullopt;
    if (const auto product = AsProduct(*node)) return Scores{*product};
    if (most_steps == 0) return std::nullopt;
    for (const auto& [before, step] : Readings(*node)) {
      std::optional<Scores> scores = Trace(before, most_steps - 1);
      if (!scores) continue;
      scores->steps.push_back(step);
      return scores;
    }
    return std::nullopt;
  }

  // Multiplies `scale` by `factor`, unless that would bring it near an overflow or an underflow.
  static bool TryToScale(float& scale, std::optional<float> factor) {
    const float product = scale * factor.value_or(0);
    if (!(std::abs(product) > 1e-15F && std::abs(product) < 1e15F)) return false;
    scale = product;
    return true;
  }

  // What `step` multiplies by, if that is a constant.
  std::optional<float> FactorOf(const Step& step, ValueId scores) const {
    if (step.kind != ScoreStep::kMultiply && step.kind != ScoreStep::kDivide) return std::nullopt;
    if (step.operand == kNoValue) return step.number;
    const std::optional<float> number = LoneNumber(step.operand, scores);
    return number && step.kind == ScoreStep::kDivide ? 1 / *number : number;
  }

  // `value` before a factor that only it needs, which goes into `scale`.
  ValueId Unscaled(ValueId value, float& scale) const {
    const Node* node = Maker(value);
    const bool scales = node != nullptr && graph_.TypeOf(node->Input("X")).IsFloat() &&
                        TryToScale(scale, FactorOf(*node));
    return scales ? node->Input("X") : value;
  }

  ValueId ShapeOperand(const Node& reshape) {
    const std::span<const Operand> dims = reshape.Inputs("ShapeTensor");
    if (!dims.empty()) {
      const ValueId joined = editor_.NewValue();
      Node concat = graph_.MakeNode("concat", {}, {{"Out", joined}});
      for (const Operand& dim : dims)
        concat.inputs.push_back({editor_.context.Str("X"), dim.value});
      editor_.Add(std::move(concat));
      return joined;
    }
    if (reshape.Input("Shape") != kNoValue) return reshape.Input("Shape");
    const ops::Ints shape = reshape.attrs.GetAttr<std::vector<int64_t>>("shape", {});
    return editor_.NewValue(Constant::Copy(DataType::kInt64, {std::ssize(shape)}, shape.data()));
  }

  // A bias that is a row's term plus a column's, as relative positions in an image give, would be
  // as large as the scores. This gives the two terms, each expanded and reshaped as their sum is,
  // which a kernel can read in place. Any other bias stays whole.
  std::vector<ValueId> TermsOf(ValueId bias) {
    const Node* sum = Maker(bias);
    const Node* reshape = sum != nullptr && sum->Is("reshape2") ? sum : nullptr;
    if (reshape != nullptr) sum = Maker(reshape->Input("X"));
    if (sum == nullptr || !sum->Is("elementwise_add") ||
        sum->attrs.GetAttr<int64_t>("axis", -1) != -1)
      return {bias};
    std::vector<ValueId> terms = {sum->Input("X"), sum->Input("Y")};
    for (const ValueId term : terms) {
      const Node* maker = editor_.Producer(term);
      if (maker == nullptr || !(maker->Is("unsqueeze2") || maker->Is("reshape2")) ||
          !HoldsMatrices(term) || graph_.TypeOf(term).rank != graph_.TypeOf(terms[0]).rank) {
        return {bias};
      }
    }
    if (reshape == nullptr) return terms;
    const ValueId first = editor_.Emit("shape", {{"Input", terms[0]}});
    const ValueId second = editor_.Emit("shape", {{"Input", terms[1]}});
    const ValueId one = editor_.NewValue(Constant::Of<int32_t>({1}, {1}));
    const ValueId repeats = editor_.Emit("equal", {{"X", first}, {"Y", one}});
    const ValueId shape =
        editor_.Emit("where", {{"Condition", repeats}, {"X", second}, {"Y", first}});
    const ValueId reshaped = ShapeOperand(*reshape);
    for (ValueId& term : terms) {
      term = editor_.Emit("expand_v2", {{"X", term}, {"Shape", shape}});
      term = editor_.Emit("reshape2", {{"X", term}, {"Shape", reshaped}});
    }
    return terms;
  }

  void Fuse(const Scores& scores, const Node& last, ValueId v) {
    Context& context = editor_.context;
    float scale = 1;
    const ValueId q = Unscaled(scores.product.x, scale);
    const ValueId k = Unscaled(scores.product.y, scale);
    const bool keys_transposed = !scores.product.transposes_y;
    std::span<const Step> steps = scores.steps;
    while (!steps.empty() && TryToScale(scale, FactorOf(steps[0], q))) steps = steps.subspan(1);

    editor_.Replace(last);
    Node node = graph_.MakeNode("scaled_attention", {{"Q", q}, {"K", k}, {"V", v}},
                                {{"Out", last.outputs[0].value}});
    int64_t spare_steps = ops::kMostScoreSteps - std::ssize(steps);
    std::vector<int64_t> kinds;
    std::vector<double> fills;
    for (const Step& step : steps) {
      ValueId operand = step.reshape != nullptr ? ShapeOperand(*step.reshape) : step.operand;
      if (operand == kNoValue) operand = editor_.NewValue(Constant::Of<float>({}, {step.number}));
      const bool splits = step.kind == ScoreStep::kAdd && spare_steps > 0;
      const std::vector<ValueId> terms = splits ? TermsOf(operand) : std::vector{operand};
      spare_steps -= std::ssize(terms) - 1;
      for (const ValueId term : terms) {
        node.inputs.push_back({context.Str("Operands"), term});
        kinds.push_back(static_cast<int64_t>(step.kind));
        fills.push_back(step.number);
      }
    }
    node.attrs = context.Dictionary({{"scale", context.Float(scale)},
                                     {"keys_transposed", context.Bool(keys_transposed)},
                                     {"broadcasts_sums", context.Bool(scores.product.is_einsum)},
                                     {"steps", context.Ints(kinds)},
                                     {"fills", context.Floats(fills)}});
    editor_.Add(std::move(node));
  }

  Editor& editor_;
  Graph& graph_;
};

}  // namespace

bool FuseAttention(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, [](const Node& node) { return node.Is("softmax"); })) {
    return false;
  }
  const auto rewrite = [](Editor& editor, const Node& node) { Matcher(editor).Try(node); };
  const bool fused = RewriteEach(graph, "matmul_v2", rewrite);
  return RewriteEach(graph, "einsum", rewrite) || fused;
}

}  // namespace oarlock::ir
