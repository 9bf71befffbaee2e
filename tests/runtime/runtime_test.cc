#include "lite/runtime/memory_planner.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"
#include "tests/support/graphs.h"

namespace oarlock::runtime {
namespace {

using testing::Net;
using testing::Runner;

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
