#include <algorithm>
#include <array>

#include "lite/passes/editor.h"
#include "lite/passes/fusion.h"
#include "model_parser/platform/reals.h"

namespace oarlock::ir {
namespace {

// A tensor that holds one number in the shape of `like`.
struct Fill {
  ValueId like;
  double number;
};

std::optional<Fill> AsFill(const Editor& editor, ValueId value) {
  const Node* node = editor.Producer(value);
  if (node == nullptr || node->inputs.size() != 1) return std::nullopt;
  ValueId like = node->Is("fill_any_like") ? node->Input("X") : kNoValue;
  const Node* shape =
      node->Is("fill_constant") ? editor.Producer(node->Input("ShapeTensor")) : nullptr;
  if (shape != nullptr && shape->Is("shape")) like = shape->Input("Input");
  if (like == kNoValue) return std::nullopt;
  Fill fill{like, node->attrs.GetAttr<double>("value", 0)};
  // The text, if there is one, holds the number in full.
  const std::string_view text = node->attrs.GetAttr<std::string>("str_value", "");
  if (text.empty()) return fill;
  const std::optional<double> number = platform::ParseReal(text);
  if (!number) return std::nullopt;
  fill.number = *number;
  return fill;
}

ValueId BeforeCast(const Editor& editor, ValueId value) {
  const Node* node = editor.Producer(value);
  return node != nullptr && node->Is("cast") ? node->Input("X") : value;
}

bool IsSum(const Node* node) {
  return node != nullptr && node->Is("elementwise_add") &&
         node->attrs.GetAttr<int64_t>("axis", -1) == -1;
}

// Whether `value` is a sum of at most `depth` levels, of zeros in the shapes of some of `operands`.
bool IsZeros(const Editor& editor, ValueId value, std::span<const ValueId> operands, int depth) {
  if (const Node* sum = editor.Producer(value); IsSum(sum) && depth > 0) {
    return IsZeros(editor, sum->Input("X"), operands, depth - 1) &&
           IsZeros(editor, sum->Input("Y"), operands, depth - 1);
  }
  if (const Constant* zeros = editor.graph.ConstantOf(value)) {
    const auto has_shape = [&](ValueId operand) {
      const Constant* constant = editor.graph.ConstantOf(operand);
      return constant != nullptr && constant->shape() == zeros->shape();
    };
    return std::ranges::any_of(operands, has_shape) &&
           std::ranges::all_of(zeros->ToFloats(), [](float x) { return x == 0; });
  }
  const std::optional<Fill> fill = AsFill(editor, BeforeCast(editor, value));
  return fill && fill->number == 0 && std::ranges::count(operands, fill->like) > 0;
}

// Paddle's own kernel does not broadcast, so its Python function adds one tensor of zeros to all
// three.
void DropZeros(Editor& editor, const Node& where) {
  const Graph& graph = editor.graph;
  const std::array sums = {editor.Producer(BeforeCast(editor, where.Input("Condition"))),
                           editor.Producer(where.Input("X")), editor.Producer(where.Input("Y"))};
  if (!std::ranges::all_of(sums, IsSum)) return;
  const ValueId zeros = sums[0]->Input("Y");
  for (const Node* sum : sums) {
    if (sum->Input("Y") != zeros || !graph.TypeOf(sum->Input("X")).IsFloat()) return;
  }
  const ValueId flags = BeforeCast(editor, sums[0]->Input("X"));
  const std::array operands = {flags, sums[1]->Input("X"), sums[2]->Input("X")};
  if (!graph.TypeOf(zeros).IsFloat() ||
      graph.TypeOf(where.Input("Condition")).dtype != DataType::kBool ||
      !IsZeros(editor, zeros, operands, 2)) {
    return;
  }
  editor.Replace(where);
  const ValueId condition = graph.TypeOf(flags).dtype == DataType::kBool
                                ? flags
                                : editor.Emit("cast", {{"X", sums[0]->Input("X")}},
                                              {{"out_dtype", editor.context.Int(0)}});
  editor.Emit("where", {{"Condition", condition}, {"X", operands[1]}, {"Y", operands[2]}}, {},
              where.outputs[0].value);
}

// A number that fills the shape of another operand may as well be broadcast to it.
void ShrinkFill(Editor& editor, const Node& where) {
  Node shrunk = where;
  for (Operand& input : shrunk.inputs) {
    const std::optional<Fill> fill =
        editor.graph.TypeOf(input.value).IsFloat() ? AsFill(editor, input.value) : std::nullopt;
    const auto is_like = [&](Operand other) { return other.value == fill->like; };
    if (!fill || std::ranges::none_of(where.inputs, is_like) ||
        !editor.graph.TypeOf(where.Input("X")).IsFloat() ||
        !editor.graph.TypeOf(where.Input("Y")).IsFloat()) {
      continue;
    }
    editor.Replace(where);
    input.value = editor.NewValue(Constant::Of<float>({}, {static_cast<float>(fill->number)}));
    return editor.Add(std::move(shrunk));
  }
}

}  // namespace

bool SimplifyWhere(Graph& graph) {
  const bool dropped = RewriteEach(graph, "where", DropZeros);
  return RewriteEach(graph, "where", ShrinkFill) || dropped;
}

}  // namespace oarlock::ir
