#include "tests/robustness/fuzz/exercise.h"

#include <algorithm>
#include <random>
#include <stdexcept>

#include "lite/convert/convert.h"
#include "model_parser/base/bytes.h"
#include "oarlock/session.h"

namespace oarlock::fuzz {
namespace {

constexpr std::string_view kMarker = "\n--weights--\n";

// Mostly small numbers, which serve as indices and sizes, and now and then an extreme one.
template <typename T>
T Element(std::minstd_rand& random) {
  const auto small = static_cast<int>(random() % 4);
  const auto dice = random() % 256;
  if constexpr (std::is_arithmetic_v<T>) {
    using Range = std::numeric_limits<T>;
    const T extremes[] = {Range::max(), Range::lowest(), Range::quiet_NaN(), Range::infinity()};
    if (dice == 0) return extremes[small];
  }
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(dice == 1 ? -small : small);
  } else {
    return static_cast<T>(static_cast<float>(dice) / 64 - 1);
  }
}

void SetInput(Session& session, size_t index, int64_t open_dim, std::minstd_rand& random) {
  const Port& port = session.model().inputs()[index];
  const DataType dtype = port.dtype.value_or(DataType::kFloat32);
  const Shape shape = InputShape(port, open_dim);
  if (ByteSize(dtype, shape) > kLimits.max_tensor_bytes) Fail(ErrorCode::kLimit, "a large input");
  std::vector<int64_t> lod;
  if (port.lod_level > 0 && shape.rank() > 0) lod = {0, shape[0] / 2, shape[0]};
  VisitDataType(dtype, [&]<typename T>() {
    const auto values = std::make_unique<T[]>(shape.size());
    std::generate_n(values.get(), shape.size(), [&] { return Element<T>(random); });
    session.SetInput(index, TensorView(values.get(), shape.dims(), lod));
  });
}

// The first Error of planning or of either run, and whether a run finished.
struct Trial {
  std::optional<Error> error;
  bool finished = false;
};

Trial Run(const Model& model, const SessionOptions& options, size_t seed) try {
  Session session(model, options);
  Trial trial;
  // The second run changes the shapes, and may follow a failed one.
  for (const int64_t open_dim : {2, 9}) {
    try {
      std::minstd_rand random(seed + open_dim);
      for (size_t i = 0; i < model.inputs().size(); ++i) SetInput(session, i, open_dim, random);
      session.Run();
      // Copying lets the sanitizer see an output that is shorter than its shape.
      for (size_t i = 0; i < model.outputs().size(); ++i)
        parser::CopyBytes(session.Output(i).bytes());
      trial.finished = true;
    } catch (const Error& error) {
      if (!trial.error) trial.error = error;
    }
  }
  return trial;
} catch (const Error& error) {
  return {error};
}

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

Outcome Exercise(std::span<const std::byte> joined) try {
  const Model model = OpenJoined(joined);
  const size_t seed = SeedOf(joined);
  const Trial reference = Run(model, {.delegates = DelegateParams().Set("use_simd", false)}, seed);
  Outcome outcome{reference.finished};
  const auto run_tuned = [&](const SessionOptions& options) {
    const bool passed = !Run(model, options, seed).error;
    if (passed && reference.error && reference.error->code() != ErrorCode::kLimit) {
      outcome.overlooked = reference.error->what();
    }
  };
  run_tuned({});
  // The rest take turns, since they are slow or share most of their code with the above.
  const size_t turn = seed % 16;
  if (turn < 3) {
    Convert(model, static_cast<convert::Target>(turn));
  } else if (turn == 3) {
    run_tuned({.num_threads = 2});
  } else if (turn == 4) {
    model.UnsupportedOps();
  } else {
    run_tuned({.delegates = DelegateParams().Set("use_xnnpack", true)});
  }
  return outcome;
} catch (const Error&) {
  return {};
}

}  // namespace oarlock::fuzz
