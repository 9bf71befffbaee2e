#include "tools/cli/profile.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "tools/cli/steps.h"

namespace oarlock::cli {
namespace {

constexpr int kBarWidth = 12;

double Milliseconds(Profiler::Clock::duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

std::string Compact(std::span<const Shape> shapes) {
  constexpr size_t kMostShown = 4;
  std::vector<std::string> texts;
  for (const Shape& shape : shapes.first(std::min(shapes.size(), kMostShown))) {
    std::vector<std::string> dims;
    for (const int64_t dim : shape) dims.push_back(std::to_string(dim));
    texts.push_back(dims.empty() ? "scalar" : Join(dims, "x"));
  }
  return Join(texts) + (shapes.size() > kMostShown ? ", ..." : "");
}

Json ShapesToJson(std::span<const Shape> shapes) {
  Json json = Json::Array();
  for (const Shape& shape : shapes) json.Add(Json::Array(shape));
  return json;
}

std::string OutputName(const runtime::Plan& plan, const runtime::Step& step) {
  return step.node.outputs.empty() ? "" : plan.graph.values[step.node.outputs[0].value].name;
}

// The shapes of the step's inputs, and then of the filters and matrices that its kernel has packed.
std::vector<Shape> InputShapes(const runtime::Plan& plan, const runtime::Step& step,
                               std::span<const Tensor> tensors) {
  std::vector<Shape> shapes;
  std::set<ir::ValueId> seen;
  for (const ir::Operand& input : step.node.inputs) {
    if (!seen.insert(input.value).second) continue;
    shapes.push_back(LogicalShape(plan.graph.values[input.value], tensors[input.value]));
  }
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

struct Profiler::Row {
  double gflops() const { return milliseconds > 0 ? flops / milliseconds / 1e6 : 0; }

  // Appends the time, the share, the rate and a bar.
  std::vector<std::string> Cells(std::vector<std::string> cells, double longest) const {
    cells.insert(
        cells.end(),
        {fmt::format("{:.3f}", milliseconds), fmt::format("{:.1f}%", 100 * share),
         flops > 0 ? fmt::format("{:.1f}", gflops()) : "", Bar(milliseconds / longest, kBarWidth)});
    return cells;
  }
  Json ToJson() const {
    return Json::Object({{"type", type},
                         {"delegate", runner},
                         {"ms", milliseconds},
                         {"share", share},
                         {"flops", flops},
                         {"gflops_per_s", gflops()}});
  }

  std::string type;
  std::string runner;
  const Record* record = nullptr;  // Null in a row that sums steps.
  int steps = 0;
  double milliseconds = 0;
  double share = 0;
  double flops = 0;
};

void Profiler::Before(const runtime::Plan& plan, const runtime::Step& step) {
  const auto [found, is_new] = record_of_.try_emplace(&step, records_.size());
  if (is_new) records_.push_back({.plan = &plan, .step = &step});
  open_.push_back({.record = found->second});
  open_.back().start = Clock::now();
}

void Profiler::After(const runtime::Plan& plan, const runtime::Step& step,
                     std::span<const Tensor> tensors) {
  const Clock::time_point end = Clock::now();
  Call call = open_.back();
  open_.pop_back();
  call.duration = end - call.start;
  calls_.push_back(call);
  if (!open_.empty()) open_.back().nested += call.duration;

  Record& record = records_[call.record];
  if (!record.outputs.empty()) return;
  record.inputs = InputShapes(plan, step, tensors);
  for (const ir::Operand& output : step.node.outputs) {
    record.outputs.push_back(LogicalShape(plan.graph.values[output.value], tensors[output.value]));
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
    for (const int node : record.step->replaces) {
      if (const NodeCost* cost = costs.Find(graph, graph.nodes[node])) row.flops += cost->flops;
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

void Profiler::Print(const Costs& costs, const Console& console) const {
  const std::vector<Row> steps = ByStep(costs);
  if (steps.empty()) return;
  const double longest = std::ranges::max(steps, {}, &Row::milliseconds).milliseconds;
  Table by_step({">op", "type", "run by", ">ms", ">share", ">GFLOP/s", "", "shapes", "does"});
  for (const Row& row : steps) {
    const Record& record = *row.record;
    const std::string fused = FusedTypes(*record.plan, *record.step);
    std::vector<std::string> cells =
        row.Cells({OpNumber(LeadNode(*record.plan, *record.step)), row.type, row.runner}, longest);
    cells.push_back(Compact(record.inputs) + " -> " + Compact(record.outputs));
    cells.push_back(fused == row.type ? "" : fused);
    by_step.Add(std::move(cells));
  }
  console.Heading("By node");
  by_step.Print(console);

  const std::vector<Row> types = ByType(steps);
  Table by_type({">nodes", "type", "run by", ">ms", ">share", ">GFLOP/s", ""});
  Row total{.share = 1};
  for (const Row& row : types) {
    by_type.Add(
        row.Cells({std::to_string(row.steps), row.type, row.runner}, types[0].milliseconds));
    total.milliseconds += row.milliseconds;
    total.flops += row.flops;
  }
  by_type.Add(total.Cells({std::to_string(steps.size()), "all", ""}, INFINITY), Style::kBold);
  console.Heading("By op type");
  by_type.Print(console);
}

Json Profiler::ToJson(const Costs& costs) const {
  const std::vector<Row> steps = ByStep(costs);
  Json nodes = Json::Array();
  for (const Row& row : steps) {
    const runtime::Plan& plan = *row.record->plan;
    const runtime::Step& step = *row.record->step;
    Json replaces = Json::Array();
    for (const int index : step.replaces) {
      const ir::Node& node = plan.graph.nodes[index];
      replaces.Add(Json::Object(
          {{"type", node.type.value()}, {"block", node.origin.block}, {"op", node.origin.op}}));
    }
    Json node = row.ToJson();
    node.Set("output", OutputName(plan, step));
    node.Set("input_shapes", ShapesToJson(row.record->inputs));
    node.Set("output_shapes", ShapesToJson(row.record->outputs));
    node.Set("replaces", std::move(replaces));
    nodes.Add(std::move(node));
  }
  Json types = Json::Array();
  for (const Row& row : ByType(steps)) {
    Json type = row.ToJson();
    type.Set("nodes", row.steps);
    types.Add(std::move(type));
  }
  return Json::Object({{"nodes", std::move(nodes)}, {"op_types", std::move(types)}});
}

Json Profiler::Trace() const {
  std::vector<Call> calls = last_run_;
  std::ranges::stable_sort(calls, {}, &Call::start);
  Json events = Json::Array();
  for (const Call& call : calls) {
    const Record& record = records_[call.record];
    const Json details = Json::Object({{"op", OpNumber(LeadNode(*record.plan, *record.step))},
                                       {"does", FusedTypes(*record.plan, *record.step)},
                                       {"output", OutputName(*record.plan, *record.step)},
                                       {"input_shapes", Compact(record.inputs)},
                                       {"output_shapes", Compact(record.outputs)}});
    events.Add(Json::Object({{"name", record.step->node.type.value()},
                             {"cat", RunnerOf(*record.step)},
                             {"ph", "X"},
                             {"ts", 1000 * Milliseconds(call.start - calls[0].start)},
                             {"dur", 1000 * Milliseconds(call.duration)},
                             {"pid", 1},
                             {"tid", 1},
                             {"args", details}}));
  }
  return Json::Object({{"traceEvents", std::move(events)}, {"displayTimeUnit", "ms"}});
}

double Quantile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  const double position = share * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                   position - std::floor(position));
}

}  // namespace oarlock::cli
