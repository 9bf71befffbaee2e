// The protobuf and the JSON importer must know the same ops, and treat complex values alike.
#include <fstream>
#include <set>

#include "lite/import/complex/complex.h"
#include "lite/import/import.h"
#include "lite/ops/registry.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

using Names = std::set<std::string, std::less<>>;

Names TypesOf(const std::vector<ir::ImportedOp>& ops) {
  Names types;
  for (const ir::ImportedOp& op : ops) types.emplace(op.type);
  return types;
}

TEST_CASE("an op that runs in one format runs in the other") {
  const Names rewritten = TypesOf(ir::ImportedPaddleOps());
  const Names json = TypesOf(ir::ImportedPirOps());
  // Each line has an op's names in PaddlePaddle 2.6 and 3; see tools/generate/make_op_names.py.
  std::ifstream table("tests/data/op_names.txt");
  Names in_one;
  int in_both = 0;
  for (std::string old_name, new_name; table >> old_name >> new_name;) {
    const bool in_protobuf = rewritten.contains(old_name) || ops::FindOp(old_name) != nullptr;
    const bool in_json = json.contains(new_name) || json.contains(new_name + "_");
    if (in_protobuf != in_json) in_one.insert(old_name);
    if (in_protobuf && in_json) ++in_both;
  }
  CHECK(in_one == Names());
  CHECK(in_both > 300);
}

// The refusals in a graph that applies `type` to complex numbers and gives the result.
std::string RefusalsOf(std::string_view type) {
  ir::Graph graph{.context = std::make_shared<ir::Context>()};
  const ir::ValueId pairs = graph.AddValue("pairs");
  const ir::ValueId numbers = graph.AddValue("numbers");
  graph.inputs = {pairs};
  graph.outputs = {graph.AddValue("result")};
  graph.nodes = {graph.MakeNode("as_complex", {{"X", pairs}}, {{"Out", numbers}}),
                 graph.MakeNode(type, {{"X", numbers}}, {{"Out", graph.outputs[0]}})};
  ir::SplitComplexValues(graph);
  std::string refusals;
  for (const ir::Node& node : graph.nodes) {
    if (node.refusal) refusals += fmt::format("{}: {}", node.type.value(), node.refusal.value());
  }
  return refusals;
}

TEST_CASE("what cannot be done with the parts of complex numbers is refused") {
  CHECK(RefusalsOf("abs") == "");
  CHECK(RefusalsOf("tanh") == "tanh: on complex numbers");
  CHECK(RefusalsOf("while") == "while: on complex numbers");
  CHECK(RefusalsOf("conj").starts_with("fetch: a model, a branch or a loop cannot give complex"));
}

}  // namespace
}  // namespace oarlock::testing
