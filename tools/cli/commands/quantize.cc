#include "lite/quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <ostream>

#include "lite/convert/save.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/commands/flag_values.h"
#include "tools/cli/commands/model_flags.h"
#include "tools/cli/io/calibration.h"
#include "tools/cli/io/inputs.h"

namespace oarlock::cli {
namespace {

std::string Percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

void PrintFloatLayers(const quantize::Result& result, const Console& console) {
  if (std::ranges::count(result.layers, "float", &quantize::LayerReport::form) == 0) return;
  console.Heading("Layers kept in float");
  Table table({"weight", "op", ">arithmetic", ">error alone", "why"});
  for (const quantize::LayerReport& layer : result.layers) {
    if (layer.form != "float") continue;
    table.Add({layer.name, layer.type, Percent(layer.share),
               layer.error_alone ? fmt::format("{:.4f}", *layer.error_alone) : "",
               std::string(layer.why_float)});
  }
  table.Print(console);
}

void PrintResult(const quantize::Result& result, double max_error, const Console& console) {
  const auto count = [&](std::string_view form) {
    return fmt::format("{}", std::ranges::count(result.layers, form, &quantize::LayerReport::form));
  };
  const auto ratio = [](double after, double before) {
    return fmt::format("{:.2f}", after / before);
  };
  const auto& [before, after] = std::pair(result.before, result.after);
  console.Heading("Result");
  Table table({"", ">float", ">quantised", ">ratio"});
  table.Add({"size", FormatBytes(before.bytes), FormatBytes(after.bytes),
             ratio(static_cast<double>(after.bytes), static_cast<double>(before.bytes))});
  table.Add({fmt::format("time on {}", Counted(result.num_threads, "thread")),
             fmt::format("{:.2f} ms", before.milliseconds),
             fmt::format("{:.2f} ms", after.milliseconds),
             ratio(after.milliseconds, before.milliseconds)});
  table.Add({std::isinf(max_error) ? "error" : fmt::format("error, of at most {}", max_error), "",
             fmt::format("{:.4f}", result.error), ""});
  table.Add({"arithmetic in int8", "", Percent(result.int8_share), ""});
  table.Add({"layers in int8", "", count("int8"), ""});
  table.Add({"layers with only their weights in int8", "", count("int8 weights"), ""});
  table.Add({"layers in float", fmt::format("{}", result.layers.size()), count("float"), ""});
  table.Print(console);
}

Json ToJson(const quantize::Result& result, std::span<const std::string> paths, size_t samples) {
  const auto footprint = [](const quantize::Footprint& of) {
    return Json::Object({{"bytes", of.bytes}, {"ms", of.milliseconds}});
  };
  Json layers = Json::Array();
  for (const quantize::LayerReport& layer : result.layers) {
    layers.Add(Json::Object({{"name", layer.name},
                             {"type", layer.type},
                             {"form", layer.form},
                             {"why_float", layer.why_float.empty() ? Json() : layer.why_float},
                             {"share", layer.share},
                             {"error_alone", layer.error_alone ? *layer.error_alone : Json()}}));
  }
  return Json::Object({{"files", Json::Array(paths)},
                       {"samples", samples},
                       {"num_threads", result.num_threads},
                       {"float", footprint(result.before)},
                       {"quantized", footprint(result.after)},
                       {"error", result.error},
                       {"int8_share", result.int8_share},
                       {"layers", std::move(layers)}});
}

// A log gets each stage once, and a terminal one line that changes.
quantize::Progress ProgressOn(const Console& console) {
  return [&console, last = std::string()](std::string_view stage, int64_t done,
                                          int64_t total) mutable {
    if (console.progress) {
      console.Progress(total > 1 ? fmt::format("{} {}/{}", stage, done + 1, total)
                                 : std::string(stage));
    } else if (stage != last) {
      console.err << (last = stage) << '\n' << std::flush;
    }
  };
}

}  // namespace

ExitStatus QuantizeCommand(const Invocation& call) {
  ModelFlags model;
  quantize::Options options;
  PictureOptions picture;
  std::string folder;
  std::string output;
  int max_samples = kDefaultMaxSamples;
  bool force = false;
  bool json = false;
  std::vector<Flag> flags = {
      {.name = "--calibration",
       .value_name = "FOLDER",
       .help = "Typical inputs: pictures, .npy files, or .npz files with inputs by name",
       .set = Into(folder),
       .required = true},
      {.name = "--output",
       .value_name = "PATH",
       .help = "The prefix of PATH.pdmodel and PATH.pdiparams",
       .set = Into(output),
       .required = true},
      {"--max_error", "SHARE|none",
       fmt::format("Keep layers in float until the relative error is below this [{}]",
                   options.max_error),
       [&](const std::string& text) {
         options.max_error = text == "none" ? INFINITY : ParseReal(text);
       }},
      {"--ranges", "least_error|percentile", "How an activation's range is chosen [least_error]",
       [&](const std::string& text) { options.ranges = quantize::ParseRanges(text); }},
      {"--percentile", "P",
       fmt::format("The percentage of values that such a range covers [{}]", options.percentile),
       [&](const std::string& text) { options.percentile = ParseReal(text); }},
      {"--equalize", "", "Scale and shift each channel to fill the range [true]",
       Into(options.equalize)},
      {"--max_samples", "N",
       fmt::format("Of a larger folder, use this many files [{}]", max_samples),
       Into(max_samples, 1)},
      {"--num_threads", "N", "0 for all cores [0]", Into(options.num_threads, 0)},
      {"--force", "", "Replace existing files", Into(force)},
      JsonFlag(json)};
  AddPictureFlags(flags, picture);
  model.AddTo(flags);
  if (!call.Parse(std::move(flags))) return kDone;

  const std::vector<std::string> paths = convert::OutputPaths(output, convert::Target::kPaddle);
  const Model source = model.Load();
  convert::RequireWritable(source, paths, force, "--force");
  options.progress = ProgressOn(call.console);
  const Calibration calibration =
      ReadCalibration(source, folder, picture, max_samples, options.progress);
  const quantize::Result result = quantize::Quantize(source, calibration.samples, options);
  convert::Save(result.files, paths, force);
  call.console.Progress("");

  if (json) {
    call.console.out << ToJson(result, paths, calibration.samples.size()).Dump() << '\n';
    return kDone;
  }
  call.console.Print("Wrote {} and {}, from {}.", paths[0], paths[1],
                     Counted(std::ssize(calibration.samples), "sample"));
  if (!calibration.steps.empty()) call.console.Line(calibration.steps);
  PrintFloatLayers(result, call.console);
  PrintResult(result, options.max_error, call.console);
  return kDone;
}

}  // namespace oarlock::cli
