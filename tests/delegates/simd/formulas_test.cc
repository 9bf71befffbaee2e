// Trees of elementwise ops, held against the reference kernels.
#include "tests/delegates/simd/compare.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

template <size_t kCount>
const char* OneOf(Net& net, const std::array<const char*, kCount>& types) {
  return types[net.Pick(0, kCount - 1)];
}

// Its numbers are small multiples of a half, so that no comparison depends on rounding.
class TreeMaker {
 public:
  TreeMaker(Net& net, const Shape& shape, bool as_image)
      : net_(net),
        shape_(shape),
        x_(net.Op("round", {{"X", as_image ? AsImage(net, net.x, shape[1]) : net.x}})) {}

  ir::ValueId Numbers(int depth) {
    const int kind = depth == 0 ? 0 : net_.Pick(1, 6);
    if (kind == 0) return net_.Pick(0, 2) == 0 ? x_ : Leaf();
    if (kind == 1)
      return net_.Op("cast", {{"X", Bools(depth - 1)}}, {{"out_dtype", net_.c.Int(5)}});
    if (kind == 2)
      return net_.Op(OneOf(net_, std::array{"abs", "relu", "floor"}), {{"X", Numbers(depth - 1)}});
    const ir::ValueId x = Numbers(depth - 1);
    const ir::ValueId y = Numbers(net_.Pick(0, depth - 1));
    if (kind == 3) return net_.Op("where", {{"Condition", Bools(depth - 1)}, {"X", x}, {"Y", y}});
    return net_.Op(OneOf(net_, std::array{"elementwise_add", "elementwise_sub", "elementwise_mul",
                                          "elementwise_max"}),
                   {{"X", y}, {"Y", x}});
  }

  ir::ValueId Bools(int depth) {
    const int kind = depth == 0 ? 0 : net_.Pick(0, 3);
    if (kind == 3) return net_.Op("logical_not", {{"X", Bools(depth - 1)}});
    const ir::ValueId x = kind == 2 ? Bools(depth - 1) : Numbers(depth);
    if (kind == 2)
      return net_.Op(OneOf(net_, std::array{"logical_and", "logical_or", "logical_xor"}),
                     {{"X", x}, {"Y", Bools(0)}});
    return net_.Op(OneOf(net_, std::array{"less_than", "less_equal", "greater_than",
                                          "greater_equal", "equal", "not_equal"}),
                   {{"X", x}, {"Y", Numbers(0)}});
  }

 private:
  ir::ValueId Leaf() {
    Shape shape = shape_;
    for (int64_t& dim : shape) dim = net_.Pick(0, 1) == 0 ? dim : 1;
    std::vector<float> values(shape.size());
    for (float& value : values) value = static_cast<float>(net_.Pick(-3, 3)) / 2;
    return Values(net_, shape, values);
  }

  Net& net_;
  Shape shape_;
  ir::ValueId x_;
};

TEST_CASE("trees of arithmetic, comparisons and choices, with every kind of broadcasting") {
  Net net(4, GENERATE(range(0, 100)));
  const Shape shape{net.Pick(1, 2), net.Pick(1, 5), net.Pick(1, 7),
                    net.Pick(0, 9) == 0 ? 1100 : SomeChannels(net)};
  TreeMaker maker(net, shape, net.Pick(0, 1) == 0);
  const ir::ValueId flags = maker.Bools(2);
  const ir::ValueId tree =
      net.Op("where", {{"Condition", flags}, {"X", maker.Numbers(net.Pick(1, 4))}, {"Y", net.x}});
  // A second reader makes the bools a stored tensor.
  net.graph.outputs = {tree, net.Op("cast", {{"X", flags}}, {{"out_dtype", net.c.Int(5)}})};
  CompareWithReference(net, "binary select", {shape}, 0);
}

TEST_CASE("a GELU that is spelt out is one step") {
  Net net(2);
  const auto scale = [&](ir::ValueId x, double factor, double bias) {
    return net.Op("scale", {{"X", x}},
                  {{"scale", net.c.Float(factor)}, {"bias", net.c.Float(bias)}});
  };
  const ir::ValueId cube = net.Op("elementwise_pow", {{"X", net.x}, {"Y", Values(net, {}, {3})}});
  const ir::ValueId inner =
      net.Op("elementwise_add", {{"X", net.x}, {"Y", scale(cube, 0.044715, 0)}});
  net.Op("elementwise_mul",
         {{"X", scale(net.x, 0.5, 0)},
          {"Y", scale(net.Op("tanh", {{"X", scale(inner, 0.79788, 0)}}), 1, 1)}});
  CHECK(CompareWithReference(net, "cube tanh binary", {{3, 2500}}, 1e-6) == "formula");
}

TEST_CASE("a formula on images keeps them channels last") {
  Net net;
  const ir::ValueId y = Conv(net, net.x, {3, 10});
  const ir::ValueId shifted =
      net.Op("elementwise_sub", {{"X", y}, {"Y", net.Weights({10})}}, {{"axis", net.c.Int(1)}});
  Conv(net,
       net.Op("elementwise_max",
              {{"X", net.Op("elementwise_mul", {{"X", shifted}, {"Y", net.Weights({4, 1})}})},
               {"Y", y}}),
       {10, 2});
  CHECK(CompareWithReference(net, "binary", {{2, 3, 4, 6}}) ==
        "channels_last+conv1x1 formula conv1x1 channels_first");
}

TEST_CASE("each function over the range in which it changes") {
  Net net(1);
  const auto [type, factor] = GENERATE(table<std::string, double>({{"exp", 8},
                                                                   {"erf", 2},
                                                                   {"erf", 0.2},
                                                                   {"tanh", 5},
                                                                   {"sin", 5},
                                                                   {"cos", 5},
                                                                   {"sin", 2900},
                                                                   {"cos", 2900},
                                                                   {"cos", 1e6},
                                                                   {"gelu", 4},
                                                                   {"log", 1},
                                                                   {"log", 1e6},
                                                                   {"sqrt", 9},
                                                                   {"rsqrt", 9},
                                                                   {"ceil", 9}}));
  const bool is_positive = type == "log" || type.ends_with("sqrt");
  const ir::ValueId x = is_positive ? net.Op("abs", {{"X", net.x}}) : net.x;
  net.Op(type, {{"X", net.Op("scale", {{"X", x}}, {{"scale", net.c.Float(factor)}})}});
  CompareWithReference(net, type, {{20000}}, 1e-6);
}

}  // namespace
}  // namespace oarlock::testing
