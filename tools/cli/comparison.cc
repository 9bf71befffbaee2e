#include "tools/cli/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "lite/api/session_access.h"
#include "tools/cli/inputs.h"
#include "tools/cli/steps.h"

namespace oarlock::cli {
namespace {

// Errors are relative to at least this, so that noise in a tensor of near zeros does not count.
constexpr double kSmallestScale = 1e-3;
constexpr Errors kIncomparable = {.largest = INFINITY, .mean = INFINITY, .cosine = 0};

struct Recorded {
  const runtime::Step* step = nullptr;
  Array array;
};
using Recording = std::map<ir::ValueId, Recorded>;

class Recorder : public ResultObserver {
 public:
  Recorder(const runtime::Plan& plan, const std::set<ir::ValueId>& wanted) : plan_(plan) {
    for (const ir::ValueId value : wanted) wanted_.emplace(plan.graph.values[value].name, value);
  }

  void After(const runtime::Plan& plan, const runtime::Step& step,
             std::span<const Tensor> tensors) override {
    if (&plan != &plan_) return;
    for (const ir::Operand& output : step.node.outputs) {
      const ir::Value& value = plan.graph.values[output.value];
      const auto wanted = wanted_.find(value.name);
      if (wanted == wanted_.end() || (wanted->second != output.value && !value.channels_last) ||
          recording.contains(wanted->second) || !HasValues(tensors[output.value])) {
        continue;
      }
      recording[wanted->second] = {&step, Capture(tensors[output.value], value.channels_last)};
    }
  }

  Recording recording;

 private:
  const runtime::Plan& plan_;
  std::map<std::string_view, ir::ValueId> wanted_;  // A channels-last copy shares only the name.
};

Recording Record(Session& session, std::set<ir::ValueId> wanted) {
  const runtime::Plan& plan = SessionAccess::PlanOf(session);
  // A layout step also writes an input's name, but computes nothing.
  for (const ir::ValueId input : plan.graph.inputs) wanted.erase(input);
  wanted.insert(plan.graph.outputs.begin(), plan.graph.outputs.end());
  Recorder recorder(plan, wanted);
  SessionAccess::Run(session, &recorder);
  for (size_t i = 0; i < plan.graph.outputs.size(); ++i) {
    recorder.recording[plan.graph.outputs[i]].array = OutputOf(session, i);
  }
  return std::move(recorder.recording);
}

Shape WithoutOnes(const Shape& shape) {
  Shape sides;
  for (const int64_t side : shape) {
    if (side != 1) sides.push_back(side);
  }
  return sides;
}

}  // namespace

Errors MeasureErrors(const Array& expected, const Array& actual, bool rescaled) {
  std::vector<double> x = ToDoubles(expected);
  std::vector<double> y = ToDoubles(actual);
  if (x.empty()) return {};
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    if (!std::isfinite(x[i]) || !std::isfinite(y[i])) {
      if (x[i] != y[i] && !(std::isnan(x[i]) && std::isnan(y[i]))) return kIncomparable;
      x[i] = y[i] = 0;
    }
    xx += x[i] * x[i];
    xy += x[i] * y[i];
    yy += y[i] * y[i];
  }
  const double factor = rescaled && xy > 0 ? xy / yy : 1;
  Errors errors;
  double largest = 0;
  double total = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const double error = std::abs(x[i] - factor * y[i]);
    errors.largest = std::max(errors.largest, error);
    errors.mean += error;
    largest = std::max(largest, std::abs(x[i]));
    total += std::abs(x[i]);
  }
  errors.largest /= std::max(largest, kSmallestScale);
  errors.mean /= std::max(total, kSmallestScale * static_cast<double>(x.size()));
  if (xx > 0 || yy > 0) errors.cosine = xy != 0 ? xy / std::sqrt(xx) / std::sqrt(yy) : 0;
  return errors;
}

std::vector<ComparedTensor> CompareRuns(Session& first, Session& second,
                                        std::span<const ValuePair> pairs) {
  // The second runs first: as a rule it fuses more, which spares recording the rest.
  std::set<ir::ValueId> wanted;
  for (const ValuePair& pair : pairs) wanted.insert(pair.second);
  const Recording actual = Record(second, std::exchange(wanted, {}));
  for (const ValuePair& pair : pairs) {
    if (actual.contains(pair.second)) wanted.insert(pair.first);
  }
  const Recording expected = Record(first, wanted);

  const ir::Graph& graph = SessionAccess::PlanOf(first).graph;
  const std::vector<ir::ValueId>& second_outputs = SessionAccess::PlanOf(second).graph.outputs;
  std::vector<ComparedTensor> compared;
  std::set<std::pair<ir::ValueId, ir::ValueId>> done;
  const auto compare = [&](ValuePair pair, int output) {
    if (!expected.contains(pair.first) || !actual.contains(pair.second) ||
        !done.emplace(pair.first, pair.second).second) {
      return;
    }
    const auto& [first_step, x] = expected.at(pair.first);
    const auto& [second_step, y] = actual.at(pair.second);
    // A converter may move a reshape into a layer, but an output must keep its shape.
    const bool agree =
        WithoutOnes(x.shape) == WithoutOnes(y.shape) ||
        (output < 0 && x.shape.size() == y.shape.size() && x.shape.rank() != y.shape.rank());
    if (!agree && output < 0 && x.shape.size() == y.shape.size()) return;
    compared.push_back({pair, first_step, second_step, x.shape, y.shape, output,
                        agree ? MeasureErrors(x, y, pair.rescaled) : kIncomparable});
  };
  for (int i = 0; i < std::min(std::ssize(graph.outputs), std::ssize(second_outputs)); ++i) {
    compare({graph.outputs[i], second_outputs[i]}, i);
  }
  for (const ValuePair& pair : pairs) compare(pair, -1);

  const ir::Uses uses(graph);
  std::ranges::stable_sort(compared, {}, [&](const ComparedTensor& tensor) {
    return uses.producer[tensor.values.first];
  });
  return compared;
}

}  // namespace oarlock::cli
