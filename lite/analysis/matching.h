// Finds the tensors of two graphs that should hold the same values.
//
// Names are no help, since converters reuse them. So layers with weights are matched first, by the
// likeness of their weights and then by the layers that feed them. The inputs of matched layers
// correspond, as do the graphs' outputs, and from those the match spreads backwards for as long as
// both graphs have the same op.
#pragma once

#include <vector>

#include "lite/ir/graph.h"

namespace oarlock::analysis {

struct ValuePair {
  ir::ValueId first;
  ir::ValueId second;
  bool rescaled = false;  // One counts quantisation steps, so they agree only up to a factor.
};

struct NodePair {
  int first;
  int second;
};

// Paddle-Lite's converter multiplies 1x1 convolutions in a row into one, so a layer can be a chain.
struct LayerPair {
  bool merged() const { return heads.first != tails.first || heads.second != tails.second; }

  NodePair heads;
  NodePair tails;
};

struct Matching {
  std::vector<ValuePair> values;
  std::vector<LayerPair> layers;  // In the first graph's order.
  int unmatched_layers = 0;       // Of the first graph.
};

// The graphs must have had their constants and batch norms folded.
Matching MatchGraphs(const ir::Graph& first, const ir::Graph& second);

// The largest difference between the like-shaped constants of two nodes, relative to their size.
double WeightDifference(const ir::Graph& first, const ir::Graph& second, NodePair nodes);

// Whether the graph rounds activations to integer levels.
bool QuantizesActivations(const ir::Graph& graph);

}  // namespace oarlock::analysis
