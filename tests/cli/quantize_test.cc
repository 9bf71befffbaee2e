#include <filesystem>

#include "tests/cli/checks.h"

namespace oarlock::cli::test {
namespace {

TEST_CASE("quantize calibrates on a folder, and reports what it wrote") {
  const Folder samples;
  samples.Write("seen.npy", LoadNpy(kSample));
  for (int side = 20; side < 25; ++side) {
    std::vector<uint8_t> pixels(static_cast<size_t>(side) * side);
    for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = i % side / 3 == 3 ? 255 : 0;
    samples.Write(fmt::format("{}.png", side), Png(side, side, pixels));
  }
  const Folder out;
  const std::string model = GENERATE(kDigits, kDigitsNb);
  std::vector<std::string> arguments = {"quantize",   model,      "--calibration",
                                        samples / "", "--output", out / "small"};
  const Result table = Succeed(arguments);
  for (const char* part : {"from 6 samples", "it reads few channels", "error, of at most 0.05"}) {
    CheckHas(table.out, part);
  }
  CheckHas(table.err, "rounding weights\n");
  CheckHas(Succeed({"inspect", out / "small"}).out, "quantize_linear");
  CheckRefused(arguments, "--force");

  arguments.insert(arguments.end(), {"--force", "--json", "--max_samples=2", "--max_error=none"});
  const Result json = Succeed(arguments);
  CHECK(json.At("/samples") == "2");
  CHECK(json.At("/layers/1/form") == "\"int8\"");
  const auto size = std::filesystem::file_size(out / "small.pdmodel") +
                    std::filesystem::file_size(out / "small.pdiparams");
  CHECK(json.Number("/quantized/bytes") == size);
}

TEST_CASE("quantize refuses an empty folder and bad flags, and writes nothing") {
  const Folder folder;
  const auto refused = [&](const std::string& flag, const std::string& cause) {
    CheckRefused(
        {"quantize", kDigits, "--calibration", folder / "", "--output", folder / "m", flag}, cause);
  };
  refused("--force", ".npy");
  refused("--ranges=kl", "least_error");
  refused("--max_error=much", "much");
  CHECK(std::filesystem::is_empty(folder / ""));
}

}  // namespace
}  // namespace oarlock::cli::test
