// Gives a model to the commands, whose output must stay text whatever the model holds.
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "model_parser/base/bytes.h"
#include "tests/cli/harness.h"
#include "tests/robustness/fuzz/exercise.h"
#include "tests/robustness/fuzz/mutate.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace oarlock::fuzz {
namespace {

using Arguments = std::vector<std::string>;

const Arguments kCommands[] = {{"inspect", "--ops", "--weights", "--full"},
                               {"inspect", "--ops", "--weights", "--json"},
                               {"inspect", "--ops"},
                               {"inspect", "--dot"},
                               {"bench", "--warmup=0", "--repeats=1", "--profile"},
                               {"bench", "--warmup=0", "--repeats=1", "--profile", "--json"},
                               {"bench", "--warmup=0", "--repeats=1", "--print_plan"},
                               {"diff", "--json"},
                               {"diff"}};

void AddInputFlags(const Model& model, Arguments& arguments) {
  Arguments shapes;
  for (const Port& port : model.inputs()) {
    shapes.push_back(fmt::format("{}", fmt::join(InputShape(port, 2).dims(), ",")));
  }
  arguments.push_back(fmt::format("--input_shape={}", fmt::join(shapes, ":")));
}

void RequireText(const std::string& text) {
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7f; };
  if (std::ranges::any_of(text, is_control)) throw std::logic_error("a control character: " + text);
  nlohmann::json(text).dump();  // Throws on invalid UTF-8.
}

void RunCommand(std::span<const std::byte> joined) {
  static const cli::test::Folder kFolder;
  const auto [program, weights] = Split(joined);
  const size_t seed = SeedOf(joined);
  Arguments arguments = kCommands[seed % std::size(kCommands)];
  const bool flag = seed / std::size(kCommands) % 2 == 0;
  try {
    if (flag || arguments[0] != "inspect") AddInputFlags(OpenJoined(joined), arguments);
  } catch (const Error&) {
    arguments = {"inspect"};
  }
  // No weights lie beside the program, so those of an earlier input are never found.
  const std::string path = kFolder.Write("a.pdmodel", parser::AsText(program));
  arguments.push_back(path);
  if (!weights.empty()) {
    static const cli::test::Folder kWeights;
    arguments.push_back("--param_file=" + kWeights.Write("weights", parser::AsText(weights)));
  } else if (flag && arguments[0] == "diff") {
    arguments.push_back(path);
  }
  arguments.push_back(fmt::format("--limit=max_ops={}", kLimits.max_ops));
  arguments.push_back(fmt::format("--limit=max_tensor_bytes={}", kLimits.max_tensor_bytes));
  arguments.push_back(fmt::format("--limit=max_arena_bytes={}", kLimits.max_arena_bytes));
  arguments.push_back(fmt::format("--limit=max_loop_iterations={}", kLimits.max_loop_iterations));

  const cli::test::Result result = cli::test::Oarlock(arguments);
  RequireText(result.out);
  RequireText(result.err);
  if (result.status == 0 && std::ranges::count(arguments, "--json") > 0) result.At("");
}

}  // namespace
}  // namespace oarlock::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  // Changed bytes reach the names, and changed graphs the costs and the comparisons.
  if (seed % 2 == 0) return LLVMFuzzerMutate(data, size, max_size);
  return oarlock::fuzz::MutateInPlace(data, size, max_size, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  oarlock::fuzz::RunCommand(std::as_bytes(std::span(data, size)));
  return 0;
}
