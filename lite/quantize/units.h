// The parts of a graph that are quantised, or left in float, as a whole.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lite/quantize/grid.h"
#include "lite/quantize/layers.h"
#include "lite/quantize/rounding.h"

namespace oarlock::quantize {

// One way to quantise a unit.
struct Rounding {
  std::optional<Grid> grid;  // Absent if only the weights are rounded.
  std::vector<RoundedLayer> layers;
};

// A tensor and all the layers that read it, or one table.
struct Unit {
  ir::ValueId input() const { return layers[0].input; }

  std::vector<Layer> layers;
  std::vector<double> flops;  // For each layer, on the largest sample.
  int64_t input_size = 0;     // On that sample.
  bool rounds_input = true;
  // Whether the tensor's other readers are all sums and concatenations. If they too take the
  // rounded tensor, the float one need not be stored.
  bool can_share = false;
  std::string_view why_float;  // Empty unless the unit is never quantised.

  Rounding own;
  std::optional<Rounding> shared;  // For a unit that can share. Its grid equalises nothing.
};

struct Survey {
  std::vector<Unit> units;
  double flops = 0;  // Of all the graph's convolutions and products, with weights or without.
  std::vector<ir::ValueId> compared;  // See Comparable.
};

// The units have no roundings yet.
Survey FindUnits(const ir::Graph& graph, const Sample& largest, const Limits& limits);

}  // namespace oarlock::quantize
