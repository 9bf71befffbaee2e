#include <cmath>
#include <filesystem>
#include <set>
#include <sstream>

#include "tests/cli/checks.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/io/files.h"

namespace oarlock::cli::test {
namespace {

using namespace std::string_literals;
using Values = std::vector<double>;

TEST_CASE("Usage is explained, and bad usage has status 2") {
  CheckHas(Succeed({"--help"}).out, "bench");
  CheckHas(Succeed({"--version"}).out, "oarlock 0.");
  for (const char* command : {"inspect", "run", "bench", "diff", "ops", "devices"}) {
    CheckHas(Succeed({command, "--help"}).out, "--json");
  }
  CheckRefused({}, "Usage");
  CheckRefused({"fly"}, "no command \"fly\"");
  CheckRefused({"run"}, "no model is given");
  CheckRefused({"run", kDigits, "--fly"}, "there is no flag --fly;");
  CheckRefused({"run", "--top-k", "3", kDigits}, "there is no flag --top-k;");
  CheckRefused({"run", kDigits, "--threads=2"}, "there is no flag --threads;");
  CheckRefused({"bench", kDigits, "--input_shape", "1", "3", "-1", "32"},
               "no flag takes \"3 -1 32\";");
  CheckRefused({"run", kDigits, "--model_file", kDigits}, "already given");
  CheckRefused({"run", kDigits, "--num_threads", "two"}, "--num_threads: \"two\"");
  CheckRefused({"run", kDigits, "--use_simd=maybe"}, "neither true nor false");
  CheckRefused({"run", kDigits, "--limit", "max_fun=1"}, "\"max_fun=1\" is not a member");
  CheckRefused({"run", kDigits, "--limit", "max_ops=3"}, "max_ops");
  CheckRefused({"run", kDigits, "--input", kSample, "--output_dir", kSample}, "cannot make");
}

TEST_CASE("Flags for pictures are refused where they would change nothing") {
  CheckRefused({"run", kDigits, "--input", kSample, "--mean", "0.5"}, "are for pictures");
  CheckRefused({"bench", kDigits, "--size", "64"}, "are for pictures");
}

TEST_CASE("--seed makes random ops repeatable") {
  build::Program program;
  program.AddOp({"randperm", {}, {{"Out", {"y"}}}, {{"n", 50}}});
  program.AddOutput("y");
  const Folder folder;
  const std::string model = folder.Write("m", program);
  const auto draw = [&](const char* seed) {
    return Succeed({"run", model, "--seed", seed, "--top_k", "10"}).out;
  };
  CHECK(draw("7") == draw("7"));
  CHECK(draw("7") != draw("8"));
  CHECK(draw("0") != draw("0"));
}

TEST_CASE("Output that cannot be written is a failure") {
  std::ostream broken(nullptr);
  std::ostringstream err;
  CHECK(Main({"ops"}, {broken, err}) == 2);
  CheckHas(err.str(), "standard output");
}

TEST_CASE("The bundled model gives Paddle's answer however it is named and run") {
  const Folder folder;
  const Values expected = analysis::ToDoubles(LoadNpy("models/digits/expected.npy"));
  const std::vector<std::string> cases[] = {
      {kDigits, "--input", "image=" + kSample},
      {"--use_simd", "false", kDigitsNb, "--input", kSample, "--load_by_copy"},
      {kDigitsNb, "--input", kSample, "--num_threads", "2", "--check_finite"},
      {kDigits, "--input", "models/digits/sample.png", "--mean", "0.5", "--std", "0.5"},
      {"--model_file", folder.Write("program", ReadFile(kDigits)), "--param_file",
       "models/digits/digits.pdiparams", "--input", kSample}};
  for (std::vector<std::string> arguments : cases) {
    std::filesystem::remove_all(folder / "new");
    arguments.insert(arguments.begin(), {"run", "--output_dir", folder / "new/out"});
    Succeed(arguments);
    const Values actual = analysis::ToDoubles(LoadNpy(folder / "new/out/output_0.npy"));
    REQUIRE(actual.size() == expected.size());
    for (size_t i = 0; i < actual.size(); ++i) CHECK(std::abs(actual[i] - expected[i]) < 1e-5);
  }
}

TEST_CASE("An unsupported op has status 3, but not for inspect") {
  const Folder folder;
  build::Program program = Network();
  program.blocks[0].ops[4].type = "mystery";
  const std::string model = folder.Write("m", program);
  for (const char* command : {"run", "bench", "diff"}) CheckRefused({command, model}, "mystery", 3);
  const Result result = Succeed({"inspect", model, "--json", "--input_shape", "1,4,6,5"});
  CHECK(result.At("/unsupported_ops") == R"(["mystery"])");
  CHECK(result.At("/ops/3/results/0/shape") == "[1,4,6,5]");
  CHECK(result.At("/totals/unsized_ops") == "2");
}

TEST_CASE("Labels are read as people save them") {
  const Folder folder;
  const std::vector<std::string> run = {
      "run",      folder.Write("m", Identity(DataType::kFloat32, {-1, 3, 1})),
      "--input",  folder.Write("x", ArrayOf<float>({2, 3, 1}, {7, 1, 2, NAN, 3, 4})),
      "--labels", folder / "labels"};
  for (const char* text :
       {"猫 a\nb\nc\n", "猫 a\nb\nc", "\xef\xbb\xbf猫 a\r\nb\r\nc\r\n", "猫 a\rb\rc\r",
        "猫 a \nb\nc\t\n\n\n", "\n猫 a\n\nb\nc\n", "0 猫 a\n1 b\n2 c\n"}) {
    CAPTURE(text);
    folder.Write("labels", text);
    std::vector<std::string> arguments = run;
    arguments.insert(arguments.end(), {"--json", "--top_k", "1"});
    CHECK(Succeed(arguments).At("/top_k") ==
          R"([[{"class":0,"label":"猫 a","score":7.0}],[{"class":2,"label":"c","score":4.0}]])");
  }
  CheckHas(Succeed(run).out, "0  7.0000  猫 a\n      2  2.0000  c\n      1  1.0000  b\n");
  folder.Write("labels", "a\nb\n");
  CheckRefused(run, "has 2 labels, one a line, but the output has 3 classes");
  folder.Write("labels", "\xff\xfe"s + "a\0\n\0"s);
  CheckRefused(run, "UTF-16");
}

TEST_CASE("Tensors that would be folded or fused away can be dumped") {
  const Folder folder;
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {1, 1, 1, 2});
  program.AddWeight<float>("w", {2, 1, 1, 1}, {2, -1});
  program.AddOp({"conv2d", {{"Input", {"x"}}, {"Filter", {"w"}}}, {{"Output", {"t"}}}});
  program.AddOp({"scale", {{"X", {"t"}}}, {{"Out", {"t"}}}, {{"scale", 10.0F}}});
  program.AddOp({"relu", {{"X", {"t"}}}, {{"Out", {"y"}}}});
  program.AddOutput("y");
  const std::string model = folder.Write("m", program);
  const std::string x = folder.Write("x", ArrayOf<float>({1, 1, 1, 2}, {1, 3}));
  Succeed({"run", model, "--input", x, "--dump", "t,w", "--output_dir", folder / ""});
  CHECK(analysis::ToDoubles(LoadNpy(folder / "t.npy")) == Values{2, 6, -1, -3});
  CHECK(analysis::ToDoubles(LoadNpy(folder / "t_2.npy")) == Values{20, 60, -10, -30});
  CHECK(analysis::ToDoubles(LoadNpy(folder / "w.npy")) == Values{2, -1});
  CHECK(Succeed({"run", model, "--input", x, "--dump", "*", "--json"}).Size("/dumped") == 4);
  CheckRefused({"run", model, "--input", x, "--dump", "t,u*v"}, "tensor \"u*v\"");

