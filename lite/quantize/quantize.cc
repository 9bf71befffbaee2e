#include "lite/quantize/quantize.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "lite/import/import.h"
#include "lite/passes/fusion.h"
#include "lite/passes/infer_types.h"
#include "lite/passes/passes.h"
#include "lite/quantize/calibration.h"
#include "lite/quantize/search.h"

namespace oarlock::quantize {
namespace {

void CheckOptions(const Options& options) {
  if (!(options.max_error > 0)) {
    Fail(ErrorCode::kInvalidInput, "max_error must be above 0, not {}", options.max_error);
  }
  if (!(options.percentile > 50 && options.percentile <= 100)) {
    Fail(ErrorCode::kInvalidInput, "the percentile must be above 50 and at most 100, not {}",
         options.percentile);
  }
  if (options.num_threads < 0) {
    Fail(ErrorCode::kInvalidInput, "num_threads must be 0 or more, not {}", options.num_threads);
  }
}

void CheckSample(const Sample& sample, std::span<const Port> ports, const Sample& first) {
  if (sample.inputs.size() != ports.size()) {
    Fail(ErrorCode::kInvalidInput, "{}: the model takes {} inputs, not {}", sample.name,
         ports.size(), sample.inputs.size());
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    const analysis::Array& input = sample.inputs[i];
    const Port& port = ports[i];
    const DataType dtype = port.dtype.value_or(first.inputs[i].dtype);
    const bool has_rank = port.shape && !port.shape->empty();
    const int rank = has_rank ? static_cast<int>(port.shape->size()) : first.inputs[i].shape.rank();
    if (input.dtype != dtype || input.shape.rank() != rank) {
      Fail(ErrorCode::kInvalidInput, "{}: input '{}' must be {} of rank {}, not {} {}", sample.name,
           port.name, dtype, rank, input.dtype, input.shape);
    }
    const auto is_finite = [](float x) { return std::isfinite(x); };
    if (dtype == DataType::kFloat32 && !std::ranges::all_of(input.values<float>(), is_finite)) {
      Fail(ErrorCode::kInvalidInput, "{}: input '{}' holds {}", sample.name, port.name,
           analysis::Measure(input).Faults());
    }
  }
}

// The declared shapes, opened where a sample shows that a dimension is only a hint.
std::vector<Shape> InputShapes(std::span<const Port> ports, std::span<const Sample> samples) {
  std::vector<Shape> shapes;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Port& port = ports[i];
    const int rank = samples[0].inputs[i].shape.rank();
    const bool is_declared = port.shape && std::ssize(*port.shape) == rank;
    Shape& shape =
        shapes.emplace_back(is_declared ? Shape(*port.shape) : samples[0].inputs[i].shape);
    for (int axis = 0; axis < rank; ++axis) {
      const auto differs = [&](const Sample& s) { return s.inputs[i].shape[axis] != shape[axis]; };
      // Of an undeclared shape, only the channels are likely to be fixed.
      if (std::ranges::any_of(samples, differs) || (!is_declared && axis != 1)) shape[axis] = -1;
    }
  }
  return shapes;
}

bool IsQuantized(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const ir::Node& node) {
    return node.Is("quantize_levels") || std::ranges::any_of(node.regions, IsQuantized);
  });
}

// The layers as a session would run them: with batch norm folded in, and parallel branches merged.
ir::Graph FloatGraph(const ModelFile& model) {
  constexpr auto kCertainty = ops::Certainty::kLikely;
  ir::Graph graph =
      runtime::BuildPlan(ir::Import(model), {.limits = model.limits(), .certainty = kCertainty})
          .graph;
  if (ir::FusePadding(graph)) ir::InferTypes(graph, kCertainty);
  if (ir::MergeConvolutions(graph)) ir::FoldIntoConvolutions(graph);
  ir::RemoveDeadNodes(graph);
  ir::InferTypes(graph, kCertainty);
  return graph;
}

ModelFile Open(const convert::Files& files, const Limits& limits) {
  return ModelFile::FromBytes(files.program, files.weights, Ownership::kBorrow, limits);
}

