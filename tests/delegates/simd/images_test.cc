// The layers and their chains, held against the reference kernels.
#include "tests/delegates/simd/compare.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

ir::ValueId Binary(Net& net, std::string_view type, ir::ValueId x, ir::ValueId y) {
  return net.Op(type, {{"X", x}, {"Y", y}});
}

ir::ValueId GlobalMean(Net& net, ir::ValueId x) {
  return net.Op("pool2d", {{"X", x}},
                {{"pooling_type", net.c.Str("avg")}, {"global_pooling", net.c.Bool(true)}});
}

ir::ValueId Resize(Net& net, std::string_view type, ir::ValueId x, double scale) {
  const std::vector<double> scales = {scale, scale};
  return net.Op(type, {{"X", x}},
                {{"scale", net.c.Floats(scales)},
                 {"align_corners", net.c.Bool(net.Pick(0, 1) == 0)},
                 {"align_mode", net.c.Int(net.Pick(0, 1))}});
}

ir::ValueId SqueezeExcite(Net& net, ir::ValueId x, int channels) {
  const ir::ValueId squeezed =
      net.Op("relu", {{"X", Conv(net, GlobalMean(net, x), {channels, 3})}});
  return Binary(net, "elementwise_mul", x,
                net.Op("hard_sigmoid", {{"X", Conv(net, squeezed, {3, channels})}}));
}

// A layer that keeps the number of channels and, unless `resizes`, the height and width.
ir::ValueId SomeLayer(Net& net, ir::ValueId x, int channels, bool resizes) {
  const int stride = resizes ? net.Pick(1, 2) : 1;
  switch (net.Pick(0, resizes ? 8 : 4)) {
    case 0:
      return Conv(net, x, {channels, channels, 1, stride});
    case 1:
      return Conv(net, x, {channels, channels, 3, stride});
    case 2:
      return Conv(net, x, {channels, channels, net.Pick(1, 3) * 2 + 1, stride, channels});
    case 3:
      return SqueezeExcite(net, x, channels);
    case 4:
      return Binary(net, "elementwise_add", SomeLayer(net, x, channels, false), x);
    case 5:
      return net.Op("pool2d", {{"X", x}},
                    {{"pooling_type", net.c.Str("max")},
                     {"ksize", net.c.Ints({3, 3})},
                     {"strides", net.c.Ints({stride, stride})},
                     {"paddings", net.c.Ints({1, 1})}});
    case 6:
      return Resize(net, "bilinear_interp_v2", x, stride == 1 ? 1.3 : 0.7);
    case 7:
      return Resize(net, "nearest_interp_v2", x, stride == 1 ? 1.3 : 0.7);
    default:
      return net.Op(
          "conv2d_transpose",
          {{"Input", x}, {"Filter", net.Weights({channels, channels, 3, 2}, -0.2F, 0.2F)}},
          {{"strides", net.c.Ints({stride, 1})}});
  }
}

TEST_CASE("convolutions of every geometry") {
  Net net(4, GENERATE(range(0, 150)));
  const int kind = net.Pick(0, 3);  // Dense twice, grouped, depthwise.
  const int groups = kind < 2 ? 1 : kind == 2 ? net.Pick(2, 3) : SomeChannels(net);
  const int in = kind == 3 ? 1 : SomeChannels(net);
  const int out = groups * (kind == 3 ? std::max(net.Pick(-2, 3), 1) : SomeChannels(net));
  const Shape filter{out, in, net.Pick(1, 5), net.Pick(1, 5)};
  const ir::ValueId y = net.Op(
      "conv2d",
      {{"Input", net.x},
       {"Filter", net.Weights(filter, -0.2F, 0.2F)},
       {"Bias", net.Weights({out})}},
      {{"groups", net.c.Int(groups)},
       {"strides", net.c.Ints({net.Pick(1, 3), net.Pick(1, 2)})},
       {"dilations", net.c.Ints({std::max(net.Pick(0, 2), 1), std::max(net.Pick(-2, 2), 1)})},
       {"paddings", net.c.Ints({net.Pick(0, 3), net.Pick(0, 3), net.Pick(0, 3), net.Pick(0, 3)})}});
  SomeActivation(net, y);
  const std::string steps = CompareWithReference(net, {{1, in * groups, 9, net.Pick(9, 36)},
                                                       {2, in * groups, net.Pick(9, 12), 9},
                                                       {0, in * groups, 9, 9}});
  CHECK(steps.starts_with("channels_last+"));
}

