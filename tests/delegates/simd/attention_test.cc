// Attention as models write it, fused by the pass and held against the reference kernels of the
// separate ops.
#include "lite/ops/layers/attention.h"

#include <cmath>
#include <limits>

#include "tests/delegates/simd/compare.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Net FusedNet(int rank, unsigned seed = 1) {
  Net net(rank, seed);
  net.optimize = true;
  return net;
}

ir::ValueId Product(Net& net, ir::ValueId x, ir::ValueId y, bool transposed = false) {
  return net.Op("matmul_v2", {{"X", x}, {"Y", y}}, {{"trans_y", net.c.Bool(transposed)}});
}

ir::ValueId Add(Net& net, ir::ValueId x, ir::ValueId y) {
  return net.Op("elementwise_add", {{"X", x}, {"Y", y}});
}

ir::ValueId Mix(Net& net, ir::ValueId scores, ir::ValueId values) {
  return Product(net, net.Op("softmax", {{"X", scores}}), values);
}

// Bools of which about a third are false, but none in the last column.
ir::ValueId Condition(Net& net, const Shape& shape) {
  std::vector<uint8_t> flags(shape.size());
  for (int64_t i = 0; i < shape.size(); ++i)
    flags[i] = net.Pick(0, 2) > 0 || (i + 1) % shape.back() == 0 ? 1 : 0;
  return net.graph.AddValue("condition", Constant::Copy(DataType::kBool, shape, flags.data()));
}

TEST_CASE("heads that are cut from one projection are read and written in place") {
  Net net = FusedNet(3, GENERATE(range(0, 8)));
  const int depth = SomeChannels(net);
  const ir::ValueId all = Transpose(net, Reshape(net, net.x, {0, 0, 3, 2, depth}), {2, 0, 3, 1, 4});
  const auto part = [&](int index) {
    return net.Op("slice", {{"Input", all}},
                  {{"axes", net.c.Ints({0})},
                   {"starts", net.c.Ints({index})},
                   {"ends", net.c.Ints({index + 1})},
                   {"decrease_axis", net.c.Ints({0})}});
  };
  const ir::ValueId queries = net.Op("scale", {{"X", part(0)}}, {{"scale", net.c.Float(0.3)}});
  const ir::ValueId scores = Product(net, queries, Transpose(net, part(1), {0, 1, 3, 2}));
  Transpose(net, Mix(net, scores, part(2)), {0, 2, 1, 3});
  CHECK(CompareWithReference(net, "attention_tiles attention_rows !copy",
                             {{2, SomeChannels(net) + 3, 6 * depth},
                              {1, 101, 6 * depth},
                              {2, 3, 6 * depth},
                              {0, 4, 6 * depth}}) == "(reshape2) attention");
}

TEST_CASE("every kind of step between the product and the softmax") {
  Net net = FusedNet(4, GENERATE(range(0, 60)));
  const int queries = net.Pick(0, 2) == 0 ? net.Pick(1, 3) : SomeChannels(net) + 3;
  const int keys = net.Pick(0, 2) == 0 ? net.Pick(97, 200) : SomeChannels(net);
  const int depth = net.Pick(1, 20);
  const bool transposed = net.Pick(0, 1) == 0;
  ir::ValueId scores = Product(
      net, net.x, net.Weights(transposed ? Shape{2, 1, keys, depth} : Shape{3, depth, keys}),
      transposed);
  for (int count = net.Pick(0, 3); count > 0; --count) {
    Shape shape{2, 3, queries, keys};
    for (int64_t& dim : shape) dim = net.Pick(0, 1) == 0 ? dim : 1;
    const ir::ValueId fill = Values(net, {}, {net.Pick(0, 1) == 0 ? -kInfinity : -3});
    const int kind = net.Pick(0, 5);
    if (kind == 0) scores = Add(net, net.Weights(shape), scores);
    if (kind == 1)
      scores = net.Op("elementwise_mul", {{"X", scores}, {"Y", net.Weights(shape, 1, 2)}});
    if (kind == 2)
      scores = net.Op("elementwise_div", {{"X", scores}, {"Y", net.Weights(shape, 1, 2)}});
    if (kind == 3) scores = net.Op("scale", {{"X", scores}}, {{"scale", net.c.Float(0.5)}});
    if (kind == 4)
      scores = net.Op("where", {{"Condition", Condition(net, shape)}, {"X", scores}, {"Y", fill}});
    if (kind == 5)
      scores = net.Op(
          "where",
          {{"Condition", Condition(net, shape)}, {"X", Values(net, {1}, {-2})}, {"Y", scores}});
  }
  Mix(net, scores, net.Weights({2, 3, keys, SomeChannels(net)}));
  CHECK(CompareWithReference(net, queries <= 3 ? "attention_rows" : "attention_tiles",
                             {{2, 3, queries, depth}}) == "attention");
}

TEST_CASE("a masked fill as Paddle's Python functions spell it") {
  Net net = FusedNet(3);
  const auto cast = [&](ir::ValueId x, int dtype) {
    return net.Op("cast", {{"X", x}}, {{"out_dtype", net.c.Int(dtype)}});
  };
  const auto like = [&](ir::ValueId x, double number) {
    return net.Op("fill_any_like", {{"X", x}}, {{"value", net.c.Float(number)}});
  };
  const ir::ValueId scores = Product(net, net.x, net.x, true);
  const ir::ValueId hidden = Condition(net, {6, 6});
  const ir::ValueId fill = GENERATE(false, true) ? like(scores, -9) : Values(net, {1}, {-9});
  const ir::ValueId zeros =
      Add(net, Add(net, like(fill, 0), like(scores, 0)), cast(like(hidden, 0), 5));
  Mix(net,
      net.Op("where", {{"Condition", cast(Add(net, cast(hidden, 5), zeros), 0)},
                       {"X", Add(net, fill, zeros)},
                       {"Y", Add(net, scores, zeros)}}),
      net.x);
  CompareWithReference(net, "attention_tiles !binary", {{2, 6, 5}});
}

