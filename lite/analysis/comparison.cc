#include "lite/analysis/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "lite/analysis/steps.h"

namespace oarlock::analysis {
namespace {

// Errors are relative to at least this, so that noise in a tensor of near zeros does not count.
constexpr double kSmallestScale = 1e-3;
constexpr Errors kIncomparable = {.largest = INFINITY, .mean = INFINITY, .cosine = 0};

struct Recorded {
  const runtime::Step* step = nullptr;
  Array array;
};
using Recording = std::map<ir::ValueId, Recorded>;

// The values that the plan's steps give. A channels-last copy shares only its name with its value.
std::map<std::string_view, ir::ValueId> ValuesGiven(const runtime::Plan& plan) {
  std::set<std::string_view> names;
  for (const runtime::Step& step : plan.steps) {
    for (const ir::Operand& output : step.node.outputs) {
      names.insert(plan.graph.values[output.value].name);
    }
  }
  std::map<std::string_view, ir::ValueId> given;
  for (const ir::Node& node : plan.graph.nodes) {
    for (const ir::Operand& output : node.outputs) {
      const std::string& name = plan.graph.values[output.value].name;
      if (names.contains(name)) given.emplace(name, output.value);
    }
  }
  return given;
}

class Recorder : public ResultObserver {
 public:
  // If `truth` is not null, its values replace those that the steps give, once they are recorded.
  Recorder(const runtime::Plan& plan, const std::set<ir::ValueId>& wanted, const Recording* truth)
      : plan_(plan), wanted_(ValuesGiven(plan)), truth_(truth) {
    std::erase_if(wanted_, [&](const auto& entry) { return !wanted.contains(entry.second); });
  }

  void After(const runtime::Plan& plan, const runtime::Step& step,
             std::span<const Tensor> tensors) override {
    if (&plan != &plan_) return;
    for (const ir::Operand& output : step.node.outputs) {
      const ir::Value& value = plan.graph.values[output.value];
      const Tensor& tensor = tensors[output.value];
      const auto wanted = wanted_.find(value.name);
      if (wanted == wanted_.end() || (wanted->second != output.value && !value.channels_last) ||
          !HasValues(tensor)) {
        continue;
      }
      const ir::ValueId id = wanted->second;
      Array array = Capture(tensor, value.channels_last);
      const bool corrected = truth_ != nullptr && truth_->contains(id) &&
                             Correct(tensor, value.channels_last, array, truth_->at(id).array);
      // A step that only changes the layout gives a value again, and counts if it spoils it.
      if (corrected || !recording.contains(id)) recording[id] = {&step, std::move(array)};
    }
  }

  Recording recording;

 private:
  // Returns whether it changed `tensor`, of which `captured` is a copy.
  static bool Correct(const Tensor& tensor, bool channels_last, const Array& captured,
                      const Array& truth) {
    if (captured.dtype != truth.dtype || captured.shape != truth.shape ||
        captured.bytes == truth.bytes) {
      return false;
    }
    const Array stored =
        channels_last && tensor.rank() == 4 ? Transpose(truth, {0, 2, 3, 1}) : truth;
    std::ranges::copy(stored.bytes, static_cast<std::byte*>(tensor.bytes));
    return true;
  }

  const runtime::Plan& plan_;
  std::map<std::string_view, ir::ValueId> wanted_;
  const Recording* truth_;
};

Array OutputOf(const Subject& subject, size_t index) {
  return Capture(subject.executor.output(static_cast<int>(index)), /*channels_last=*/false);
}

Recording Record(const Subject& subject, std::set<ir::ValueId> wanted, const Recording* truth) {
  const runtime::Plan& plan = subject.plan;
  wanted.insert(plan.graph.outputs.begin(), plan.graph.outputs.end());
  Recorder recorder(plan, wanted, truth);
  subject.run(&recorder);
  for (size_t i = 0; i < plan.graph.outputs.size(); ++i) {
    recorder.recording.try_emplace(plan.graph.outputs[i], Recorded{nullptr, OutputOf(subject, i)});
  }
  return std::move(recorder.recording);
}

Shape WithoutOnes(const Shape& shape) {
  Shape dims;
  for (const int64_t dim : shape) {
    if (dim != 1) dims.push_back(dim);
  }
  return dims;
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

std::vector<ComparedTensor> CompareRuns(const Subject& first, const Subject& second,
                                        std::span<const ValuePair> pairs, bool step_by_step) {
  std::set<ir::ValueId> kept;
  for (const auto& [name, value] : ValuesGiven(second.plan)) kept.insert(value);
  std::set<ir::ValueId> first_values;
  std::set<ir::ValueId> second_values;
  for (const ValuePair& pair : pairs) {
    if (!kept.contains(pair.second)) continue;
    first_values.insert(pair.first);
    second_values.insert(pair.second);
  }
  const Recording expected = Record(first, first_values, nullptr);
  const Recording actual = Record(second, second_values, step_by_step ? &expected : nullptr);

  const ir::Graph& graph = first.plan.graph;
  const std::vector<ir::ValueId>& second_outputs = second.plan.graph.outputs;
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

std::vector<Errors> CompareOutputs(const Subject& first, const Subject& second) {
  std::vector<Errors> errors;
  for (size_t i = 0; i < first.plan.graph.outputs.size(); ++i) {
    const Array x = OutputOf(first, i);
    const Array y = OutputOf(second, i);
    errors.push_back(x.shape == y.shape ? MeasureErrors(x, y, false) : kIncomparable);
  }
  return errors;
}

}  // namespace oarlock::analysis
