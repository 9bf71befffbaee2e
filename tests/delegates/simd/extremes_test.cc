// Huge, infinite, tiny and undefined values, held against the reference kernels.
#include <cmath>
#include <limits>

#include "tests/delegates/simd/compare.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

using Float = std::numeric_limits<float>;

std::vector<float> Extremes() {
  std::vector<float> values = {Float::quiet_NaN()};
  // Not the least normal number itself: its sine is a little less, which ARM may flush to zero.
  const float tiny = std::nextafter(Float::min(), 1.0F);
  for (const float size : {0.0F, tiny, 1e-20F, 200.0F, 1e4F, 8388609.0F, 1e10F, 1e20F, 3e38F,
                           Float::max(), Float::infinity()}) {
    values.insert(values.end(), {size, -size});
  }
  return values;
}

// Unlike Difference(), it is relative for small values too, and tells -0 from +0. In a run a
// denormal number counts as zero, though a kernel may hand it on as it is.
bool IsSame(float actual, float expected) {
  for (float* value : {&actual, &expected}) {
    if (std::fpclassify(*value) == FP_SUBNORMAL) *value = std::copysign(0.0F, *value);
  }
  if (std::isnan(expected) || std::isnan(actual)) return std::isnan(expected) && std::isnan(actual);
  if (std::signbit(actual) != std::signbit(expected)) return false;
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= 2e-6F * std::abs(expected) + Float::denorm_min();
}

void CheckSame(const std::vector<Output>& actual, const std::vector<Output>& expected) {
  REQUIRE(actual[0].shape == expected[0].shape);
  for (size_t i = 0; i < actual[0].values.size(); ++i) {
    if (IsSame(actual[0].values[i], expected[0].values[i])) continue;
    FAIL_CHECK(
        fmt::format("element {} is {}, not {}", i, actual[0].values[i], expected[0].values[i]));
  }
}

ir::ValueId AddExtremes(Net& net) {
  const std::vector<float> values = Extremes();
  return Values(net, {1, 1, 1, std::ssize(values)}, values);
}

void CompareExactly(const Net& net, std::string_view variants) {
  CompareWithReference(net, variants, {{1}}, CheckSame);
}

TEST_CASE("every activation at extreme values") {
  Net net(1);
  ir::Context& c = net.c;
  const auto check = [&](std::string_view type, std::string_view post_op, Attrs attrs = {}) {
    CAPTURE(type, post_op);
    net.Op(type, {{"X", AddExtremes(net)}}, attrs);
    CompareExactly(net, post_op);
  };
  check("relu", "at_least");
  check("relu6", "clamp");
  check("clip", "clamp", {{"min", c.Float(-3e38)}, {"max", c.Float(1e-30)}});
  check("leaky_relu", "leaky");
  check("scale", "affine", {{"scale", c.Float(-4)}});
  check("scale", "affine", {{"scale", c.Float(0)}, {"bias", c.Float(1)}});
  check("hard_sigmoid", "affine clamp");
  check("sigmoid", "sigmoid");
  check("silu", "swish");
  check("swish", "swish", {{"beta", c.Float(-1.7)}});
  check("tanh", "tanh");
  check("gelu", "gelu");
  check("gelu", "gelu_tanh", {{"approximate", c.Bool(true)}});
  check("mish", "mish");
  for (const char* type : {"exp", "log", "erf", "sin", "cos", "sqrt", "rsqrt", "reciprocal",
                           "square", "abs", "floor", "ceil"})
    check(type, type);
  check("pow", "cube", {{"factor", c.Float(3)}});
  check("round", "round");
  check("round", "round_to_even", {{"half_to_even", c.Bool(true)}});
}

TEST_CASE("hard_swish at extreme values") {
  Net net(1);
  net.Op("hard_swish", {{"X", AddExtremes(net)}});
  CompareWithReference(net, "gated", {{1}},
                       [](const std::vector<Output>& actual, std::vector<Output> expected) {
                         // From 3 on the function is x itself, but the reference overflows in 6 x
                         // on the way.
                         for (size_t i = 0; const float x : Extremes()) {
                           if (x > Float::max() / 6) expected[0].values[i] = x;
                           ++i;
                         }
                         CheckSame(actual, expected);
                       });
}

