// The ops that only move elements, held against the reference kernels.
#include <algorithm>
#include <numeric>

#include "tests/delegates/simd/compare.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

// A value with the shape that it has in the test's run.
struct Shaped {
  ir::ValueId value;
  Shape shape;
};

Shaped SomeTransposition(Net& net, const Shaped& x) {
  Shape order = x.shape;
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), net.random);
  Shape shape = order;
  for (int64_t& axis : shape) axis = x.shape[axis];
  return {Transpose(net, x.value, order), shape};
}

// Deals the prime factors of the size to new axes, so that these need not line up with the old.
Shaped SomeReshape(Net& net, const Shaped& x) {
  Shape shape = Shape::Filled(net.Pick(2, 5), 1);
  for (int64_t rest = x.shape.size(), prime = 2; rest > 1; ++prime) {
    for (; rest % prime == 0; rest /= prime) shape[net.Pick(0, shape.rank() - 1)] *= prime;
  }
  return {Reshape(net, x.value, shape), shape};
}

Shaped SomeSlice(Net& net, Shaped x) {
  const int axis = net.Pick(0, x.shape.rank() - 1);
  const int dim = static_cast<int>(x.shape[axis]);
  const int start = net.Pick(0, dim - 1);
  const int step = std::array{1, 1, 2, -1}[net.Pick(0, 3)];
  x.shape[axis] = step > 0 ? (dim - start + step - 1) / step : start + 1;
  return {net.Op("strided_slice", {{"Input", x.value}},
                 {{"axes", net.c.Ints({axis})},
                  {"starts", net.c.Ints({start})},
                  {"ends", net.c.Ints({step > 0 ? dim : -dim - 1})},
                  {"strides", net.c.Ints({step})}}),
          x.shape};
}

Shaped SomeRepetition(Net& net, Shaped x) {
  const int axis = net.Pick(0, x.shape.rank() - 1);
  const bool expands = x.shape[axis] == 1;
  x.shape[axis] *= 2;
  if (expands)
    return {net.Op("expand_v2", {{"X", x.value}}, {{"shape", net.c.Ints(x.shape.dims())}}),
            x.shape};
  if (net.Pick(0, 1) == 0) {
    return {net.Op("repeat_interleave", {{"X", x.value}},
                   {{"dim", net.c.Int(axis)}, {"Repeats", net.c.Int(2)}}),
            x.shape};
  }
  Shape times = Shape::Filled(x.shape.rank(), 1);
  times[axis] = 2;
  return {net.Op("tile", {{"X", x.value}}, {{"repeat_times", net.c.Ints(times.dims())}}), x.shape};
}

Shaped SomeMoves(Net& net, Shaped x, int count) {
  using Move = Shaped (*)(Net&, const Shaped&);
  constexpr Move kMoves[] = {SomeTransposition,
                             SomeTransposition,
                             SomeReshape,
                             SomeReshape,
                             [](Net& on, const Shaped& y) { return SomeSlice(on, y); },
                             [](Net& on, const Shaped& y) { return SomeRepetition(on, y); }};
  for (; count > 0; --count) x = kMoves[net.Pick(0, 5)](net, x);
  return x;
}

// The input, as an image for every other seed.
Shaped Start(Net& net, const Shape& shape) {
  return {net.Pick(0, 1) == 0 ? net.x : AsImage(net, net.x, shape[1]), shape};
}

TEST_CASE("any row of moves gives the reference's elements") {
  Net net(4, GENERATE(range(0, 120)));
  const Shape shape{net.Pick(1, 2), 2 * net.Pick(1, 10), net.Pick(1, 6), 3 * net.Pick(1, 7)};
  SomeMoves(net, Start(net, shape), net.Pick(1, 11));
  CompareWithReference(net, "!map", {shape}, 0);
}

TEST_CASE("each kind of step reads through moves") {
  Net net(4, GENERATE(range(0, 120)));
  const Shape shape{net.Pick(1, 2), 2 * net.Pick(1, 10), net.Pick(1, 6), 3 * net.Pick(1, 4)};
  const Shaped x = SomeMoves(net, Start(net, shape), net.Pick(1, 3));
  const int axis = net.Pick(1, x.shape.rank() - 1);
  const ir::ValueId other = net.Weights(x.shape);
  Shape paddings;
  for (int i = 0; i < std::min(2 * x.shape.rank(), 8); ++i) paddings.push_back(net.Pick(0, 1));
  std::vector<int64_t> amounts(paddings.begin(), paddings.end());
  amounts.resize(2 * static_cast<size_t>(x.shape.rank()));
  net.graph.outputs = {
      net.Op("elementwise_sub", {{"X", other}, {"Y", x.value}}),
      net.Op("matmul_v2", {{"X", x.value}, {"Y", net.Weights({x.shape.back(), 5}, -0.1F, 0.1F)}}),
      net.Op("matmul_v2", {{"X", net.Weights({7, x.shape.back()}, -0.1F, 0.1F)}, {"Y", x.value}},
             {{"trans_y", net.c.Bool(true)}}),
      net.Op("stack", {{"X", other}, {"X", x.value}}, {{"axis", net.c.Int(axis)}}),
      net.Op("concat", {{"X", x.value}, {"X", other}}, {{"axis", net.c.Int(axis)}}),
      net.Op("roll", {{"X", x.value}},
             {{"axis", net.c.Ints({0, axis})}, {"shifts", net.c.Ints({1, -5})}}),
      net.Op("pad", {{"X", x.value}},
             {{"paddings", net.c.Ints(amounts)}, {"pad_value", net.c.Float(3)}}),
      net.Op("cast", {{"X", net.Op("shape", {{"Input", x.value}})}},
             {{"out_dtype", net.c.Int(5)}})};
  CompareWithReference(net, "binary packed_once stack roll pad", {shape});
}

