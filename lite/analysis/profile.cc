#include "lite/analysis/profile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "lite/analysis/steps.h"
#include "lite/ops/common/layout.h"

namespace oarlock::analysis {
namespace {

double Milliseconds(Profiler::Clock::duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

// With channels first, even if a delegate keeps them last.
Shape ShapeOf(const runtime::Plan& plan, ir::ValueId value, std::span<const Tensor> tensors) {
  const Shape& stored = tensors[value].shape;
  return stored.rank() == 4 ? ops::LogicalShape(stored, plan.graph.values[value].channels_last)
                            : stored;
}

// The shapes of the step's inputs, and then of the filters and matrices that its kernel has packed.
std::vector<Shape> InputShapes(const runtime::Plan& plan, const runtime::Step& step,
                               std::span<const Tensor> tensors) {
  std::vector<Shape> shapes;
  std::set<ir::ValueId> seen;
  for (const ir::Operand& input : step.node.inputs) {
    if (!seen.insert(input.value).second) continue;
    shapes.push_back(ShapeOf(plan, input.value, tensors));
  }
  if (runtime::ReadsFromDevice(plan, step)) return shapes;
  for (const int node : step.replaces) {
    for (const ir::Operand& input : plan.graph.nodes[node].inputs) {
      const Constant* weight = plan.graph.ConstantOf(input.value);
      if (weight != nullptr && weight->shape().rank() >= 2 && seen.insert(input.value).second) {
        shapes.push_back(weight->shape());
      }
    }
  }
  return shapes;
}

}  // namespace

void Profiler::Before(const runtime::Plan& plan, const runtime::Step& step) {
  const Clock::time_point announced = Clock::now();
  const auto [found, is_new] = record_of_.try_emplace(&step, records_.size());
  if (is_new) records_.push_back({.plan = &plan, .step = &step});
  open_.push_back({.record = found->second, .announced = announced});
  open_.back().start = Clock::now();
}

void Profiler::After(const runtime::Plan& plan, const runtime::Step& step,
                     std::span<const Tensor> tensors) {
  const Clock::time_point end = Clock::now();
  Call call = open_.back();
  open_.pop_back();
  call.duration = end - call.start;
  calls_.push_back(call);

  if (Record& record = records_[call.record]; record.outputs.empty()) {
    record.inputs = InputShapes(plan, step, tensors);
    for (const ir::Operand& output : step.node.outputs) {
      record.outputs.push_back(ShapeOf(plan, output.value, tensors));
    }
  }
  // A loop is not charged for the time that it takes to watch its steps.
  if (!open_.empty()) open_.back().nested += Clock::now() - call.announced;
}

void Profiler::OnDevice(std::span<const runtime::DeviceCall> calls) {
  Call& outer = open_.back();
  const runtime::Plan* plan = records_[outer.record].plan;
  std::vector<size_t>& kernels = kernels_of_[outer.record];
  for (size_t index = 0; const runtime::DeviceCall& call : calls) {
    if (index == kernels.size()) {
      kernels.push_back(records_.size());
      records_.push_back(
          {plan, &kernel_steps_.emplace_back(call.step), call.inputs, {call.output}});
    }
    const auto duration = std::chrono::duration_cast<Clock::duration>(
        std::chrono::duration<double, std::milli>(call.milliseconds));
    calls_.push_back(
        {.record = kernels[index++], .start = outer.start + outer.nested, .duration = duration});
    outer.nested += duration;
  }
}

void Profiler::EndRun() {
  ++runs_;
  for (Record& record : records_) record.milliseconds.resize(runs_);
  for (const Call& call : calls_) {
    records_[call.record].milliseconds.back() += Milliseconds(call.duration - call.nested);
  }
  last_run_.swap(calls_);
  calls_.clear();
}

std::vector<Profiler::Row> Profiler::ByStep(const Costs& costs) const {
  std::vector<Row> rows;
  double total = 0;
  for (const Record& record : records_) {
    Row row{.type = std::string(record.step->node.type.value()),
            .runner = RunnerOf(*record.step),
            .record = &record,
            .steps = 1,
            .milliseconds = Quantile(record.milliseconds, 0.5)};
    const ir::Graph& graph = record.plan->graph;
    const bool has_kernel_rows = kernels_of_.contains(&record - records_.data());
    for (const int node : record.step->replaces) {
      const NodeCost* cost = costs.Find(graph, graph.nodes[node]);
      if (cost != nullptr && !has_kernel_rows) row.flops += cost->flops;
    }
    total += row.milliseconds;
    rows.push_back(std::move(row));
  }
  for (Row& row : rows) row.share = total > 0 ? row.milliseconds / total : 0;
  return rows;
}

std::vector<Profiler::Row> Profiler::ByType(std::span<const Row> steps) {
  std::map<std::pair<std::string, std::string>, Row> sums;
  for (const Row& step : steps) {
    Row& sum =
        sums.try_emplace({step.type, step.runner}, Row{step.type, step.runner}).first->second;
    ++sum.steps;
    sum.milliseconds += step.milliseconds;
    sum.share += step.share;
    sum.flops += step.flops;
  }
  std::vector<Row> rows;
  for (auto& [key, sum] : sums) rows.push_back(std::move(sum));
  std::ranges::stable_sort(rows, std::greater(), &Row::milliseconds);
  return rows;
}

std::vector<Profiler::Event> Profiler::LastRun() const {
  std::vector<Call> calls = last_run_;
  std::ranges::stable_sort(calls, {}, &Call::start);
  std::vector<Event> events;
  for (const Call& call : calls) {
    events.push_back({&records_[call.record], Milliseconds(call.start - calls[0].start),
                      Milliseconds(call.duration)});
  }
  return events;
}

double Quantile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  const double position = share * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                   position - std::floor(position));
}

}  // namespace oarlock::analysis
