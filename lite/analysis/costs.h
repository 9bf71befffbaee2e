// The shapes and the arithmetic of a graph's nodes at given input shapes.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "lite/analysis/array.h"
#include "lite/runtime/plan.h"

namespace oarlock::analysis {

struct SizedValue {
  std::string name;
  DataType dtype;
  Shape shape;
};

struct NodeCost {
  std::vector<SizedValue> outputs;
  double flops = 0;  // In one run of the model. A multiply-add counts as two.
};

class Costs {
 public:
  Costs() = default;
  // Nodes that have no reference kernel stay unknown, with those that depend on them. So do nodes
  // in regions and nodes whose shapes depend on values, unless `may_run`.
  Costs(const ir::Graph& graph, std::span<const Array> inputs, const Limits& limits, bool may_run);

  // `graph` is the constructor's or one of its regions. Null if the cost is unknown.
  const NodeCost* Find(const ir::Graph& graph, const ir::Node& node) const;

 private:
  std::map<std::string, NodeCost> nodes_;
};

// The working memory of a session at these shapes, without what is sized during the run.
int64_t ArenaBytes(ir::Graph graph, std::span<const Array> inputs,
                   const runtime::PlanOptions& options);

// Gives a graph whose weights are absent ones in the place of its real-valued weights.
void InventWeights(ir::Graph& graph);

}  // namespace oarlock::analysis
