#include <algorithm>

#include "lite/delegates/external/external_delegate.h"
#include "lite/delegates/plan_report.h"
#include "lite/runtime/partitioner.h"
#include "tests/support/catch.h"
#include "tests/support/graphs.h"

namespace oarlock::testing {
namespace {

using runtime::Partition;
using runtime::PartitionGraph;
using runtime::Plan;
using Ids = std::vector<int>;

const Shape kImage{2, 4, 5, 3};

auto Taking(const char* name, const std::string& ops, const std::string& fail = "") {
  return external::MakeDelegate(Interpreter(name), {{"ops", ops}, {"fail", fail}});
}

// The letters r and s stand for relu and sin.
ir::Graph Chain(std::string_view letters) {
  Net net;
  ir::ValueId value = net.x;
  for (const char letter : letters) value = net.Op(letter == 'r' ? "relu" : "sin", {{"X", value}});
  return net.graph;
}

Plan PlanOfChain(std::string_view letters, const DelegateParams& params) {
  runtime::PlanOptions options = OptionsFor(params);
  options.delegates = {Taking("a", "relu")};
  return runtime::BuildPlan(Chain(letters), options);
}

TEST_CASE("a partition never feeds a node that it waits for") {
  Net net;
  const ir::ValueId a = net.Op("relu", {{"X", net.x}});
  const ir::ValueId b = net.Op("elementwise_add", {{"X", a}, {"Y", net.x}});
  const ir::ValueId c = net.Op("sin", {{"X", b}});
  const ir::ValueId d = net.Op("elementwise_add", {{"X", c}, {"Y", a}});

  const std::vector<Partition> split = PartitionGraph(net.graph, {true, true, false, true});
  REQUIRE(split.size() == 2);
  CHECK(split[0].nodes == Ids{0, 1});
  CHECK(split[0].inputs == Ids{net.x});
  CHECK(split[0].outputs == Ids{a, b});
  CHECK(split[1].nodes == Ids{3});
  CHECK(split[1].inputs == Ids{c, a});
  CHECK(split[1].outputs == Ids{d});

  const std::vector<Partition> whole = PartitionGraph(net.graph, {true, true, true, true});
  REQUIRE(whole.size() == 1);
  CHECK(whole[0].outputs == Ids{d});
  CHECK(PartitionGraph(net.graph, {false, false, false, false}).empty());
}

TEST_CASE("a partition makes no cycle with one that another delegate took") {
  Net net;  // Two chains that never meet: 0 -> 1 and 2 -> 3.
  net.Op("sin", {{"X", net.Op("relu", {{"X", net.x}})}});
  net.Op("relu", {{"X", net.Op("sin", {{"X", net.x}})}});
  const std::vector<bool> relus = {true, false, false, true};
  CHECK(PartitionGraph(net.graph, relus).size() == 1);
  const std::vector<Partition> sines = PartitionGraph(net.graph, {false, true, true, false});
  REQUIRE(sines.size() == 1);
  CHECK(PartitionGraph(net.graph, relus, sines).size() == 2);
}

TEST_CASE("a very long graph is partitioned and ordered") {
  std::string letters;
  for (int i = 0; i < 10'000; ++i) letters += "rs";
  const Plan plan = PlanOfChain(letters, {});
  CHECK(delegates::DelegateUses(plan).at(0).partitions == 10'000);
  CHECK(std::ranges::is_sorted(plan.steps, {}, &runtime::Step::replaces));
}

TEST_CASE("steps keep the graph's order where their inputs allow") {
  const Net net;
  const auto step = [&](const char* name, ir::ValueId in, ir::ValueId out, Ids replaces) {
    return runtime::Step{.node = net.graph.MakeNode(name, {{"X", in}}, {{"Out", out}}),
                         .replaces = std::move(replaces)};
  };
  std::string order;
  for (const runtime::Step& placed : runtime::OrderSteps(
           {step("end", 3, 6, {}), step("layout", 0, 1, {}), step("c", 1, 3, {0, 4}),
            step("b", 5, 4, {2}), step("a", 0, 2, {1}), step("early", 0, 5, {3, 5})},
           7)) {
    order.append(placed.node.type.value()).append(" ");
  }
  CHECK(order == "a early b layout c end ");
  CHECK_ERROR(runtime::OrderSteps({step("a", 1, 2, {0}), step("b", 2, 1, {1})}, 3), kUnsupported,
              "cycle");
}

TEST_CASE("the partitioning options leave nodes out, and say so") {
  const auto [name, value, runners, node] = GENERATE(table<std::string, int, std::string, int>({
      {"max_delegated_partitions", 1, "- - a0 a0 a0 - - -", 6},
      {"max_delegated_partitions", 2, "- - a0 a0 a0 - a1 a1", 0},
      {"min_nodes_per_partition", 2, "- - a0 a0 a0 - a1 a1", 0},
      {"min_nodes_per_partition", 4, "- - - - - - - -", 3},
      {"first_delegate_node_index", 3, "- - - a0 a0 - a1 a1", 2},
      {"last_delegate_node_index", 3, "a0 - a1 a1 - - - -", 4},
  }));
  const Plan plan = PlanOfChain("rsrrrsrr", DelegateParams().Set(name, value));
  CHECK(Runners(plan) == runners);
  CHECK(plan.assignments[node].declined.at(0).reason.find(name) != std::string::npos);
}

TEST_CASE("require_full_delegation names what is left") {
  const DelegateParams params = DelegateParams().Set("require_full_delegation", true);
  CHECK(Runners(PlanOfChain("rr", params)) == "a0 a0");
  CHECK_ERROR(PlanOfChain("srs", params), kUnsupported, "2 of the 3 nodes: sin");
}

TEST_CASE("a delegate that fails to prepare is undone alone") {
  Net net;
  ir::ValueId value = net.Op("scale", {{"X", net.x}}, {{"scale", net.c.Float(2)}});
  for (const char* type : {"relu", "relu", "sin", "relu"}) value = net.Op(type, {{"X", value}});
  runtime::PlanOptions options = OptionsFor();
  options.delegates = {Taking("a", "scale"), Taking("b", "relu", "prepare"), Taking("c", "relu")};
  Runner runner(net.graph, options);
  CHECK(Runners(runner.plan) == "a0 c0 c0 - c1");
  CHECK(runner.plan.delegates == std::vector<std::string>{"a", "c"});
  CHECK(runner.plan.assignments[1].declined.at(1).reason ==
        "the delegate failed to prepare: the device is busy");
  CHECK(Difference(runner.Run(kImage), Runner(net.graph, OptionsFor()).Run(kImage)) == 0);
}

TEST_CASE("partitioning never changes a result") {
  int split_graphs = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
    const ir::Graph graph = RandomGraph(seed, 5 + below(40));

    DelegateParams params = DelegateParams().Set("use_simd", below(2) == 0);
#ifdef OARLOCK_HAVE_XNNPACK
    params.Set("use_xnnpack", below(2) == 0);
#endif
    if (below(3) == 0) params.Set("max_delegated_partitions", below(4));
    if (below(3) == 0) params.Set("min_nodes_per_partition", below(4));
    if (below(3) == 0) params.Set("first_delegate_node_index", below(10));
    if (below(3) == 0) params.Set("last_delegate_node_index", 5 + below(30));
    runtime::PlanOptions options = OptionsFor(params);
    for (const char* name : {"a", "b"}) {
      std::string ops;
      for (const char* op : {"relu ", "scale ", "elementwise_add "}) ops += below(2) == 0 ? op : "";
      options.delegates.push_back(Taking(name, ops, below(8) == 0 ? "prepare" : ""));
    }
    std::ranges::shuffle(options.delegates, random);

    Runner delegated(graph, options);
    Runner reference(graph, OptionsFor());
    for (const Shape& shape : {kImage, Shape{1, 4, 2, 7}}) {
      REQUIRE(Difference(delegated.Run(shape), reference.Run(shape)) < 1e-4);
    }
    const auto uses = delegates::DelegateUses(delegated.plan);
    if (std::ranges::count_if(uses, [](const auto& use) { return use.partitions > 1; }) > 1) {
      ++split_graphs;
    }
  }
  CHECK(split_graphs > 50);  // The graphs do mix the partitions of several delegates.
}

TEST_CASE("the plan is reported with its regions and reasons") {
  Net net;
  ir::Graph region{.context = net.graph.context};
  region.inputs = {region.AddValue("in")};
  region.outputs = {region.AddValue("out")};
  region.nodes = {region.MakeNode("relu", {{"X", 0}}, {{"Out", 1}})};
  const ir::ValueId relu = net.Op("relu", {{"X", net.x}});
  net.graph.values[relu].name = "\x1b\xff";
  net.Op("if", {{"Cond", net.x}, {"X", relu}});
  net.graph.nodes.back().regions = {region, region};
  runtime::PlanOptions options = OptionsFor();
  options.delegates = {Taking("a", "relu if")};
  const Plan plan = runtime::BuildPlan(net.graph, options);

  CHECK(delegates::PlanToText(plan) ==
        R"( node  op                        run by        output
    0  relu                      a #0          \x1b\xff
    1  if                        reference     v1
         a declined: it is control flow; the nodes inside are offered instead
         region 0:
           0  relu                      a #0          out
         region 1:
           0  relu                      a #0          out
a: nodes 3, partitions 3
reference: nodes 1)");
  const std::string inner =
      R"([{"index":0,"type":"relu","output":"out","delegate":"a","partition":0,"declined":[]}])";
  CHECK(delegates::PlanToJson(plan) ==
        R"({"delegates":[{"name":"a","nodes":3,"partitions":3}],"reference_nodes":1,"nodes":[)"
        R"({"index":0,"type":"relu","output":"\u001b\ufffd","delegate":"a","partition":0,)"
        R"("declined":[]},{"index":1,"type":"if","output":"v1","delegate":null,"partition":null,)"
        R"("declined":[{"delegate":"a","reason":"it is control flow; the nodes inside are offered )"
        R"(instead"}],"regions":[)" +
            inner + "," + inner + "]}]}");
}

}  // namespace
}  // namespace oarlock::testing