TEST_CASE("a value times a gate of itself, at extreme values") {
  Net net(1);
  const ir::ValueId x =
      net.Op("leaky_relu", {{"X", AddExtremes(net)}}, {{"alpha", net.c.Float(1)}});
  const bool hard = GENERATE(false, true);
  const ir::ValueId gate = net.Op(hard ? "hard_sigmoid" : "sigmoid", {{"X", x}});
  net.Op("elementwise_mul", {{"X", x}, {"Y", gate}});
  CompareExactly(net, hard ? "gated" : "swish");
}

TEST_CASE("factors are not merged into one that overflows or underflows") {
  Net net(1);
  const double factor = GENERATE(1e30, 1e-30);
  const auto inverse = static_cast<float>(1 / factor);
  const Attrs attrs = {{"scale", net.c.Float(factor)}};
  ir::ValueId y = net.Op("scale", {{"X", Values(net, {3}, {0, inverse, -inverse})}}, attrs);
  if (GENERATE(false, true)) y = net.Op("relu", {{"X", y}});
  net.Op("scale", {{"X", y}}, attrs);
  CompareExactly(net, "affine");
}

TEST_CASE("arithmetic on every pair of extreme values") {
  Net net(1);
  const std::vector<float> values = Extremes();
  const ir::ValueId column = Values(net, {std::ssize(values), 1}, values);
  net.Op(GENERATE("elementwise_add", "elementwise_sub", "elementwise_mul", "elementwise_div",
                  "elementwise_max", "elementwise_min"),
         {{"X", AddExtremes(net)}, {"Y", column}});
  CompareExactly(net, "binary");
}

TEST_CASE("arithmetic with a single number, at extreme values") {
  Net net(1);
  net.Op(GENERATE("elementwise_add", "elementwise_sub", "elementwise_mul", "elementwise_div"),
         {{"X", AddExtremes(net)}, {"Y", Values(net, {1}, {GENERATE(-4.0F, 1e30F)})}});
  CompareExactly(net, "affine");
}

TEST_CASE("prelu at extreme values") {
  Net net(1);
  net.Op("prelu", {{"X", AddExtremes(net)}, {"Alpha", Values(net, {1}, {GENERATE(-2.0F, 0.0F)})}});
  CompareExactly(net, "binary");
}

TEST_CASE("softmax, maximum and arg_max over every pair of extreme values") {
  Net net(1);
  std::vector<float> pairs;
  for (const float first : Extremes()) {
    for (const float second : Extremes()) pairs.insert(pairs.end(), {first, second});
  }
  const int64_t count = std::ssize(pairs) / 2;
  SECTION("softmax") {
    net.Op("softmax", {{"X", Values(net, {count, 2}, pairs)}});
    CompareExactly(net, "softmax_rows");
  }
  SECTION("maximum") {
    net.Op("pool2d", {{"X", Values(net, {1, count, 1, 2}, pairs)}},
           {{"ksize", net.c.Ints({1, 2})}});
    CompareExactly(net, "pool");
  }
  SECTION("arg_max") {
    const ir::ValueId found =
        net.Op("arg_max", {{"X", Values(net, {count, 2, 1, 1}, pairs)}}, {{"axis", net.c.Int(1)}});
    net.Op("cast", {{"X", found}}, {{"out_dtype", net.c.Int(5)}});
    CompareExactly(net, "arg_max");
  }
}

TEST_CASE("a resize to the same size keeps extreme values") {
  Net net(1);
  net.Op("bilinear_interp_v2", {{"X", AddExtremes(net)}}, {{"scale", net.c.Float(1)}});
  CompareExactly(net, "bilinear");
}

}  // namespace
}  // namespace oarlock::testing