TEST_CASE("3x3 convolutions, which take Winograd's way at some sizes") {
  Net net(4, GENERATE(range(0, 30)));
  const int in = SomeChannels(net) + 8;
  const int out = SomeChannels(net) + 8;
  const ir::ValueId skip = Conv(net, net.x, {in, out});
  SomeActivation(net, Binary(net, "elementwise_add",
                             SomeActivation(net, Conv(net, net.x, {in, out, 3})), skip));
  CompareWithReference(net,
                       {{1, in, net.Pick(1, 7), net.Pick(1, 7)},
                        {2, in, 6, 6},
                        {1, in, net.Pick(12, 19), net.Pick(12, 40)}},
                       5e-4);
}

TEST_CASE("wide layers on small images, which threads share by channels") {
  Net net;
  GlobalMean(net, Conv(net, Conv(net, net.x, {64, 100, 3}), {100, 130}));
  CompareWithReference(net, {{1, 64, 7, 7}, {1, 64, 1, 1}});
}

TEST_CASE("transposed convolutions") {
  Net net(4, GENERATE(range(0, 40)));
  const Shape filter{SomeChannels(net), SomeChannels(net), net.Pick(2, 5), net.Pick(2, 4)};
  const int down = net.Pick(1, 3);
  const int across = net.Pick(1, 3);
  const ir::ValueId y = net.Op(
      "conv2d_transpose",
      {{"Input", net.x},
       {"Filter", net.Weights(filter, -0.2F, 0.2F)},
       {"Bias", net.Weights({filter[1]})}},
      {{"strides", net.c.Ints({down, across})},
       {"paddings", net.c.Ints({net.Pick(0, 2), net.Pick(0, 1), net.Pick(0, 2), net.Pick(0, 1)})},
       {"output_padding", net.c.Ints({net.Pick(0, down - 1), net.Pick(0, across - 1)})}});
  SomeActivation(net, y);
  CHECK(CompareWithReference(net, {{2, filter[0], 3, net.Pick(3, 14)}}).find("spread") !=
        std::string::npos);
}

TEST_CASE("pooling") {
  Net net(4, GENERATE(range(0, 50)));
  net.Op("pool2d", {{"X", net.x}},
         {{"pooling_type", net.c.Str(net.Pick(0, 1) == 0 ? "max" : "avg")},
          {"ksize", net.c.Ints({net.Pick(1, 4), net.Pick(1, 4)})},
          {"strides", net.c.Ints({net.Pick(1, 3), net.Pick(1, 3)})},
          {"paddings", net.c.Ints({net.Pick(0, 1), net.Pick(0, 1)})},
          {"ceil_mode", net.c.Bool(net.Pick(0, 1) == 0)},
          {"exclusive", net.c.Bool(net.Pick(0, 1) == 0)},
          {"adaptive", net.c.Bool(net.Pick(0, 3) == 0)},
          {"global_pooling", net.c.Bool(net.Pick(0, 5) == 0)}});
  const std::string steps =
      CompareWithReference(net, {{2, SomeChannels(net), net.Pick(4, 9), net.Pick(4, 9)}});
  CHECK(steps.starts_with("channels_last+"));
}

TEST_CASE("chains of layers on images that are large enough to be streamed") {
  Net net(4, GENERATE(range(0, 40)));
  const int channels = net.Pick(9, 18);
  ir::ValueId y = Conv(net, net.x, {3, channels, 3});
  for (int i = 0; i < 4; ++i) y = SomeActivation(net, SomeLayer(net, y, channels, true));
  CompareWithReference(net, {{1, 3, net.Pick(90, 130), net.Pick(40, 50)}, {2, 3, 17, 16}}, 2e-3);
}

