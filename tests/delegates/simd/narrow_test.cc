// All scales here are powers of two and all sums are below 2^24, so the reference's float
// arithmetic is exact, and each variant must give the very same numbers.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "lite/delegates/simd/simd_delegate.h"
#include "tests/delegates/simd/compare.h"
#include "tests/delegates/simd/emulated_tiles.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

using simd::Terms;

bool CanEmulateTiles() { return simd::VectorLanes() == simd::kTileSide; }

std::vector<simd::Settings> EveryInteger() {
  std::vector<simd::Settings> all;
  for (const simd::Arithmetic& arithmetic : simd::IntegerArithmetics())
    all.push_back({.integers = arithmetic});
  // The layers that tiles do not suit need VNNI.
  if (CanEmulateTiles() && all.size() > 1)
    all.push_back({.integers = {{.terms = Terms::kInt8, .tiles = EmulatedTiles()}}});
  return all;
}

std::vector<simd::Settings> EveryNarrowFloat() {
  std::vector<simd::Settings> all;
  for (const auto precision : {simd::Precision::kBFloat16, simd::Precision::kFloat16}) {
    for (const simd::Arithmetic& arithmetic : simd::FloatArithmetics(precision))
      all.push_back({.floats = arithmetic});
  }
  if (CanEmulateTiles())
    all.push_back({.floats = {{.terms = Terms::kBFloat16, .tiles = EmulatedTiles()}}});
  return all;
}

std::string Compare(Net& net, std::string_view variants, std::initializer_list<Shape> shapes,
                    const SettingsChoices& choices = EveryInteger, double tolerance = 0) {
  net.optimize = true;
  const auto check = [&](const std::vector<Output>& actual, const std::vector<Output>& expected) {
    REQUIRE(Difference(actual, expected) <= tolerance);
  };
  return CompareWithReference(net, variants, shapes, check, kUsualCaches, choices);
}

ir::ValueId Scale(Net& net, ir::ValueId x, double factor) {
  return net.Op("scale", {{"X", x}}, {{"scale", net.c.Float(factor)}});
}

// As import writes it, with either rounding and range.
ir::ValueId FakeQuantize(Net& net, ir::ValueId x, double factor) {
  const bool to_even = net.Pick(0, 1) == 0;
  x = net.Op("quantize_levels", {{"X", x}},
             {{"scale", net.c.Float(factor)},
              {"low", net.c.Int(to_even ? -128 : -127)},
              {"half_to_even", net.c.Bool(to_even)}});
  return Scale(net, net.Op("dequantize_levels", {{"X", x}}), 1 / factor);
}

// Half of the levels are at the two ends of their range.
ir::ValueId NarrowWeights(Net& net, const Shape& shape, int axis, int most = 127) {
  std::vector<int8_t> levels(shape.size());
  for (int8_t& level : levels) {
    const int dice = net.Pick(0, 3);
    level = static_cast<int8_t>(dice == 0 ? most : dice == 1 ? -most - 1 : net.Pick(-most, most));
  }
  std::vector<float> scales(shape[axis]);
  for (float& scale : scales) scale = std::ldexp(1.0F, -net.Pick(8, 9));
  return net.Op("dequantize_levels",
                {{"X", net.graph.AddValue("levels", Constant::Of(shape, levels))},
                 {"Scale", Values(net, {shape[axis]}, scales)}},
                {{"axis", net.c.Int(axis)}});
}

ir::ValueId Eighths(Net& net, const Shape& shape, int least = -8, int most = 8) {
  std::vector<float> values(shape.size());
  for (float& value : values) value = static_cast<float>(net.Pick(least, most)) / 8;
  return Values(net, shape, values);
}

