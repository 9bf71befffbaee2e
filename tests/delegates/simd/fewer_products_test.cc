// The ways of doing less arithmetic, held against the reference kernels on the graph as written.
#include <cmath>

#include "tests/delegates/simd/compare.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

ir::ValueId WindowConv(Net& net, ir::ValueId x, const Shape& filter, const Shape& paddings,
                       const Shape& dilations = {1, 1}) {
  const float bound = std::sqrt(3.0F / static_cast<float>(filter.Product(1, 4)));
  return net.Op(
      "conv2d",
      {{"Input", x},
       {"Filter", net.Weights(filter, -bound, bound)},
       {"Bias", net.Weights({filter[0]})}},
      {{"paddings", net.c.Ints(paddings.dims())}, {"dilations", net.c.Ints(dilations.dims())}});
}

ir::ValueId Add(Net& net, ir::ValueId x, ir::ValueId y) {
  return net.Op("elementwise_add", {{"X", x}, {"Y", y}});
}

TEST_CASE("Winograd's algorithm for large, one-sided and dilated windows", "[large]") {
  const auto [height, width] = GENERATE(table<int, int>(
      {{5, 5}, {7, 7}, {9, 9}, {4, 6}, {3, 5}, {1, 7}, {9, 1}, {1, 13}, {3, 3}, {1, 3}, {3, 1}}));
  Net net(4, GENERATE(range(0, 2)) + 2 * height * width);
  const int in = net.Pick(61, 65);
  const Shape dilations{net.Pick(1, 2), net.Pick(1, 2)};
  const Shape paddings{height / 2 * dilations[0], (height - 1) / 2 * dilations[0],
                       width / 2 * dilations[1], (width - 1) / 2 * dilations[1]};
  // The layer before it streams its rows, and gives it a residual.
  const ir::ValueId skip = Conv(net, net.x, {3, 79});
  SomeActivation(net, Add(net,
                          WindowConv(net, Conv(net, net.x, {3, in}), {79, in, height, width},
                                     paddings, dilations),
                          skip));
  CompareWithReference(
      net, std::max(height, width) > 3 ? "winograd_wide residual" : "winograd4 residual",
      {{1, 3, net.Pick(22, 24), net.Pick(30, 32)}}, 5e-4);
}

TEST_CASE("a filter with an outlier among its weights is computed directly") {
  const float outlier = GENERATE(-1.F, -1e8F);
  Net net(4, 0);
  const Shape shape{32, 32, 3, 3};
  std::vector<float> weights(shape.size(), 0.01F);
  weights[100] = outlier;
  const ir::ValueId filter = net.graph.AddValue("filter", Constant::Of(shape, weights));
  // Where the outlier meets a zero, the result is an ordinary one. The relu drops the others.
  const ir::ValueId x = net.Op("relu", {{"X", net.x}});
  net.Op("relu", {{"X", net.Op("conv2d", {{"Input", x}, {"Filter", filter}})}});
  CompareWithReference(net, outlier == -1 ? "winograd4" : "direct !winograd4", {{1, 32, 26, 26}});
}

TEST_CASE("Winograd's wide tiles at the edges of small images") {
  Net net(4, GENERATE(range(0, 4)));
  const int kernel = net.Pick(0, 1) == 0 ? 5 : 9;
  WindowConv(net, net.x, {30, 31, kernel, kernel},
             {net.Pick(2, 4), net.Pick(2, 4), net.Pick(2, 4), net.Pick(2, 4)});
  CompareWithReference(net, "winograd_wide", {{2, 31, net.Pick(13, 15), net.Pick(13, 15)}});
}