TEST_CASE("a mask for each window, on reshaped scores") {
  Net net = FusedNet(4);
  const ir::ValueId scores =
      Reshape(net, Add(net, Product(net, net.x, net.x, true), net.Weights({1, 3, 49, 49})),
              {-1, 4, 3, 49, 49});
  Mix(net, Reshape(net, Add(net, scores, net.Weights({1, 4, 1, 49, 49})), {-1, 3, 49, 49}), net.x);
  CHECK(CompareWithReference(net, "attention_tiles", {{8, 3, 49, 5}}) == "attention");
}

TEST_CASE("a bias of a row's term and a column's is never stored") {
  Net net = FusedNet(3);
  const ir::ValueId pixels = Reshape(net, net.x, {0, 9, 13, 4});
  const auto term = [&](const char* equation, const Shape& table, int new_axis) {
    const ir::ValueId product =
        net.Op("einsum", {{"Operands", pixels}, {"Operands", net.Weights(table)}},
               {{"equation", net.c.Str(equation)}});
    return net.Op("unsqueeze2", {{"X", product}}, {{"axes", net.c.Ints({new_axis})}});
  };
  const ir::ValueId rows = term("bhwc,hkc->bhwk", {9, 9, 4}, 4);
  const ir::ValueId bias = Add(net, rows, term("bhwc,wkc->bhwk", {13, 13, 4}, 3));
  ir::ValueId scores = Product(net, net.x, net.x, true);
  scores =
      GENERATE(false, true)
          ? Add(net, scores, Reshape(net, bias, {0, 117, 117}))
          : Reshape(net, Add(net, Reshape(net, scores, {0, 9, 13, 9, 13}), bias), {0, 117, 117});
  Mix(net, scores, net.x);
  CompareWithReference(net, "attention_tiles einsum !binary !copy", {{2, 117, 4}});
}

TEST_CASE("grouped heads share their keys without a copy") {
  Net net = FusedNet(4);
  const ir::ValueId first =
      net.Op("slice", {{"Input", net.x}},
             {{"axes", net.c.Ints({1})}, {"starts", net.c.Ints({0})}, {"ends", net.c.Ints({2})}});
  const ir::ValueId spread = net.Op(
      "expand_v2", {{"X", net.Op("unsqueeze2", {{"X", first}}, {{"axes", net.c.Ints({2})}})}},
      {{"shape", net.c.Ints({-1, -1, 3, -1, -1})}});
  const ir::ValueId shared = Reshape(net, spread, {0, 6, -1, 8});
  Mix(net, Product(net, net.x, shared, true), shared);
  CHECK(CompareWithReference(net, "attention_tiles attention_rows",
                             {{2, 6, 70, 8}, {2, 6, 1, 8}}) == "attention");
}

TEST_CASE("scores that a step enlarges, or whose rows it changes, are computed whole") {
  Net net = FusedNet(3);
  const ir::ValueId scores = Product(net, net.x, net.x, true);
  SECTION("a larger mask") { Mix(net, Add(net, scores, net.Weights({2, 1, 6, 6})), net.x); }
  SECTION("other rows") { Mix(net, Reshape(net, scores, {3, 9, 4}), net.Weights({4, 2})); }
  SECTION("more values than scores") { Mix(net, scores, net.Weights({2, 1, 6, 2})); }
  CompareWithReference(net, "attention_whole", {{3, 6, 5}});
}

TEST_CASE("a query that sees no key gets NaN, and one that sees only the last key gets its value") {
  Net net = FusedNet(3);
  std::vector<float> mask(size_t{5} * 300, -kInfinity);
  for (int query = 1; query < 5; ++query) mask[query * 300 + 299] = 0;
  Mix(net, Add(net, Product(net, net.x, net.Weights({300, 4}), true), Values(net, {5, 300}, mask)),
      net.Weights({300, 1}));
  CompareWithReference(
      net, "attention_tiles", {{1, 5, 4}},
      [](const std::vector<Output>& actual, const std::vector<Output>& expected) {
        CHECK((std::isnan(actual[0].values[0]) && std::isnan(expected[0].values[0])));
        for (int query = 1; query < 5; ++query)
          CHECK(std::abs(actual[0].values[query] - expected[0].values[query]) < 1e-6F);
      });
}

TEST_CASE("causal attention, with fewer queries than keys too") {
  Net net(4, GENERATE(range(0, 6)));
  const int keys = net.Pick(110, 210);
  const auto causal = GENERATE(ops::Causal::kFromFirstKey, ops::Causal::kToLastKey);
  net.Op("scaled_attention",
         {{"Q", net.x}, {"K", net.Weights({1, 2, keys, 7})}, {"V", net.Weights({1, 2, keys, 9})}},
         {{"causal", net.c.Int(static_cast<int>(causal))}, {"scale", net.c.Float(0.4)}});
  CompareWithReference(net, "attention_tiles attention_rows",
                       {{1, 2, keys, 7}, {1, 2, net.Pick(4, 109), 7}, {1, 2, 2, 7}});
}

TEST_CASE("scores that something else reads are not fused") {
  Net net = FusedNet(3);
  const ir::ValueId weights = net.Op("softmax", {{"X", Product(net, net.x, net.x, true)}});
  net.graph.outputs = {weights, Product(net, weights, net.x)};
  CHECK(CompareWithReference(net, "softmax_rows", {{2, 6, 5}}) == "matmul softmax matmul");
}

}  // namespace
}  // namespace oarlock::testing