  CheckHas(Succeed({"run", folder.Write("loop", Loop()), "--dump", "sum", "--input",
                    folder.Write("x", ArrayOf<float>({2}, {1, 2}))})
               .out,
           "sum  float32 [2]\n  min 4  max 8  mean 6\n  4 8\n");
}

TEST_CASE("Dumped files stay in their folder and apart from each other") {
  const Folder folder;
  build::Program program;
  std::string last = "x";
  program.AddInput(last, DataType::kFloat32, {1});
  for (const std::string& name :
       {"../up"s, "/up"s, "-UP"s, "output_0"s, "\x1b[2J\xff"s, std::string(999, 'n')}) {
    program.AddOp({"tanh", {{"X", {std::exchange(last, name)}}}, {{"Out", {name}}}});
  }
  program.AddOutput(last);
  const Result result =
      Succeed({"run", folder.Write("m", program), "--dump", "*", "--output_dir", folder / "out",
               "--input", folder.Write("x", ArrayOf<float>({1}, {1}))});
  std::set<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder / "out")) {
    files.insert(entry.path().stem());
  }
  CHECK(files == std::set<std::string>{"x", "output_0", "_._up", "_up", "_UP-2", "output_0-2",
                                       "__2J_", std::string(120, 'n')});
  CheckHas(result.out, "\\x1b[2J\\xff");
}

