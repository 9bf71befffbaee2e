#include "tests/robustness/fuzz/judge.h"

#include <algorithm>
#include <cmath>

#include "lite/ops/common/elements.h"

namespace oarlock::fuzz {
namespace {

using analysis::Array;

// A value on the edge of a jump stays put in all of these rounds once in 16 million times.
constexpr unsigned kDisturbedRounds = 24;
// Before a value is reported, these many rounds look for a rare way in which noise moves it.
constexpr unsigned kRoundsBeforeReport = 240;
// The rounds are only a sample of how far a value can move.
constexpr double kSpreadFactor = 4;

bool SameForm(const Array& a, const Array& b) {
  return a.dtype == b.dtype && a.shape == b.shape && a.lod == b.lod;
}

// Infinite if only one is a finite number, or they are different infinities.
double Distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : INFINITY;
}

// The index of the first element that is further off than its spread allows.
std::optional<size_t> FirstOutlier(const Array& expected, const Array& actual,
                                   std::span<const double> spread) {
  const std::vector<double> x = ToDoubles(expected);
  const std::vector<double> y = ToDoubles(actual);
  for (size_t i = 0; i < x.size(); ++i) {
    const double moved = spread.empty() ? 0 : spread[i];
    // An index that a tie can move may land anywhere.
    double allowed = moved > 0 ? INFINITY : 0;
    if (ops::IsReal(expected.dtype)) {
      allowed = kSpreadFactor * moved + (std::isfinite(x[i]) ? kNoise * (1 + std::abs(x[i])) : 0);
    }
    if (Distance(x[i], y[i]) > allowed) return i;
  }
  return std::nullopt;
}

}  // namespace

Judge::Judge(Model model, size_t seed)
    : model_(std::move(model)), seed_(seed), reference_(RunReferenceTrial(model_, seed)) {}

std::string Judge::Examine(const SessionOptions& options) {
  const Trial tuned = RunTrial(model_, options, seed_);
  for (size_t run = 0; run < tuned.size(); ++run) {
    std::string finding;
    if (tuned[run].error || reference_[run].error) {
      finding = CompareErrors(run, tuned[run]);
    } else if (!reference_[run].unspecified) {
      for (size_t i = 0; i < tuned[run].outputs.size() && finding.empty(); ++i) {
        finding = CompareOutput(run, i, tuned[run].outputs[i]);
      }
    }
    if (!finding.empty()) return fmt::format("in run {}, {}", run + 1, finding);
  }
  return "";
}

std::string Judge::CompareErrors(size_t run, const Run& tuned) {
  const Run& reference = reference_[run];
  if (tuned.error && reference.error) return "";
  const Run& failed = tuned.error ? tuned : reference;
  // The paths need different amounts of memory.
  if (failed.error->code() == ErrorCode::kLimit) return "";
  if (failed.failed_on_values) {
    const auto flips = [&](const Trial& trial) {
      return trial[run].error.has_value() != reference.error.has_value();
    };
    if (reference.unspecified || std::ranges::any_of(Disturbed(kDisturbedRounds), flips)) return "";
  }
  return fmt::format("{}: {}",
                     tuned.error ? "the reference runs and the tuned path fails"
                                 : "the tuned path runs and the reference fails",
                     failed.error->what());
}

std::string Judge::CompareOutput(size_t run, size_t index, const Array& actual) {
  const Array& expected = reference_[run].outputs[index];
  if (SameForm(expected, actual) && !FirstOutlier(expected, actual, {})) return "";

  const std::vector<double> x = ToDoubles(expected);
  std::vector<double> spread(x.size());
  std::optional<size_t> at;
  for (const unsigned rounds : {kDisturbedRounds, kRoundsBeforeReport}) {
    for (const Trial& trial : Disturbed(rounds)) {
      if (trial[run].error || !SameForm(trial[run].outputs[index], expected)) return "";
      const std::vector<double> moved = ToDoubles(trial[run].outputs[index]);
      for (size_t i = 0; i < x.size(); ++i)
        spread[i] = std::max(spread[i], Distance(x[i], moved[i]));
    }
    if (!SameForm(expected, actual)) {
      return fmt::format("output {} differs in type, shape or LoD: it is {} {}, not {} {}", index,
                         actual.dtype, actual.shape, expected.dtype, expected.shape);
    }
    at = FirstOutlier(expected, actual, spread);
    if (!at) return "";
  }
  return fmt::format("output {} differs in element {}: it is {}, not {}, which noise moves by {}",
                     index, *at, ToDoubles(actual)[*at], x[*at], spread[*at]);
}

const std::vector<Trial>& Judge::Disturbed(unsigned rounds) {
  for (auto round = static_cast<unsigned>(disturbed_.size()); round < rounds; ++round) {
    // Strong noise can drown what weak noise would bring out, such as another largest class.
    const double strength =
        round < kDisturbedRounds ? 1 : std::ldexp(1, -static_cast<int>(round % 12));
    disturbed_.push_back(RunDisturbedTrial(model_, seed_, round, strength));
  }
  return disturbed_;
}

}  // namespace oarlock::fuzz