Footprint FootprintOf(const convert::Files& files, const Sample& sample, Machine& machine) {
  using Clock = std::chrono::steady_clock;
  const ModelFile model = Open(files, machine.limits);
  Runner runner(ir::Import(model), machine);
  runner.Run(sample);  // It packs the weights.
  Footprint footprint{std::ssize(files.program) + std::ssize(files.weights), INFINITY};
  double total = 0;
  for (int runs = 0; runs < 20 && total < 300; ++runs) {
    const Clock::time_point start = Clock::now();
    runner.Run(sample);
    const double taken = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
    footprint.milliseconds = std::min(footprint.milliseconds, taken);
    total += taken;
  }
  return footprint;
}

void Describe(const ir::Graph& graph, const Survey& survey, const Outcome& outcome,
              Result& result) {
  result.error = outcome.error;
  for (size_t u = 0; u < survey.units.size(); ++u) {
    const Unit& unit = survey.units[u];
    const Rounding* rounding = outcome.choice[u];
    for (size_t i = 0; i < unit.layers.size(); ++i) {
      const Layer& layer = unit.layers[i];
      const ir::Node& node = graph.nodes[layer.node];
      const std::string& weight = graph.values[node.Input(layer.weight_slot())].name;
      LayerReport report{.name = weight.substr(0, weight.rfind("/scaled")),
                         .type = std::string(node.FileType()),
                         .share = survey.flops > 0 ? unit.flops[i] / survey.flops : 0};
      report.form = rounding == nullptr ? "float" : rounding->grid ? "int8" : "int8 weights";
      if (rounding == nullptr) {
        report.why_float = unit.why_float.empty() ? "it costs too much accuracy" : unit.why_float;
      } else if (rounding->grid) {
        result.int8_share += report.share;
      }
      if (!outcome.errors_alone.empty() && unit.why_float.empty()) {
        report.error_alone = outcome.errors_alone[u];
      }
      result.layers.push_back(std::move(report));
    }
  }
}

}  // namespace

Result Quantize(const ModelFile& model, std::span<const Sample> samples, const Options& options) {
  CheckOptions(options);
  model.RequireWeights();
  if (samples.empty()) Fail(ErrorCode::kInvalidInput, "there are no samples to calibrate with");
  for (const Sample& sample : samples) CheckSample(sample, model.inputs(), samples[0]);
  if (IsQuantized(ir::Import(model))) {
    Fail(ErrorCode::kInvalidInput, "the model is quantised already; start from its float form");
  }

  // What cannot be written is refused before the work, and old ops give way to their successors.
  options.progress("preparing", 0, 1);
  const convert::Files plain_files =
      convert::Convert(model, {.input_shapes = InputShapes(model.inputs(), samples)});
  const ModelFile plain = Open(plain_files, model.limits());
  const ir::Graph graph = FloatGraph(plain);
  Machine machine(options.num_threads, model.limits());
  Result result{.before = FootprintOf(plain_files, samples[0], machine),
                .num_threads = machine.pool.size()};

  const Sample& largest = *std::ranges::max_element(samples, {}, [](const Sample& sample) {
    return sample.inputs.empty() ? 0 : sample.inputs[0].bytes.size();
  });
  Survey survey = FindUnits(graph, largest, machine.limits);
  if (survey.units.empty()) {
    Fail(ErrorCode::kUnsupported,
         "the model has no 2-D convolution, matrix product or embedding that can be quantised");
  }
  const Judge judge(graph, survey.compared, samples, machine, options.progress);
  Calibrate(graph, survey.units, samples, options, machine);
  const Outcome outcome = Search(graph, survey, judge, options);

  options.progress("writing", 0, 1);
  result.files = convert::Convert(plain, Rewrite(graph, survey.units, outcome.choice, {}), {});
  result.after = FootprintOf(result.files, samples[0], machine);
  Describe(graph, survey, outcome, result);
  return result;
}

}  // namespace oarlock::quantize
