// The operators on whole tensors, held against the reference kernels.
#include <algorithm>
#include <numeric>

#include "tests/delegates/simd/compare.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

ir::ValueId Scale(Net& net, ir::ValueId x, double factor, double bias = 0) {
  return net.Op("scale", {{"X", x}}, {{"scale", net.c.Float(factor)}, {"bias", net.c.Float(bias)}});
}

TEST_CASE("activations, far from zero") {
  Net net(1, GENERATE(range(0, 80)));
  SomeActivation(net, Scale(net, net.x, net.Pick(0, 1) == 0 ? 0.125 : 64));
  CompareWithReference(net, "map affine", {{net.Pick(0, 70)}, {5000}}, 2e-5);
}

TEST_CASE("rounding is exact at the halves, with a quantiser's clamps on either side") {
  Net net(1);
  ir::ValueId y = Scale(net, net.Op("trunc", {{"X", Scale(net, net.x, 16)}}), 0.25);
  if (GENERATE(false, true)) y = Scale(net, net.Op("relu", {{"X", y}}), 2);
  const bool to_even = GENERATE(false, true);
  y = net.Op("round", {{"X", y}}, {{"half_to_even", net.c.Bool(to_even)}});
  net.Op("clip", {{"X", y}},
         {{"min", net.c.Float(-5)}, {"max", net.c.Float(GENERATE(-2, 4.5, 5))}});
  CHECK(CompareWithReference(net, to_even ? "round_to_even clamp" : "round clamp", {{500}}, 0) ==
        "map (trunc) map");
}

TEST_CASE("a value times a gate of itself is one post-op") {
  Net net(1);
  const ir::ValueId x = Scale(net, net.x, 4);
  const int form = GENERATE(0, 1, 2);
  const ir::ValueId gate = form == 2
                               ? Scale(net, net.Op("relu6", {{"X", Scale(net, x, 1, 3)}}), 1.0 / 6)
                               : net.Op(form == 0 ? "sigmoid" : "hard_sigmoid", {{"X", x}});
  net.Op("elementwise_mul", {{"X", x}, {"Y", gate}});
  CHECK(CompareWithReference(net, form == 0 ? "swish !sigmoid" : "gated !clamp", {{100}}, 1e-5) ==
        "map");
}

TEST_CASE("arithmetic with every kind of broadcasting") {
  Net net(3, GENERATE(range(0, 60)));
  constexpr std::array kTypes = {"elementwise_add", "elementwise_sub", "elementwise_mul",
                                 "elementwise_div", "elementwise_max", "elementwise_min"};
  Shape left{net.Pick(1, 3), net.Pick(1, 40), net.Pick(0, 4) == 0 ? 2100 : SomeChannels(net)};
  Shape right = left;
  for (int axis = 0; axis < 3; ++axis) {
    if (const int which = net.Pick(0, 3); which < 2) (which == 0 ? left : right)[axis] = 1;
  }
  const Shape shape = right.Slice(net.Pick(0, 3), 3);
  const int type = net.Pick(0, 5);
  SomeActivation(net, net.Op(kTypes[type], {{"X", net.x}, {"Y", net.Weights(shape, 1, 2)}}));
  const bool is_post_op = shape.size() == 1 && type < 3;
  CompareWithReference(net, is_post_op ? "affine !binary" : "binary", {left});
}

TEST_CASE("matrix products with constant weights") {
  Net net(3, GENERATE(range(0, 40)));
  const int depth = SomeChannels(net);
  const int columns = 1 + SomeChannels(net) * net.Pick(1, 3);
  const bool transpose_x = net.Pick(0, 3) == 0;
  const bool transpose_y = net.Pick(0, 1) == 0;
  const ir::ValueId weights =
      net.Weights(transpose_y ? Shape{columns, depth} : Shape{depth, columns}, -0.3F, 0.3F);
  const ir::ValueId y =
      net.Op("matmul_v2", {{"X", net.x}, {"Y", weights}},
             {{"trans_x", net.c.Bool(transpose_x)}, {"trans_y", net.c.Bool(transpose_y)}});
  SomeActivation(net, net.Op("elementwise_add", {{"X", y}, {"Y", net.Weights({columns})}}));
  const auto input = [&](int batch, int rows) {
    return transpose_x ? Shape{batch, depth, rows} : Shape{batch, rows, depth};
  };
  CompareWithReference(net, "packed_once bias !binary",
                       {input(1, 1), input(1, net.Pick(2, 17)), input(3, 67), input(1, 0)});
}

