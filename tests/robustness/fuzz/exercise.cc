#include "tests/robustness/fuzz/exercise.h"

#include <algorithm>
#include <stdexcept>

#include "lite/convert/convert.h"
#include "model_parser/base/bytes.h"
#include "tests/robustness/fuzz/judge.h"

namespace oarlock::fuzz {
namespace {

constexpr std::string_view kMarker = "\n--weights--\n";

void Convert(const Model& model, convert::Target target) {
  convert::Files files;
  try {
    // Closed shapes spare the search for dimensions that the model takes.
    convert::Options options{.target = target};
    for (const Port& port : model.inputs()) options.input_shapes.push_back(InputShape(port, 2));
    files = convert::Convert(model, options);
  } catch (const Error&) {
    return;
  }
  try {
    ModelFile::FromBytes(files.program, files.weights).RequireWeights();
  } catch (const Error& error) {
    throw std::logic_error(fmt::format("a converted file does not open: {}", error.what()));
  }
}

}  // namespace

std::vector<std::byte> Join(std::vector<std::byte> program, std::span<const std::byte> weights) {
  if (!weights.empty()) parser::Append(program, parser::AsBytes(kMarker));
  parser::Append(program, weights);
  return program;
}

Parts Split(std::span<const std::byte> joined) {
  const size_t end = std::min(parser::AsText(joined).find(kMarker), joined.size());
  return {joined.first(end), joined.subspan(std::min(end + kMarker.size(), joined.size()))};
}

Model OpenJoined(std::span<const std::byte> joined) {
  const auto [program, weights] = Split(joined);
  return Model::FromBytes(program, weights, Ownership::kBorrow, kLimits);
}

Shape InputShape(const Port& port, int64_t open_dim) {
  Shape shape(port.shape.value_or(std::vector<int64_t>{-1, 2}));
  std::ranges::replace_if(shape, [](int64_t dim) { return dim < 0; }, open_dim);
  return shape;
}

size_t SeedOf(std::span<const std::byte> joined) {
  return std::hash<std::string_view>()(parser::AsText(joined));
}

bool Exercise(std::span<const std::byte> joined) try {
  const Model model = OpenJoined(joined);
  const size_t seed = SeedOf(joined);
  Judge judge(model, seed);
  const auto examine = [&](std::string_view name, const SessionOptions& options) {
    const std::string finding = judge.Examine(options);
    if (!finding.empty()) throw std::logic_error(fmt::format("with {}, {}", name, finding));
  };
  examine("simd", {});
  // The rest take turns, since they are slow or share most of their code with the above.
  const size_t turn = seed % 16;
  if (turn < 3) {
    Convert(model, static_cast<convert::Target>(turn));
  } else if (turn == 3) {
    examine("two threads", {.num_threads = 2});
  } else if (turn == 4) {
    model.UnsupportedOps();
  } else {
#ifdef OARLOCK_HAVE_XNNPACK
    examine("XNNPACK", {.delegates = DelegateParams().Set("use_xnnpack", true)});
#endif
  }
  return std::ranges::any_of(judge.reference(), [](const Run& run) { return !run.error; });
} catch (const Error&) {
  return false;
}

}  // namespace oarlock::fuzz
