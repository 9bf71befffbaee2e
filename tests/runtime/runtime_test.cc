#include <atomic>

#include "lite/runtime/memory_planner.h"
#include "tests/graphs/graphs.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"

namespace oarlock::runtime {
namespace {

using testing::Net;
using testing::Runner;

std::string Types(const Plan& plan) {
  std::string types;
  for (const ir::Node& node : plan.graph.nodes)
    types.append(types.empty() ? "" : " ").append(node.type.value());
  return types;
}

// Checks that the passes leave `types` and keep the results.
void CheckPasses(const Net& net, const Shape& shape, const std::string& types) {
  Runner optimized(net.graph, {});
  CHECK(Types(optimized.plan) == types);
  CHECK(testing::Difference(optimized.Run(shape),
                            Runner(net.graph, {.optimize = false}).Run(shape)) < 1e-5);
}

// x, doubled while its sum of squares is below 1000.
Net DoublingLoop() {
  Net net(1);
  Net body(1);

  const auto below = [&](Net& in, ir::ValueId x) {
    const ir::ValueId sum = in.Op("reduce_sum", {{"X", in.Op("square", {{"X", x}})}},
                                  {{"reduce_all", net.c.Bool(true)}});
    return in.Op("less_than", {{"X", sum}, {"Y", in.Weights({1}, 1000, 1000)}});
  };
  const ir::ValueId doubled = body.Op("scale", {{"X", body.x}}, {{"scale", net.c.Float(2)}});
  body.graph.outputs = {below(body, doubled), doubled};
  net.Op("while", {{"Cond", below(net, net.x)}, {"Loop", net.x}});
  net.graph.nodes.back().regions = {body.graph};
  return net;
}

TEST_CASE("the memory planner reuses the first block of a chain") {
  std::vector<Block> blocks = {{64, 0, 1}, {128, 1, 2}, {64, 2, 3}};
  CHECK(MemoryPlanner().Place(blocks) == 192);
  CHECK(blocks[2].offset == 0);
}

TEST_CASE("blocks that are alive together never overlap") {
  std::mt19937 random(GENERATE(range(0, 20)));
  std::vector<Block> blocks;
  for (int i = 0; i < 100; ++i) {
    blocks.push_back(
        {static_cast<int64_t>(random() % 1000), i / 2, i / 2 + static_cast<int>(random() % 12)});
  }
  const int64_t total = MemoryPlanner().Place(blocks);
  int faults = 0;
  for (const Block& a : blocks) {
    faults += a.offset % 64 != 0 || a.offset + a.size > total;
    for (const Block* b = &a + 1; b != blocks.data() + blocks.size(); ++b) {
      faults += b->first <= a.last &&
                std::max(a.offset, b->offset) < std::min(a.offset + a.size, b->offset + b->size);
    }
  }
  CHECK(faults == 0);
}

TEST_CASE("the pool runs each task once") {
  ThreadPool pool(GENERATE(1, 2, 5));
  for (int count = 0; count < 200; ++count) {
    std::vector<std::atomic<int>> calls(count);
    pool.For(count,
             [&](int64_t index, int thread) { calls[index] += thread < pool.size() ? 1 : 2; });
    REQUIRE(std::count(calls.begin(), calls.end(), 1) == count);
  }
  CHECK_ERROR(ThreadPool(0), kInvalidInput, "num_threads");
}

TEST_CASE("passes drop dead nodes and identities, fold constants and merge duplicates") {
  Net net;
  net.Op("no_such_op", {{"X", net.x}});
  const ir::ValueId copy = net.Op("assign", {{"X", net.x}});
  const auto scale = [&](ir::ValueId x, double by) {
    return net.Op("scale", {{"X", x}}, {{"scale", net.c.Float(by)}});
  };
  const ir::ValueId twins =
      net.Op("elementwise_add", {{"X", scale(copy, 2)}, {"Y", scale(net.x, 2)}});
  const ir::ValueId other =
      net.Op("elementwise_add", {{"X", scale(twins, 1)}, {"Y", scale(net.x, 3)}});
  net.Op("elementwise_mul", {{"X", other}, {"Y", net.Op("exp", {{"X", net.Weights({3})}})}});
  CheckPasses(net, {1, 2, 2, 3}, "scale elementwise_add scale elementwise_add elementwise_mul");
}

TEST_CASE("batch norm and constant arithmetic fold into a convolution") {
  const std::string type = GENERATE("conv2d", "conv2d_transpose");
  Net net;
  ir::ValueId y = net.Op(type, {{"Input", net.x}, {"Filter", net.Weights({4, 2, 3, 3})}},
                         {{"groups", net.c.Int(2)}});
  y = net.Op("elementwise_sub", {{"X", net.Weights({4})}, {"Y", y}}, {{"axis", net.c.Int(1)}});
  y = net.Op("batch_norm", {{"X", y},
                            {"Scale", net.Weights({4})},
                            {"Bias", net.Weights({4})},
                            {"Mean", net.Weights({4})},
                            {"Variance", net.Weights({4}, 1, 2)}});
  y = net.Op("elementwise_div", {{"X", y}, {"Y", net.Weights({4, 1, 1}, 1, 2)}});
  // With no axis this one runs along the width, so it must stay.
  net.Op("elementwise_add", {{"X", y}, {"Y", net.Weights({4})}});
  CheckPasses(net, {2, 4, 5, type == "conv2d" ? 6 : 2}, type + " elementwise_add");
}

TEST_CASE("all unsupported ops are named in one error") {
  Net net;
  const ir::ValueId y = net.Op("zeta", {{"X", net.Op("alpha", {{"X", net.x}})}});
  net.Op("relu", {{"X", y}, {"Residual", y}});
  CHECK_ERROR(BuildPlan(net.graph, {}), kUnsupported,
              "alpha, relu (with the input Residual), zeta");
  CHECK(UnsupportedOps(net.graph).size() == 3);
}

TEST_CASE("shape arithmetic is folded for each shape, and a repeated run allocates nothing") {
  Net net(2);
  const ir::ValueId turned =
      net.Op("flip", {{"X", net.Op("shape", {{"Input", net.x}})}}, {{"axis", net.c.Ints({0})}});
  const ir::ValueId out =
      net.Op("reshape2", {{"X", net.Op("relu", {{"X", net.x}})}, {"Shape", turned}});
  const Plan plan = BuildPlan(net.graph, {});
  ThreadPool pool(1);
  Executor executor(plan, pool, {});
  CHECK_ERROR(executor.Run(), kInvalidInput, "x has not been set");
  for (const int64_t rows : {2, 7, 3}) {
    std::fill_n(static_cast<float*>(executor.ResizeInput(0, DataType::kFloat32, {rows, 5})),
                rows * 5, 1);
    executor.Prepare();
    REQUIRE(executor.Sized(out) != nullptr);
    CHECK((executor.Sized(out)->shape == Shape{5, rows}));
    executor.Run();
    const int64_t before = testing::AllocationCount();
    executor.Run();
    const int64_t after = testing::AllocationCount();
    CHECK(after == before);
  }
}

TEST_CASE("nodes after one whose shape depends on values are sized during the run") {
  Net net(1);
  const ir::ValueId positive =
      net.Op("greater_than", {{"X", net.x}, {"Y", net.Weights({1}, 0, 0)}});
  const ir::ValueId places = net.Op("where_index", {{"Condition", positive}});
  const ir::ValueId kept = net.Op("gather_nd", {{"X", net.x}, {"Index", places}});
  net.graph.outputs = {net.Op("scale", {{"X", kept}}, {{"scale", net.c.Float(2)}}), net.x};
  Runner runner(net.graph, {});
  for (unsigned seed = 0; seed < 8; ++seed) {
    const std::vector<testing::Output> outputs = runner.Run({3}, seed);
    std::vector<float> expected;
    for (const float x : outputs[1].values) {
      if (x > 0) expected.push_back(2 * x);
    }
    CHECK(outputs[0].values == expected);
  }
}

TEST_CASE("a loop runs up to the limit on iterations and no further") {
  Net net = DoublingLoop();
  net.graph.outputs.push_back(net.x);
  const std::vector<testing::Output> outputs = Runner(net.graph, {}).Run({1});
  float x = outputs[1].values[0];
  int64_t turns = 0;
  for (; x * x < 1000; ++turns) x *= 2;
  CHECK(outputs[0].values[0] == x);
  CHECK_NOTHROW(Runner(net.graph, {.limits = {.max_loop_iterations = turns}}).Run({1}));
  CHECK_ERROR(Runner(net.graph, {.limits = {.max_loop_iterations = turns - 1}}).Run({1}), kLimit,
              "max_loop_iterations");
  net.graph.nodes.back().regions[0].outputs.pop_back();
  CHECK_ERROR(BuildPlan(net.graph, {}), kInvalidModel, "do not match");
}

TEST_CASE("a product that no iteration changes moves out of its loop") {
  Net net(2);
  Net body(2);
  const ir::ValueId turn = body.graph.inputs.emplace_back(body.graph.AddValue("turn"));
  const ir::ValueId fixed = body.graph.inputs.emplace_back(body.graph.AddValue("fixed"));
  const auto product = [&](ir::ValueId x) {
    return body.Op("matmul_v2", {{"X", x}, {"Y", body.Weights({3, 3})}});
  };
  const ir::ValueId invariant = product(fixed);
  const ir::ValueId sum = body.Op("elementwise_add", {{"X", product(body.x)}, {"Y", invariant}});
  const ir::ValueId next = body.Op("scale", {{"X", turn}}, {{"bias", body.c.Float(-1)}});
  body.graph.outputs = {next, sum, next, body.Op("assign", {{"X", fixed}})};

  const ir::ValueId three = net.Weights({1}, 3, 3);
  net.Op("while", {{"Cond", three}, {"Loop", net.x}, {"Loop", three}, {"Loop", net.x}});
  ir::Node& loop = net.graph.nodes.back();
  loop.regions = {body.graph};
  for (int i = 0; i < 2; ++i)
    loop.outputs.push_back({net.c.Str("Out"), net.graph.AddValue("unused")});
  CheckPasses(net, {2, 3}, "matmul_v2 while");
}

TEST_CASE("tensors and the arena are bounded, and a session works after going past a limit") {
  Net net(2);
  net.Op("concat", {{"X", net.x}, {"X", net.x}});
  Runner tensors(net.graph, {.limits = {.max_tensor_bytes = 128}});
  CHECK_ERROR(tensors.Run({1, 17}), kLimit, "max_tensor_bytes");
  CHECK(tensors.Run({1, 16})[0].values.size() == 32);
  CHECK_NOTHROW(Runner(net.graph, {.limits = {.max_arena_bytes = 192}}).Run({1, 16}));
  CHECK_ERROR(Runner(net.graph, {.limits = {.max_arena_bytes = 191}}).Run({1, 16}), kLimit,
              "max_arena_bytes");
  CHECK_NOTHROW(Runner(net.graph, {.limits = {.max_rank = 2}}).Run({1, 16}));
  CHECK_ERROR(Runner(net.graph, {.limits = {.max_rank = 1}}).Run({1, 16}), kLimit, "max_rank");
}

}  // namespace
}  // namespace oarlock::runtime
