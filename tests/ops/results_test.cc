// Forms that PaddlePaddle 2.6 cannot run on a CPU. The results follow from the ops' definitions.
#include <cmath>
#include <limits>

#include "tests/ops/one_op.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

using enum DataType;
constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();

struct Expectation {
  const char* results;
  OpCall call;
};

// A second run must allocate nothing.
void CheckResults(std::initializer_list<Expectation> expectations) {
  for (const auto& [results, call] : expectations) {
    INFO(call.type);
    OneOp op(call);
    CHECK(op.Results() == results);
    const int64_t before = AllocationCount();
    op.Run();
    const int64_t allocations = AllocationCount() - before;
    CHECK(allocations == 0);
  }
}

const std::pair<std::string_view, ConstantPtr> kX{"X", Reals({2, 3})};
const std::pair<std::string_view, ConstantPtr> kVector{"X", Reals({3})};

// clang-format off
TEST_CASE("every numeric type is computed on") {
  for (const DataType type : {kInt8, kUint8, kInt16, kInt32, kInt64, kFloat16, kBFloat16, kFloat32, kFloat64}) {
    const ConstantPtr x = Make(type, {3}, {5, 2, 7});
    const auto typed = [&](const char* rest) { return fmt::format("{} {}", type, rest); };
    CheckResults({
        {typed("[3]: 25 4 49").c_str(), {"elementwise_mul", {{"X", x}, {"Y", x}}}},
        {typed("[3]: 11 5 15").c_str(), {"scale", {{"X", x}}, {{"scale", 2}, {"bias", 1}}}},
        {typed("[]: 70").c_str(), {"reduce_prod", {{"X", x}}}},
        {typed("[3]: 5 7 14").c_str(), {"cumsum", {{"X", x}}}},
        {typed("[3]: 2 5 7").c_str(), {"argsort", {{"X", x}}}},
        {typed("[3]: 7 2 5").c_str(), {"flip", {{"X", x}}, {{"axis", 0}}}},
        {typed("[3]: 14 2 12").c_str(), {"index_add", {{"X", x}, {"Index", Longs({2, 0, 0})}, {"AddValue", x}}}},
        {"int64 []: 1", {"arg_min", {{"X", x}}}},
    });
  }
}

TEST_CASE("operands of different types are widened") {
  const ConstantPtr half = Reals({1}, {0.5});
  CheckResults({
      {"float32 [1]: 3.5", {"elementwise_add", {{"X", Longs({3})}, {"Y", half}}}},
      {"int16 [1]: 199", {"elementwise_add", {{"X", Make(kInt8, {1}, {-1})}, {"Y", Make(kUint8, {1}, {200})}}}},
      {"float32 [1]: 0", {"elementwise_add", {{"X", Make(kFloat16, {1})}, {"Y", Make(kBFloat16, {1})}}}},
      {"float32 [1]: 1.5", {"elementwise_add", {{"X", Make(kFloat64, {}, {1})}, {"Y", half}}}},
      {"int64 [3]: 9 0 1", {"concat", {{"X", Longs({9})}, {"X", Make(kInt32, {2})}}}},
  });
}

TEST_CASE("integers wrap around") {
  const ConstantPtr least = Longs({kLeast});
  const ConstantPtr minus_one = Longs({-1});
  const char* wrapped = "int64 [1]: -9223372036854775808";
  CheckResults({
      {wrapped, {"elementwise_add", {{"X", Longs({kMost})}, {"Y", Longs({1})}}}},
      {wrapped, {"elementwise_div", {{"X", least}, {"Y", minus_one}}}},
      {wrapped, {"elementwise_floordiv", {{"X", least}, {"Y", minus_one}}}},
      {wrapped, {"abs", {{"X", least}}}},
      {wrapped, {"clip", {{"X", least}}, {{"min", -3e38}, {"max", 3e38}}}},
      {"int64 [1]: 0", {"elementwise_mod", {{"X", least}, {"Y", minus_one}}}},
      {"int64 [3]: 0 -1 0", {"elementwise_pow", {{"X", Longs({2, -1, 2})}, {"Y", Longs({-1, -3, kMost})}}}},
      {"int64 [3]: -9223372036854775808 -1 9223372036854775806",
       {"range", {{"Start", least}, {"End", Longs({kMost})}, {"Step", Longs({kMost})}}}},
      {"float32 [1]: 2", {"strided_slice", {{"Input", Reals({3})}},
                          {{"axes", 0}, {"starts", Shape{kMost}}, {"ends", Shape{kLeast}}, {"strides", Shape{kLeast}}}}},
      {"float32 [3]: 2 0 1", {"roll", {kVector}, {{"shifts", Shape{kLeast}}}}},
  });
}

