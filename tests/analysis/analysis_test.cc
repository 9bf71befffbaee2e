// Costs, comparisons and profiles of made-up graphs. tests/cli checks how they are shown.
#include <cmath>

#include "lite/analysis/comparison.h"
#include "lite/analysis/costs.h"
#include "lite/analysis/profile.h"
#include "tests/support/catch.h"
#include "tests/support/graphs.h"

namespace oarlock::analysis {
namespace {

using testing::Net;

Array ArrayOf(const std::vector<float>& values) {
  return {DataType::kFloat32, {std::ssize(values)}, values.data()};
}

// relu(x) * factor, where x is {-1, 2}.
struct ScaledRelu {
  explicit ScaledRelu(double factor)
      : plan(runtime::BuildPlan(MakeGraph(factor), {.optimize = false})) {
    auto* x = static_cast<float*>(executor.ResizeInput(0, DataType::kFloat32, {2}));
    x[0] = -1;
    x[1] = 2;
  }

  static ir::Graph MakeGraph(double factor) {
    Net net(1);
    net.Op("scale", {{"X", net.Op("relu", {{"X", net.x}})}}, {{"scale", net.c.Float(factor)}});
    return net.graph;
  }

  Subject subject() {
    return {plan, executor, [this](runtime::Observer* observer) { executor.Run(observer); }};
  }

  const runtime::Plan plan;
  ThreadPool pool{1};
  runtime::Executor executor{plan, pool, {}};
};

TEST_CASE("Errors are relative to the expected tensor") {
  const auto errors = [](const std::vector<float>& x, const std::vector<float>& y, bool rescaled) {
    return MeasureErrors(ArrayOf(x), ArrayOf(y), rescaled);
  };
  CHECK(errors({3, -4}, {3, -2}, false).largest == 0.5);
  CHECK(errors({3, -4}, {3, -2}, false).mean == 2.0 / 7);
  CHECK(errors({3, 4}, {4, 3}, false).cosine == 0.96);
  CHECK(errors({3, -4}, {6, -8}, true).largest == 0);
  CHECK(errors({3, -4}, {-3, 4}, true).largest == 2);
  CHECK(errors({NAN, INFINITY}, {NAN, INFINITY}, false).largest == 0);
  CHECK(std::isinf(errors({1, 2}, {1, NAN}, false).largest));
}

TEST_CASE("A comparison tells which step differs") {
  ScaledRelu first(2);
  ScaledRelu second(3);
  const ir::ValueId active = first.plan.graph.nodes[0].outputs[0].value;
  const std::vector<ValuePair> pairs = {{active, active}};
  const std::vector<ComparedTensor> compared =
      CompareRuns(first.subject(), second.subject(), pairs, /*step_by_step=*/false);
  REQUIRE(compared.size() == 2);
  CHECK(compared[0].first_step->node.Is("relu"));
  CHECK(compared[0].errors.largest == 0);
  CHECK(compared[1].output == 0);
  CHECK(compared[1].errors.largest == 0.5);
  CHECK(CompareOutputs(first.subject(), second.subject()).at(0).largest == 0.5);
}

TEST_CASE("Layers are matched by their weights, whatever their order") {
  const auto branches = [](bool swapped) {
    Net net;
    ir::ValueId filters[] = {net.Weights({4, 4, 3, 3}), net.Weights({4, 4, 3, 3})};
    if (swapped) std::swap(filters[0], filters[1]);
    const ir::ValueId left = net.Op("conv2d", {{"Input", net.x}, {"Filter", filters[0]}});
    const ir::ValueId right = net.Op("conv2d", {{"Input", net.x}, {"Filter", filters[1]}});
    net.Op("elementwise_add", {{"X", left}, {"Y", right}});
    return net.graph;
  };
  const Matching matching = MatchGraphs(branches(false), branches(true));
  REQUIRE(matching.layers.size() == 2);
  CHECK(matching.layers[0].heads.second == 1);
  CHECK(matching.layers[1].heads.second == 0);
  CHECK(matching.unmatched_layers == 0);
}

TEST_CASE("FLOPs follow each op's arithmetic") {
  Net net;
  ir::Context& c = net.c;
  // The op reads x in the slot `data`, and a weight in the slot `weight` unless that is empty.
  const auto flops = [&](std::string_view type, std::string_view data, const Shape& x,
                         std::string_view weight, const Shape& w, testing::Attrs attrs = {}) {
    net.graph.nodes.clear();
    net.graph.values[net.x].shape = x;
    net.Op(type, {{data, net.x}, {weight, weight.empty() ? ir::kNoValue : net.Weights(w)}}, attrs);
    Array input(DataType::kFloat32, x);
    if (type == "gru") {
      net.graph.nodes[0].outputs[0].slot = c.Str("Hidden");
      input.lod = {0, x[0]};
    }
    const Costs costs(net.graph, {&input, 1}, {}, /*may_run=*/false);
    const NodeCost* cost = costs.Find(net.graph, net.graph.nodes[0]);
    return cost != nullptr ? cost->flops : -1;
  };
  CHECK(flops("conv2d", "Input", {1, 4, 3, 3}, "Filter", {6, 2, 3, 3}, {{"groups", c.Int(2)}}) ==
        6 * 18 * 2);
  CHECK(flops("conv2d_transpose", "Input", {1, 4, 3, 3}, "Filter", {4, 5, 2, 2}) == 36 * 20 * 2);
  CHECK(flops("matmul_v2", "X", {2, 7, 3}, "Y", {7, 5}, {{"trans_x", c.Bool(true)}}) == 30 * 7 * 2);
  CHECK(flops("mul", "X", {2, 2, 3}, "Y", {6, 5}) == 10 * 6 * 2);
  CHECK(flops("gru", "Input", {5, 6}, "Weight", {2, 6}) == 5 * 12 * 2);
  CHECK(flops("pool2d", "X", {1, 2, 4, 4}, "", {},
              {{"ksize", c.Ints({2, 2})}, {"pooling_type", c.Str("max")}}) == 18 * 4);
  CHECK(flops("reduce_sum", "X", {2, 9}, "", {}, {{"dim", c.Ints({1})}}) == 18);
  CHECK(flops("transpose2", "X", {2, 9}, "", {}, {{"axis", c.Ints({1, 0})}}) == 0);
  CHECK(flops("no_such_op", "X", {2, 9}, "", {}) == -1);
}

TEST_CASE("A profile has a row for each step, and an event for each call of the last run") {
  ScaledRelu model(2);
  Profiler profiler;
  for (int run = 0; run < 3; ++run) {
    model.executor.Run(&profiler);
    profiler.EndRun();
  }
  const Array input = ArrayOf({-1, 2});
  const std::vector<Profiler::Row> rows =
      profiler.ByStep(Costs(model.plan.graph, {&input, 1}, {}, /*may_run=*/false));
  REQUIRE(rows.size() == 2);
  CHECK(rows[1].type == "scale");
  CHECK(rows[1].runner == "reference");
  CHECK(rows[1].flops == 2);
  CHECK(rows[1].record->milliseconds.size() == 3);
  CHECK(profiler.LastRun().size() == 2);
}

TEST_CASE("Quantiles are interpolated") {
  CHECK(Quantile({4, 1, 3, 2}, 0.5) == 2.5);
  CHECK(Quantile({4, 1, 3, 2}, 1) == 4);
}

}  // namespace
}  // namespace oarlock::analysis