ir::ValueId NarrowConv(Net& net, ir::ValueId x, const ConvSpec& spec, int64_t dilation = 1) {
  const Shape shape{spec.out, spec.in / spec.groups, spec.kernel, spec.kernel};
  const int64_t pad = spec.kernel / 2 * dilation;
  return net.Op(
      "conv2d",
      {{"Input", x}, {"Filter", NarrowWeights(net, shape, 0)}, {"Bias", Eighths(net, {spec.out})}},
      {{"groups", net.c.Int(spec.groups)},
       {"strides", net.c.Ints({spec.stride, spec.stride})},
       {"dilations", net.c.Ints({dilation, dilation})},
       {"paddings", net.c.Ints({pad, pad})}});
}

// The input lies in [-2, 2], so half of its levels are at the ends of their range.
ir::ValueId InputLevels(Net& net) { return FakeQuantize(net, net.x, 128); }

ir::ValueId MaybeClamp(Net& net, ir::ValueId x) {
  const int dice = net.Pick(0, 2);
  return dice == 0 ? x : net.Op(dice == 1 ? "relu" : "relu6", {{"X", x}});
}

TEST_CASE("integer convolutions are exact, and hand levels on") {
  const unsigned seed = GENERATE(range(0U, 24U));
  CAPTURE(seed);
  Net net(4, seed);
  const int in = SomeChannels(net);
  const int middle = SomeChannels(net) + 1;
  const int kernel = net.Pick(1, in > 32 ? 3 : 5);
  ir::ValueId y =
      NarrowConv(net, InputLevels(net), {in, middle, kernel, net.Pick(1, 2)}, net.Pick(1, 2));
  y = FakeQuantize(net, MaybeClamp(net, y), 32);
  y = NarrowConv(net, y, {middle, middle, net.Pick(1, 7), net.Pick(1, 3), middle}, net.Pick(1, 2));
  y = FakeQuantize(net, MaybeClamp(net, y), 16);
  MaybeClamp(net, NarrowConv(net, y, {middle, SomeChannels(net) + 64 * net.Pick(0, 1)}));
  Compare(net, "quantize depthwise_int8 conv1x1_int8 levels !dequantize !round",
          {{2, in, net.Pick(1, 9), net.Pick(1, 30)}, {1, in, 1, 1}});
}

TEST_CASE("the largest sums of levels do not saturate") {
  const auto weight = static_cast<int8_t>(GENERATE(-128, 127));
  const double sign = GENERATE(-1, 1);
  const int64_t groups = GENERATE(1, 112);
  Net net;
  ir::ValueId x = Scale(net, net.Op("exp", {{"X", net.x}}), sign * 1024);
  x = net.Op("dequantize_levels", {{"X", net.Op("quantize_levels", {{"X", x}})}});
  const Shape shape{112, 112 / groups, 3, 3};
  const ConstantPtr levels = Constant::Of(shape, std::vector<int8_t>(shape.size(), weight));
  net.Op("conv2d",
         {{"Input", x}, {"Filter", net.graph.AddValue("w", Constant::Scaled(levels, 0, {1}))}},
         {{"groups", net.c.Int(groups)}});
  Compare(net, groups == 1 ? "conv_int8" : "depthwise_int8", {{1, 112, 4, 5}});
  const auto terms = static_cast<float>(shape.Product(1, 4));
  CHECK(
      Runner(net.graph, {.delegates = {simd::MakeSimdDelegate()}}).Run({1, 112, 3, 3})[0].values ==
      std::vector<float>(112, terms * static_cast<float>(weight) * (sign < 0 ? -128.F : 127.F)));
}

TEST_CASE("levels stream through a chain, with wide rows in pieces") {
  Net net;
  ir::ValueId y = FakeQuantize(net, NarrowConv(net, InputLevels(net), {3, 32, 3}), 64);
  y = FakeQuantize(net, NarrowConv(net, y, {32, 32, 3, 1, 32}), 64);
  NarrowConv(net, y, {32, 16});
  Compare(net, "streamed split_rows", {{1, 3, 40, 130}});
}