TEST_CASE("deep products are summed in parts, and add their residual once") {
  Net net(2, GENERATE(range(0, 4)));
  const int depth = net.Pick(390, 1200);
  const int columns = SomeChannels(net) + 40;
  const bool transposed = net.Pick(0, 1) == 0;
  const ir::ValueId weights =
      net.Weights(transposed ? Shape{columns, depth} : Shape{depth, columns}, -0.05F, 0.05F);
  const ir::ValueId y =
      net.Op("matmul_v2", {{"X", net.x}, {"Y", weights}}, {{"trans_y", net.c.Bool(transposed)}});
  const ir::ValueId biased = net.Op("elementwise_add", {{"X", y}, {"Y", net.Weights({columns})}});
  net.Op("tanh",
         {{"X", net.Op("elementwise_add", {{"X", net.Weights({23, columns})}, {"Y", biased}})}});
  CHECK(CompareWithReference(net, "bias residual tanh broadcast_residual",
                             {{23, depth}, {1, depth}}) == "matmul");
}

TEST_CASE("products of computed matrices, with every kind of broadcasting") {
  Net net(4, GENERATE(range(0, 60)));
  const int m = net.Pick(0, 2) == 0 ? net.Pick(1, 2) : SomeChannels(net);
  const int n = net.Pick(0, 3) == 0 ? 1 : SomeChannels(net) * net.Pick(1, 4);
  const int k = SomeChannels(net);
  const bool transpose_x = net.Pick(0, 1) == 0;
  const bool transpose_y = net.Pick(0, 1) == 0;
  Shape left{3, 4, transpose_x ? k : m, transpose_x ? m : k};
  Shape right{3, 4, transpose_y ? n : k, transpose_y ? k : n};
  for (int axis = 0; axis < 2; ++axis) {
    if (const int which = net.Pick(0, 3); which < 2) (which == 0 ? left : right)[axis] = 1;
  }
  SomeActivation(
      net, net.Op("matmul_v2", {{"X", net.x}, {"Y", net.Weights(right, -0.3F, 0.3F)}},
                  {{"trans_x", net.c.Bool(transpose_x)}, {"trans_y", net.c.Bool(transpose_y)}}));
  const bool is_shared = right.Product(0, 2) < 12;
  const bool is_thin = n == 1 || (m <= 2 && !is_shared);
  CompareWithReference(net,
                       is_thin     ? "unpacked"
                       : is_shared ? "packed_in_run !batched"
                                   : "batched",
                       {left});
}

TEST_CASE("an einsum of two operands is a product") {
  Net net(4);
  const auto [equation, shape] =
      GENERATE(table<std::string, Shape>({{"bhid,bhjd->bhij", {2, 3, 9, 5}},
                                          {"bhwc,hkc->bhwk", {3, 20, 5}},
                                          {"abcd,dbef->faec", {5, 3, 2, 4}},
                                          {"...d,de", {5, 6}},
                                          {"abcd,abcd->ba", {1, 3, 7, 1}},
                                          {"abcd,e->aebcd", {2}}}));
  net.Op("einsum", {{"Operands", net.x}, {"Operands", net.Weights(shape)}},
         {{"equation", net.c.Str(equation)}});
  CompareWithReference(net, "einsum", {{2, 3, 7, 5}});
}

TEST_CASE("a product over no terms is zero") {
  Net net(2);
  SomeActivation(
      net, net.Op("matmul_v2", {{"X", net.x}, {"Y", net.x}}, {{"trans_y", net.c.Bool(true)}}));
  CompareWithReference(net, "no_terms", {{3, 0}});
}

TEST_CASE("attention, op by op") {
  Net net(4, GENERATE(range(0, 10)));
  const int width = SomeChannels(net) + 1;
  const ir::ValueId scores =
      net.Op("matmul_v2", {{"X", net.x}, {"Y", net.x}}, {{"trans_y", net.c.Bool(true)}});
  const ir::ValueId weights = net.Op("softmax", {{"X", Scale(net, scores, 0.125)}});
  const ir::ValueId mixed = net.Op("matmul_v2", {{"X", weights}, {"Y", net.x}});
  net.Op("layer_norm",
         {{"X", mixed}, {"Scale", net.Weights({width})}, {"Bias", net.Weights({width})}},
         {{"begin_norm_axis", net.c.Int(3)}, {"epsilon", net.c.Float(0.01)}});
  CHECK(CompareWithReference(net, "batched packed_in_run affine softmax_rows layer_norm",
                             {{2, 3, SomeChannels(net) + 2, width}, {1, 1, 5, width}}) ==
        "matmul softmax matmul layer_norm");
}