TEST_CASE("a depthwise layer of 64 channels reads an image with gaps between its pixels") {
  Net net(4, GENERATE(range(0, 6)));
  const ir::ValueId wide = SomeActivation(net, Conv(net, net.x, {3, 64, net.Pick(0, 1) * 2 + 1}));
  Conv(net, wide, {64, 64, net.Pick(1, 3) * 2 + 1, net.Pick(1, 2), 64});
  CompareWithReference(net, {{2, 3, 5, 11}, {1, 3, 50, 21}});
}

TEST_CASE("an inverted residual block with squeeze-and-excitation is three chains") {
  Net net;
  const ir::ValueId in = Conv(net, net.x, {3, 8});
  const ir::ValueId wide =
      Conv(net, net.Op("hard_swish", {{"X", Conv(net, in, {8, 40})}}), {40, 40, 5, 1, 40});
  Binary(net, "elementwise_add", in, Conv(net, SqueezeExcite(net, wide, 40), {40, 8}));
  CHECK(CompareWithReference(net, {{2, 3, 50, 30}}) ==
        "channels_last+conv1x1 conv1x1+depthwise+mean conv1x1+conv1x1 gate+conv1x1 channels_first");
}

TEST_CASE("the mean of a widening 1x1 convolution is taken before it") {
  Net net;
  const ir::ValueId wide = Conv(net, net.x, {5, 24});
  Binary(net, "elementwise_add", wide, SqueezeExcite(net, wide, 24));
  CHECK(CompareWithReference(net, {{2, 5, 50, 30}}) ==
        "channels_last+mean conv1x1+conv1x1+conv1x1 conv1x1+gate channels_first");
}

TEST_CASE("a residual of another shape is broadcast") {
  Net net;
  const ir::ValueId small = GlobalMean(net, Conv(net, net.x, {3, 9}));
  const ir::ValueId y = net.Op("relu", {{"X", Conv(net, net.x, {3, GENERATE(1, 9), 3})}});
  const ir::ValueId sum = net.Op("tanh", {{"X", Binary(net, "elementwise_add", y, small)}});
  net.graph.outputs = {GlobalMean(net, sum), Conv(net, sum, {9, 2})};
  CompareWithReference(net, {{2, 3, 5, 7}, {1, 3, 1, 1}});
}

TEST_CASE("a concatenation reads through the resizes before it") {
  Net net;
  const ir::ValueId half = Conv(net, net.x, {3, 5, 3, 2});
  const ir::ValueId joined =
      net.Op("concat",
             {{"X", Resize(net, "nearest_interp_v2", half, 2)}, {"X", Conv(net, net.x, {3, 12})}},
             {{"axis", net.c.Int(1)}});
  Conv(net, joined, {17, 4, 3});
  CHECK(CompareWithReference(net, {{2, 3, 60, 40}}).find(" join+conv ") != std::string::npos);
  CHECK_ERROR(
      Runner(net.graph, OptionsFor(DelegateParams().Set("use_simd", true))).Run({1, 3, 5, 4}),
      kInvalidInput, "[1, 12, 5, 4]");
}