TEST_CASE("a residual is added from its levels, or from floats") {
  const bool from_levels = GENERATE(true, false);
  const int channels = GENERATE(6, 16, 70);
  const int64_t stride = GENERATE(1, 50);  // The second makes a pixel, which must be broadcast.
  Net net;
  const ir::ValueId floats = NarrowConv(net, InputLevels(net), {4, channels});
  const ir::ValueId levels = FakeQuantize(net, floats, 64);
  ir::ValueId y = NarrowConv(net, levels, {channels, channels, 1, stride});
  y = net.Op("elementwise_add", {{"X", y}, {"Y", from_levels ? levels : floats}});
  NarrowConv(net, FakeQuantize(net, net.Op("relu", {{"X", y}}), 16), {channels, 8});
  Compare(net,
          fmt::format("levels {}residual_levels {}broadcast_residual !dequantize",
                      from_levels ? "" : "!", stride > 1 ? "" : "!"),
          {{2, 4, 5, 7}});
}

TEST_CASE("a map of channels joins the quantiser after it") {
  const bool after_pool = GENERATE(true, false);
  const int channels = GENERATE(3, 24, 80);
  Net net;
  ir::ValueId y = net.Op("relu", {{"X", NarrowConv(net, InputLevels(net), {4, channels})}});
  if (after_pool) {
    y = net.Op("pool2d", {{"X", y}},
               {{"pooling_type", net.c.Str("max")}, {"ksize", net.c.Ints({2, 2})}});
  }
  y = net.Op("elementwise_mul", {{"X", y}, {"Y", Eighths(net, {1, channels, 1, 1}, 1, 16)}});
  y = net.Op("elementwise_add", {{"X", y}, {"Y", Eighths(net, {1, channels, 1, 1})}});
  NarrowConv(net, FakeQuantize(net, y, 64), {channels, 8});
  CHECK(Compare(net, after_pool ? "pool !levels" : "levels_by_channel", {{1, 4, 6, 11}})
            .find("elementwise") == std::string::npos);
}

TEST_CASE("a resize and a concatenation store levels") {
  const int channels = GENERATE(6, 24, 72);
  const bool adds = GENERATE(true, false);
  const bool by_channel = GENERATE(true, false);
  Net net;
  const ir::ValueId x = InputLevels(net);
  const ir::ValueId large = NarrowConv(net, x, {4, channels});
  ir::ValueId y = net.Op(
      "nearest_interp_v2", {{"X", NarrowConv(net, x, {4, channels, 1, 2})}},
      {{"scale", net.c.Floats(std::vector<double>{2, 2})}, {"align_corners", net.c.Bool(false)}});
  y = adds ? net.Op("elementwise_add", {{"X", y}, {"Y", large}})
           : net.Op("concat", {{"X", large}, {"X", y}}, {{"axis", net.c.Int(1)}});
  const int joined = adds ? channels : 2 * channels;
  if (by_channel) y = net.Op("elementwise_add", {{"X", y}, {"Y", Eighths(net, {1, joined, 1, 1})}});
  NarrowConv(net, FakeQuantize(net, y, 32), {joined, 8});
  const std::string steps =
      Compare(net, by_channel ? "levels_by_channel" : "levels", {{2, 4, 4, 38}});
  CHECK(steps.find(adds ? "nearest+conv1x1_int8" : "join+conv1x1_int8") != std::string::npos);
}

TEST_CASE("the mean after an integer layer that widens is taken of its levels") {
  Net net;
  const ir::ValueId x = NarrowConv(net, InputLevels(net), {6, 40});
  const ir::ValueId mean = net.Op("pool2d", {{"X", x}},
                                  {{"pooling_type", net.c.Str("avg")},
                                   {"ksize", net.c.Ints({1, 1})},
                                   {"global_pooling", net.c.Bool(true)}});
  net.Op("elementwise_mul", {{"X", x}, {"Y", mean}});
  CHECK(Compare(net, "fused_mean", {{2, 6, 5, 7}}, EveryInteger, 1e-5) ==
        "channels_last+quantize dequantize+mean conv1x1 conv1x1_int8+gate channels_first");
}