TEST_CASE("softmax and transposition along every axis") {
  Net net(4, GENERATE(range(0, 40)));
  std::vector<int64_t> axes(4);
  std::iota(axes.begin(), axes.end(), 0);
  std::shuffle(axes.begin(), axes.end(), net.random);
  const ir::ValueId transposed =
      net.Op("transpose2", {{"X", Scale(net, net.x, 30)}}, {{"axis", net.c.Ints(axes)}});
  const int axis = net.Pick(-4, 3);
  net.graph.outputs = {transposed,
                       net.Op("softmax", {{"X", transposed}}, {{"axis", net.c.Int(axis)}})};
  // The delegate takes such an order for a change to channels first, and keeps the channels last.
  const bool makes_image = axes[1] == 3;
  const bool contiguous = (axis + 4) % 4 == 3 || (makes_image && (axis + 4) % 4 == 1);
  CompareWithReference(net,
                       fmt::format("{} {}", std::ranges::is_sorted(axes) ? "view" : "copy",
                                   contiguous ? "softmax_rows" : "softmax_transposed"),
                       {{net.Pick(1, 3), SomeChannels(net), net.Pick(1, 5), SomeChannels(net)},
                        {2, 3, 4, 5},
                        {2, 0, 3, 1}},
                       1e-5);
}

TEST_CASE("LSTM and GRU") {
  Net net(3, GENERATE(range(0, 16)));
  const bool lstm = net.Pick(0, 1) == 0;
  const int directions = net.Pick(1, 2);
  const int cells = directions * net.Pick(1, 3);
  const int hidden = SomeChannels(net);
  const int gates = (lstm ? 4 : 3) * hidden;
  const ir::ValueId out = net.Op("rnn", {{"Input", net.x}},
                                 {{"mode", net.c.Str(lstm ? "LSTM" : "GRU")},
                                  {"hidden_size", net.c.Int(hidden)},
                                  {"num_layers", net.c.Int(cells / directions)},
                                  {"is_bidirec", net.c.Bool(directions == 2)}});
  ir::Node& node = net.graph.nodes.back();
  const auto add = [&](std::string_view slot, const Shape& shape) {
    node.inputs.push_back({net.c.Str(slot), net.Weights(shape, -0.3F, 0.3F)});
  };
  net.graph.outputs = {out};
  for (int i = 0; i < (lstm ? 2 : 1); ++i) {
    add("PreState", {cells, 2, hidden});
    node.outputs.push_back(
        {net.c.Str("State"), net.graph.outputs.emplace_back(net.graph.AddValue("state"))});
  }
  for (int cell = 0; cell < cells; ++cell) {
    add("WeightList", {gates, cell < directions ? 5 : directions * hidden});
    add("WeightList", {gates, hidden});
  }
  for (int i = 0; i < 2 * cells; ++i) add("WeightList", {gates});
  if (net.Pick(0, 1) == 0) {
    node.inputs.push_back({net.c.Str("SequenceLength"),
                           net.graph.AddValue("ends", Constant::Of<int32_t>({2}, {4, 2}))});
    Runner tuned(net.graph, OptionsFor(DelegateParams().Set("use_simd", true)));
    CHECK_ERROR(tuned.Run({3, 2, 5}), kInvalidInput, "does not fit 3 steps");
    CHECK_ERROR(tuned.Run({0, 2, 5}), kInvalidInput, "does not fit 0 steps");
  }
  CHECK(CompareWithReference(net, lstm ? "lstm" : "gru", {{4, 2, 5}, {9, 2, 5}}) == "rnn");
}

TEST_CASE("tensors of rank 0") {
  Net net(0);
  const ir::ValueId scalar = net.Op("sigmoid", {{"X", net.Weights({})}});
  const ir::ValueId larger =
      net.Op("elementwise_max", {{"X", net.Weights({})}, {"Y", net.Weights({})}});
  const ir::ValueId image = Conv(net, net.Weights({1, 3, 2, 2}), {3, 4});
  net.graph.outputs = {scalar,
                       larger,
                       net.Op("softmax", {{"X", scalar}}),
                       net.Op("transpose2", {{"X", scalar}}, {{"axis", net.c.Ints({})}}),
                       net.Op("elementwise_min", {{"X", net.Weights({})}, {"Y", image}}),
                       net.Op("elementwise_div", {{"X", image}, {"Y", scalar}})};
  CompareWithReference(net, "sigmoid binary softmax_rows view", {Shape{}});
}

}  // namespace
}  // namespace oarlock::testing
