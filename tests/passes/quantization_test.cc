#include "lite/passes/quantization.h"

#include "lite/passes/fold_constants.h"
#include "tests/support/catch.h"
#include "tests/support/graphs.h"

namespace oarlock::ir {
namespace {

using testing::Net;

const ConstantPtr kLevels = Constant::Of({2, 3}, std::vector<int8_t>{1, -128, 127, 4, 5, -6});

TEST_CASE(
    "a scaled constant multiplies along its axis, and keeps its levels through more factors") {
  const ConstantPtr by_column = Constant::Scaled(kLevels, 1, {1, 2, 4});
  CHECK(by_column->ToFloats() == std::vector<float>{1, -256, 508, 4, 10, -24});
  std::vector<float> part(3);
  by_column->CopyPart(2 * sizeof(float), 3 * sizeof(float), part.data());
  CHECK(part == std::vector<float>{508, 4, 10});

  const ConstantPtr halved = Constant::Scaled(by_column, 0, {0.5});
  CHECK(halved->scaling()->stored == kLevels);
  CHECK(halved->ToFloats() == std::vector<float>{0.5, -128, 254, 2, 5, -12});
  CHECK(Constant::Scaled(by_column, 0, {1, -1})->ToFloats() ==
        std::vector<float>{1, -256, 508, -4, -10, 24});
  CHECK_ERROR(Constant::Scaled(kLevels, 0, {1, 2, 3}), kInvalidModel, "3 scales do not fit axis 0");
}

TEST_CASE("a weight stays narrow in each form that restores it") {
  Net net;
  const ValueId scales = net.graph.AddValue("s", Constant::Of({3}, std::vector<float>{1, 2, 4}));
  const ValueId levels = net.graph.AddValue("levels", kLevels);
  const ValueId as_floats = net.graph.AddValue("w", Constant::Of({2, 3}, kLevels->ToFloats()));
  const auto dequantize = [&](ValueId x) {
    net.Op("dequantize_levels", {{"X", x}, {"Scale", scales}}, {{"axis", net.c.Int(1)}});
  };
  SECTION("int8") { dequantize(levels); }
  SECTION("levels that are stored as floats") { dequantize(as_floats); }
  SECTION("floats that the model quantises") {
    dequantize(net.Op("dequantize_levels", {{"X", net.Op("quantize_levels", {{"X", as_floats}})}}));
  }
  SECTION("a cast and a product") {
    const ValueId cast = net.Op("cast", {{"X", levels}}, {{"out_dtype", net.c.Int(5)}});
    net.Op("elementwise_mul", {{"X", cast}, {"Y", scales}});
  }
  FoldConstants(net.graph, {});
  const Constant* weight = net.graph.ConstantOf(net.graph.outputs[0]);
  REQUIRE(weight != nullptr);
  CHECK(weight->ToFloats() == std::vector<float>{1, -256, 508, 4, 10, -24});
  REQUIRE(weight->scaling() != nullptr);
  CHECK(weight->scaling()->stored->dtype() == DataType::kInt8);
}

TEST_CASE("levels are not kept as integers where that would change the result's type") {
  Net net(2);
  constexpr int kPaddleFloat64 = 6;
  ValueId x = net.Op("cast", {{"X", net.x}}, {{"out_dtype", net.c.Int(kPaddleFloat64)}});
  for (const char* type :
       {"quantize_levels", "dequantize_levels", "relu", "quantize_levels", "dequantize_levels"}) {
    x = net.Op(type, {{"X", x}});
  }
  net.Op("matmul_v2",
         {{"X", x}, {"Y", net.graph.AddValue("w", Constant::Scaled(kLevels, 0, {2}))}});
  runtime::PlanOptions options = testing::OptionsFor(DelegateParams().Set("use_simd", true));
  options.optimize = true;
  const runtime::Plan plan = runtime::BuildPlan(net.graph, options);
  CHECK(plan.graph.TypeOf(plan.graph.outputs[0]).dtype == DataType::kFloat64);
}

TEST_CASE("the float fallback gives what the quantisation ops' kernels give") {
  Net net(2);
  const ValueId factors = net.graph.AddValue("s", Constant::Of({3}, std::vector<float>{2, 50, 99}));
  const ValueId x =
      net.Op("scale", {{"X", net.Op("floor", {{"X", net.x}})}}, {{"scale", net.c.Float(1.25)}});
  const ValueId levels = net.Op("quantize_levels", {{"X", x}, {"Scale", factors}},
                                {{"axis", net.c.Int(0)},
                                 {"low", net.c.Int(-127)},
                                 {"half_to_even", net.c.Bool(GENERATE(true, false))}});
  net.Op("dequantize_levels", {{"X", levels}}, {{"scale", net.c.Float(0.5)}});
  testing::Runner kernels(net.graph, {.optimize = false, .keep_levels = true});
  testing::Runner fallback(net.graph, {});
  CHECK(kernels.plan.graph.nodes.back().Is("dequantize_levels"));
  CHECK(fallback.plan.graph.nodes.back().Is("scale"));
  CHECK(testing::Difference(kernels.Run({3, 40}), fallback.Run({3, 40})) == 0);
}

}  // namespace
}  // namespace oarlock::ir
