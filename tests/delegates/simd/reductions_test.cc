// Reductions, searches, norms and sampling, held against the reference kernels.
#include <limits>

#include "tests/delegates/simd/compare.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

ir::ValueId AsFloats(Net& net, ir::ValueId x) {
  return net.Op("cast", {{"X", x}}, {{"out_dtype", net.c.Int(5)}});
}

TEST_CASE("reductions over every set of axes, in either layout") {
  const int set = GENERATE(range(1, 16));
  const bool as_image = GENERATE(false, true);
  Net net(4, set);
  std::vector<int64_t> axes;
  for (int axis = 0; axis < 4; ++axis) {
    if ((set >> axis & 1) != 0) axes.push_back(axis);
  }
  const Shape shape{net.Pick(1, 3), SomeChannels(net), net.Pick(1, 20), SomeChannels(net)};
  const ir::ValueId x = as_image ? AsImage(net, net.x, shape[1]) : net.x;
  const ir::ValueId rare = net.Op("greater_than", {{"X", net.x}, {"Y", Values(net, {}, {1.9F})}});
  const auto reduce = [&](std::string_view type, ir::ValueId input) {
    return net.Op(type, {{"X", input}},
                  {{"dim", net.c.Ints(axes)}, {"keep_dim", net.c.Bool(net.Pick(0, 1) == 0)}});
  };
  net.graph.outputs = {reduce("reduce_sum", x),
                       reduce("reduce_max", x),
                       reduce("reduce_min", x),
                       reduce("reduce_mean", x),
                       AsFloats(net, reduce("reduce_any", rare)),
                       AsFloats(net, reduce("reduce_all", net.Op("logical_not", {{"X", rare}})))};
  CompareWithReference(net, as_image ? "reduce_image" : "reduce !reduce_image", {shape});
}

TEST_CASE("a sum over no elements is 0, and their maximum is refused") {
  Net net(2);
  net.Op("reduce_sum", {{"X", net.x}}, {{"dim", net.c.Ints({1})}});
  CompareWithReference(net, "reduce", {{3, 0}, {2, 70000}});
  net.Op("reduce_max", {{"X", net.x}}, {{"dim", net.c.Ints({1})}});
  CHECK_ERROR(Runner(net.graph, OptionsFor(DelegateParams().Set("use_simd", true))).Run({3, 0}),
              kInvalidInput, "no elements");
}

TEST_CASE("searches along rows with ties and NaN") {
  Net net(1, GENERATE(range(0, 30)));
  const Shape shape{3, net.Pick(0, 1) == 0 ? SomeChannels(net) : net.Pick(200, 3000)};
  std::vector<float> values(shape.size());
  const bool has_nan = net.Pick(0, 1) == 0;
  for (float& value : values) {
    value = has_nan && net.Pick(0, 30) == 0 ? std::numeric_limits<float>::quiet_NaN()
                                            : static_cast<float>(net.Pick(-40, 40));
  }
  const ir::ValueId x = Values(net, shape, values);
  net.Op("top_k_v2", {{"X", x}}, {{"k", net.c.Int(net.Pick(1, std::min<int>(shape[1], 100)))}});
  const ir::ValueId places = net.graph.AddValue("places");
  net.graph.nodes.back().outputs.push_back({net.c.Str("Indices"), places});
  const ir::ValueId best = net.graph.outputs[0];
  const auto is_nan = [&](ir::ValueId y) {
    return AsFloats(net, net.Op("not_equal", {{"X", y}, {"Y", y}}));
  };
  const auto extreme = [&](int axis) {
    return net.Op("reduce_max", {{"X", x}},
                  {{"dim", net.c.Ints({axis})}, {"keep_dim", net.c.Bool(true)}});
  };
  net.graph.outputs = {AsFloats(net, places), has_nan ? is_nan(best) : best,
                       AsFloats(net, net.Op("arg_max", {{"X", x}})), is_nan(extreme(0)),
                       is_nan(extreme(1))};
  CompareWithReference(net, "top_k row_arg_max", {{1}}, 0);
}

TEST_CASE("group, instance and RMS norms, in either layout") {
  Net net(4, GENERATE(range(0, 8)));
  const bool as_image = GENERATE(false, true);
  const int groups = net.Pick(1, 4);
  const int channels = groups * net.Pick(1, 9);
  const Shape shape{2, channels, net.Pick(0, 3) == 0 ? 300 : net.Pick(2, 9), net.Pick(20, 40)};
  const ir::ValueId shifted = net.Op("scale", {{"X", net.x}}, {{"bias", net.c.Float(20)}});
  const ir::ValueId x = as_image ? AsImage(net, shifted, channels) : shifted;
  const ir::ValueId grouped =
      net.Op("group_norm",
             {{"X", x}, {"Scale", net.Weights({channels})}, {"Bias", net.Weights({channels})}},
             {{"groups", net.c.Int(groups)}});
  net.graph.outputs = {net.Op("silu", {{"X", grouped}}), net.Op("instance_norm", {{"X", x}}),
                       net.Op("rms_normalize", {{"X", net.x}, {"Scale", net.Weights({shape[3]})}},
                              {{"begin_norm_axis", net.c.Int(-1)}})};
  CompareWithReference(
      net, as_image ? "group_norm_image swish rms_norm" : "group_norm swish rms_norm", {shape});
}