TEST_CASE(
    "a 1x1 convolution multiplies each joined image where it lies, and before it is enlarged") {
  Net net(4, GENERATE(range(0, 6)));
  const auto resize = [&](ir::ValueId x) {
    return net.Op(net.Pick(0, 1) == 0 ? "nearest_interp_v2" : "bilinear_interp_v2", {{"X", x}},
                  {{"out_h", net.c.Int(12)},
                   {"out_w", net.c.Int(20)},
                   {"align_corners", net.c.Bool(net.Pick(0, 1) == 0)}});
  };
  const int out = SomeChannels(net);
  const auto join = [&](ir::Graph::Operands parts, int channels) {
    return SomeActivation(
        net, Conv(net, net.Op("concat", parts, {{"axis", net.c.Int(1)}}), {channels, out}));
  };
  const ir::ValueId whole = Conv(net, net.x, {3, 7});
  const ir::ValueId half = Conv(net, net.x, {3, 25, 3, 2});
  const ir::ValueId narrow = Conv(net, net.x, {3, 4, 3, 2});
  net.graph.outputs = {
      join({{"X", resize(half)}, {"X", whole}, {"X", resize(narrow)}, {"X", resize(half)}}, 61),
      join({{"X", whole}, {"X", resize(whole)}}, 14), Conv(net, resize(half), {25, out})};
  CompareWithReference(net, "multiplied_first summed_parts !join !nearest !bilinear",
                       {{2, 3, 12, 20}, {0, 3, 12, 20}});
}

TEST_CASE("two convolutions read one concatenation without storing it") {
  Net net;
  const ir::ValueId joined =
      net.Op("concat", {{"X", Conv(net, net.x, {3, 400})}, {"X", Conv(net, net.x, {3, 9})}},
             {{"axis", net.c.Int(1)}});
  net.graph.outputs = {Conv(net, Conv(net, joined, {409, 64}), {64, 64, 3, 1, 64}),
                       Conv(net, joined, {409, 5})};
  CompareWithReference(net, "summed_parts gaps !join", {{1, 3, 5, 7}});
}

TEST_CASE("convolutions whose results are added become one, if one window holds the others") {
  Net net;
  net.optimize = true;
  const ir::ValueId square = WindowConv(net, net.x, {6, 3, 5, 5}, {2, 2});
  const ir::ValueId sum = Add(net, square, WindowConv(net, net.x, {6, 3, 5, 1}, {2, 0}));
  SECTION("centred") {
    Add(net, WindowConv(net, net.x, {6, 3, 1, 3}, {0, 1}), sum);
    CHECK(CompareWithReference(net, "!residual", {{2, 3, 7, 9}}) ==
          "channels_last+conv channels_first");
  }
  SECTION("off centre") {
    Add(net, sum, WindowConv(net, net.x, {6, 3, 2, 3}, {1, 0, 0, 2}));
    CompareWithReference(net, "!residual", {{2, 3, 7, 9}});
  }
  SECTION("reaching outside") {
    Add(net, sum, WindowConv(net, net.x, {6, 3, 1, 4}, {0, 0, 3, 0}));
    CompareWithReference(net, "residual", {{2, 3, 7, 9}});
  }
}

TEST_CASE("a 1x1 convolution merges with the one before it, where that is less work") {
  Net net;
  net.optimize = true;
  const int middle = GENERATE(2, 20);
  Conv(net, Conv(net, net.x, {4, middle, 3, 2}), {middle, 10});
  CompareWithReference(net, middle == 2 ? "conv1x1" : "!conv1x1", {{2, 4, 7, 9}});
}

TEST_CASE("an image that Paddle pads as a volume stays an image") {
  Net net;
  net.optimize = true;
  const std::string mode = GENERATE("constant", "reflect");
  const double value = GENERATE(0, 1);
  const ir::ValueId volume =
      net.Op("unsqueeze2", {{"X", Conv(net, net.x, {3, 5})}}, {{"axes", net.c.Ints({2})}});
  const ir::ValueId padded = net.Op("pad3d", {{"X", volume}},
                                    {{"paddings", net.c.Ints({0, 1, 2, 3, 0, 0})},
                                     {"mode", net.c.Str(mode)},
                                     {"value", net.c.Float(value)}});
  Conv(net, net.Op("squeeze2", {{"X", padded}}, {{"axes", net.c.Ints({2})}}), {5, 4, 3});
  CHECK(CompareWithReference(net, "conv", {{2, 3, 5, 6}}) ==
        (mode == "constant" && value == 0 ? "channels_last+conv1x1+conv channels_first"
                                          : "channels_last+conv1x1 pad2d conv channels_first"));
}

}  // namespace
}  // namespace oarlock::testing
