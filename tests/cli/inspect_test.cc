#include <algorithm>
#include <cmath>
#include <filesystem>

#include "tests/cli/checks.h"

namespace oarlock::cli::test {
namespace {

using namespace std::string_literals;
using Ints = std::vector<int32_t>;

bool Has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

TEST_CASE("The summary tells what the file holds") {
  const Folder folder;
  const std::string model = folder.Write("m", Network());
  const Result json = Succeed({"inspect", model, "--json"});
  CHECK(json.At("/format") == "\"pb\"");
  CHECK(json.At("/inputs") == R"([{"dtype":"float32","name":"x","shape":[-1,4,6,5]}])");
  CHECK(json.At("/op_counts") ==
        R"({"batch_norm":1,"conv2d":3,"elementwise_add":1,"feed":1,"fetch":1,"relu":1})");
  CHECK(json.At("/weights") == R"({"bytes":1792,"count":7})");
  CHECK(json.At("/unsupported_ops") == "[]");

  const std::string text = Succeed({"inspect", model}).out;
  CheckHas(text, "x  float32 [?, 4, 6, 5]");
  CheckHas(text, "1.75 KiB: float32 (7 tensors)");
  CheckHas(text, "8 ops in 1 block\n  3  conv2d\n");
  CHECK(!Has(text, "\x1b"));
  CheckHas(Oarlock({"inspect", model}, /*terminal=*/true).out, "\x1b[1mInputs\x1b[0m");

  const std::string lite = Succeed({"inspect", kDigitsNb}).out;
  CheckHas(lite, "nb2 (Paddle-Lite)");
  CheckHas(lite, "precision        float32 (");
}

TEST_CASE("Shapes, FLOPs and the arena do not need the weights") {
  const Folder folder;
  const std::vector<std::string> inspect = {"inspect", folder.Write("m", Network()), "--json",
                                            "--input_shape", "2,4,10,10"};
  const Result with = Succeed(inspect);
  CHECK(with.At("/ops/1/results") == R"([{"dtype":"float32","name":"stem","shape":[2,4,10,10]}])");
  CHECK(with.Number("/ops/1/flops") == 800 * 36 * 2);
  CHECK(with.Number("/ops/1/weight_bytes") == 576);
  CHECK(with.Number("/totals/flops") == 800 * (3 * 36 * 2 + 3));
  CHECK(with.Number("/totals/arena_bytes") >= 2 * 3200);

  std::filesystem::remove(folder / "m.pdiparams");
  const Result without = Succeed(inspect);
  CHECK(without.At("/weights") == R"({"bytes":0,"count":0})");
  CHECK(without.At("/ops") == with.At("/ops"));
  CHECK(without.At("/totals") == with.At("/totals"));
  CheckHas(Succeed({"inspect", folder / "m", "--input_shape", "2,4,10,10"}).out,
           "float32 [2, 4, 10, 10]    576 B  57.60 k");
  CheckRefused({"inspect", folder / "m", "--input_shape", "1,3,10,10"}, "conv2d");
  CheckRefused({"inspect", folder / "m", "--weights"}, "weights");
  CheckHas(Succeed({"inspect", folder.Write("loop", Loop()), "--input_shape", "2"}).out,
           "marked ?");
}

TEST_CASE("Ops are filtered, and long attributes are shortened unless asked for") {
  const Folder folder;
  build::Program program = Network();
  program.blocks[0].ops[3].attrs = {{"list", Ints(20, 7)},
                                    {"note", std::string(99, 'n')},
                                    {"op_callstack", std::vector<std::string>{"File train.py"}},
                                    {"limit", INFINITY},
                                    {"root", build::ScalarValue{std::complex<double>(1, -2)}}};
  const std::string model = folder.Write("m", program);
  const std::string brief = Succeed({"inspect", model, "--op_type", "re*u"}).out;
  CheckHas(brief, "Matching ops: 1\n   3  relu\n      in     X=normal\n      out    Out=active\n");
  CheckHas(brief, "list=[7, 7, 7, 7, 7, 7, 7, 7, ... 20 in all]");
  CheckHas(brief, "root=1-2i");
  CHECK(!Has(brief, "train.py"));
  CHECK(!Has(brief, std::string(99, 'n')));
  const std::string full = Succeed({"inspect", model, "--ops", "--full"}).out;
  CheckHas(full, "train.py");
  CheckHas(full, std::string(99, 'n'));

  CHECK(Succeed({"inspect", model, "--json", "--name", "active"}).Size("/ops") == 3);
  const Result both =
      Succeed({"inspect", model, "--json", "--name", "*ct*", "--op_type", "a,relu"});
  CHECK(both.Size("/ops") == 1);
  CHECK(both.At("/ops/0/attrs/limit") == "\"inf\"");
  CHECK(both.At("/ops/0/attrs/root") == R"({"imag":-2.0,"real":1.0})");
}

TEST_CASE("Weight statistics point out NaN and Inf") {
  const Folder folder;
  build::Program program = Network();
  program.AddWeight<float>("bad", {5}, {0, 4, NAN, INFINITY, -INFINITY});
  const std::string model = folder.Write("m", program);
  CHECK(Succeed({"inspect", model, "--weights", "--name", "bad", "--json"})
            .At("/weight_statistics") ==
        R"([{"deviation":2.0,"dtype":"float32","inf":2,"max":4.0,"mean":2.0,"min":0.0,)"
        R"("name":"bad","nan":1,"shape":[5],"zeros":1}])");
  CheckHas(Succeed({"inspect", model, "--weights"}).out, "NaN or Inf in bad\n");
  CheckHas(Succeed({"inspect", model, "--weights", "--name", "*.w"}).out, "are finite");
}

TEST_CASE("The graph is drawn with a box for each op") {
  const Folder folder;
  const std::string model = folder.Write("m", Network());
  const std::string dot = Succeed({"inspect", model, "--dot", "--input_shape", "1,4,6,5"}).out;
  CheckHas(dot, R"(n4 [label="4  conv2d\nFilter 4×4×3×3")");
  CheckHas(dot, R"(n3 -> n5 [label=" 1×4×6×5"])");
  CHECK(std::ranges::count(dot, '>') == 8);
  CHECK(std::ranges::count(Succeed({"inspect", model, "--dot", "--op_type", "relu"}).out, '>') ==
        3);
  CheckHas(Succeed({"inspect", folder.Write("loop", Loop()), "--dot"}).out,
           "subgraph cluster_0 {\n  label=\"4  while (body)\"");
  CheckRefused({"inspect", model, "--dot", "--json"}, "--dot");
}

TEST_CASE("Hostile names stay text") {
  const std::string name = "\"\\&\x1b[2J\n\xff\xc2\x9b";
  const Folder folder;
  build::Program program;
  program.AddInput(name, DataType::kFloat32, {1});
  program.AddWeight<float>(name + "w", {1}, {1});
  program.AddOp({"elementwise_add",
                 {{"X", {name}}, {"Y", {name + "w"}}},
                 {{"Out", {name + "y"}}},
                 {{name, name}}});
  program.AddOutput(name + "y");
  const std::string model = folder.Write("m", program);
  program.blocks[0].ops[1].type = name;
  const std::string unknown = folder.Write("u", program);
  const std::string x = folder.Write("x", ArrayOf<float>({1}, {1}));
  const std::vector<std::string> commands[] = {
      {"inspect", unknown, "--ops", "--full", "--weights", "--input_shape", "1"},
      {"inspect", unknown, "--ops", "--weights", "--input_shape", "1", "--json"},
      {"inspect", unknown, "--dot"},
      {"run", unknown},
      {"run", model},
      {"run", model, "--input", x, "--dump", "*", "--print_plan"},
      {"run", model, "--input", x, "--print_plan", "--json"},
      {"bench", model, "--profile", "--json"},
      {"bench", model},
      {"diff", model},
      {"diff", model, model, "--json"}};
  for (const std::vector<std::string>& command : commands) {
    const Result result = Oarlock(command);
    CAPTURE(command);
    CheckHas(result.out + result.err, "[2J");
    CHECK((result.out + result.err).find_first_of("\x1b\xff\x9b") == std::string::npos);
  }
  CHECK(Succeed({"inspect", model, "--json"}).At("/inputs/0/name") ==
        "\"\\\"\\\\&\\u001b[2J\\n\xef\xbf\xbd\xc2\x9b\"");
  CheckHas(Succeed({"inspect", model, "--dot"}).out,
           R"(label="\"\\&amp;\\x1b[2J\\x0a\\xff\\xc2\\x9b\nfloat32 [1]")");
}

}  // namespace
}  // namespace oarlock::cli::test
