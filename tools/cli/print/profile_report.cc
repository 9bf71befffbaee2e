#include "tools/cli/print/profile_report.h"

#include <algorithm>
#include <cmath>

#include "lite/analysis/steps.h"

namespace oarlock::cli {
namespace {

using Record = analysis::Profiler::Record;
using Row = analysis::Profiler::Row;

constexpr int kBarWidth = 12;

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

// Appends the time, the share, the rate and a bar.
std::vector<std::string> Cells(const Row& row, std::vector<std::string> cells, double longest) {
  cells.insert(cells.end(),
               {fmt::format("{:.3f}", row.milliseconds), fmt::format("{:.1f}%", 100 * row.share),
                row.flops > 0 ? fmt::format("{:.1f}", row.gflops()) : "",
                Bar(row.milliseconds / longest, kBarWidth)});
  return cells;
}

Json RowToJson(const Row& row) {
  return Json::Object({{"type", row.type},
                       {"delegate", row.runner},
                       {"ms", row.milliseconds},
                       {"share", row.share},
                       {"flops", row.flops},
                       {"gflops_per_s", row.gflops()}});
}

}  // namespace

void PrintProfile(const analysis::Profiler& profiler, const analysis::Costs& costs,
                  const Console& console) {
  const std::vector<Row> steps = profiler.ByStep(costs);
  if (steps.empty()) return;
  const double longest = std::ranges::max(steps, {}, &Row::milliseconds).milliseconds;
  Table by_step({">op", "type", "run by", ">ms", ">share", ">GFLOP/s", "", "shapes", "does"});
  for (const Row& row : steps) {
    const Record& record = *row.record;
    const std::string fused = analysis::FusedTypes(*record.plan, *record.step);
    std::vector<std::string> cells = Cells(
        row,
        {analysis::OpNumber(analysis::LeadNode(*record.plan, *record.step)), row.type, row.runner},
        longest);
    cells.push_back(Compact(record.inputs) + " -> " + Compact(record.outputs));
    cells.push_back(fused == row.type ? "" : fused);
    by_step.Add(std::move(cells));
  }
  console.Heading("By node");
  by_step.Print(console);

  const std::vector<Row> types = analysis::Profiler::ByType(steps);
  Table by_type({">nodes", "type", "run by", ">ms", ">share", ">GFLOP/s", ""});
  Row total{.share = 1};
  for (const Row& row : types) {
    by_type.Add(
        Cells(row, {std::to_string(row.steps), row.type, row.runner}, types[0].milliseconds));
    total.milliseconds += row.milliseconds;
    total.flops += row.flops;
  }
  by_type.Add(Cells(total, {std::to_string(steps.size()), "all", ""}, INFINITY), Style::kBold);
  console.Heading("By op type");
  by_type.Print(console);
}

Json ProfileToJson(const analysis::Profiler& profiler, const analysis::Costs& costs) {
  const std::vector<Row> steps = profiler.ByStep(costs);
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
    Json node = RowToJson(row);
    node.Set("output", analysis::OutputName(plan, step));
    node.Set("input_shapes", ShapesToJson(row.record->inputs));
    node.Set("output_shapes", ShapesToJson(row.record->outputs));
    node.Set("replaces", std::move(replaces));
    nodes.Add(std::move(node));
  }
  Json types = Json::Array();
  for (const Row& row : analysis::Profiler::ByType(steps)) {
    Json type = RowToJson(row);
    type.Set("nodes", row.steps);
    types.Add(std::move(type));
  }
  return Json::Object({{"nodes", std::move(nodes)}, {"op_types", std::move(types)}});
}

Json TraceToJson(const analysis::Profiler& profiler) {
  Json events = Json::Array();
  for (const analysis::Profiler::Event& call : profiler.LastRun()) {
    const Record& record = *call.record;
    const Json details =
        Json::Object({{"op", analysis::OpNumber(analysis::LeadNode(*record.plan, *record.step))},
                      {"does", analysis::FusedTypes(*record.plan, *record.step)},
                      {"output", analysis::OutputName(*record.plan, *record.step)},
                      {"input_shapes", Compact(record.inputs)},
                      {"output_shapes", Compact(record.outputs)}});
    events.Add(Json::Object({{"name", record.step->node.type.value()},
                             {"cat", analysis::RunnerOf(*record.step)},
                             {"ph", "X"},
                             {"ts", 1000 * call.start},
                             {"dur", 1000 * call.milliseconds},
                             {"pid", 1},
                             {"tid", 1},
                             {"args", details}}));
  }
  return Json::Object({{"traceEvents", std::move(events)}, {"displayTimeUnit", "ms"}});
}

}  // namespace oarlock::cli