TEST_CASE("moves that no loops can describe take a copy on the way") {
  Net net(2);
  Transpose(net, Reshape(net, Transpose(net, net.x, {1, 0}), {2, 3}), {1, 0});
  CompareWithReference(net, "copy_twice", {{2, 3}}, 0);
}

TEST_CASE("an image becomes a list of tokens, and an image again, without a copy") {
  Net net;
  const ir::ValueId flat = net.Op("flatten_contiguous_range", {{"X", Conv(net, net.x, {3, 8})}},
                                  {{"start_axis", net.c.Int(2)}, {"stop_axis", net.c.Int(3)}});
  const ir::ValueId tokens = net.Op("layer_norm", {{"X", Transpose(net, flat, {0, 2, 1})}},
                                    {{"begin_norm_axis", net.c.Int(2)}});
  const ir::ValueId image = Reshape(net, Transpose(net, tokens, {0, 2, 1}), {0, 0, 4, 6});
  Transpose(net, Conv(net, image, {8, 8, 3, 1, 8}), {0, 2, 3, 1});
  CompareWithReference(net, "view !copy", {{2, 3, 4, 6}});
}

TEST_CASE("the parts of a tensor, in either layout") {
  Net net(4, GENERATE(range(0, 12)));
  const ir::ValueId x = Start(net, {3, 3, 3, 3}).value;
  const auto [type, slot] = GENERATE(
      table<std::string, std::string>({{"split", "Out"}, {"unbind", "Out"}, {"unstack", "Y"}}));
  ir::Node node = net.graph.MakeNode(type, {{"X", x}}, {},
                                     net.c.Dictionary({{"axis", net.c.Int(net.Pick(-4, 3))},
                                                       {"sections", net.c.Ints({2, 0, -1})}}));
  net.graph.outputs.clear();
  for (int i = 0; i < 3; ++i)
    node.outputs.push_back(
        {net.c.Str(slot), net.graph.outputs.emplace_back(net.graph.AddValue("part"))});
  net.graph.nodes.push_back(node);
  CompareWithReference(net, "copy", {{3, 3, 3, 3}}, 0);
}

TEST_CASE("shuffles between two convolutions keep the channels last") {
  Net net;
  const auto [type, attr, channels] =
      GENERATE(table<std::string, std::string, int>({{"pixel_shuffle", "upscale_factor", 9},
                                                     {"pixel_unshuffle", "downscale_factor", 144},
                                                     {"channel_shuffle", "groups", 36}}));
  Conv(net, net.Op(type, {{"X", Conv(net, net.x, {3, 36})}}, {{attr, net.c.Int(2)}}),
       {channels, 2});
  CHECK(CompareWithReference(net, "copy", {{2, 3, 4, 6}}) ==
        "channels_last+conv1x1 move conv1x1 channels_first");
}

TEST_CASE("every mode of padding, in either layout") {
  Net net(4, GENERATE(range(0, 10)));
  const std::string mode = GENERATE("constant", "reflect", "edge", "circular");
  const int most = mode == "reflect" ? 3 : 11;
  net.Op("pad2d", {{"X", Start(net, {2, 5, 4, 6}).value}},
         {{"mode", net.c.Str(mode)},
          {"pad_value", net.c.Float(-7)},
          {"paddings", net.c.Ints({net.Pick(-1, most), net.Pick(-1, most), net.Pick(-2, most),
                                   net.Pick(-2, most)})}});
  CompareWithReference(net, "pad", {{2, 5, 4, 6}, {0, 5, 4, 4}}, 0);
}

TEST_CASE("a gather along every axis") {
  Net net(3);
  const ir::ValueId index = net.graph.AddValue("index", Constant::Of<int64_t>({4}, {2, -1, 0, 2}));
  const int axis = GENERATE(0, 1, 2);
  net.graph.outputs = {
      net.Op("gather", {{"X", net.x}, {"Index", index}}, {{"axis", net.c.Int(axis)}}),
      net.Op("index_select", {{"X", net.x}, {"Index", index}}, {{"dim", net.c.Int(2 - axis)}})};
  CompareWithReference(net, "gather", {{3, 70, 21}}, 0);
  CHECK_ERROR(Runner(net.graph, OptionsFor(DelegateParams().Set("use_simd", true))).Run({2, 2, 2}),
              kInvalidInput, "out of range");
}

}  // namespace
}  // namespace oarlock::testing
