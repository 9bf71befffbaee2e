// What the recorded cases cannot show about the import of PaddlePaddle 3 programs.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "lite/import/import.h"
#include "lite/import/pir/pir_names.h"
#include "oarlock/model_file.h"
#include "tests/support/catch.h"
#include "tests/support/pack.h"

namespace oarlock::testing {
namespace {

using Ids = std::vector<int>;

std::string Attr(std::string_view name, std::string_view tag, std::string_view json) {
  return fmt::format(R"({{"N":"{}","AT":{{"#":"0.a_{}","D":{}}}}})", name, tag, json);
}

// Declares each id under `key` as a float32 tensor of two elements.
std::string Values(const Ids& ids, std::string_view key = "%") {
  std::vector<std::string> values;
  for (const int id : ids) {
    values.push_back(fmt::format(
        R"({{"{}":{},"TT":{{"#":"0.t_dtensor","D":[{{"#":"0.t_f32"}},[2],"NCHW",[],0]}}}})", key,
        id));
  }
  return fmt::format("[{}]", fmt::join(values, ","));
}

std::string Op(std::string_view type, const Ids& operands, const Ids& results,
               const std::vector<std::string>& attrs = {}, std::string_view regions = "") {
  return fmt::format(R"({{"#":"{}","I":{},"O":{},"A":[{}]{}}})", type, Values(operands),
                     Values(results), fmt::join(attrs, ","),
                     regions.empty() ? "" : fmt::format(R"(,"regions":[{}])", regions));
}

std::string Region(const Ids& arguments, const std::vector<std::string>& ops) {
  return fmt::format(R"({{"blocks":[{{"args":{},"ops":[{}]}}]}})", Values(arguments, "#"),
                     fmt::join(ops, ","));
}

std::string Full(int result, std::string_view value, std::string_view dtype = "float32") {
  return Op("1.full", {}, {result},
            {Attr("shape", "intarray", "[1]"), Attr("value", "f64", value),
             Attr("dtype", "dtype", fmt::format("\"{}\"", dtype))});
}

// Value 1 is the input and value 9 the output.
ir::Graph ImportOps(std::vector<std::string> ops) {
  const std::string name = Attr("name", "str", R"("x")");
  ops.insert(ops.begin(), Op("1.data", {}, {1}, {name}));
  ops.push_back(Op("1.fetch", {9}, {10}, {Attr("name", "str", R"("y")"), Attr("col", "i32", "0")}));
  const std::string text =
      fmt::format(R"({{"base_code":{{"magic":"pir","version":1}},"program":{{"regions":[{}]}}}})",
                  Region({}, ops));
  return ir::Import(ModelFile::FromBytes(std::as_bytes(std::span(text))));
}

TEST_CASE("every PaddlePaddle 3 op has a recorded case") {
  std::set<std::string, std::less<>> covered;
  for (const RecordedCase& recorded : ReadPacks(kRecordedFolder)) {
    if (recorded.program.front() != std::byte{'{'}) continue;
    const ModelFile file = ModelFile::FromBytes(recorded.program, recorded.weights);
    for (const BlockDesc block : file.program().blocks()) {
      for (const OpDesc op : block.ops()) covered.emplace(ir::PlainType(op));
    }
  }
  std::string uncovered;
  for (const ir::ImportedOp& op : ir::ImportedPirOps()) {
    const std::string type(op.type);
    if (!covered.contains(type) && !covered.contains(type + "_")) uncovered += type + " ";
  }
  CHECK(uncovered == "");
}

TEST_CASE("a literal operand becomes an attribute, and any other an input") {
  const ir::Graph literal = ImportOps({Full(2, "0.5"), Op("1.scale", {1, 2}, {9})});
  CHECK(ir::ToString(literal.nodes.back().attrs) == "{scale: 0.5}");
  CHECK(literal.nodes.back().inputs.size() == 1);

  const ir::Graph listed = ImportOps(
      {Full(2, "2.0"), Op("1.reshape", {1, 2}, {9}, {Attr("struct_name", "str", "\"a\"")})});
  CHECK(ir::ToString(listed.nodes.back().attrs) == "{shape: [2]}");

  const ir::Graph computed = ImportOps({Op("1.scale", {1, 1}, {9})});
  CHECK(computed.nodes.back().Input("ScaleTensor") == computed.inputs[0]);
}

TEST_CASE("a slice of a list is the member itself") {
  const ir::Graph graph = ImportOps({Op("1.relu", {1}, {2}), Op("0.combine", {2, 1}, {3}),
                                     Op("0.slice", {3}, {9}, {Attr("index", "i32", "1")})});
  CHECK(graph.outputs == graph.inputs);
}

TEST_CASE("an unknown PaddlePaddle 3 op passes through") {
  const ir::Graph graph = ImportOps({Op("1.novel", {1, 0, 1}, {9}, {Attr("k", "i32", "3")})});
  const ir::Node& node = graph.nodes.back();
  CHECK(node.Is("novel"));
  CHECK(node.Inputs("operands").size() == 2);
  CHECK(node.Output("results") == graph.outputs[0]);
  CHECK(node.attrs.GetAttr<int>("k") == 3);
  CHECK_FALSE(node.refusal);
}

TEST_CASE("a PaddlePaddle 3 op that is not understood is refused") {
  const std::string upscale = Attr("mode", "str", R"("upscale_in_train")");
  const std::pair<std::vector<std::string>, std::string_view> cases[] = {
      {{Op("1.relu", {1, 1}, {9})}, "operand 1 is not supported"},
      {{Full(9, "1.0", "float8_e5m2")}, "float8_e5m2 is not supported"},
      {{Op("1.pow", {1}, {9}, {Attr("y", "c64", "[1.0,2.0]")})}, "y is a complex number"},
      {{Full(2, "1e30"), Op("1.reshape", {1, 2}, {9})}, "not an integer"},
      {{Op("1.linear_v2", {1}, {9})}, "lacks its weight"},
      {{Op("1.masked_fill", {1}, {9})}, "must be a tensor"},
      {{Op("1.relu", {1}, {9}, {Attr("ceiling", "f32", "6.0")})}, "ceiling = 6"},
      {{Op("1.masked_fill", {1, 1, 1}, {9}, {Attr("invert", "bool", "true")})}, "invert"},
      {{Op("1.flash_attn", {1, 1, 1}, {9})}, "no declared size"},
      {{Op("1.memory_efficient_attention", {1, 1, 1, 0, 1}, {9})}, "packed sequences"},
      {{Op("1.quantize_linear", {1, 1}, {9}, {Attr("qmax", "i32", "448")})}, "only symmetric"},
      {{Op("1.dropout", {1}, {2, 9}, {upscale})}, "only training"},
  };
  for (const auto& [ops, reason] : cases) {
    INFO(reason);
    const ir::Graph graph = ImportOps(ops);
    REQUIRE(graph.nodes.back().refusal);
    CHECK(graph.nodes.back().refusal.value().find(reason) != std::string_view::npos);
  }
}

TEST_CASE("a PaddlePaddle 3 tensor array is refused as an output") {
  const std::string array = R"({"#":"1.create_array","I":[],"A":[],"O":[{"%":9,"TT":)"
                            R"({"#":"1.t_dense_tensor_array","D":[{"#":"0.t_f32"},[2],"NCHW"]}}]})";
  const ir::Graph graph = ImportOps({array});
  CHECK(graph.nodes.back().Output("Out") == graph.outputs[0]);
  CHECK(ir::ToString(graph.nodes.back().refusal).find("list of tensors") != std::string::npos);
}

TEST_CASE("malformed PaddlePaddle 3 lists and control flow are errors") {
  const std::string yield = Op("2.yield", {1}, {});
  const std::string branches = Region({}, {yield}) + "," + Region({}, {});
  const std::vector<std::string> cases[] = {
      {Op("0.split", {1}, {9})},
      {Op("0.combine", {1}, {2}), Op("0.split", {2}, {3, 9})},
      {Op("0.combine", {1}, {2}), Op("0.slice", {2}, {9}, {Attr("index", "i32", "-1")})},
      {Op("1.if", {1}, {9}, {}, branches)},
      {Op("1.while", {1, 1}, {9}, {}, Region({}, {yield}))},
      {Op("1.while", {1, 1}, {9}, {}, Region({-1}, {yield}))},
  };
  for (const std::vector<std::string>& ops : cases) {
    INFO(ops.back());
    CHECK_THROWS_AS(ImportOps(ops), Error);
  }
}

}  // namespace
}  // namespace oarlock::testing
