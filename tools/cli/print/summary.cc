#include "tools/cli/print/summary.h"

#include <algorithm>
#include <map>

#include "lite/analysis/array.h"
#include "lite/analysis/type_names.h"

namespace oarlock::cli {
namespace {

using Counts = std::map<std::string, int64_t>;

// Paddle-Lite's numbers for the devices and precisions of its kernels.
const std::map<std::string, std::string>& TargetNames() {
  static const std::map<std::string, std::string> kNames = {
      {"1", "host"}, {"2", "x86"}, {"3", "cuda"}, {"4", "arm"},    {"5", "opencl"},    {"6", "any"},
      {"7", "fpga"}, {"8", "npu"}, {"9", "xpu"},  {"17", "metal"}, {"18", "nnadapter"}};
  return kNames;
}

const std::map<std::string, std::string>& PrecisionNames() {
  static const std::map<std::string, std::string> kNames = {
      {"1", "float32"}, {"2", "int8"},  {"3", "int32"}, {"4", "any"},   {"5", "float16"},
      {"6", "bool"},    {"7", "int64"}, {"8", "int16"}, {"9", "uint8"}, {"10", "float64"}};
  return kNames;
}

struct Census {
  explicit Census(const ModelFile& model) {
    for (const BlockDesc& block : model.program().blocks()) {
      for (const OpDesc op : block.ops()) {
        ++op_count;
        ++types[std::string(op.type())];
        CountKernel(op);
      }
    }
    for (const ParamDesc& param : model.params()) {
      weight_bytes += static_cast<int64_t>(param.byte_size());
      ++weight_types[std::string(NameOf(param.dtype()))];
    }
  }

  void CountKernel(OpDesc op) {
    const std::optional<AttrDesc> kernel = op.FindAttr("__@kernel_type_attr@__");
    if (!kernel || !kernel->Is<std::string>()) return;
    // op/alias/target/precision/layout
    const std::vector<std::string> parts = Split(kernel->Get<std::string>(), '/');
    if (parts.size() < 5) return;
    const auto name = [](const std::map<std::string, std::string>& names, const std::string& code) {
      return names.contains(code) ? names.at(code) : "number " + code;
    };
    ++targets[name(TargetNames(), parts[parts.size() - 3])];
    ++precisions[name(PrecisionNames(), parts[parts.size() - 2])];
  }

  int64_t op_count = 0;
  int64_t weight_bytes = 0;
  Counts types;
  Counts targets;
  Counts precisions;
  Counts weight_types;
};

std::vector<std::pair<std::string, int64_t>> CommonestFirst(const Counts& counts) {
  std::vector<std::pair<std::string, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, int64_t>::second);
  return sorted;
}

std::string ListCounts(const Counts& counts, std::string_view thing) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : CommonestFirst(counts)) {
    parts.push_back(fmt::format("{} ({})", name, Counted(count, thing)));
  }
  return Join(parts);
}

Json CountsToJson(const Counts& counts) {
  Json json = Json::Object();
  for (const auto& [name, count] : counts) json.Set(name, count);
  return json;
}

std::string_view Explain(ModelFormat format) {
  if (format == ModelFormat::kPb) return "PaddlePaddle, protobuf";
  if (format == ModelFormat::kPir) return "PaddlePaddle 3, JSON";
  return "Paddle-Lite";
}

void PrintPorts(std::string_view title, std::span<const Port> ports, const Console& console) {
  Table table({"", ""});
  for (const Port& port : ports) table.Add({port.name, analysis::TypeOf(port)});
  console.Heading(title);
  table.Print(console);
}

std::vector<std::pair<const ParamDesc*, analysis::Statistics>> MeasureWeights(
    const Model& model, std::span<const std::string> names) {
  model.RequireWeights();
  std::vector<std::pair<const ParamDesc*, analysis::Statistics>> measured;
  for (const ParamDesc& param : model.params()) {
    if (!names.empty() && !MatchesAny(names, param.name())) continue;
    measured.emplace_back(
        &param, analysis::Measure({param.dtype(), Shape(param.shape()), param.bytes().data()}));
  }
  return measured;
}

}  // namespace

Json PortsToJson(std::span<const Port> ports) {
  Json json = Json::Array();
  for (const Port& port : ports) {
    json.Add(Json::Object({{"name", port.name},
                           {"dtype", port.dtype ? Json(NameOf(*port.dtype)) : Json()},
                           {"shape", port.shape ? Json::Array(*port.shape) : Json()}}));
  }
  return json;
}

