#ifdef OARLOCK_HAVE_XNNPACK

#include <algorithm>
#include <functional>
#include <limits>

#include "tests/support/catch.h"
#include "tests/support/graphs.h"

namespace oarlock::testing {
namespace {

using ir::ValueId;

runtime::PlanOptions WithXnnpack() { return OptionsFor(DelegateParams().Set("use_xnnpack", true)); }

// XNNPACK must take every node, and one session must follow the shapes as they change.
void CheckAgainstReference(const Net& net, const std::vector<Shape>& shapes, int threads = 1) {
  CAPTURE(ir::ToString(net.graph.nodes.back().attrs));
  runtime::PlanOptions options = WithXnnpack();
  options.partitioning.require_full_delegation = true;
  Runner delegated(net.graph, options, threads);
  Runner reference(net.graph, OptionsFor());
  for (const Shape& shape : shapes) {
    CAPTURE(ToString(shape));
    for (const unsigned seed : {1, 2}) {
      CHECK(Difference(delegated.Run(shape, seed), reference.Run(shape, seed)) < 2e-5);
    }
  }
}

// Three sizes of image, and then the first again in another batch.
std::vector<Shape> Images(Net& net, int64_t channels, int least_size, bool channels_last = false) {
  std::vector<Shape> shapes;
  for (int i = 0; i < 3; ++i) {
    Shape shape{net.Pick(1, 2), least_size + net.Pick(0, 7), least_size + net.Pick(0, 7)};
    shape.Insert(channels_last ? 3 : 1, channels);
    shapes.push_back(shape);
  }
  shapes.push_back(shapes[0]);
  shapes.back()[0] = 3;
  return shapes;
}

ir::Attribute Pair(Net& net, int least, int most) {
  return net.c.Ints({net.Pick(least, most), net.Pick(least, most)});
}

ir::Attribute Padding(Net& net) { return net.c.Str(net.Pick(0, 3) == 0 ? "SAME" : "EXPLICIT"); }

// Its result is kept channels last.
ValueId Pointwise(Net& net) {
  return net.Op("conv2d", {{"Input", net.x}, {"Filter", net.Weights({3, 3, 1, 1})}});
}

TEST_CASE("XNNPACK convolves as the reference does") {
  for (unsigned seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    Net net(4, seed);
    ir::Context& c = net.c;
    const int groups = net.Pick(1, 3) * net.Pick(1, 3);
    const int inputs = seed % 4 < 2 ? 1 : net.Pick(1, 5);
    const int outputs = seed % 4 < 2 ? 1 : net.Pick(1, 9);
    const bool transposed = seed % 2 == 1;
    const bool channels_last = seed % 5 == 0;
    const int stride = net.Pick(1, 3);
    const int dilation = net.Pick(1, 2);
    const ValueId filter =
        net.Weights({groups * (transposed ? inputs : outputs), transposed ? outputs : inputs,
                     net.Pick(1, 3), net.Pick(1, 4)});
    const ValueId bias = seed % 3 == 0 ? ir::kNoValue : net.Weights({groups * outputs});
    const ValueId out = net.Op(
        transposed ? "conv2d_transpose" : "conv2d",
        {{"Input", net.x}, {"Filter", filter}, {"Bias", bias}},
        {{"groups", c.Int(groups)},
         {"strides", c.Ints({stride, stride + net.Pick(0, 1)})},
         {"dilations", c.Ints({dilation, dilation})},
         {"paddings", c.Ints({net.Pick(0, 2), net.Pick(0, 2), net.Pick(0, 2), net.Pick(0, 2)})},
         {"padding_algorithm", Padding(net)},
         {"output_padding", Pair(net, 0, transposed && dilation <= stride ? stride - 1 : 0)},
         {"data_format", c.Str(channels_last ? "NHWC" : "NCHW")}});
    if (seed % 7 == 0) net.Op("relu6", {{"X", out}});
    CheckAgainstReference(net, Images(net, groups * inputs, 7, channels_last), net.Pick(1, 2));
  }
}

TEST_CASE("XNNPACK convolves an image that is short of one window, and an empty batch") {
  Net net;
  net.Op("conv2d", {{"Input", net.x}, {"Filter", net.Weights({2, 3, 3, 3})}},
         {{"strides", net.c.Ints({2, 2})}});
  CheckAgainstReference(net, {{1, 3, 5, 5}, {1, 3, 2, 2}, {0, 3, 5, 5}, {1, 3, 4, 2}});
}

TEST_CASE("XNNPACK pools as the reference does") {
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    Net net(4, seed);
    ir::Context& c = net.c;
    const bool exclusive = seed % 3 != 0;
    const bool adaptive = seed % 10 < 2;
    net.Op("pool2d", {{"X", net.x}},
           {{"pooling_type", c.Str(seed % 2 == 0 ? "max" : "avg")},
            {"ksize", Pair(net, 1, adaptive ? 1 : 4)},
            {"strides", Pair(net, 1, 3)},
            {"paddings", Pair(net, 0, exclusive ? 1 : 0)},
            {"padding_algorithm", Padding(net)},
            {"ceil_mode", c.Bool(net.Pick(0, 1) == 1)},
            {"exclusive", c.Bool(exclusive)},
            {"adaptive", c.Bool(adaptive)},
            {"global_pooling", c.Bool(seed % 10 > 7)}});
    CheckAgainstReference(net, Images(net, net.Pick(1, 9), 4));
  }
}

TEST_CASE("XNNPACK resizes as the reference does") {
  for (unsigned seed = 0; seed < 72; ++seed) {
    CAPTURE(seed);
    Net net(4, seed);
    ir::Context& c = net.c;
    const std::vector<double> scales = {2, 1.5, 0.5, 0, 0};
    const ValueId size = net.graph.AddValue("size", Constant::Of<int32_t>({2}, {5, 8}));
    net.Op(seed % 4 == 0 ? "nearest_interp_v2" : "bilinear_interp_v2",
           {{"X", net.x}, {"OutSize", seed % 7 == 0 ? size : ir::kNoValue}},
           {{"scale", c.Float(scales[seed % 5])},
            {"out_h", c.Int(net.Pick(1, 12))},
            {"out_w", c.Int(net.Pick(1, 12))},
            {"align_corners", c.Bool(seed % 3 == 0)},
            {"align_mode", c.Int(net.Pick(0, 1))}});
    CheckAgainstReference(net, Images(net, net.Pick(1, 9), 2));
  }
}

TEST_CASE("XNNPACK maps elements in either layout") {
  const bool after_convolution = GENERATE(false, true);
  const auto check = [&](const std::function<void(Net&, ValueId)>& add) {
    Net net;
    add(net, after_convolution ? Pointwise(net) : net.x);
    CAPTURE(after_convolution, net.graph.nodes.back().type.value());
    CheckAgainstReference(net, {{2, 3, 4, 5}, {1, 3, 4, 5}});
  };
  for (const char* type : {"relu", "relu6", "leaky_relu", "elu", "hard_swish", "hard_sigmoid",
                           "swish", "sigmoid", "abs", "square", "floor", "ceil"}) {
    check([&](Net& net, ValueId x) { net.Op(type, {{"X", x}}); });
  }
  for (const char* type : {"elementwise_add", "elementwise_sub", "elementwise_mul",
                           "elementwise_div", "elementwise_max", "elementwise_min"}) {
    for (const auto& form : std::vector<std::pair<Shape, int>>{
             {{}, -1}, {{3}, 1}, {{5}, -1}, {{3, 4, 1}, -1}, {{2, 1, 3, 1, 5}, -1}}) {
      check([&](Net& net, ValueId x) {
        const ValueId out = net.Op(type, {{"X", x}, {"Y", net.Weights(form.first, 1, 2)}},
                                   {{"axis", net.c.Int(form.second)}});
        net.Op("relu", {{"X", out}});
      });
    }
    check([&](Net& net, ValueId x) {
      net.Op(type, {{"X", x}, {"Y", net.Op("sigmoid", {{"X", net.x}})}});
    });
  }
  for (const int axis : {1, 3, -1}) {
    check([&](Net& net, ValueId x) { net.Op("softmax", {{"X", x}}, {{"axis", net.c.Int(axis)}}); });
  }
  check([](Net& net, ValueId x) {
    net.Op("prelu", {{"X", x}, {"Alpha", net.Weights({3})}}, {{"mode", net.c.Str("channel")}});
  });
  check([](Net& net, ValueId x) {
    net.Op("concat", {{"X", x}, {"X", net.x}, {"X", x}}, {{"axis", net.c.Int(1)}});
  });
  check([](Net& net, ValueId x) {
    net.Op("batch_norm", {{"X", x},
                          {"Scale", net.Weights({3})},
                          {"Bias", net.Weights({3})},
                          {"Mean", net.Weights({3})},
                          {"Variance", net.Weights({3}, 1, 2)}});
  });
  check([](Net& net, ValueId x) { net.Op("matmul_v2", {{"X", x}, {"Y", net.Weights({5, 19})}}); });
  check([](Net& net, ValueId x) {
    net.Op("matmul_v2", {{"X", x}, {"Y", net.Weights({7, 5})}}, {{"trans_y", net.c.Bool(true)}});
  });
  check([](Net& net, ValueId x) {
    net.Op("relu", {{"X", net.Op("mul", {{"X", x}, {"Y", net.Weights({60, 7})}})}});
  });
}

TEST_CASE("XNNPACK's activations agree at extreme values, wherever the result is a number") {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  // XNNPACK takes a denormal number for zero.
  const std::vector<float> values = {-3e38F, -1e20F, -200,  -1e-30F, -0.0F,
                                     1e-30F, 200,    1e20F, 5e37F,   kInfinity};
  for (const char* type : {"relu", "relu6", "leaky_relu", "elu", "hard_swish", "hard_sigmoid",
                           "silu", "sigmoid", "abs", "square", "floor", "ceil", "trunc"}) {
    CAPTURE(type);
    Net net(1);
    net.Op(type, {{"X", net.graph.AddValue("values", Constant::Of({std::ssize(values)}, values))}});
    CheckAgainstReference(net, {{1}});
  }
}

TEST_CASE("XNNPACK's batch norm takes an empty image, but not other channels than its own") {
  Net net;
  const ValueId part = net.Weights({3}, 1, 2);
  net.Op("batch_norm",
         {{"X", net.x}, {"Scale", part}, {"Bias", part}, {"Mean", part}, {"Variance", part}});
  CheckAgainstReference(net, {{2, 3, 0, 4}, {1, 3, 2, 2}});
  CHECK_ERROR(Runner(net.graph, WithXnnpack()).Run({1, 1, 2, 2}), kInvalidInput, "3 channels");
}

TEST_CASE("XNNPACK keeps NHWC between its nodes, and fuses a relu") {
  Net net;
  net.Op("pool2d", {{"X", net.Op("relu", {{"X", Pointwise(net)}})}},
         {{"ksize", net.c.Ints({2, 2})}});
  std::string steps;
  const runtime::Plan plan = runtime::BuildPlan(net.graph, WithXnnpack());
  for (const runtime::Step& step : plan.steps) steps.append(step.node.type.value()).append(" ");
  CHECK(steps == "to_nhwc conv2d pool2d to_nchw ");
}

TEST_CASE("XNNPACK says why it declines a node") {
  const auto check = [](std::string_view reason,
                        const std::function<void(Net&, ir::Context&)>& add) {
    Net net;
    add(net, net.c);
    const runtime::Plan plan = runtime::BuildPlan(net.graph, WithXnnpack());
    CHECK(plan.assignments.back().declined.at(0).reason == reason);
  };
  check("XNNPACK has no such operator", [](Net& net, auto&) { net.Op("sin", {{"X", net.x}}); });
  check("its filter is not a float32 constant",
        [](Net& net, auto&) { net.Op("conv2d", {{"Input", net.x}, {"Filter", net.x}}); });
  check("its second operand is not a constant float32 matrix",
        [](Net& net, auto&) { net.Op("matmul_v2", {{"X", net.x}, {"Y", net.x}}); });
  check("its axis is neither the last nor an image's channels",
        [](Net& net, auto& c) { net.Op("softmax", {{"X", net.x}}, {{"axis", c.Int(2)}}); });
  check("it is adaptive, to more than one pixel", [](Net& net, auto& c) {
    net.Op("pool2d", {{"X", net.x}}, {{"ksize", c.Ints({2, 2})}, {"adaptive", c.Bool(true)}});
  });
  check("the pooling_type median is not known", [](Net& net, auto& c) {
    net.Op("pool2d", {{"X", net.x}}, {{"pooling_type", c.Str("median")}});
  });
}

TEST_CASE("attention with integer queries is not taken apart, which would round them") {
  Net net;
  constexpr int kPaddleInt64 = 3;
  const ValueId whole = net.Op("cast", {{"X", net.x}}, {{"out_dtype", net.c.Int(kPaddleInt64)}});
  net.Op("scaled_attention", {{"Q", whole}, {"K", net.x}, {"V", net.x}},
         {{"scale", net.c.Float(0.3)}});
  const Shape shape{1, 2, 3, 4};
  CHECK(Difference(Runner(net.graph, WithXnnpack()).Run(shape),
                   Runner(net.graph, OptionsFor()).Run(shape)) < 2e-5);
}

TEST_CASE("under XNNPACK, rms_normalize refuses the shapes that its parts would broadcast") {
  Net net;
  net.Op("rms_normalize", {{"X", net.x}, {"Scale", net.Weights({4})}},
         {{"begin_norm_axis", net.c.Int(-1)}});
  Runner runner(net.graph, WithXnnpack());
  CHECK_THROWS_AS(runner.Run({1, 2, 3, 1}), Error);
  CHECK_NOTHROW(runner.Run({1, 2, 3, 4}));
}

TEST_CASE("XNNPACK refuses inputs that do not fit, and then still runs") {
  Net net;
  net.Op("conv2d", {{"Input", net.x}, {"Filter", net.Weights({1, 3, 7, 7})}});
  runtime::PlanOptions options = WithXnnpack();
  options.limits.max_tensor_bytes = 100'000;
  Runner runner(net.graph, options);
  CHECK_ERROR(runner.Run({1, 2, 9, 9}), kInvalidInput, "has 2 channels");
  CHECK_ERROR(runner.Run({1, 3, 40, 40}), kLimit, "XNNPACK needs a table");
  const Shape shape{1, 3, 9, 9};
  CHECK(Difference(runner.Run(shape), Runner(net.graph, OptionsFor()).Run(shape)) < 2e-5);
}

}  // namespace
}  // namespace oarlock::testing

#endif
