// Post-ops, views, rows and resampling.
#include "tests/delegates/vulkan/compare.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

ir::ValueId Join(Net& net, ir::ValueId a, ir::ValueId b, int64_t axis) {
  return net.Op("concat", {{"X", a}, {"X", b}}, {{"axis", net.c.Int(axis)}});
}

TEST_CASE("each function gives the reference's results", "[quick]") {
  for (const char* type :
       {"relu",  "relu6",      "hard_swish", "hard_sigmoid", "leaky_relu", "sigmoid", "swish",
        "gelu",  "reciprocal", "square",     "tanh",         "exp",        "log",     "sqrt",
        "rsqrt", "abs",        "erf",        "floor",        "ceil",       "round",   "elu",
        "selu",  "celu",       "softplus",   "mish",         "pow"}) {
    CAPTURE(type);
    Net net(1);
    const ir::ValueId wide = net.Op("scale", {{"X", net.x}}, {{"scale", net.c.Float(4)}});
    net.Op(type, {{"X", wide}}, {{"factor", net.c.Float(5)}, {"approximate", net.c.Bool(false)}});
    CHECK(CompareOnDevice(net, "", {{1001}}) == "elementwise");
  }
}

TEST_CASE("activations keep a NaN, and take huge numbers") {
  for (const char* type :
       {"relu", "relu6", "leaky_relu", "sigmoid", "swish", "tanh", "mish", "gelu"}) {
    CAPTURE(type);
    Net net(1);
    const ir::ValueId odd = Values(net, {4}, {NAN, 1e30F, -1e30F, 100});
    net.Op(type, {{"X", net.Op("elementwise_add", {{"X", net.x}, {"Y", odd}})}});
    CompareOnDevice(net, "elementwise", {{4}});
  }
}

TEST_CASE("an exact quotient is exact") {
  Net net(1);
  std::vector<float> divisors;
  for (int i = 1; i <= 400; ++i) divisors.push_back(static_cast<float>(i));
  const ir::ValueId divisor = Values(net, {400}, divisors);
  const ir::ValueId whole =
      net.Op("floor", {{"X", net.Op("scale", {{"X", net.x}}, {{"scale", net.c.Float(50)}})}});
  const ir::ValueId product = net.Op("elementwise_mul", {{"X", whole}, {"Y", divisor}});
  net.Op("floor", {{"X", net.Op("elementwise_div", {{"X", product}, {"Y", divisor}})}});
  CompareOnDevice(net, "elementwise", {{400}}, {.tolerance = 0, .half_tolerance = 0});
}

TEST_CASE("arithmetic broadcasts either operand") {
  for (const char* type : {"elementwise_add", "elementwise_sub", "elementwise_mul",
                           "elementwise_div", "elementwise_max", "elementwise_min"}) {
    for (const Shape& other : {Shape{}, Shape{8}, Shape{3, 1, 1}, Shape{2, 1, 3, 5, 1}}) {
      CAPTURE(type, ToString(other));
      Net net;
      const ir::ValueId x = net.Op("exp", {{"X", net.x}});
      const ir::ValueId y = net.Weights(other, 0.5, 1.5);
      net.graph.outputs = {net.Op(type, {{"X", x}, {"Y", y}}), net.Op(type, {{"X", y}, {"Y", x}})};
      CompareOnDevice(net, "elementwise", {{2, 3, 5, 8}, {1, 3, 1, 1}});
    }
  }
}

TEST_CASE("an activation that is spelled out stays in its convolution", "[quick]") {
  Net net;
  const ir::ValueId x = Conv(net, net.x, {3, 8, 3});
  const ir::ValueId moved = net.Op("elementwise_add", {{"X", x}, {"Y", Values(net, {1}, {3})}});
  const ir::ValueId gated =
      net.Op("elementwise_mul", {{"X", x}, {"Y", net.Op("relu6", {{"X", moved}})}});
  net.Op("elementwise_div", {{"X", gated}, {"Y", Values(net, {1}, {6})}});
  CHECK(CompareOnDevice(net, "", {{1, 3, 6, 7}}) == "conv");
}

