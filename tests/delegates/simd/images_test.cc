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

enum class Kind : uint8_t {
  kPointwise,
  kDense,
  kDepthwise,
  kGate,
  kResidual,
  kPool,
  kBilinear,
  kNearest,
  kTransposed
};

// A layer that keeps the number of channels. Those up to kResidual keep the height and width too,
// if `stride` is 1.
ir::ValueId AddLayer(Net& net, Kind kind, ir::ValueId x, int channels, int stride) {
  switch (kind) {
    case Kind::kPointwise:
      return Conv(net, x, {channels, channels, 1, stride});
    case Kind::kDense:
      return Conv(net, x, {channels, channels, 3, stride});
    case Kind::kDepthwise:
      return Conv(net, x, {channels, channels, net.Pick(1, 3) * 2 + 1, stride, channels});
    case Kind::kGate:
      return SqueezeExcite(net, x, channels);
    case Kind::kResidual:
      return Binary(net, "elementwise_add",
                    AddLayer(net, static_cast<Kind>(net.Pick(0, 4)), x, channels, 1), x);
    case Kind::kPool:
      return net.Op("pool2d", {{"X", x}},
                    {{"pooling_type", net.c.Str("max")},
                     {"ksize", net.c.Ints({3, 3})},
                     {"strides", net.c.Ints({stride, stride})},
                     {"paddings", net.c.Ints({1, 1})}});
    case Kind::kBilinear:
      return Resize(net, "bilinear_interp_v2", x, stride == 1 ? 1.3 : 0.7);
    case Kind::kNearest:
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
  const Shape strides{net.Pick(1, 3), net.Pick(1, 2)};
  const Shape dilations{std::max(net.Pick(0, 2), 1), std::max(net.Pick(-2, 2), 1)};
  const ir::ValueId y = net.Op(
      "conv2d",
      {{"Input", net.x},
       {"Filter", net.Weights(filter, -0.2F, 0.2F)},
       {"Bias", net.Weights({out})}},
      {{"groups", net.c.Int(groups)},
       {"strides", net.c.Ints(strides.dims())},
       {"dilations", net.c.Ints(dilations.dims())},
       {"paddings", net.c.Ints({net.Pick(0, 3), net.Pick(0, 3), net.Pick(0, 3), net.Pick(0, 3)})}});
  SomeActivation(net, y);
  std::string variants = "direct";
  if (groups > 1 && in == 1) {
    const bool unrolled = (filter[3] == 3 || filter[3] == 5) && dilations[1] == 1;
    variants = fmt::format("depthwise {} {}", unrolled ? "unrolled" : "any_window",
                           out > groups ? "repeat" : "!repeat");
  } else if (groups == 1 && std::max(filter[2], filter[3]) >= 3 && strides[0] == strides[1]) {
    variants = "conv";  // Direct or Winograd, by the width of the vectors.
  }
  if (groups == 1 && in <= 4 && in * filter[2] <= 12 && filter[3] == 3 && dilations[1] == 1) {
    variants = "planar_conv";
  }
  CompareWithReference(net, variants,
                       {{1, in * groups, 9, net.Pick(9, 36)},
                        {2, in * groups, net.Pick(9, 12), 9},
                        {0, in * groups, 9, 9}});
}

TEST_CASE("a first convolution reads the planes of its input") {
  const int64_t channels = GENERATE(3, 8, 16, 21);
  const int stride = GENERATE(1, 2);
  Net net(4, GENERATE(range(0, 3)));
  const int64_t in = net.Pick(1, 4);
  const auto conv = [&] { return Conv(net, net.x, {in, channels, 3, stride}); };
  const ir::ValueId skip = conv();
  SomeActivation(net, Binary(net, "elementwise_add", net.Op("relu", {{"X", conv()}}), skip));
  CompareWithReference(net, "planar_conv residual !channels_last",
                       {{2, in, 1, 1}, {1, in, 4, net.Pick(2, 36)}, {1, in, 3, net.Pick(97, 130)}});
}

// A row of a panel holds two terms where a vector has 16 floats.
TEST_CASE("layers whose channels end in half a vector") {
  const int64_t out = GENERATE(5, 8, 24, 37, 56, 88);
  const auto [in, kernel] = GENERATE(table<int, int>({{16, 1}, {790, 1}, {26, 2}, {30, 3}}));
  Net net;
  const ir::ValueId skip = Conv(net, net.x, {in, out, kernel});
  const ir::ValueId y = net.Op("hard_swish", {{"X", Conv(net, net.x, {in, out, kernel})}});
  Binary(net, "elementwise_add", y, skip);
  CompareWithReference(net, "residual", {{1, in, 1, 1}, {1, in, 3, 5}, {1, in, 2, 11}}, 5e-4);
}

TEST_CASE("one pixel takes several panels at once") {
  Net net;
  const int64_t in = GENERATE(18, 390);
  Conv(net, net.x, {in, GENERATE(49, 104, 150, 184, 192, 200, 250)});
  CompareWithReference(net, "conv1x1", {{1, in, 1, 1}});
}

TEST_CASE("a chain goes on through the sum of a feature pyramid") {
  Net net(4, GENERATE(range(0, 4)));
  const int64_t channels = SomeChannels(net);
  const ir::ValueId small = Conv(net, net.x, {5, channels, 1, 2});
  const ir::ValueId large = Conv(net, net.x, {5, channels});
  const ir::ValueId sum =
      Binary(net, "elementwise_add", large, Resize(net, "nearest_interp_v2", small, 2));
  Conv(net, SomeActivation(net, sum), {channels, 4, 3});
  // A side of one pixel is enlarged to two, and so the other image is broadcast.
  CompareWithReference(net, "add_nearest !nearest",
                       {{2, 5, 24, 30}, {1, 5, 1, 6}, {1, 5, 4, 1}, {0, 5, 2, 2}}, 5e-4);
}

TEST_CASE("an image that is resized to one pixel is broadcast in a sum") {
  Net net;
  const ir::ValueId y = Conv(net, net.x, {5, 7});
  Binary(net, "elementwise_add", y,
         Resize(net, "nearest_interp_v2", net.Op("relu", {{"X", Conv(net, net.x, {5, 7})}}), 0.3));
  CompareWithReference(net, "add_nearest", {{2, 5, 4, 5}});
}

TEST_CASE("the unrolled depthwise loops") {
  Net net(4, GENERATE(range(0, 3)));
  const int channels = SomeChannels(net) + 1;
  const auto [kernel, stride] =
      GENERATE(table<int, int>({{3, 1}, {3, 2}, {5, 1}, {5, 2}, {7, 1}, {9, 1}}));
  Conv(net, net.x, {channels, channels, kernel, stride, channels});
  CompareWithReference(net, "unrolled !any_window",
                       {{2, channels, 6, net.Pick(1, 16)}, {1, channels, 3, 53}});
}

// A 3x3 convolution with post-ops on both sides of a residual.
void AddResidualBlock(Net& net, int in, int out) {
  const ir::ValueId skip = Conv(net, net.x, {in, out});
  const ir::ValueId y =
      net.Op(net.Pick(0, 1) == 0 ? "relu" : "tanh", {{"X", Conv(net, net.x, {in, out, 3})}});
  SomeActivation(net, Binary(net, "elementwise_add", y, skip));
}

TEST_CASE("Winograd's tiles of 4, on a large image") {
  Net net(4, GENERATE(range(0, 12)));
  const int in = net.Pick(23, 49);
  AddResidualBlock(net, in, net.Pick(23, 49));
  CompareWithReference(net, "winograd4 !winograd2",
                       {{net.Pick(1, 2), in, net.Pick(13, 19), net.Pick(17, 40)}}, 5e-4);
}

TEST_CASE("Winograd's tiles of 2, on a small image with many channels") {
  Net net(4, GENERATE(range(0, 12)));
  const int in = net.Pick(47, 65);
  AddResidualBlock(net, in, net.Pick(47, 65));
  CompareWithReference(net, "winograd2 !winograd4", {{2, in, 6, 6}, {1, in, 5, 10}, {1, in, 10, 5}},
                       5e-4);
}

TEST_CASE("Winograd's tiles for a stride of 2", "[large]") {
  Net net;
  const int64_t in = 110;
  const int64_t out = 104;
  const auto conv = [&](std::initializer_list<int64_t> paddings) {
    return net.Op("conv2d",
                  {{"Input", net.x}, {"Filter", net.Weights({out, in, 3, 3}, -0.06F, 0.06F)}},
                  {{"strides", net.c.Ints({2, 2})}, {"paddings", net.c.Ints(paddings)}});
  };
  const ir::ValueId skip = net.Op("relu", {{"X", conv({0, 2, 2, 0})}});
  SomeActivation(net, Binary(net, "elementwise_add", conv({1, 1}), skip));
  CompareWithReference(net, "winograd_strided residual", {{1, in, 46, 61}});
}

TEST_CASE("one 3x3 layer changes its algorithm with the shape") {
  Net net;
  Conv(net, net.x, {48, 48, 3});
  CompareWithReference(net, "direct winograd2 winograd4",
                       {{1, 48, 14, 14}, {1, 48, 2, 1}, {1, 48, 6, 6}, {1, 48, 16, 15}}, 5e-4);
}

TEST_CASE("a thread keeps its channels through a depthwise layer and a mean") {
  Net net;
  const ir::ValueId wide = SomeActivation(net, Conv(net, net.x, {24, 150}));
  const ir::ValueId filtered = net.Op("sigmoid", {{"X", Conv(net, wide, {150, 150, 3, 1, 150})}});
  GlobalMean(net, filtered);
  CompareWithReference(net, "kept_channels fused_mean",
                       {{1, 24, 1, 20}, {1, 24, 2, 9}, {2, 24, 5, 5}});
}

TEST_CASE("threads take stripes of a line of text") {
  Net net(4, GENERATE(range(0, 6)));
  const int64_t channels = SomeChannels(net);
  const ir::ValueId first = SomeActivation(net, Conv(net, net.x, {3, channels, 3, 2}));
  const int64_t kernel = 3 + 2 * net.Pick(0, 2);
  ir::ValueId x = SomeActivation(net, Conv(net, first, {channels, 20}));
  x = net.Op("relu", {{"X", Conv(net, x, {20, 20, kernel, 1, 20})}});
  x = net.Op("elementwise_mul", {{"X", x}, {"Y", net.Op("sigmoid", {{"X", GlobalMean(net, x)}})}});
  const bool is_apart = GENERATE(false, true);
  if (is_apart) x = net.Op("relu", {{"X", x}});
  x = net.Op("elementwise_add", {{"X", Conv(net, x, {20, channels})}, {"Y", first}});
  net.Op("pool2d", {{"X", Conv(net, x, {channels, 9})}},
         {{"ksize", net.c.Ints({2, 3})},
          {"strides", net.c.Ints({1, 2})},
          {"paddings", net.c.Ints({1, 1})}});
  CompareWithReference(
      net, fmt::format("split_columns {} residual fused_mean", is_apart ? "gate" : "gated_conv1x1"),
      {{1, 3, 4, 141}, {2, 3, 9, 190}}, 5e-4);
}

TEST_CASE("a stream goes on from one slice of its rows to the next", "[large]") {
  Net net;
  const int64_t kernel = GENERATE(3, 4, 7);
  const ir::ValueId wide = Conv(net, net.x, {20, 24, kernel});
  GlobalMean(net, Conv(net, Conv(net, wide, {24, 24, 3, 1, 24}), {24, 8}));
  CompareWithReference(net, "sliced streamed fused_mean", {{1, 20, 180, 26}}, 5e-4);
}

TEST_CASE("wide layers on small images, which threads share by channels") {
  Net net;
  GlobalMean(net, Conv(net, Conv(net, net.x, {64, 100, 3}), {100, 130}));
  CompareWithReference(net, "split_channels", {{1, 64, 7, 7}, {1, 64, 1, 1}});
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
  CompareWithReference(net, "spread", {{2, filter[0], 3, net.Pick(3, 14)}});
}

TEST_CASE("pooling") {
  Net net(4, GENERATE(range(0, 50)));
  const bool is_max = net.Pick(0, 1) == 0;
  const bool adaptive = net.Pick(0, 3) == 0;
  const bool global = net.Pick(0, 5) == 0;
  const Shape window{net.Pick(1, 4), net.Pick(1, 4)};
  net.Op("pool2d", {{"X", net.x}},
         {{"pooling_type", net.c.Str(is_max ? "max" : "avg")},
          {"ksize", net.c.Ints(window.dims())},
          {"strides", net.c.Ints({net.Pick(1, 3), net.Pick(1, 3)})},
          {"paddings", net.c.Ints({net.Pick(0, 1), net.Pick(0, 1)})},
          {"ceil_mode", net.c.Bool(net.Pick(0, 1) == 0)},
          {"exclusive", net.c.Bool(net.Pick(0, 1) == 0)},
          {"adaptive", net.c.Bool(adaptive)},
          {"global_pooling", net.c.Bool(global)}});
  const bool is_mean = !is_max && (adaptive ? !global && window.size() == 1 : global);
  CompareWithReference(net, is_mean ? "fused_mean !pool" : "pool",
                       {{2, SomeChannels(net), net.Pick(4, 9), net.Pick(4, 9)}});
}

TEST_CASE("chains of layers on images that are large enough to be streamed", "[large]") {
  Net net(4, GENERATE(range(0, 40)));
  const int channels = net.Pick(9, 18);
  // No chain is cut at the widest image, so that one is always streamed.
  ir::ValueId y = Conv(net, Conv(net, net.x, {3, 20, 3}), {20, channels});
  for (int i = 0; i < 4; ++i) {
    const auto kind = static_cast<Kind>(net.Pick(0, 8));
    y = SomeActivation(net, AddLayer(net, kind, y, channels, net.Pick(1, 2)));
  }
  CompareWithReference(net, "streamed split_rows",
                       {{1, 3, net.Pick(90, 130), net.Pick(40, 50)}, {2, 3, 17, 16}}, 2e-3);
}

TEST_CASE("each kind of layer reads bands that are streamed to it") {
  using enum Kind;
  Net net;
  AddLayer(net, GENERATE(kPointwise, kDense, kDepthwise, kPool, kBilinear, kTransposed), net.x, 10,
           GENERATE(1, 2));
  CompareWithReference(net, "streamed", {{1, 10, 101, 43}}, 5e-4);
}

// Where the caches are those of the measured core, or unknown, the budgets are the measured ones.
constexpr bool IsAsMeasured(simd::CacheBudgets budgets) {
  return budgets.elementwise_chunk() == 2048 && budgets.chain_weights() == 24'576 &&
         budgets.stored_image() == 32'768 && budgets.product_pixels() == 49'152 &&
         budgets.winograd_weights() == 262'144;
}
static_assert(IsAsMeasured(simd::CacheBudgets(kUsualCaches)));
static_assert(IsAsMeasured(simd::CacheBudgets({0, -1})));
static_assert(simd::CacheBudgets({48 << 10, 1280 << 10}).elementwise_chunk() == 3072);
static_assert(simd::CacheBudgets({48 << 10, 1280 << 10}).product_pixels() == 122'880);

TEST_CASE("the size of L2 decides which images are streamed") {
  Net net;
  Conv(net, Conv(net, net.x, {3, 16}), {16, 16, 3, 1, 16});
  const Shape small{1, 3, 32, 32};  // Its wide image has 64 KB.
  const Shape large{1, 3, 64, 48};  // 192 KB.
  CompareWithReference(net, "streamed", {small}, 1e-4, {32 << 10, 128 << 10});
  CompareWithReference(net, "depthwise !streamed", {small});
  CompareWithReference(net, "streamed", {large});
}

TEST_CASE("each kind of layer applies each post-op itself") {
  using enum Kind;
  const auto [type, post_op] = GENERATE(table<std::string, std::string>({{"relu", "at_least"},
                                                                         {"relu6", "clamp"},
                                                                         {"hard_swish", "gated"},
                                                                         {"leaky_relu", "leaky"},
                                                                         {"sigmoid", "sigmoid"},
                                                                         {"silu", "swish"},
                                                                         {"tanh", "tanh"},
                                                                         {"gelu", "gelu"},
                                                                         {"mish", "mish"}}));
  Net net;
  const Kind kind =
      GENERATE(kPointwise, kDense, kDepthwise, kPool, kBilinear, kNearest, kTransposed);
  net.Op(type, {{"X", AddLayer(net, kind, net.x, 19, 1)}});
  CompareWithReference(net, post_op + " !map", {{1, 19, 4, 11}});
}

TEST_CASE("each kind of convolution adds a residual itself") {
  const auto [variant, spec] = GENERATE(table<std::string, ConvSpec>(
      {{"direct", {33, 33}}, {"winograd4", {33, 33, 3}}, {"depthwise", {33, 33, 3, 1, 33}}}));
  Net net;
  net.Op("relu", {{"X", Binary(net, "elementwise_add", Conv(net, net.x, spec), net.x)}});
  CompareWithReference(net, variant + " residual at_least !binary !map", {{2, 33, 14, 19}}, 5e-4);
}

TEST_CASE("a depthwise layer of 64 channels reads an image with gaps between its pixels") {
  Net net(4, GENERATE(range(0, 6)));
  const ir::ValueId wide =
      net.Op(GENERATE("relu", "silu"), {{"X", Conv(net, net.x, {3, 64, net.Pick(0, 1) * 2 + 1})}});
  Conv(net, wide, {64, 64, net.Pick(1, 3) * 2 + 1, net.Pick(1, 2), 64});
  CompareWithReference(net, "gaps streamed", {{2, 3, 5, 11}, {1, 3, 50, 21}});
}

TEST_CASE("an inverted residual block with squeeze-and-excitation is three chains") {
  Net net;
  const ir::ValueId in = Conv(net, net.x, {3, 8});
  const ir::ValueId wide =
      Conv(net, net.Op("hard_swish", {{"X", Conv(net, in, {8, 40})}}), {40, 40, 5, 1, 40});
  Binary(net, "elementwise_add", in, Conv(net, SqueezeExcite(net, wide, 40), {40, 8}));
  CHECK(CompareWithReference(net, "streamed fused_mean gated gated_conv1x1 residual",
                             {{2, 3, 50, 30}}) ==
        "channels_last+conv1x1 conv1x1+depthwise+mean conv1x1+conv1x1 gated_conv1x1 "
        "channels_first");
}

TEST_CASE("a narrow 1x1 convolution takes the gate before it into its weights") {
  const int in = GENERATE(7, 40);
  const int out = GENERATE(8, 19, 56, 64, 65);
  Net net;
  const ir::ValueId x = net.Op("relu", {{"X", Conv(net, net.x, {5, in})}});
  ir::ValueId gated = SqueezeExcite(net, x, in);
  if (GENERATE(false, true)) gated = Binary(net, "elementwise_add", gated, x);
  GlobalMean(net, Conv(net, gated, {in, out}));
  CompareWithReference(net, out <= 64 ? "gated_conv1x1 !gate" : "gate !gated_conv1x1",
                       {{3, 5, 9, 30}, {1, 5, 1, 2}, {1, 5, 2, 70}});
}

TEST_CASE("the mean of a widening 1x1 convolution is taken before it") {
  Net net;
  const ir::ValueId wide = Conv(net, net.x, {5, 24});
  Binary(net, "elementwise_add", wide, SqueezeExcite(net, wide, 24));
  CHECK(CompareWithReference(net, "fused_mean gate !residual", {{2, 5, 50, 30}}) ==
        "channels_last+mean conv1x1+conv1x1+conv1x1 conv1x1+gate channels_first");
}

TEST_CASE("a residual of another shape is broadcast") {
  Net net;
  const ir::ValueId small = GlobalMean(net, Conv(net, net.x, {3, 9}));
  const ir::ValueId y = net.Op("relu", {{"X", Conv(net, net.x, {3, GENERATE(1, 9), 3})}});
  const ir::ValueId sum = net.Op("tanh", {{"X", Binary(net, "elementwise_add", y, small)}});
  net.graph.outputs = {GlobalMean(net, sum), Conv(net, sum, {9, 2})};
  CompareWithReference(net, "broadcast_residual separate_mean", {{2, 3, 5, 7}, {1, 3, 1, 1}});
}

TEST_CASE("a concatenation reads through the resizes before it") {
  Net net;
  const ir::ValueId half = Conv(net, net.x, {3, 5, 3, 2});
  const ir::ValueId joined =
      net.Op("concat",
             {{"X", Resize(net, "nearest_interp_v2", half, 2)}, {"X", Conv(net, net.x, {3, 12})}},
             {{"axis", net.c.Int(1)}});
  Conv(net, joined, {17, 4, 3});
  CHECK(CompareWithReference(net, "fused_resize !nearest streamed", {{2, 3, 60, 40}})
            .find(" join+conv ") != std::string::npos);
  CHECK_ERROR(
      Runner(net.graph, OptionsFor(DelegateParams().Set("use_simd", true))).Run({1, 3, 5, 4}),
      kInvalidInput, "[1, 12, 5, 4]");
}

TEST_CASE("a 3x3 convolution multiplies the enlarged parts of its input while they are small") {
  Net net(4, GENERATE(range(0, 6)));
  const auto part = [&](int64_t channels, int scale) {
    const ir::ValueId small = Conv(net, net.x, {5, channels, 1, scale});
    return scale == 1 ? small : Resize(net, "nearest_interp_v2", small, scale);
  };
  const int64_t first = SomeChannels(net);
  const ir::ValueId joined = net.Op(
      "concat", {{"X", part(first, 8)}, {"X", part(3, 1)}, {"X", part(9, 4)}, {"X", part(6, 2)}},
      {{"axis", net.c.Int(1)}});
  SomeActivation(net, Conv(net, joined, {first + 18, SomeChannels(net), 3}));
  CompareWithReference(net, "add_enlarged_conv fused_resize",
                       {{2, 5, 8, 8}, {1, 5, 24, 40}, {0, 5, 8, 8}}, 5e-4);
  CHECK_ERROR(
      Runner(net.graph, OptionsFor(DelegateParams().Set("use_simd", true))).Run({1, 5, 12, 8}),
      kInvalidInput, "differ outside axis 1");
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
  const std::string steps = CompareWithReference(
      net, "depthwise leaky softmax_rows binary shape_view !softmax_transposed", {{2, 3, 4, 6}});
  CHECK(steps.rfind("channels_last") == 0);
}

TEST_CASE("an input that the model itself turns channels first is not turned back") {
  Net net;
  const ir::ValueId image =
      net.Op("transpose2", {{"X", net.x}}, {{"axis", net.c.Ints({0, 3, 1, 2})}});
  const ir::ValueId mean = net.Op("reduce_mean", {{"X", image}}, {{"dim", net.c.Ints({2, 3})}});
  net.graph.outputs = {mean, Conv(net, image, {5, 10, 3})};
  CompareWithReference(net, "view separate_mean !channels_last", {{2, 4, 6, 5}});
}

TEST_CASE("an image with no pixels passes through the ops that take one") {
  Net net;
  const ir::ValueId part = net.Weights({3}, 1, 2);
  const ir::ValueId y =
      net.Op("batch_norm",
             {{"X", net.x}, {"Scale", part}, {"Bias", part}, {"Mean", part}, {"Variance", part}});
  const ir::ValueId found = net.Op("arg_max", {{"X", y}}, {{"axis", net.c.Int(1)}});
  net.graph.outputs = {
      net.Op("reduce_mean", {{"X", y}}, {{"dim", net.c.Ints({2, 3})}}),
      net.Op("prelu", {{"X", y}, {"Alpha", part}}, {{"mode", net.c.Str("channel")}}),
      net.Op("softmax", {{"X", y}}, {{"axis", net.c.Int(1)}}),
      net.Op("concat", {{"X", y}, {"X", net.x}}, {{"axis", net.c.Int(1)}}),
      Binary(net, "elementwise_add", net.Op("relu", {{"X", y}}), net.x),
      net.Op("cast", {{"X", found}}, {{"out_dtype", net.c.Int(5)}}),
  };
  CompareWithReference(net, "depthwise fused_mean join arg_max",
                       {{2, 3, 0, 4}, {2, 3, 4, 0}, {0, 3, 0, 0}, {0, 3, 2, 2}, {1, 3, 2, 2}});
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
  Shape shape{1, 3, 2, 2};
  SECTION("pooling an image with no pixels") {
    GlobalMean(net, net.Op("relu", {{"X", net.x}}));
    shape[2] = 0;
  }
  runtime::PlanOptions options = OptionsFor(DelegateParams().Set("use_simd", true));
  options.optimize = true;
  Runner tuned(net.graph, options);
  REQUIRE(tuned.plan.assignments.front().delegate == "simd");
  CHECK_THROWS_AS(Runner(net.graph, OptionsFor()).Run(shape), Error);
  CHECK_THROWS_AS(tuned.Run(shape), Error);
}

TEST_CASE("arg_max over the channels gives the first of equal values") {
  Net net;
  const ir::ValueId found = net.Op("arg_max", {{"X", net.Op("round", {{"X", net.x}})}},
                                   {{"axis", net.c.Int(1)},
                                    {"keepdims", net.c.Bool(GENERATE(false, true))},
                                    {"dtype", net.c.Int(GENERATE(2, 3))}});
  net.Op("cast", {{"X", found}}, {{"out_dtype", net.c.Int(5)}});
  CompareWithReference(net, "arg_max", {{2, 21, 3, 70}, {1, 1, 2, 2}}, 0);
}

TEST_CASE("tangled graphs") {
  Net net;
  net.graph = RandomGraph(GENERATE(range(0, 30)), 30);
  CompareWithReference(net, "channels_last binary", {{2, 4, 6, 5}}, 1e-3);
}

}  // namespace
}  // namespace oarlock::testing
