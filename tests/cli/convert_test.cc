#include <filesystem>

#include "tests/cli/checks.h"

namespace oarlock::cli::test {
namespace {

TEST_CASE("convert writes each format, and replaces a file only when forced") {
  const Folder folder;
  const std::string nb = folder.Write("m.nb", "old");
  CheckRefused({"convert", kDigits, "--to", "nb", "--output", nb}, "--force");
  CHECK(std::filesystem::file_size(nb) == 3);
  Succeed({"convert", kDigits, "--to", "nb", "--target", "x86", "--output", nb, "--force"});
  CHECK(Succeed({"inspect", nb, "--json"}).At("/format") == "\"nb2\"");

  const Result result = Succeed({"convert", nb, "--to", "pb", "--output", folder / "back.pdmodel"});
  CheckHas(result.out, "back.pdiparams");
  Succeed({"diff", kDigits, folder / "back", "--input", kSample});
}

// Users keep such files, so these are never written anew.
TEST_CASE("what version 0.1 converted still gives the results of its source") {
  for (const char* file : {"digits.nb", "digits.pdmodel"}) {
    Succeed({"diff", kDigits, std::string("tests/data/converted/0.1/") + file, "--input", kSample});
  }
}

TEST_CASE("convert declares the shapes that it is given") {
  const Folder folder;
  const std::string model = folder.Write("m", Identity(DataType::kFloat32, {1, 2}));
  Succeed({"convert", model, "--to", "pb", "--output", folder / "n", "--input_shape", "-1,5"});
  CHECK(Succeed({"inspect", folder / "n", "--json"}).At("/inputs/0/shape") == "[-1,5]");
}

TEST_CASE("a model with state is compared and profiled, but not converted") {
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {2});
  program.AddWeight<float>("h", {2}, {1, 2});
  program.AddOp({"elementwise_add", {{"X", {"x"}}, {"Y", {"h"}}}, {{"Out", {"h"}}}});
  program.AddOutput("h");
  const Folder folder;
  const std::string model = folder.Write("m", program);
  Succeed({"diff", model});
  Succeed({"diff", model, model});
  CheckHas(Succeed({"bench", model, "--profile", "--time_limit_ms", "60000"}).out, "add");
  const Result refused = Oarlock({"convert", model, "--to", "pb", "--output", folder / "n"});
  CHECK(refused.status == 3);
  CheckHas(refused.err, "keeps state from run to run in the weight 'h'");
}

TEST_CASE("convert names a mistake in its flags") {
  const Folder folder;
  const std::string out = folder / "m";
  CheckRefused({"convert", kDigits, "--to", "onnx", "--output", out}, "nb or pb");
  CheckRefused({"convert", kDigits, "--to", "nb", "--target", "gpu", "--output", out},
               "arm or x86");
  CheckRefused({"convert", kDigits, "--to", "pb", "--target", "arm", "--output", out}, "--to nb");
  CheckRefused({"convert", kDigits, "--to", "pb", "--output", folder / ""}, "not the folder");
  CHECK(std::filesystem::is_empty(folder / ""));
}

}  // namespace
}  // namespace oarlock::cli::test