TEST_CASE("post-ops that outgrow a dispatch go on in another") {
  Net net;
  ir::ValueId x = Conv(net, net.x, {3, 8});
  for (int i = 0; i < 20; ++i) {
    x = net.Op("leaky_relu",
               {{"X", net.Op("elementwise_add", {{"X", x}, {"Y", net.Weights({8, 1, 1})}})}});
  }
  CompareOnDevice(net, "conv1x1 elementwise", {{1, 3, 6, 7}});
}

TEST_CASE("layers write their parts of a concatenation in place", "[quick]") {
  Net net;
  const ir::ValueId joined = Join(net, Conv(net, net.x, {3, 8}), Conv(net, net.x, {3, 4, 3}), 1);
  Conv(net, joined, {12, 5});
  CHECK(CompareOnDevice(net, "", {{2, 3, 5, 6}}) == "conv1x1 conv conv1x1");
}

TEST_CASE("any chain of views gives the reference's elements") {
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Net net(4, seed);
    ir::Context& c = net.c;
    const Shape input = {2, 4, 3, 6};
    ir::ValueId x = seed % 2 == 0 ? net.x : AsImage(net, net.x, 4);
    Shape shape = input;
    for (int step = 0; step < 4; ++step) {
      const int64_t axis = net.Pick(0, shape.rank() - 1);
      Shape amounts = Shape::Filled(shape.rank(), 1);
      switch (net.Pick(0, 7)) {
        case 0:
          std::iota(amounts.begin(), amounts.end(), 0);
          std::ranges::shuffle(amounts, net.random);
          x = Transpose(net, x, amounts);
          break;
        case 1:
          if (shape[axis] % 2 == 0) {
            shape[axis] /= 2;
            shape.Insert(net.Pick(0, shape.rank()), 2);
          }
          x = Reshape(net, x, shape);
          break;
        case 2:
          x = net.Op("strided_slice", {{"Input", x}},
                     {{"axes", c.Ints({axis})},
                      {"starts", c.Ints({-1})},
                      {"ends", c.Ints({-100})},
                      {"strides", c.Ints({-2})}});
          break;
        case 3:
          amounts[axis] = 2;
          x = net.Op("tile", {{"X", x}}, {{"repeat_times", c.Ints(amounts.dims())}});
          break;
        case 4:
          x = Join(net, x, net.Op("relu", {{"X", x}}), axis);
          break;
        case 5:
          x = net.Op("roll", {{"X", x}}, {{"axis", c.Ints({axis})}, {"shifts", c.Ints({1})}});
          break;
        case 6:
          x = net.Op("stack", {{"X", x}, {"X", x}}, {{"axis", c.Int(axis)}});
          break;
        default:
          x = net.Op("flip", {{"X", x}}, {{"axis", c.Ints({axis})}});
      }
      shape = Runner(net.graph, {.optimize = false}).Run(input)[0].shape;
    }
    CompareOnDevice(net, "", {input}, {.tolerance = 0, .half_tolerance = 1e-3});
  }
}

TEST_CASE("padding takes every mode") {
  for (const char* mode : {"constant", "reflect", "edge"}) {
    Net net;
    net.Op("pad2d", {{"X", AsImage(net, net.x, 4)}},
           {{"paddings", net.c.Ints({2, 0, 1, 3})},
            {"mode", net.c.Str(mode)},
            {"pad_value", net.c.Float(1.5)}});
    CompareOnDevice(net, "copy", {{2, 4, 3, 5}});
  }
}

TEST_CASE("reductions take any axes") {
  for (const char* type : {"reduce_sum", "reduce_mean", "reduce_max", "reduce_min"}) {
    for (int mask = 1; mask < 16; ++mask) {
      CAPTURE(type, mask);
      Net net;
      std::vector<int64_t> axes;
      for (int axis = 0; axis < 4; ++axis) {
        if ((mask >> axis & 1) != 0) axes.push_back(axis);
      }
      net.Op(type, {{"X", mask % 3 == 0 ? net.x : AsImage(net, net.x, 5)}},
             {{"dim", net.c.Ints(axes)}, {"keep_dim", net.c.Bool(mask % 2 == 0)}});
      CompareOnDevice(net, "reduce", {{2, 5, 3, 19}}, {.half_tolerance = 3e-2});
    }
  }
}