void PrintSummary(const Model& model, const Console& console) {
  const Census census(model);
  const std::vector<std::string> unsupported = model.UnsupportedOps();
  Table facts({"", ""});
  facts.Add({"format", fmt::format("{} ({})", NameOf(model.format()), Explain(model.format()))});
  facts.Add(
      {"written by", model.producer().empty() ? "not recorded" : std::string(model.producer())});
  facts.Add({"target", census.targets.empty() ? "any" : ListCounts(census.targets, "op")});
  if (!census.precisions.empty()) facts.Add({"precision", ListCounts(census.precisions, "op")});
  if (!model.has_weights()) {
    facts.Add({"weights", "not found, so the model cannot run"}, Style::kRed);
  } else if (model.params().empty()) {
    facts.Add({"weights", "none"});
  } else {
    facts.Add({"weights", fmt::format("{}: {}", FormatBytes(census.weight_bytes),
                                      ListCounts(census.weight_types, "tensor"))});
  }
  facts.Add({"unsupported ops", unsupported.empty() ? "none" : Join(unsupported)},
            unsupported.empty() ? Style::kPlain : Style::kRed);
  console.Line(model.path(), Style::kBold);
  facts.Print(console);

  PrintPorts("Inputs", model.inputs(), console);
  PrintPorts("Outputs", model.outputs(), console);
  Table types({">", ""});
  for (const auto& [type, count] : CommonestFirst(census.types)) {
    types.Add({std::to_string(count), type});
  }
  console.Heading(fmt::format("{} in {}", Counted(census.op_count, "op"),
                              Counted(std::ssize(model.program().blocks()), "block")));
  types.Print(console);
}

Json SummaryToJson(const Model& model) {
  const Census census(model);
  return Json::Object({{"format", NameOf(model.format())},
                       {"producer", model.producer()},
                       {"targets", CountsToJson(census.targets)},
                       {"precisions", CountsToJson(census.precisions)},
                       {"inputs", PortsToJson(model.inputs())},
                       {"outputs", PortsToJson(model.outputs())},
                       {"op_counts", CountsToJson(census.types)},
                       {"weights", Json::Object({{"count", model.params().size()},
                                                 {"bytes", census.weight_bytes}})},
                       {"unsupported_ops", Json::Array(model.UnsupportedOps())}});
}

void PrintWeights(const Model& model, std::span<const std::string> names, const Console& console) {
  Table table({"name", "type", ">min", ">max", ">mean", ">deviation", ">zeros", ""});
  std::vector<std::string> faulty;
  for (const auto& [param, statistics] : MeasureWeights(model, names)) {
    const Shape shape(param->shape());
    const bool any = statistics.finite > 0;
    const auto number = [any](double value) { return any ? fmt::format("{:.4g}", value) : ""; };
    const std::string faults = statistics.Faults();
    table.Add(
        {std::string(param->name()), analysis::TypeOf(param->dtype(), shape),
         number(statistics.min), number(statistics.max), number(statistics.mean),
         number(statistics.deviation),
         fmt::format("{}%", 100 * statistics.zeros / std::max<int64_t>(shape.size(), 1)), faults},
        faults.empty() ? Style::kPlain : Style::kRed);
    if (!faults.empty()) faulty.emplace_back(param->name());
  }
  console.Heading("Weights");
  table.Print(console);
  console.Line();
  if (faulty.empty()) {
    console.Line("All these weights are finite.");
  } else {
    console.Line("NaN or Inf in " + Join(faulty), Style::kRed);
  }
}

Json WeightsToJson(const Model& model, std::span<const std::string> names) {
  Json json = Json::Array();
  for (const auto& [param, statistics] : MeasureWeights(model, names)) {
    const bool any = statistics.finite > 0;
    const auto number = [any](double value) { return any ? Json(value) : Json(); };
    json.Add(Json::Object({{"name", param->name()},
                           {"dtype", NameOf(param->dtype())},
                           {"shape", Json::Array(param->shape())},
                           {"min", number(statistics.min)},
                           {"max", number(statistics.max)},
                           {"mean", number(statistics.mean)},
                           {"deviation", number(statistics.deviation)},
                           {"zeros", statistics.zeros},
                           {"nan", statistics.nans},
                           {"inf", statistics.infinities}}));
  }
  return json;
}

}  // namespace oarlock::cli
