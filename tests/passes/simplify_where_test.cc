#include "lite/passes/fusion.h"
#include "lite/passes/infer_types.h"
#include "tests/support/catch.h"
#include "tests/support/graphs.h"

namespace oarlock::ir {
namespace {

TEST_CASE("a pattern does not swallow a node that lists more outputs than its op makes") {
  const bool is_damaged = GENERATE(false, true);
  testing::Net net;
  const ValueId flags = net.Op("cast", {{"X", net.x}}, {{"out_dtype", net.c.Int(0)}});
  const ValueId ones = net.Op("fill_any_like", {{"X", net.x}}, {{"value", net.c.Float(1)}});
  if (is_damaged) {
    net.graph.nodes.back().outputs.push_back({net.c.Str("Out"), net.graph.AddValue("surplus")});
  }
  net.Op("where", {{"Condition", flags}, {"X", net.x}, {"Y", ones}});
  DeclareInputTypes(net.graph, ops::Certainty::kCertain);
  InferTypes(net.graph, ops::Certainty::kCertain);
  CHECK(SimplifyWhere(net.graph) == !is_damaged);
}

}  // namespace
}  // namespace oarlock::ir
