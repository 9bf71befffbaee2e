#include "tests/ops/one_op.h"

#include <numeric>

#include "lite/ops/common/elements.h"

namespace oarlock::testing {

const std::shared_ptr<ir::Context>& SharedContext() {
  static const auto context = std::make_shared<ir::Context>();
  return context;
}

namespace {

runtime::Plan PlanOf(const OpCall& call, const Limits& limits) {
  ir::Graph graph{SharedContext()};
  ir::Context& context = *graph.context;
  ir::Node node = graph.MakeNode(call.type, {}, {});
  for (const auto& [slot, tensor] : call.inputs) {
    graph.inputs.push_back(graph.AddValue(std::string(slot)));
    node.inputs.push_back({context.Str(slot), graph.inputs.back()});
  }
  for (const std::string_view slot : call.outputs) {
    graph.outputs.push_back(graph.AddValue(std::string(slot)));
    node.outputs.push_back({context.Str(slot), graph.outputs.back()});
  }
  for (const auto& [name, value] : call.attrs) {
    node.attrs = context.With(node.attrs, name, value.attribute);
  }
  graph.nodes.push_back(std::move(node));
  return runtime::BuildPlan(std::move(graph), {.limits = limits, .optimize = false});
}

}  // namespace

AnyAttribute::AnyAttribute(bool value) : attribute(SharedContext()->Bool(value)) {}
AnyAttribute::AnyAttribute(int value) : attribute(SharedContext()->Int(value)) {}
AnyAttribute::AnyAttribute(double value) : attribute(SharedContext()->Float(value)) {}
AnyAttribute::AnyAttribute(const char* value) : attribute(SharedContext()->Str(value)) {}
AnyAttribute::AnyAttribute(const Shape& values) : attribute(SharedContext()->Ints(values.dims())) {}

OneOp::OneOp(const OpCall& call, const Limits& limits)
    : plan_(PlanOf(call, limits)), executor_(plan_, pool_, limits) {
  for (int i = 0; i < std::ssize(call.inputs); ++i) {
    const Constant& tensor = *call.inputs[i].second;
    const ops::Ints lod = i < std::ssize(call.lods) ? call.lods[i] : ops::Ints();
    tensor.CopyTo(executor_.ResizeInput(i, tensor.dtype(), tensor.shape(), lod));
  }
}

std::string OneOp::Results() {
  Run();
  std::string text;
  for (int i = 0; i < std::ssize(plan_.graph.outputs); ++i) {
    const Tensor& out = executor_.output(i);
    text += fmt::format("{}{} {}:", i > 0 ? "; " : "", out.dtype, out.shape);
    VisitDataType(out.dtype, [&]<typename T>() {
      using Number = std::conditional_t<std::is_integral_v<T>, int64_t, float>;
      for (const T value : out.values<T>()) text += fmt::format(" {}", static_cast<Number>(value));
    });
  }
  return text;
}

ConstantPtr Make(DataType dtype, const Shape& shape, std::vector<double> values) {
  if (values.empty()) {
    values.resize(shape.size());
    std::iota(values.begin(), values.end(), 0);
  }
  return Constant::Lazy(dtype, shape, [=](void* destination) {
    ops::ConvertElements(DataType::kFloat64, values.data(), dtype, destination, shape.size());
  });
}

ConstantPtr Longs(const std::vector<int64_t>& values) {
  return Constant::Of({std::ssize(values)}, values);
}

}  // namespace oarlock::testing
