#include "tests/robustness/fuzz/trial.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "lite/analysis/steps.h"
#include "lite/api/session_access.h"
#include "lite/ir/data_layout.h"
#include "lite/ops/math/unary.h"
#include "lite/ops/registry.h"
#include "tests/robustness/fuzz/exercise.h"

namespace oarlock::fuzz {
namespace {

// A sum of a million products of three such numbers still fits float32.
constexpr float kLargestOrdinary = 1e10F;

// Mostly small numbers, which serve as indices and sizes, and now and then an extreme one.
template <typename T>
T Element(std::minstd_rand& random, bool with_extremes) {
  const auto small = static_cast<int>(random() % 4);
  const auto dice = random() % 256;
  if constexpr (std::is_arithmetic_v<T>) {
    using Range = std::numeric_limits<T>;
    const T extremes[] = {Range::max(), Range::lowest(), Range::quiet_NaN(), Range::infinity()};
    if (dice == 0 && with_extremes) return extremes[small];
  }
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(dice == 1 ? -small : small);
  } else {
    return static_cast<T>(static_cast<float>(dice) / 64 - 1);
  }
}

analysis::Array MakeInput(const Port& port, int64_t open_dim, bool with_extremes,
                          std::minstd_rand& random) {
  const DataType dtype = port.dtype.value_or(DataType::kFloat32);
  const Shape shape = InputShape(port, open_dim);
  if (ByteSize(dtype, shape) > kLimits.max_tensor_bytes) Fail(ErrorCode::kLimit, "a large input");
  analysis::Array input(dtype, shape);
  if (port.lod_level > 0 && shape.rank() > 0) input.lod = {0, shape[0] / 2, shape[0]};
  VisitDataType(dtype, [&]<typename T>() {
    std::ranges::generate(input.values<T>(), [&] { return Element<T>(random, with_extremes); });
  });
  return input;
}

// Only float32 reaches the delegates, so the other types count as empty.
std::span<float> FloatsOf(const Tensor& tensor) {
  if (tensor.dtype != DataType::kFloat32 || tensor.bytes == nullptr) return {};
  return {static_cast<float*>(tensor.bytes), static_cast<size_t>(tensor.size())};
}

// Infinite if there is a NaN.
float LargestMagnitude(std::span<const float> values) {
  float largest = 0;
  for (const float value : values) {
    largest = std::isnan(value) ? INFINITY : std::max(largest, std::abs(value));
  }
  return largest;
}

class Watcher : public analysis::ResultObserver {
 public:
  virtual void OnInput(analysis::Array& /*input*/) {}
  // It stays set for the session's next run, since a model may keep values from run to run.
  bool unspecified = false;
};

class RangeWatcher final : public Watcher {
 public:
  void After(const runtime::Plan& /*plan*/, const runtime::Step& step,
             std::span<const Tensor> tensors) override {
    if (!step.regions.empty()) return;
    const ops::OpDef* op = ops::FindOp(step.node.type.value());
    unspecified |= ops::HasTrait(step.node, ops::kRandom);
    // An activation sums nothing, so it must be right for every finite number.
    const float bound =
        ops::ParseUnary(step.node) ? std::numeric_limits<float>::max() : kLargestOrdinary;
    for (const auto* operands : {&step.node.inputs, &step.node.outputs}) {
      for (const ir::Operand& operand : *operands) {
        if (op != nullptr && op->ReadsOnlyShapeOf(operand.slot.value())) continue;
        unspecified |= LargestMagnitude(FloatsOf(tensors[operand.value])) > bound;
      }
    }
  }
};

class Disturber final : public Watcher {
 public:
  Disturber(unsigned round, double strength)
      : round_(round), noise_(kNoise * strength), random_(round) {}

  void OnInput(analysis::Array& input) override {
    if (input.dtype == DataType::kFloat32) Disturb(input.values<float>(), 0);
  }

  void After(const runtime::Plan& /*plan*/, const runtime::Step& step,
             std::span<const Tensor> tensors) override {
    if (!step.regions.empty()) return;
    const ir::Node& node = step.node;
    for (const ir::Operand& output : node.outputs) {
      const Tensor& result = tensors[output.value];
      // A view may lie in a constant, which must not be written.
      const bool is_view = std::ranges::any_of(node.inputs, [&](ir::Operand input) {
        return tensors[input.value].bytes == result.bytes;
      });
      if (is_view) continue;
      if (node.Is("conv2d") && result.size() > 0 && !FloatsOf(result).empty()) {
        DisturbChannels(node, tensors, result);
      } else {
        Disturb(FloatsOf(result), 1);
      }
    }
  }

