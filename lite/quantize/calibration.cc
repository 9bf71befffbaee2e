#include "lite/quantize/calibration.h"

#include "lite/quantize/judge.h"

namespace oarlock::quantize {
namespace {

// The tensors that one run keeps for us have at most this many values, unless one alone has more.
constexpr int64_t kMostTappedValues = int64_t{1} << 28;

struct Observed {
  Observed(const ir::Graph& graph, Unit& observed) : unit(&observed), tensor(observed.layers[0]) {
    for (const Layer& layer : observed.layers) patches.emplace_back(graph.nodes[layer.node], layer);
  }

  Rounding Round(const Options& options) const {
    Rounding rounding;
    std::vector<const Layer*> readers;
    for (const Layer& layer : unit->layers) readers.push_back(&layer);
    if (unit->rounds_input) rounding.grid = ChooseGrid(tensor, readers, options);
    const Grid grid = rounding.grid.value_or(Grid(tensor.channels.size()));
    for (size_t i = 0; i < readers.size(); ++i) {
      rounding.layers.push_back(RoundLayer(*readers[i], grid, &patches[i]));
    }
    return rounding;
  }

  void Finish(Options options) const {
    if (!tensor.is_finite) {
      unit->why_float = "its input is not finite";
      return;
    }
    unit->own = Round(options);
    options.equalize = false;
    if (unit->can_share) unit->shared = Round(options);
  }

  Unit* unit;
  TensorStatistics tensor;
  std::vector<PatchStatistics> patches;  // For each layer.
};

void CalibrateTogether(const ir::Graph& graph, std::vector<Observed>& all,
                       std::span<const Sample* const> samples, const Options& options,
                       Machine& machine) {
  std::vector<ir::ValueId> taps;
  for (const Observed& observed : all) taps.push_back(observed.unit->input());
  Runner runner(graph, taps, machine);
  const auto pass = [&](std::string_view stage, const auto& add) {
    for (int64_t done = 0; const Sample* sample : samples) {
      options.progress(stage, done++, std::ssize(samples));
      runner.Run(*sample);
      machine.ForEach(all.size(), [&](size_t i) { add(all[i], runner.output(i)); });
    }
  };
  pass("finding ranges",
       [](Observed& observed, const Tensor& x) { observed.tensor.AddExtents(x); });
  for (Observed& observed : all) observed.tensor.ExpectReaches();
  pass("collecting statistics", [&](Observed& observed, const Tensor& x) {
    if (!observed.tensor.is_finite) return;
    observed.tensor.AddToHistograms(x);
    for (PatchStatistics& patches : observed.patches) {
      patches.Add(x, observed.tensor, std::ssize(samples));
    }
  });
  // A few at a time, so that progress is told on the caller's thread.
  const size_t step = 4 * static_cast<size_t>(machine.pool.size());
  for (size_t first = 0; first < all.size(); first += step) {
    options.progress("rounding weights", static_cast<int64_t>(first), std::ssize(all));
    machine.ForEach(std::min(step, all.size() - first),
                    [&](size_t i) { all[first + i].Finish(options); });
  }
}

}  // namespace

void Calibrate(const ir::Graph& graph, std::span<Unit> units, std::span<const Sample> samples,
               const Options& options, Machine& machine) {
  std::vector<const Sample*> fitted;
  for (size_t i = 0; i < samples.size(); ++i) {
    if (!IsHeldOut(i)) fitted.push_back(&samples[i]);
  }
  std::vector<Observed> waiting;
  int64_t values = 0;
  const auto flush = [&] {
    if (!waiting.empty()) CalibrateTogether(graph, waiting, fitted, options, machine);
    waiting.clear();
    values = 0;
  };
  for (Unit& unit : units) {
    if (!unit.why_float.empty()) continue;
    if (const Layer& first = unit.layers[0]; first.kind == Layer::kTable) {
      unit.own.layers = {RoundLayer(first, Grid(first.channels), nullptr)};
      continue;
    }
    if (values + unit.input_size > kMostTappedValues) flush();
    waiting.emplace_back(graph, unit);
    values += unit.input_size;
  }
  flush();
}

}  // namespace oarlock::quantize