TEST_CASE("a gate stores levels") {
  const int channels = GENERATE(6, 40, 136);
  Net net;
  const ir::ValueId x = NarrowConv(net, InputLevels(net), {4, channels});
  ir::ValueId gate = net.Op("pool2d", {{"X", x}},
                            {{"pooling_type", net.c.Str("max")},
                             {"ksize", net.c.Ints({1, 1})},
                             {"global_pooling", net.c.Bool(true)}});
  gate = net.Op("floor", {{"X", gate}});
  const ir::ValueId y = net.Op("elementwise_mul", {{"X", x}, {"Y", gate}});
  NarrowConv(net, FakeQuantize(net, y, 32), {channels, 8});
  CHECK(Compare(net, "levels", {{2, 4, 3, 41}}).find("gate+conv1x1_int8") != std::string::npos);
}

TEST_CASE("levels that other nodes read become floats for them") {
  const int channels = GENERATE(5, 8);
  Net net;
  const ir::ValueId levels =
      FakeQuantize(net, NarrowConv(net, InputLevels(net), {4, channels}), 32);
  const ir::ValueId y = NarrowConv(net, levels, {channels, 4});
  net.Op("abs", {{"X", levels}});
  net.graph.outputs.insert(net.graph.outputs.end(), {y, levels});
  Compare(net, "dequantize levels", {{2, 4, 3, 9}});
}

TEST_CASE("a transposed convolution works on integers") {
  const int64_t kernel = GENERATE(2, 3, 4);
  Net net;
  net.Op("conv2d_transpose",
         {{"Input", InputLevels(net)},
          {"Filter", NarrowWeights(net, {50, 7, kernel, kernel}, 1)},
          {"Bias", Eighths(net, {7})}},
         {{"strides", net.c.Ints({2, 2})}});
  Compare(net, kernel == 2 ? "conv1x1_int8 spread" : "conv_int8 spread", {{1, 50, 4, 6}});
}

TEST_CASE("without integer weights, quantisation is float arithmetic") {
  Net net;
  Conv(net, InputLevels(net), {8, 8});
  Compare(
      net, "conv1x1 !quantize", {{1, 8, 4, 4}}, [] { return std::vector<simd::Settings>(1); },
      1e-5);
}

TEST_CASE("an image with other channels than its integer layer's is an error") {
  Net net;
  NarrowConv(net, InputLevels(net), {3, 8});
  Runner runner(net.graph, {.delegates = {simd::MakeSimdDelegate()}});
  CHECK_ERROR(runner.Run({1, 4, 2, 2}), kInvalidInput, "must have 3 channels");
}

ir::ValueId Product(Net& net, ir::ValueId x, ir::ValueId weights, bool transposed,
                    int64_t columns) {
  x = net.Op("matmul_v2", {{"X", x}, {"Y", weights}}, {{"trans_y", net.c.Bool(transposed)}});
  return MaybeClamp(net, net.Op("elementwise_add", {{"X", x}, {"Y", Eighths(net, {columns})}}));
}

TEST_CASE("integer matrix products are exact") {
  const unsigned seed = GENERATE(range(0U, 8U));
  CAPTURE(seed);
  Net net(3, seed);
  const int64_t depth = seed == 0 ? 128 : SomeChannels(net) + 48;
  const int64_t columns = SomeChannels(net) + 64 * net.Pick(0, 1) + 1;
  const bool transposed = seed % 2 == 0;
  const Shape shape = transposed ? Shape{columns, depth} : Shape{depth, columns};
  Product(net, InputLevels(net), NarrowWeights(net, shape, transposed ? 0 : 1), transposed,
          columns);
  CHECK(Compare(net, "bias", {{1, 1, depth}, {2, 16, depth}, {1, net.Pick(2, 220), depth}}) ==
        "matmul_int8");
}

