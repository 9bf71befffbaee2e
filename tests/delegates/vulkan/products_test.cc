// Convolutions, matrix products and attention.
#include "lite/ops/layers/attention.h"
#include "tests/delegates/vulkan/compare.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

void InParts(vulkan::Target& target) { target.favoured_parts = 6; }

TEST_CASE("each tile is right below, at and above its edges", "[quick]") {
  const size_t count =
      std::max(TestPipelines(false)->tiles().size(), TestPipelines(true)->tiles().size());
  for (int index = 0; std::cmp_less(index, count); ++index) {
    const auto favour = [index](vulkan::Target& target) {
      target.favoured_tile = index % static_cast<int>(target.tiles.size());
      target.favoured_parts = 1;
    };
    for (const int64_t channels : {3, 136}) {
      CAPTURE(index, channels);
      Net net;
      net.graph.outputs = {net.Op("relu", {{"X", Conv(net, net.x, {channels, 132})}}),
                           Conv(net, net.x, {channels, 15})};
      CompareOnDevice(net, "conv1x1", {{1, channels, 1, 15}, {1, channels, 3, 43}},
                      {.adjust_target = favour});
    }
  }
}

TEST_CASE("convolutions take any window, groups and layout") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Net net(4, seed);
    const bool transposed = seed % 3 == 0;
    const bool channels_last = net.Pick(0, 3) == 0;
    const int64_t groups = net.Pick(0, 2) == 0 ? net.Pick(2, 3) : 1;
    const int64_t in = net.Pick(0, 1) == 0 ? 4 * net.Pick(1, 4) : net.Pick(2, 9);
    const int64_t out = SomeChannels(net);
    const Shape filter = {groups * (transposed ? in : out), transposed ? out : in, net.Pick(1, 4),
                          net.Pick(2, 4)};
    const auto pair = [&](int least, int most) {
      return net.c.Ints({net.Pick(least, most), net.Pick(least, most)});
    };
    const ir::ValueId y = net.Op(transposed ? "conv2d_transpose" : "conv2d",
                                 {{"Input", net.x},
                                  {"Filter", net.Weights(filter, -0.2F, 0.2F)},
                                  {"Bias", net.Weights({groups * out})}},
                                 {{"groups", net.c.Int(groups)},
                                  {"strides", pair(1, 3)},
                                  {"dilations", pair(1, 2)},
                                  {"paddings", pair(0, 2)},
                                  {"data_format", net.c.Str(channels_last ? "NHWC" : "NCHW")}});
    net.Op("hard_swish", {{"X", y}});
    const Shape shape = {net.Pick(1, 2), groups * in, net.Pick(7, 11), net.Pick(7, 11)};
    CompareOnDevice(net, transposed ? "transposed_conv" : "conv",
                    {channels_last ? ChannelsLast(shape) : shape},
                    {.adjust_target = seed % 2 == 0 ? InParts : nullptr});
  }
}

TEST_CASE("depthwise convolutions take any window", "[quick]") {
  for (const int64_t kernel : {1, 3, 5, 7}) {
    for (const int64_t channels : {6, 12}) {
      CAPTURE(kernel, channels);
      Net net;
      Conv(net, net.x, {channels, channels, kernel, kernel == 5 ? 2 : 1, channels});
      CompareOnDevice(net, "depthwise !conv", {{2, channels, 9, 6}, {1, channels, 1, 2}});
    }
  }
}

TEST_CASE("a deep product is cut into parts, whose sum takes the post-ops", "[quick]") {
  Net net;
  const ir::ValueId x = AsImage(net, net.x, 192);
  const ir::ValueId sum = net.Op("elementwise_add", {{"X", Conv(net, x, {192, 192, 3})}, {"Y", x}});
  net.Op("relu", {{"X", sum}});
  CHECK(CompareOnDevice(net, "", {{1, 192, 3, 3}}, {.adjust_target = InParts}) ==
        "copy depthwise conv sum_of_parts");
}

TEST_CASE("a product of few rows has a kernel of its own", "[quick]") {
  for (const int64_t depth : {1, 31, 300}) {
    Net net(2);
    const ir::ValueId product =
        net.Op("matmul_v2", {{"X", net.x}, {"Y", net.Weights({depth, 37}, -0.1F, 0.1F)}});
    net.Op("elementwise_add", {{"X", product}, {"Y", net.Weights({37})}});
    CHECK(CompareOnDevice(net, "", {{1, depth}, {4, depth}}) == "matmul");
  }
}