TEST_CASE("the mean of a large image is taken in parts", "[quick]") {
  Net net;
  net.Op("pool2d", {{"X", net.x}},
         {{"pooling_type", net.c.Str("avg")}, {"global_pooling", net.c.Bool(true)}});
  CHECK(CompareOnDevice(net, "", {{1, 2, 150, 131}}) == "reduce reduce");
}

TEST_CASE("softmax and the norms take any rows", "[quick]") {
  for (const char* type :
       {"softmax", "log_softmax", "layer_norm", "rms_normalize", "group_norm", "instance_norm"}) {
    for (const int64_t axis : {1, 3}) {
      CAPTURE(type, axis);
      Net net;
      const std::string_view name = type;
      const int64_t affine = name.ends_with("softmax")          ? 0
                             : name[0] == 'g' || name[0] == 'i' ? 6
                             : axis == 1                        ? 6 * 3 * 70
                                                                : 70;
      const auto weights = [&] { return affine > 0 ? net.Weights({affine}) : ir::kNoValue; };
      net.Op(type, {{"X", AsImage(net, net.x, 6)}, {"Scale", weights()}},
             {{"axis", net.c.Int(axis)},
              {"begin_norm_axis", net.c.Int(axis)},
              {"groups", net.c.Int(3)}});
      CompareOnDevice(net, affine > 0 ? "norm" : "softmax", {{2, 6, 3, 70}});
    }
  }
}

TEST_CASE("pooling takes any window", "[quick]") {
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Net net(4, seed);
    const auto flag = [&] { return net.c.Bool(net.Pick(0, 1) == 0); };
    net.Op("pool2d", {{"X", net.x}},
           {{"pooling_type", net.c.Str(seed % 2 == 0 ? "avg" : "max")},
            {"ksize", net.c.Ints({net.Pick(2, 4), 3})},
            {"strides", net.c.Ints({net.Pick(1, 2), 2})},
            {"paddings", net.c.Ints({net.Pick(0, 1), 1})},
            {"adaptive", net.c.Bool(seed % 3 == 0)},
            {"ceil_mode", flag()},
            {"exclusive", flag()}});
    CompareOnDevice(net, "pool", {{2, 5, 8, 7}});
  }
}

TEST_CASE("resizing takes every way of sampling", "[quick]") {
  for (const char* type : {"nearest_interp_v2", "bilinear_interp_v2"}) {
    for (int way = 0; way < 3; ++way) {
      CAPTURE(type, way);
      Net net;
      net.Op(type, {{"X", net.x}},
             {{"out_h", net.c.Int(13)},
              {"out_w", net.c.Int(5)},
              {"align_corners", net.c.Bool(way == 0)},
              {"align_mode", net.c.Int(way % 2)}});
      CompareOnDevice(net, "resize", {{2, 5, 4, 9}, {1, 8, 1, 3}});
    }
  }
}

TEST_CASE("grid_sampler takes every mode", "[quick]") {
  for (const char* padding : {"zeros", "border", "reflection"}) {
    for (int way = 0; way < 4; ++way) {
      CAPTURE(padding, way);
      Net net;
      net.Op("grid_sampler", {{"X", net.x}, {"Grid", net.Weights({2, 6, 7, 2}, -1.7F, 1.7F)}},
             {{"padding_mode", net.c.Str(padding)},
              {"mode", net.c.Str(way < 2 ? "bilinear" : "nearest")},
              {"align_corners", net.c.Bool(way % 2 == 0)}});
      CompareOnDevice(net, "grid_sampler", {{2, 5, 4, 9}});
    }
  }
}

}  // namespace
}  // namespace oarlock::testing