// Multiples of 1 / `parts`, which narrow floats hold exactly.
ir::ValueId CoarseInput(Net& net, double parts) {
  return Scale(net, net.Op("floor", {{"X", Scale(net, net.x, parts)}}), 1 / parts);
}

TEST_CASE("narrow weights are widened in registers") {
  const std::string variant = GENERATE("int8_weights", "int4_weights", "float16_weights");
  const int form = GENERATE(0, 1, 2);  // A matrix, a transposed one, and a filter.
  CAPTURE(variant, form);
  Net net(form == 2 ? 4 : 2);
  const Shape shape = form == 0   ? Shape{130, 150}
                      : form == 1 ? Shape{150, 130}
                                  : Shape{150, 30, 2, 2};
  ir::ValueId weights =
      NarrowWeights(net, shape, form == 0 ? 1 : 0, variant == "int4_weights" ? 7 : 127);
  if (variant == "float16_weights") {
    std::vector<Float16> halves(shape.size());
    for (Float16& half : halves) half = Float16(static_cast<float>(net.Pick(-2047, 2047)) / 1024);
    weights = net.graph.AddValue("halves", Constant::Scaled(Constant::Of(shape, halves), 0, {1}));
  }
  const auto plain = [] { return std::vector<simd::Settings>(1); };
  if (form == 2) {
    net.Op("conv2d", {{"Input", CoarseInput(net, 4)}, {"Filter", weights}});
    Compare(net, variant, {{2, 30, 5, 6}}, plain);
  } else {
    Product(net, CoarseInput(net, 4), weights, form == 1, 150);
    Compare(net, variant, {{1, 130}, {27, 130}}, plain);
  }
}

TEST_CASE("products in bfloat16 and float16 are exact for numbers that those hold") {
  if (EveryNarrowFloat().empty()) {
    WARN("this processor has no narrow floats");
    return;
  }
  const unsigned seed = GENERATE(range(0U, 12U));
  CAPTURE(seed);
  Net net(seed % 2 == 0 ? 2 : 4, seed);
  const int64_t columns = SomeChannels(net) + 64 * net.Pick(0, 1) + 1;
  if (seed % 2 == 0) {
    const int64_t depth = SomeChannels(net) + 32;
    Product(net, CoarseInput(net, 2), Eighths(net, {depth, columns}), false, columns);
    Compare(net, "bias", {{1, depth}, {net.Pick(2, 70), depth}}, EveryNarrowFloat);
  } else {
    const int64_t in = 2 * SomeChannels(net) + 32;
    const int64_t kernel = net.Pick(1, 3);
    net.Op(
        "conv2d",
        {{"Input", CoarseInput(net, 2)}, {"Filter", Eighths(net, {columns, in, kernel, kernel})}},
        {{"strides", net.c.Ints({1, kernel})}, {"paddings", net.c.Ints({kernel / 2, 1})}});
    Compare(net, "!direct", {{2, in, 3, net.Pick(1, 20)}}, EveryNarrowFloat);
  }
}

TEST_CASE("floats are narrowed to the nearest") {
  std::mt19937 random(1);
  std::vector<float> values = {1.00390625F, 1.01171875F, -0.0F, INFINITY, 3.4e38F, NAN};
  while (values.size() < 256)
    values.push_back(std::uniform_real_distribution<float>(-9, 9)(random));
  std::vector<float> words(values.size());
  simd::NarrowFloats(Terms::kBFloat16, values.data(), std::ssize(values), words.data());
  for (size_t i = 0; i < values.size(); ++i) {
    uint16_t bits = 0;
    std::memcpy(&bits, reinterpret_cast<const char*>(words.data()) + 2 * i, 2);
    CHECK(bits == BFloat16(values[i]).bits);
  }
}

}  // namespace
}  // namespace oarlock::testing
