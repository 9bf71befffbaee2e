// Dialects end at import: whichever op a file has for a piece of work, the graph has one.
#include <map>
#include <set>

#include "lite/import/import.h"
#include "lite/runtime/plan.h"
#include "model_parser/program_builder.h"
#include "oarlock/model_file.h"
#include "tests/support/catch.h"
#include "tests/support/pack.h"

namespace oarlock::testing {
namespace {

// The ops that run after the passes, each with the inputs that it takes.
std::multiset<std::string> GraphOps(const ModelFile& file) {
  const runtime::Plan plan = runtime::BuildPlan(ir::Import(file), {});
  std::multiset<std::string> ops;
  for (const ir::Node& node : plan.graph.nodes) {
    std::multiset<std::string_view> slots;
    for (const ir::Operand& input : node.inputs) slots.insert(input.slot.value());
    std::string text(node.type.value());
    for (const std::string_view slot : slots) text.append(" ").append(slot);
    ops.insert(text);
  }
  return ops;
}

TEST_CASE("a call gives the same graph ops from PaddlePaddle 2.6 and from 3") {
  std::map<std::string, std::vector<std::multiset<std::string>>> twins;
  for (const RecordedCase& recorded : ReadPacks(kRecordedFolder)) {
    const size_t at = recorded.name.find("_twins ");
    if (at == std::string::npos) continue;
    twins[recorded.name.substr(at)].push_back(
        GraphOps(ModelFile::FromBytes(recorded.program, recorded.weights)));
  }
  REQUIRE_FALSE(twins.empty());
  for (const auto& [name, graphs] : twins) {
    INFO(name);
    REQUIRE(graphs.size() == 2);
    CHECK(graphs[0] == graphs[1]);
  }
}

TEST_CASE("an older op, or a constant in place of an attribute, gives the usual graph op") {
  const build::Slots x = {{"X", {"x"}}};
  const auto with = [&](const char* slot, const char* name) {
    return build::Slots{{"X", {"x"}}, {slot, {name}}};
  };
  const std::tuple<const char*, build::Slots, const char*> rows[] = {
      {"brelu", x, "clip X"},
      {"clip", with("Min", "real"), "clip X"},
      {"concat", with("AxisTensor", "integer"), "concat X"},
      {"expand", x, "tile X"},
      {"fill_zeros_like", x, "fill_any_like X"},
      {"mean", x, "reduce_mean X"},
      {"negative", x, "scale X"},
      {"pow", with("FactorTensor", "real"), "pow X"},
      {"relu_clipped", x, "relu6 X"},
      {"reverse", x, "flip X"},
      {"scale", with("ScaleTensor", "real"), "scale X"},
      {"shuffle_channel", x, "channel_shuffle X"},
      {"top_k", x, "top_k_v2 X"}};
  for (const auto& [type, inputs, graph_op] : rows) {
    build::Program program;
    program.AddInput("x", DataType::kFloat32, {1, 2, 1, 1});
    program.AddWeight<float>("real", {1}, {2});
    program.AddWeight<int32_t>("integer", {1}, {1});
    program.AddOp({type, inputs, {{"Out", {"y"}}}});
    program.AddOutput("y");
    INFO(type);
    CHECK(GraphOps(ModelFile::FromBytes(build::WriteNb(program))) ==
          std::multiset<std::string>{graph_op});
  }
}

}  // namespace
}  // namespace oarlock::testing