 private:
  // Winograd's error in a channel follows the largest pixel and the largest of that channel's
  // weights, whichever ones an output depends on.
  void DisturbChannels(const ir::Node& conv, std::span<const Tensor> tensors,
                       const Tensor& result) {
    const double pixel = LargestMagnitude(FloatsOf(tensors[conv.Input("Input")]));
    const Tensor& filter = tensors[conv.Input("Filter")];
    const std::span<float> weights = FloatsOf(filter);
    const size_t channels = filter.shape[0];
    const size_t depth = weights.size() / channels;
    const bool is_last = ir::LayoutOf(conv.attrs, "data_format") == ir::DataLayout::kChannelsLast;
    const size_t run = is_last ? 1 : result.shape.Product(2, 4);
    std::vector<double> least(channels);
    for (size_t c = 0; c < channels; ++c)
      least[c] = 1 + pixel * LargestMagnitude(weights.subspan(c * depth, depth));
    const std::span<float> values = FloatsOf(result);
    for (size_t at = 0; at < values.size(); at += run)
      Disturb(values.subspan(at, run), least[at / run % channels]);
  }

  void Disturb(std::span<float> values, double least) {
    constexpr double kLargest = std::numeric_limits<float>::max();
    for (float& value : values) {
      if (!std::isfinite(value)) continue;
      const double direction = round_ < 2 ? 1.0 - 2 * round_ : share_(random_);
      const double moved = value + direction * noise_ * std::min(std::abs(value) + least, kLargest);
      value = static_cast<float>(std::clamp(moved, -kLargest, kLargest));
    }
  }

  unsigned round_;
  double noise_;
  std::mt19937 random_;
  std::uniform_real_distribution<double> share_{-1, 1};
};

Run RunOnce(Session& session, int64_t open_dim, bool with_extremes, size_t seed, Watcher* watcher) {
  Run run;
  bool computing = false;
  try {
    std::minstd_rand random(seed + open_dim);
    for (size_t index = 0; const Port& port : session.model().inputs()) {
      analysis::Array x = MakeInput(port, open_dim, with_extremes, random);
      if (watcher != nullptr) watcher->OnInput(x);
      session.SetInput(index++, TensorView(x.dtype, x.bytes.data(), x.shape.dims(), x.lod));
    }
    if (watcher == nullptr) SessionAccess::Prepare(session);
    computing = true;
    SessionAccess::Run(session, watcher);
    // Copying also lets the sanitizer see an output that is shorter than its shape.
    for (size_t index = 0; index < session.model().outputs().size(); ++index) {
      const TensorView y = session.Output(index);
      run.outputs.emplace_back(y.dtype(), Shape(y.shape()), y.bytes().data());
      run.outputs.back().lod.assign(y.lod().begin(), y.lod().end());
    }
  } catch (const Error& error) {
    run.error = error;
    run.failed_on_values = computing;
  }
  run.unspecified = watcher != nullptr && watcher->unspecified;
  return run;
}

Trial RunWatched(const Model& model, const SessionOptions& options, size_t seed,
                 Watcher* watcher) try {
  Session session(model, options);
  const bool grows = seed / 16 % 2 == 0;
  Trial trial;
  trial.push_back(RunOnce(session, grows ? 2 : 9, /*with_extremes=*/false, seed, watcher));
  trial.push_back(RunOnce(session, grows ? 9 : 2, /*with_extremes=*/true, seed, watcher));
  return trial;
} catch (const Error& error) {
  return Trial(2, Run{.error = error});
}

SessionOptions ReferenceOptions() { return {.delegates = DelegateParams().Set("use_simd", false)}; }

}  // namespace

Trial RunTrial(const Model& model, const SessionOptions& options, size_t seed) {
  return RunWatched(model, options, seed, nullptr);
}

Trial RunReferenceTrial(const Model& model, size_t seed) {
  RangeWatcher watcher;
  return RunWatched(model, ReferenceOptions(), seed, &watcher);
}

Trial RunDisturbedTrial(const Model& model, size_t seed, unsigned round, double strength) {
  Disturber disturber(round, strength);
  return RunWatched(model, ReferenceOptions(), seed, &disturber);
}

}  // namespace oarlock::fuzz
