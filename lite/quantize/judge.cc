#include "lite/quantize/judge.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "lite/ops/registry.h"

namespace oarlock::quantize {
namespace {

bool Decides(const ir::Node& node) {
  constexpr std::string_view kParts[] = {"nms",    "proposals", "decod",   "top_",    "arg_",
                                         "unique", "sampling",  "argsort", "yolo_box"};
  constexpr std::string_view kTypes[] = {"ctc_align", "masked_select", "multinomial",
                                         "where_index"};
  const std::string_view type = node.type.value();
  return !node.regions.empty() || std::ranges::count(kTypes, type) > 0 ||
         std::ranges::any_of(kParts, [&](auto part) { return type.find(part) != type.npos; });
}

bool ReadsValues(const ir::Node& node, ir::Operand input) {
  const ops::OpDef* op = ops::FindOp(node.type.value());
  return op == nullptr || !op->ReadsOnlyShapeOf(input.slot.value());
}

}  // namespace

Comparable::Comparable(const ir::Graph& graph, std::span<const ir::ValueId> sources)
    : follows_decision(graph.values.size()) {
  std::vector<bool> changes(graph.values.size());
  for (const ir::ValueId source : sources) changes[source] = true;
  const auto compare = [&](ir::ValueId value) {
    if (changes[value] && !follows_decision[value] && std::ranges::count(values, value) == 0) {
      values.push_back(value);
    }
  };
  for (const ir::Node& node : graph.nodes) {
    bool reads_change = false;
    bool is_decided = false;
    for (const ir::Operand input : node.inputs) {
      reads_change |= changes[input.value] && ReadsValues(node, input);
      is_decided |= follows_decision[input.value];
    }
    is_decided |= reads_change && Decides(node);
    for (const ir::Operand input : node.inputs) {
      if (is_decided && ReadsValues(node, input)) compare(input.value);
    }
    for (const ir::Operand output : node.outputs) {
      if (reads_change) changes[output.value] = true;
      follows_decision[output.value] = is_decided;
    }
  }
  std::ranges::for_each(graph.outputs, compare);
}

Judge::Judge(const ir::Graph& graph, std::vector<ir::ValueId> values,
             std::span<const Sample> samples, Machine& machine, const Progress& progress)
    : values_(std::move(values)), samples_(samples), machine_(machine), order_(samples.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_partition(order_, IsHeldOut);
  Runner runner(graph, values_, machine);
  for (const Sample& sample : samples) {
    progress("running the float model", std::ssize(expected_), std::ssize(samples));
    runner.Run(sample);
    std::vector<analysis::Array>& results = expected_.emplace_back();
    for (size_t i = 0; i < values_.size(); ++i) {
      results.push_back(analysis::Capture(runner.output(i), false));
    }
  }
}

double Judge::Compare(Runner& runner, std::span<const size_t> samples,
                      std::vector<Squares>& sums) const {
  for (const size_t sample : samples) {
    runner.Run(samples_[sample]);
    for (size_t i = 0; i < values_.size(); ++i) {
      const analysis::Array& expected = expected_[sample][i];
      const Tensor& actual = runner.output(i);
      if (actual.shape != expected.shape) return INFINITY;
      sums[i] = VisitDataType(expected.dtype, [&]<typename T>() {
        Squares sum = sums[i];
        for (const T* got = actual.data<T>(); const T value : expected.values<T>()) {
          const auto wanted = static_cast<double>(value);
          const double difference = static_cast<double>(*got++) - wanted;
          if (!std::isfinite(wanted)) continue;  // Such as a masked score.
          sum.difference += difference * difference;
          sum.expected += wanted * wanted;
        }
        return sum;
      });
    }
  }
  double worst = 0;
  for (const Squares& sum : sums) {
    if (std::isnan(sum.difference)) return INFINITY;
    if (sum.difference > 0) worst = std::max(worst, std::sqrt(sum.difference / sum.expected));
  }
  return worst;
}

double Judge::ErrorOf(const ir::Graph& graph, double bound) const {
  Runner runner(graph, values_, machine_);
  std::vector<Squares> sums(values_.size());
  const auto held_out = static_cast<size_t>(std::ranges::count_if(order_, IsHeldOut));
  const double on_held_out = Compare(runner, std::span(order_).first(held_out), sums);
  if (on_held_out > bound) return on_held_out;
  return std::max(on_held_out, Compare(runner, std::span(order_).subspan(held_out), sums));
}

double Judge::RoughErrorOf(const ir::Graph& graph, size_t count) const {
  Runner runner(graph, values_, machine_);
  std::vector<Squares> sums(values_.size());
  return Compare(runner, std::span(order_).first(std::min(count, order_.size())), sums);
}

}  // namespace oarlock::quantize
