#include "lite/delegates/vulkan/lowering/lowering.h"

#include <algorithm>

#include "lite/delegates/vulkan/failure.h"
#include "lite/delegates/vulkan/lowering/rules.h"
#include "lite/ops/common/elements.h"

namespace oarlock::vulkan {

Program Lower(const ir::Graph& graph, size_t uploads, size_t downloads, ShapeTrace& trace,
              const Target& target) {
  return Lowering(graph, trace, target).Run(uploads, downloads);
}

Lowering::Lowering(const ir::Graph& graph, ShapeTrace& trace, const Target& target)
    : Builder(target),
      graph_(graph),
      trace_(trace),
      readers_(graph.values.size()),
      values_(graph.values.size()),
      is_done_(graph.nodes.size()) {
  for (int index = 0; const ir::Node& node : graph.nodes) {
    is_done_[index] = IsKnown(graph.values[node.outputs[0].value]);
    for (const ir::Operand& input : node.inputs) {
      if (ReadsElements(node, input)) readers_[input.value].push_back(index);
    }
    ++index;
  }
  for (const ir::ValueId output : graph.outputs) readers_[output].push_back(-1);
}

Program Lowering::Run(size_t uploads, size_t downloads) {
  for (const ir::ValueId input : std::span(graph_.inputs).first(uploads)) {
    values_[input] = AddInput(ShapeOf(input));
  }
  for (int index = 0; index < std::ssize(graph_.nodes); ++index) {
    current_ = index;
    if (!is_done_[index]) Visit();
  }
  for (const ir::ValueId output : std::span(graph_.outputs).first(downloads)) {
    if (Waiting(output) != nullptr) {
      AddOutput(Take(output));
    } else {
      AddOutput(Read(output));
    }
  }
  return std::move(program());
}

void Lowering::Visit() {
  const auto is_empty = [&](ir::Operand operand) { return ShapeOf(operand.value).size() == 0; };
  if (std::ranges::all_of(node().outputs, is_empty)) return;
  const Rule& rule = *FindRule(node());
  for (const ir::Operand& input : node().inputs) {
    if (is_empty(input) && rule.IsData(input) && !node().Is("concat")) {
      GiveUp("{} makes something of an empty tensor", ir::Describe(node(), graph_.values));
    }
  }
  std::vector<Dispatch>& dispatches = program().dispatches;
  earlier_dispatches_ = dispatches.size();
  rule.lower(*this);

  // A profile charges a node to the first dispatch that no earlier node accounts for.
  Work* waiting = std::get_if<Work>(&values_[node().outputs[0].value]);
  const auto is_own = [](const Dispatch& dispatch) {
    return dispatch.nodes.empty() && dispatch.name != "copy";
  };
  const auto made = std::span(dispatches).subspan(earlier_dispatches_);
  auto own = std::ranges::find_if(made, is_own);
  if (own == made.end() && waiting == nullptr) {
    own =
        std::ranges::find_if(made, [](const Dispatch& dispatch) { return dispatch.nodes.empty(); });
  }
  if (own != made.end()) {
    own->nodes.push_back(current_);
  } else if (waiting != nullptr) {
    waiting->nodes.push_back(current_);
  }
}

std::vector<float> Lowering::Elements(ir::ValueId known) const {
  if (const Constant* constant = graph_.ConstantOf(known)) return constant->ToFloats();
  const Tensor& tensor = trace_[known];
  std::vector<float> elements(tensor.size());
  ops::ConvertElements(tensor.dtype, tensor.bytes, DataType::kFloat32, elements.data(),
                       tensor.size());
  return elements;
}

View Lowering::Read(ir::ValueId value) {
  const Shape& shape = ShapeOf(value);
  auto& state = values_[value];
  if (shape.size() == 0) return {.shape = shape, .strides = shape};
  if (Work* work = std::get_if<Work>(&state)) {
    state = Store(std::move(*work));
    earlier_dispatches_ = program().dispatches.size();
  } else if (!std::holds_alternative<View>(state)) {
    const Constant* constant = graph_.ConstantOf(value);
    state = constant == nullptr ? AddTable(shape, Elements(value))
                                : AddWeights({constant, 0}, shape, /*is_wide=*/true,
                                             [constant] { return constant->ToFloats(); });
  }
  return std::get<View>(state);
}

const Work* Lowering::Waiting(ir::ValueId value, size_t readers) const {
  return readers_[value].size() == readers ? std::get_if<Work>(&values_[value]) : nullptr;
}

Work Lowering::Take(ir::ValueId value) { return Take(value, 1); }

Work Lowering::Take(ir::ValueId value, size_t readers) {
  if (Waiting(value, readers) == nullptr) return Elementwise(Read(value));
  return std::get<Work>(std::exchange(values_[value], {}));
}

std::optional<float> Lowering::NumberIn(ir::ValueId value) const {
  if (!IsKnown(graph_.values[value]) || ShapeOf(value).size() != 1) return std::nullopt;
  return Elements(value)[0];
}

void Lowering::Give(Work work) {
  if (work.shape != result_shape()) return Give(Store(std::move(work)));
  values_[node().outputs[0].value] = std::move(work);
}

void Lowering::Give(ir::ValueId value, const View& view) {
  if (ShapeOf(value).size() > 0) values_[value] = Reshape(view, ShapeOf(value));
}

void Lowering::Absorb(Work& work, int later) {
  work.nodes.push_back(std::exchange(current_, later));
  is_done_[later] = true;
}

}  // namespace oarlock::vulkan
