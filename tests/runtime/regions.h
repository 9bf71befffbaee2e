// Building and running graphs with `if` and `while`.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lite/delegates/providers.h"
#include "tests/support/graphs.h"

namespace oarlock::testing {

using Values = std::vector<ir::ValueId>;

// Adds nodes to a graph or a region.
struct Body {
  // Takes the region's inputs and gives its results.
  using Fill = std::function<Values(Body&, const Values&)>;

  explicit Body(const std::shared_ptr<ir::Context>& context = std::make_shared<ir::Context>())
      : graph{.context = context}, c(*context) {}

  ir::ValueId Input(int rank) {
    const ir::ValueId x = graph.inputs.emplace_back(graph.AddValue("x"));
    graph.values[x].dtype = DataType::kFloat32;
    graph.values[x].shape = Shape::Filled(rank, -1);
    return x;
  }
  ir::ValueId Floats(const Shape& shape, float value) {
    return graph.AddValue("w", Constant::Of(shape, std::vector<float>(shape.size(), value)));
  }
  ir::ValueId Int(int64_t value) {
    return graph.AddValue("n", Constant::Of({1}, std::vector<int64_t>{value}));
  }
  ir::ValueId Op(std::string_view type, ir::Graph::Operands inputs, Attrs attrs = {}) {
    const ir::ValueId out = graph.AddValue("v");
    graph.nodes.push_back(graph.MakeNode(type, inputs, {{"Out", out}}, c.Dictionary(attrs)));
    return out;
  }
  ir::ValueId Less(ir::ValueId a, ir::ValueId b) { return Op("less_than", {{"X", a}, {"Y", b}}); }
  ir::ValueId Add(ir::ValueId a, ir::ValueId b) {
    return Op("elementwise_add", {{"X", a}, {"Y", b}});
  }
  ir::ValueId Real(ir::ValueId x) { return Op("cast", {{"X", x}}, {{"out_dtype", c.Int(5)}}); }
  ir::ValueId Concat(ir::ValueId a, ir::ValueId b, int axis) {
    return Op("concat", {{"X", a}, {"X", b}}, {{"axis", c.Int(axis)}});
  }
  // x, with `value` at the index `at` of an axis.
  ir::ValueId Set(ir::ValueId x, int axis, ir::ValueId at, ir::ValueId value) {
    return Op("set_value",
              {{"Input", x},
               {"ValueTensor", value},
               {"StartsTensor", at},
               {"EndsTensor", Add(at, Int(1))}},
              {{"axes", c.Ints({axis})}});
  }

  Values If(ir::ValueId condition, const Values& inputs, const Fill& then, const Fill& otherwise) {
    ir::Node node = graph.MakeNode("if", {{"Cond", condition}}, {});
    node.regions = {Region(inputs.size(), then), Region(inputs.size(), otherwise)};
    return Finish(node, {}, inputs, node.regions[0].outputs.size());
  }

  // A loop of `turns` turns. The body takes the turn's number, from 0, then the variables and then
  // `captured`, and gives the variables.
  Values Repeat(int64_t turns, Values variables, const Values& captured, const Fill& fill) {
    variables.insert(variables.begin(), Int(0));
    ir::Node node = graph.MakeNode("while", {{"Cond", Less(variables[0], Int(turns))}}, {});
    node.regions = {Region(variables.size() + captured.size(), [&](Body& body, const Values& in) {
      Values results = fill(body, in);
      const ir::ValueId next = body.Add(in[0], body.Int(1));
      results.insert(results.begin(), {body.Less(next, body.Int(turns)), next});
      return results;
    })};
    const Values results = Finish(node, variables, captured, variables.size());
    return {results.begin() + 1, results.end()};
  }

  ir::Graph graph;
  ir::Context& c;

 private:
  ir::Graph Region(size_t inputs, const Fill& fill) const {
    Body region(graph.context);
    while (region.graph.inputs.size() < inputs) {
      region.graph.inputs.push_back(region.graph.AddValue("in"));
    }
    region.graph.outputs = fill(region, region.graph.inputs);
    return region.graph;
  }

  Values Finish(ir::Node node, const Values& carried, const Values& captured, size_t count) {
    for (const ir::ValueId value : carried) node.inputs.push_back({c.Str("Loop"), value});
    for (const ir::ValueId value : captured) node.inputs.push_back({c.Str("X"), value});
    Values results;
    while (results.size() < count) {
      node.outputs.push_back({c.Str("Out"), results.emplace_back(graph.AddValue("out"))});
    }
    graph.nodes.push_back(std::move(node));
    return results;
  }
};

// Runs a graph with one input and the default delegates, and counts what its steps do.
class Trial : private runtime::Observer {
 public:
  explicit Trial(const ir::Graph& graph,
                 const runtime::PlanOptions& options = delegates::MakePlanOptions({}, {}))
      : plan(runtime::BuildPlan(graph, options)), executor(plan, pool, options.limits) {}

  void Set(const Shape& shape, const std::vector<float>& values) {
    std::ranges::copy(values,
                      static_cast<float*>(executor.ResizeInput(0, DataType::kFloat32, shape)));
  }
  void Watch() {
    calls.clear();
    moves.clear();
    executor.Run(this);
  }
  std::vector<float> Result(int index) const {
    const std::span<const float> values = executor.output(index).values<float>();
    return {values.begin(), values.end()};
  }

  const runtime::Plan plan;
  ThreadPool pool{1};
  runtime::Executor executor;
  // By op type: how often a step computed such a node, and how often the result's elements or
  // members lay elsewhere than those of the result before it.
  std::map<std::string, int> calls;
  std::map<std::string, int> moves;
  std::function<void()> on_step = [] {};

 private:
  void Before(const runtime::Plan& /*plan*/, const runtime::Step& /*step*/) override { on_step(); }
  void After(const runtime::Plan& of, const runtime::Step& step,
             std::span<const Tensor> tensors) override {
    for (const int node : step.replaces) ++calls[std::string(of.graph.nodes[node].type.value())];
    if (step.node.outputs.empty()) return;
    const Tensor& out = tensors[step.node.outputs[0].value];
    const void* place =
        out.members.empty() ? out.bytes : static_cast<const void*>(out.members.begin());
    if (std::exchange(places_[&step], place) != place) ++moves[std::string(step.node.type.value())];
  }

  std::map<const runtime::Step*, const void*> places_;
};

}  // namespace oarlock::testing