TEST_CASE("matrix products broadcast and transpose their operands") {
  for (unsigned seed = 0; seed < 48; ++seed) {
    CAPTURE(seed);
    Net net(5, seed);
    const bool trans_x = (seed & 1) != 0;
    const bool trans_y = (seed & 2) != 0;
    const int64_t k = SomeChannels(net);
    const int64_t n = SomeChannels(net);
    const int64_t m = SomeChannels(net);
    const Shape y_shape = {net.Pick(0, 1) == 0 ? 1 : 2, net.Pick(0, 1) == 0 ? 1 : 3,
                           trans_y ? n : k, trans_y ? k : n};
    ir::ValueId y = net.Weights(y_shape, -0.3F, 0.3F);
    if ((seed & 4) != 0) {
      const ir::ValueId largest =
          net.Op("reduce_max", {{"X", net.x}}, {{"reduce_all", net.c.Bool(true)}});
      y = net.Op("elementwise_mul", {{"X", y}, {"Y", largest}});
    }
    net.Op("matmul_v2", {{"X", net.x}, {"Y", y}},
           {{"trans_x", net.c.Bool(trans_x)}, {"trans_y", net.c.Bool(trans_y)}});
    CompareOnDevice(
        net, "matmul",
        {{2, net.Pick(1, 2), net.Pick(0, 1) == 0 ? 1 : 3, trans_x ? k : m, trans_x ? m : k}},
        {.half_tolerance = 2e-2, .adjust_target = seed % 3 == 0 ? InParts : nullptr});
  }
}

// Self-attention over [batch, tokens, 3 * heads * depth], written as Paddle exports it.
ir::ValueId SelfAttention(Net& net, int64_t heads, int64_t depth, ir::ValueId mask) {
  const ir::ValueId all =
      Transpose(net, Reshape(net, net.x, {0, 0, 3, heads, depth}), {2, 0, 3, 1, 4});
  const auto part = [&](int64_t index) {
    return net.Op("slice", {{"Input", all}},
                  {{"axes", net.c.Ints({0})},
                   {"starts", net.c.Ints({index})},
                   {"ends", net.c.Ints({index + 1})},
                   {"decrease_axis", net.c.Ints({0})}});
  };
  ir::ValueId scores =
      net.Op("matmul_v2", {{"X", part(0)}, {"Y", Transpose(net, part(1), {0, 1, 3, 2})}});
  scores = net.Op("scale", {{"X", scores}}, {{"scale", net.c.Float(1 / std::sqrt(depth))}});
  if (mask != ir::kNoValue) scores = net.Op("elementwise_add", {{"X", scores}, {"Y", mask}});
  const ir::ValueId out =
      net.Op("matmul_v2", {{"X", net.Op("softmax", {{"X", scores}})}, {"Y", part(2)}});
  return Reshape(net, Transpose(net, out, {0, 2, 1, 3}), {0, 0, heads * depth});
}

TEST_CASE("attention is one dispatch, which reads and writes the heads in place", "[quick]") {
  for (const int64_t depth : {15, 72}) {
    CAPTURE(depth);
    Net net(3);
    net.optimize = true;
    SelfAttention(net, 2, depth, ir::kNoValue);
    CHECK(CompareOnDevice(net, "", {{2, 1, 6 * depth}, {1, 70, 6 * depth}}) == "attention");
  }
}

TEST_CASE("attention takes a mask that hides whole blocks of keys") {
  Net net(3);
  net.optimize = true;
  std::vector<float> mask(131, 0.5);
  std::fill_n(mask.begin(), 70, -INFINITY);
  SelfAttention(net, 1, 8, Values(net, {131}, mask));
  CHECK(CompareOnDevice(net, "", {{2, 131, 24}}) == "attention");
}

TEST_CASE("causal attention lines its queries up with the first key or the last") {
  for (const ops::Causal causal : {ops::Causal::kFromFirstKey, ops::Causal::kToLastKey}) {
    Net net(3);
    net.Op("scaled_attention",
           {{"Q", net.x}, {"K", net.Weights({1, 90, 8})}, {"V", net.Weights({2, 90, 5})}},
           {{"causal", net.c.Int(static_cast<int>(causal))}});
    CompareOnDevice(net, "attention", {{2, 90, 8}, {2, 19, 8}});
  }
}

}  // namespace
}  // namespace oarlock::testing
