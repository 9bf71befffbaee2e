#include "lite/passes/infer_types.h"

#include "tests/support/catch.h"
#include "tests/support/graphs.h"

namespace oarlock::ir {
namespace {

using enum DataType;
using testing::Net;

Type TypeOf(Net& net, ValueId value, ops::Certainty certainty = ops::Certainty::kCertain) {
  DeclareInputTypes(net.graph, certainty);
  InferTypes(net.graph, certainty);
  return net.graph.TypeOf(value);
}

ValueId Doubles(Net& net, const Shape& shape) {
  return net.graph.AddValue("", Constant::Of(shape, std::vector<double>(shape.size(), 0.5)));
}

ValueId Unsqueezed(Net& net, ValueId x) {
  return net.Op("unsqueeze2", {{"X", x}}, {{"axes", net.c.Ints({0})}});
}

// Adds a loop over `net.x` whose body gives `next`, and returns the loop's result.
ValueId Loop(Net& net, Net& body, ValueId next) {
  body.graph.outputs = {body.Weights({1}), next};
  const ValueId result = net.Op("while", {{"Cond", net.Weights({1})}, {"Loop", net.x}});
  net.graph.nodes.back().regions = {body.graph};
  return result;
}

TEST_CASE("the wider operand decides, unless it is a scalar") {
  Net net(2);
  const auto add = [&](ValueId x, ValueId y) {
    return net.Op("elementwise_add", {{"X", x}, {"Y", y}});
  };
  CHECK(TypeOf(net, add(net.x, Doubles(net, {1, 1, 1}))) == Type{kFloat64, 3});
  CHECK(TypeOf(net, add(net.x, Doubles(net, {}))) == Type{kFloat32, 2});
  const ValueId any_rank = net.Op("squeeze2", {{"X", net.x}});
  CHECK(TypeOf(net, add(any_rank, net.x)) == Type{kFloat32});
  CHECK(TypeOf(net, add(any_rank, Doubles(net, {}))) == Type{});
}

TEST_CASE("a computed shape gives a reshape its rank") {
  Net net(4);
  const ValueId front =
      net.Op("slice", {{"Input", net.Op("shape", {{"Input", net.x}})}},
             {{"axes", net.c.Ints({0})}, {"starts", net.c.Ints({0})}, {"ends", net.c.Ints({-2})}});
  const ValueId rest = net.graph.AddValue("", Constant::Of<int32_t>({1}, {-1}));
  const ValueId dims = net.Op("concat", {{"X", front}, {"X", rest}});
  CHECK(TypeOf(net, net.Op("reshape2", {{"X", net.x}, {"Shape", dims}})) == Type{kFloat32, 3});
}

TEST_CASE("a rank that depends on a dimension is likely, but not certain") {
  Net net(4);
  const ValueId out = net.Op("squeeze2", {{"X", net.x}}, {{"axes", net.c.Ints({2})}});
  CHECK(TypeOf(net, out) == Type{kFloat32});
  CHECK(TypeOf(net, out, ops::Certainty::kLikely) == Type{kFloat32, 3});
}

TEST_CASE("a loop's variable keeps what every iteration keeps") {
  Net net(2);
  Net body(5);  // What a region declares does not count.
  ValueId next = body.Op("relu", {{"X", body.x}});
  Type expected{kFloat32, 2};
  SECTION("all") {}
  SECTION("not its rank") {
    next = Unsqueezed(body, next);
    expected.rank.reset();
  }
  SECTION("not its element type") {
    next = body.Op("elementwise_add", {{"X", next}, {"Y", Doubles(body, {1})}});
    expected.dtype.reset();
  }
  CHECK(TypeOf(net, Loop(net, body, next)) == expected);
  CHECK(net.graph.nodes.back().regions[0].TypeOf(body.x) == expected);
}

TEST_CASE("loops that nest deeply do not multiply the work") {
  Net inner(1);
  ValueId next = Unsqueezed(inner, inner.x);
  Graph graph = inner.graph;
  for (int depth = 0; depth < 64; ++depth) {
    Net outer(1);
    inner.graph = graph;
    next = Unsqueezed(outer, Loop(outer, inner, next));
    outer.graph.outputs.clear();
    graph = outer.graph;
  }
  DeclareInputTypes(graph, ops::Certainty::kCertain);
  InferTypes(graph, ops::Certainty::kCertain);
  CHECK(graph.TypeOf(next) == Type{kFloat32});
}

TEST_CASE("an if gives what both of its branches give") {
  Net net(2);
  Net then(2);
  Net otherwise(2);
  then.graph.outputs = {then.x};
  otherwise.graph.outputs = {Unsqueezed(otherwise, otherwise.x)};
  const ValueId out = net.Op("if", {{"Cond", net.Weights({1})}, {"X", net.x}});
  net.graph.nodes.back().regions = {then.graph, otherwise.graph};
  CHECK(TypeOf(net, out) == Type{kFloat32});
}

TEST_CASE("a malformed attribute leaves the type open") {
  Net net(2);
  CHECK(TypeOf(net, net.Op("transpose2", {{"X", net.x}}, {{"axis", net.c.Str("a")}})) == Type{});
}

}  // namespace
}  // namespace oarlock::ir