TEST_CASE("check_finite names the first op, even if a later one hides its NaN") {
  const Folder folder;
  const std::string x = folder.Write("x", analysis::Array(DataType::kFloat32, {1, 4, 6, 5}));
  build::Program program = Network();
  Alter(program, "variance", -1);
  CheckRefused({"run", folder.Write("m", program), "--input", x, "--check_finite"},
               "batch_norm (op 2, output normal) is the first op");
  program = Network();
  Alter(program, "right.w", NAN);
  CheckRefused({"run", folder.Write("m", program), "--input", x, "--check_finite"},
               "its weight right.w holds 144 NaN");

  const std::string identity = folder.Write("i", Identity(DataType::kFloat32, {2}));
  folder.Write("x", ArrayOf<float>({2}, {NAN, INFINITY}));
  CheckRefused({"run", identity, "--input", x, "--check_finite"}, "input x holds 1 NaN, 1 Inf");
  CheckHas(Succeed({"run", identity, "--input", x}).out, "1 NaN, 1 Inf");
}

TEST_CASE("The plan is printed without inputs, as text and as JSON") {
  CheckHas(Succeed({"run", kDigits, "--print_plan"}).out, "conv2d");
  CheckHas(Succeed({"run", kDigits, "--print_plan", "--json"}).At("/plan"), "conv2d");
  CheckRefused({"run", kDigits, "--use_simd=false", "--require_full_delegation"}, "conv2d", 3);
}

TEST_CASE("bench reports its figures, and progress only on a terminal") {
  const Result result = Succeed({"bench", kDigits, "--json", "--repeats", "3", "--warmup", "0"});
  CHECK(result.err.empty());
  CHECK(result.At("/inputs/0/shape") == "[1,3,32,32]");
  CHECK(result.Number("/latency_ms/min") <= result.Number("/latency_ms/median"));
  CHECK(result.Number("/latency_ms/median") <= result.Number("/latency_ms/p90"));
  for (const char* figure : {"/latency_ms/min", "/load_ms", "/first_run_ms", "/peak_rss_mb"}) {
    CHECK(result.Number(figure) > 0);
  }
  CHECK(Succeed({"bench", kDigits, "--json", "--use_simd=false", "--repeats", "1"})
            .At("/delegates") == "[]");
  CheckHas(Oarlock({"bench", kDigits, "--repeats", "2"}, /*terminal=*/true).err, "timing 1/2");
  CheckRefused({"bench", kDigits, "--repeats", "0"}, "--repeats");
}

TEST_CASE("A profile counts every FLOP once, whoever runs the nodes") {
  const Folder folder;
  const std::string model = folder.Write("m", Network());
  for (const char* simd : {"--use_simd=true", "--use_simd=false"}) {
    const Result result = Succeed({"bench", model, simd, "--profile", "--json", "--repeats", "2"});
    for (const std::string table : {"/profile/nodes", "/profile/op_types"}) {
      double flops = 0;
      double share = 0;
      for (size_t i = 0; i < result.Size(table); ++i) {
        flops += result.Number(fmt::format("{}/{}/flops", table, i));
        share += result.Number(fmt::format("{}/{}/share", table, i));
      }
      // Three convolutions, the ReLU and the sum each give 120 elements. For the delegate, the two
      // convolutions that are added have become one.
      const bool merged = std::string_view(simd).ends_with("true");
      CHECK(flops == 120 * (merged ? 2 * 2 * 36 + 1 : 3 * 2 * 36 + 2));
      CHECK(std::abs(share - 1) < 1e-9);
    }
    CheckHas(Succeed({"bench", model, simd, "--profile", "--repeats", "1"}).out,
             "1x4x6x5, 4x4x3x3");
  }
}

TEST_CASE("A profile and its trace go into loops") {
  const Folder folder;
  const Result result =
      Succeed({"bench", folder.Write("m", Loop()), "--use_simd=false", "--profile", "--json",
               "--trace", folder / "trace", "--repeats", "2"});
  CheckHas(result.At("/profile/op_types"), R"("flops":6.0)");
  const Result trace{.out = ReadFile(folder / "trace")};
  int sums = 0;
  for (size_t i = 0; i < trace.Size("/traceEvents"); ++i) {
    const std::string event = fmt::format("/traceEvents/{}", i);
    CHECK(trace.At(event + "/ph") == "\"X\"");
    sums += trace.At(event + "/name") == "\"elementwise_add\"" ? 1 : 0;
  }
  CHECK(sums == 3);
  CheckRefused({"bench", kDigits, "--repeats", "1", "--trace", folder / "no/trace"},
               "cannot write");
}

TEST_CASE("The table of ops in the docs is current") {
  INFO("Run: build/bin/oarlock ops --markdown > docs/reference/ops.md");
  const bool current = Succeed({"ops", "--markdown"}).out == ReadFile("docs/reference/ops.md");
  CHECK(current);
}

TEST_CASE("ops lists kernels and rewritten ops") {
  CheckHas(Succeed({"ops"}).out, "  depthwise_conv2d  ");
  CheckHas(Succeed({"ops", "--json"}).At("/kernels"),
           R"({"inputs":["X"],"outputs":["Out"],"type":"relu"})");
}

}  // namespace
}  // namespace oarlock::cli::test
