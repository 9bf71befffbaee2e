#include "lite/quantize/search.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace oarlock::quantize {
namespace {

// Other inputs will give another error, so the search leaves some of the budget unspent.
constexpr double kShareOfBudget = 0.8;
// Trying each unit alone may cost this many operations in all, or else two samples for each.
constexpr double kMostProbingWork = 2e12;

// What a unit costs in a run, in operations. A value that is moved counts as several.
double WorkOf(const Unit& unit) {
  double work = 64 * static_cast<double>(unit.input_size);
  for (size_t i = 0; i < unit.layers.size(); ++i) {
    work += unit.flops[i] + 16 * static_cast<double>(unit.layers[i].weight->shape().size());
  }
  return work;
}

class Searcher {
 public:
  Searcher(const ir::Graph& graph, const Survey& survey, const Judge& judge, const Options& options)
      : graph_(graph),
        survey_(survey),
        units_(survey.units),
        judge_(judge),
        progress_(options.progress),
        goal_(kShareOfBudget * options.max_error) {}

  Outcome Run() const {
    Choice own;
    Choice shared;
    for (const Unit& unit : units_) {
      own.push_back(unit.why_float.empty() ? &unit.own : nullptr);
      shared.push_back(unit.shared ? &*unit.shared : own.back());
    }
    progress_("measuring the error", 0, 2);
    if (Outcome fastest = Try(shared); fastest.error <= goal_) return fastest;
    progress_("measuring the error", 1, 2);
    if (own != shared) {
      if (Outcome whole = Try(own); whole.error <= goal_) return whole;
    }
    std::vector<double> errors_alone = ErrorsAlone(own);
    Outcome outcome = Bisect(own, ByHarm(own, errors_alone));
    outcome.errors_alone = std::move(errors_alone);
    return outcome;
  }

 private:
  ir::Graph GraphOf(const Choice& choice) const {
    return Rewrite(graph_, units_, choice, judge_.values());
  }

  Outcome Try(const Choice& choice) const {
    return {choice, judge_.ErrorOf(GraphOf(choice), goal_)};
  }

  std::vector<double> ErrorsAlone(const Choice& all) const {
    double work = survey_.flops;
    for (const Unit& unit : units_) work += WorkOf(unit);
    const double samples = kMostProbingWork / (work * static_cast<double>(units_.size()));
    const auto count = static_cast<size_t>(std::clamp(samples, 2.0, 32.0));
    std::vector<double> errors(units_.size());
    for (size_t i = 0; i < units_.size(); ++i) {
      progress_("trying each layer alone", static_cast<int64_t>(i), std::ssize(units_));
      if (all[i] == nullptr) continue;
      Choice alone(units_.size());
      alone[i] = all[i];
      errors[i] = judge_.RoughErrorOf(GraphOf(alone), count);
    }
    return errors;
  }

  // The squares of independent errors add up, so the first unit to give up is the one with the
  // largest square for the work that it would save.
  std::vector<size_t> ByHarm(const Choice& all, const std::vector<double>& errors) const {
    std::vector<size_t> order;
    for (size_t i = 0; i < all.size(); ++i) {
      if (all[i] != nullptr) order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater(),
                             [&](size_t i) { return errors[i] * errors[i] / WorkOf(units_[i]); });
    return order;
  }

  // Leaves the shortest front of `order` in float that meets the goal.
  Outcome Bisect(const Choice& all, const std::vector<size_t>& order) const {
    Outcome best{Choice(all.size())};
    size_t too_few = 0;
    size_t enough = order.size();
    for (int64_t done = 0; enough > too_few + 1; ++done) {
      progress_("choosing the float layers", done, std::bit_width(order.size()));
      const size_t count = (too_few + enough) / 2;
      Choice choice = all;
      for (size_t i = 0; i < count; ++i) choice[order[i]] = nullptr;
      if (Outcome outcome = Try(choice); outcome.error <= goal_) {
        best = std::move(outcome);
        enough = count;
      } else {
        too_few = count;
      }
    }
    return best;
  }

  const ir::Graph& graph_;
  const Survey& survey_;
  std::span<const Unit> units_;
  const Judge& judge_;
  const Progress& progress_;
  double goal_;
};

}  // namespace

Outcome Search(const ir::Graph& graph, const Survey& survey, const Judge& judge,
               const Options& options) {
  return Searcher(graph, survey, judge, options).Run();
}

}  // namespace oarlock::quantize