TEST_CASE("ops that follow an image keep it channels last") {
  Net net;
  const ir::ValueId y = Conv(net, net.x, {3, 10});
  const auto channels = [&](float least) { return net.Weights({10}, least, 2); };
  net.graph.outputs = {
      net.Op("batch_norm", {{"X", y},
                            {"Scale", channels(-2)},
                            {"Bias", channels(-2)},
                            {"Mean", channels(-2)},
                            {"Variance", channels(1)}}),
      net.Op("prelu", {{"X", y}, {"Alpha", channels(-2)}}, {{"mode", net.c.Str("channel")}}),
      net.Op("prelu", {{"X", y}, {"Alpha", net.Weights({1}, 0, 1)}}),
      net.Op("softmax", {{"X", y}}, {{"axis", net.c.Int(1)}}),
      net.Op("elementwise_sub", {{"X", channels(-2)}, {"Y", y}}, {{"axis", net.c.Int(1)}}),
      Binary(net, "elementwise_max", y, net.Weights({4, 6})),
      net.Op("concat", {{"X", y}, {"X", y}}, {{"axis", net.c.Int(-1)}}),
      net.Op("slice", {{"Input", y}},
             {{"axes", net.c.Ints({1, 2})},
              {"starts", net.c.Ints({3, 1})},
              {"ends", net.c.Ints({8, 3})}}),
      net.Op("transpose2", {{"X", y}}, {{"axis", net.c.Ints({2, 1, 3, 0})}}),
      net.Op("reduce_mean", {{"X", y}}, {{"dim", net.c.Ints({2, -1})}}),
      net.Op("cast", {{"X", net.Op("shape", {{"Input", y}})}}, {{"out_dtype", net.c.Int(5)}}),
  };
  CHECK(CompareWithReference(net, {{2, 3, 4, 6}}).find("shape_view") != std::string::npos);
}

TEST_CASE("an input that the model itself turns channels first is not turned back") {
  Net net;
  const ir::ValueId image =
      net.Op("transpose2", {{"X", net.x}}, {{"axis", net.c.Ints({0, 3, 1, 2})}});
  const ir::ValueId mean = net.Op("reduce_mean", {{"X", image}}, {{"dim", net.c.Ints({2, 3})}});
  net.graph.outputs = {mean, Conv(net, image, {5, 10, 3})};
  CHECK(CompareWithReference(net, {{2, 4, 6, 5}}).find("channels_last") == std::string::npos);
}

TEST_CASE("what the reference kernels refuse, the delegate refuses") {
  Net net;
  const ir::ValueId y = Conv(net, net.x, {3, 4});
  const auto batch_norm = [&](int64_t count, const char* layout) {
    const ir::ValueId part = net.Weights({count}, 1, 2);
    net.Op("batch_norm",
           {{"X", y}, {"Scale", part}, {"Bias", part}, {"Mean", part}, {"Variance", part}},
           {{"data_layout", net.c.Str(layout)}});
  };
  SECTION("one slope for four channels") {
    net.Op("prelu", {{"X", y}, {"Alpha", net.Weights({1}, 0, 1)}},
           {{"mode", net.c.Str("channel")}});
  }
  SECTION("indices as bools") {
    net.Op("arg_max", {{"X", y}}, {{"axis", net.c.Int(1)}, {"dtype", net.c.Int(0)}});
  }
  SECTION("statistics of one channel") { batch_norm(1, "NCHW"); }
  SECTION("a layout that means nothing") { batch_norm(4, "SAME"); }
  SECTION("a layout with the channels last") { batch_norm(4, "NLC"); }
  runtime::PlanOptions options = OptionsFor(DelegateParams().Set("use_simd", true));
  options.optimize = true;
  CHECK_THROWS_AS(Runner(net.graph, OptionsFor()).Run({1, 3, 2, 2}), Error);
  CHECK_THROWS_AS(Runner(net.graph, options).Run({1, 3, 2, 2}), Error);
}

TEST_CASE("arg_max over the channels gives the first of equal values") {
  Net net;
  const ir::ValueId found =
      net.Op("arg_max", {{"X", net.Op("round", {{"X", net.x}})}},
             {{"axis", net.c.Int(1)}, {"keepdims", net.c.Bool(GENERATE(false, true))}});
  net.Op("cast", {{"X", found}}, {{"out_dtype", net.c.Int(5)}});
  CHECK(CompareWithReference(net, {{2, 21, 3, 70}, {1, 1, 2, 2}}, 0).find("arg_max") !=
        std::string::npos);
}

TEST_CASE("tangled graphs") {
  Net net;
  net.graph = RandomGraph(GENERATE(range(0, 30)), 30);
  CompareWithReference(net, {{2, 4, 6, 5}}, 1e-3);
}

}  // namespace
}  // namespace oarlock::testing