TEST_CASE("empty tensors pass through") {
  const ConstantPtr none = Reals({0, 3});
  const std::pair<std::string_view, ConstantPtr> x{"X", none};
  CheckResults({
      {"float32 [0, 3]:", {"elementwise_add", {x, {"Y", Reals({3})}}}},
      {"float32 [0, 2]:", {"matmul_v2", {x, {"Y", Reals({3, 2})}}}},
      {"float32 [1, 2]: 0 0", {"matmul_v2", {{"X", Reals({1, 0})}, {"Y", Reals({0, 2})}}}},
      {"float32 [3]: 0 0 0", {"reduce_sum", {x}}},
      {"float32 [0]:", {"reduce_max", {x}, {{"dim", 1}}}},
      {"int64 [0]:", {"arg_max", {x}}},
      {"float32 [0, 3]:", {"cumsum", {x}, {{"axis", 0}}}},
      {"float32 [0, 6]:", {"concat", {x, x}, {{"axis", 1}}}},
      {"float32 [2, 3]: 0 1 2 3 4 5", {"concat", {{"X", Reals({0})}, kX}}},
      {"float32 [0, 2]:; float32 [0, 1]:", {"split", {x}, {{"axis", -1}, {"sections", Shape{2, 1}}}, {"Out", "Out"}}},
      {"float32 [0, 3]:", {"reshape2", {x}, {{"shape", Shape{0, -1}}}}},
      {"float32 [5, 0]:", {"reshape2", {x}, {{"shape", Shape{5, 0}}}}},
      {"float32 [0, 6]:", {"tile", {x}, {{"repeat_times", 2}}}},
      {"float32 [0, 3]:", {"roll", {x}, {{"shifts", 1}}}},
      {"float32 [0, 3]:", {"gather", {x, {"Index", Longs({})}}}},
      {"float32 [0, 3]:", {"scatter", {x, {"Ids", Longs({})}, {"Updates", none}}}},
      {"float32 [0, 2]:", {"top_k_v2", {x}, {{"k", 2}}}},
      {"float32 [2, 0]:", {"top_k_v2", {kX}, {{"k", 0}}}},
      {"float32 [0]:", {"unique", {x}}},
      {"int64 [0]:", {"range", {{"Start", Longs({3})}, {"End", Longs({0})}, {"Step", Longs({1})}}}},
  });
}

TEST_CASE("old models get vectors for scalars, and keep their attributes") {
  const std::pair<std::string_view, AnyAttribute> old{"scalar_as_vector", true};
  CheckResults({
      {"float32 [1]: 15", {"reduce_sum", {kX}, {old, {"reduce_all", true}}}},
      {"int64 [1]: 2", {"arg_max", {kVector}, {old}}},
      {"float32 [1]: 5", {"matmul_v2", {kVector, {"Y", kVector.second}}, {old}}},
      {"float32 [2, 1]: 5 50", {"dot", {kX, {"Y", kX.second}}, {old}}},
      {"float32 [1]: 1", {"slice", {{"Input", kVector.second}}, {old, {"axes", 0}, {"starts", 1}, {"ends", 2}, {"decrease_axis", 0}}}},
      {"float32 [2, 3]: 0 2 4 3 5 7", {"elementwise_add", {kX, {"Y", Reals({3, 1})}}, {{"axis", 1}}}},
      {"float32 [3]: 0 1 1.5", {"relu6", {kVector}, {{"threshold", 1.5}}}},
      {"float32 [3]: 0 0.5 1", {"swish", {kVector}, {{"beta", 0.0}}}},
      {"float32 [3]: 0 0.5 1.5", {"hard_swish", {kVector}, {{"threshold", 3}, {"scale", 4}, {"offset", 1}}}},
      {"int32 [2]: 7 8", {"set_value", {{"Input", Make(kInt32, {2})}}, {{"values", Shape{7, 8}}, {"shape", 2}}}},
      {"float32 [2, 2]: 0 1 0 0", {"one_hot_v2", {{"X", Longs({1, 2})}}, {{"depth", 2}, {"allow_out_of_range", true}}}},
  });
}

TEST_CASE("what Paddle 2.6 leaves open or lacks is defined") {
  const ConstantPtr ties = Reals({4}, {0.0, 1, -0.0, 1});
  CheckResults({
      {"int64 [4]: 0 2 1 3", {"argsort", {{"X", ties}}, {}, {"Indices"}}},
      {"int64 [3]: 1 3 0", {"top_k_v2", {{"X", ties}}, {{"k", 3}}, {"Indices"}}},
      {"float32 [1]: 2", {"gather", {kVector, {"Index", Longs({-1})}}}},
      {"float32 [1, 2]: 3 1", {"take_along_axis", {{"Input", kX.second}, {"Index", Make(kInt64, {1, 2}, {1, 0})}}, {{"Axis", -2}}, {"Result"}}},
      {"float32 [3]: -2 0 2", {"round", {{"X", Reals({3}, {-2.5, 0.5, 1.5})}}, {{"half_to_even", true}}}},
      {"float32 [3]: -3 2 inf", {"elementwise_floordiv", {{"X", Reals({3}, {-5, 5, 1})}, {"Y", Reals({3}, {2, 2, 0})}}}},
      {"float32 [1, 1]: 5", {"norm", {{"X", Reals({1, 2}, {3, 4})}}, {}, {"Norm"}}},
      {"int64 [2]: 2 3", {"shape", {{"Input", kX.second}}, {{"dtype", 3}}}},
      {"float32 []: nan", {"reduce_max", {{"X", Reals({3}, {1, NAN, 3})}}}},
      {"float32 [2]: 1 nan", {"argsort", {{"X", Reals({2}, {NAN, 1})}}}},
      {"float16 [1]: 2052", {"cast", {{"X", Reals({1}, {2051.5})}}, {{"out_dtype", 4}}}},
      {"float32 [2]: 0 0", {"fill_constant", {}, {{"shape", 2}}}},
  });
}
// clang-format on

TEST_CASE("random ops repeat themselves only with a seed") {
  for (const char* type : {"uniform_random", "gaussian_random"}) {
    for (const int seed : {0, 1}) {
      OneOp op({type, {}, {{"shape", 8}, {"seed", seed}}});
      const std::string first = op.Results();
      CHECK((op.Results() == first) == (seed != 0));
    }
  }
}

}  // namespace
}  // namespace oarlock::testing
