// How much of a weight is read, and how long it is held.
#include "tests/runtime/regions.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

constexpr int64_t kRows = 4096;
constexpr int64_t kWidth = 100;
constexpr int64_t kTableBytes = kRows * kWidth * sizeof(float);

// Each element is its own index. `bytes_read` must outlive it.
ConstantPtr Table(int64_t& bytes_read) {
  return Constant::InParts(DataType::kFloat32, {kRows, kWidth},
                           [&bytes_read](int64_t offset, int64_t size, void* out) {
                             bytes_read += size;
                             for (int64_t i = 0; i < size / 4; ++i) {
                               const int64_t index = offset / 4 + i;
                               static_cast<float*>(out)[i] = static_cast<float>(index);
                             }
                           });
}

ir::ValueId LookUp(Body& b, ir::ValueId table, ir::ValueId rows) {
  const ir::ValueId ids = b.Op("cast", {{"X", rows}}, {{"out_dtype", b.c.Int(3)}});
  return b.Op("lookup_table_v2", {{"W", table}, {"Ids", ids}});
}

ir::ValueId Transposed(Body& b, ir::ValueId x) {
  return b.Op("transpose2", {{"X", x}}, {{"axis", b.c.Ints({1, 0})}});
}

TEST_CASE("only the pages of an embedding table that are looked up are read, and only once") {
  int64_t bytes_read = 0;
  Body top;
  const ir::ValueId table = top.graph.AddValue("table", Table(bytes_read));
  top.graph.outputs = {LookUp(top, table, top.Input(1)), LookUp(top, table, top.Floats({1}, 10)),
                       top.Op("shape", {{"Input", table}})};
  Trial trial(top.graph, {.optimize = GENERATE(false, true)});
  // The row 10 lies across two pages, and the last ends the table.
  const std::vector<float> rows = {10, kRows - 1, 0, 10};
  trial.Set({4}, rows);
  trial.executor.Run();
  std::vector<float> expected;
  for (const float row : rows) {
    for (int i = 0; i < kWidth; ++i) expected.push_back(row * kWidth + static_cast<float>(i));
  }
  CHECK(trial.Result(0) == expected);
  CHECK(trial.Result(1) == std::vector(expected.begin(), expected.begin() + kWidth));
  CHECK(bytes_read <= 5 * 4096);
  const int64_t before = bytes_read;
  trial.executor.Run();
  CHECK(bytes_read == before);
  trial.Set({1}, {kRows});
  CHECK_ERROR(trial.executor.Run(), kInvalidInput, "outside the table");
}

TEST_CASE("a product in a loop reads a tied embedding table as it is stored") {
  int64_t bytes_read = 0;
  const ConstantPtr stored = Table(bytes_read);
  Body top;
  const ir::ValueId x = top.Input(2);
  const ir::ValueId head = Transposed(top, top.graph.AddValue("table", stored));
  top.graph.outputs = top.Repeat(1, {x}, {head}, [](Body& b, const Values& in) {
    return Values{b.Op("matmul_v2", {{"X", in[1]}, {"Y", in[2]}})};
  });
  Trial trial(top.graph);
  CHECK(bytes_read == 0);
  const ir::Graph& body = trial.plan.steps.back().regions.at(0).graph;
  CHECK(body.ConstantOf(body.nodes[0].Input("Y")) == stored.get());

  std::vector<float> second(kWidth);
  second[1] = 1;
  trial.Set({1, kWidth}, second);
  trial.executor.Run();
  std::vector<float> expected;
  for (int row = 0; row < kRows; ++row) expected.push_back(static_cast<float>(row * kWidth + 1));
  CHECK(trial.Result(0) == expected);
}

TEST_CASE("a rearranged weight is computed when it is read, and is not kept") {
  int64_t bytes_read = 0;
  Body top;
  const ir::ValueId turned = Transposed(top, top.graph.AddValue("table", Table(bytes_read)));
  const ir::ValueId flat = top.Op("reshape2", {{"X", turned}}, {{"shape", top.c.Ints({-1})}});
  top.graph.outputs = {top.Op("scale", {{"X", flat}}, {{"scale", top.c.Float(2)}})};
  const runtime::Plan plan = runtime::BuildPlan(top.graph, {});
  REQUIRE(plan.steps.empty());
  CHECK(bytes_read == 0);
  std::vector<float> expected;
  for (int column = 0; column < kWidth; ++column) {
    for (int row = 0; row < kRows; ++row) {
      expected.push_back(static_cast<float>(2 * (row * kWidth + column)));
    }
  }
  for (const int reads : {1, 2}) {
    CHECK(plan.graph.ConstantOf(plan.graph.outputs[0])->ToFloats() == expected);
    CHECK(bytes_read == reads * kTableBytes);
  }
}

TEST_CASE("a chain of folded nodes that each read their input twice takes linear time") {
  int64_t bytes_read = 0;
  Body top;
  ir::ValueId value = top.graph.AddValue("table", Table(bytes_read));
  for (int i = 0; i < 20; ++i) value = top.Add(value, value);
  top.graph.outputs = {value};
  const runtime::Plan plan = runtime::BuildPlan(top.graph, {});
  CHECK(plan.graph.ConstantOf(plan.graph.outputs[0])->ToFloats()[3] == 3 << 20);
  CHECK(bytes_read <= 16 * kTableBytes);
}

}  // namespace
}  // namespace oarlock::testing