TEST_CASE("grid_sampler refuses an unknown mode even if its result is empty") {
  Net net;
  net.Op("grid_sampler", {{"X", net.x}, {"Grid", net.Weights({2, 2, 2, 2})}},
         {{"mode", net.c.Str("cubic")}});
  Runner runner(net.graph, OptionsFor(DelegateParams().Set("use_simd", true)));
  CHECK(Runners(runner.plan) == "simd0");
  CHECK_ERROR(runner.Run({2, 0, 3, 4}), kUnsupported, "the mode cubic is not known");
}

TEST_CASE("grid_sampler in every mode, with points outside the image") {
  const std::string mode = GENERATE("bilinear", "nearest");
  const std::string padding = GENERATE("zeros", "border", "reflection");
  Net net(4, GENERATE(range(0, 8)));
  const int channels = net.Pick(0, 1) == 0 ? net.Pick(1, 4) : SomeChannels(net);
  const ir::ValueId x = net.Pick(0, 1) == 0 ? AsImage(net, net.x, channels) : net.x;
  net.Op("grid_sampler",
         {{"X", x}, {"Grid", net.Weights({2, net.Pick(1, 30), SomeChannels(net), 2}, -1.6F, 1.6F)}},
         {{"mode", net.c.Str(mode)},
          {"padding_mode", net.c.Str(padding)},
          {"align_corners", net.c.Bool(net.Pick(0, 1) == 0)}});
  const bool in_vectors = mode == "bilinear" && padding != "reflection";
  CompareWithReference(net, in_vectors ? "sample_in_vectors" : "sample_by_point",
                       {{2, channels, 5, 9}, {2, channels, 1, 1}});
}

TEST_CASE("deformable attention samples each head where the projection left it") {
  Net net(3);
  const ir::ValueId heads = Reshape(net, Transpose(net, net.x, {0, 2, 1}), {6, 8, 4, 5});
  net.Op("grid_sampler", {{"X", heads}, {"Grid", net.Weights({6, 7, 4, 2})}});
  CHECK(CompareWithReference(net, "sample_in_vectors", {{2, 20, 24}}) ==
        "grid_sampler channels_first");
}

TEST_CASE("roi_align") {
  Net net(4, GENERATE(range(0, 10)));
  const ir::ValueId counts = net.graph.AddValue("counts", Constant::Of<int32_t>({2}, {5, 4}));
  net.Op("roi_align", {{"X", net.x}, {"ROIs", net.Weights({9, 4}, -6, 30)}, {"RoisNum", counts}},
         {{"pooled_height", net.c.Int(net.Pick(1, 4))},
          {"pooled_width", net.c.Int(net.Pick(1, 4))},
          {"spatial_scale", net.c.Float(0.5)},
          {"sampling_ratio", net.c.Int(net.Pick(0, 2))},
          {"aligned", net.c.Bool(net.Pick(0, 1) == 0)}});
  CompareWithReference(net, "roi_align", {{2, SomeChannels(net) + 20, 9, 12}});
}

TEST_CASE("deformable convolutions") {
  Net net(4, GENERATE(range(0, 10)));
  const int groups = net.Pick(1, 2);
  const int channels = groups * SomeChannels(net);
  const int stride = net.Pick(1, 2);
  const bool masked = net.Pick(0, 1) == 0;
  const int side = 12 / stride;
  const ir::ValueId y =
      net.Op(masked ? "deformable_conv" : "deformable_conv_v1",
             {{"Input", net.x},
              {"Filter", net.Weights({SomeChannels(net), channels, 3, 3}, -0.1F, 0.1F)},
              {"Offset", net.Weights({2, 18 * groups, side, side}, -3, 3)},
              {"Mask", masked ? net.Weights({2, 9 * groups, side, side}) : ir::kNoValue}},
             {{"strides", net.c.Ints({stride, stride})},
              {"paddings", net.c.Ints({1, 1})},
              {"deformable_groups", net.c.Int(groups)}});
  net.Op("relu", {{"X", y}});
  CompareWithReference(net, "deformable at_least", {{2, channels, 12, 12}});
}

}  // namespace
}  // namespace oarlock::testing
