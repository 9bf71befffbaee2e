// The ops of a file, as model-inspect lists them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lite/analysis/costs.h"
#include "oarlock/model_file.h"
#include "tools/cli/print/console.h"
#include "tools/cli/print/json.h"

namespace oarlock::cli {

struct ListedOp {
  size_t block;
  size_t index;
  OpDesc op;
  int64_t weight_bytes = 0;
  std::optional<analysis::NodeCost> cost;  // Absent if it is unknown, or the op computes nothing.
  bool unsized = false;                    // It computes something of unknown size.
};

// All ops in the file's order.
std::vector<ListedOp> ListOps(const ModelFile& model);
// Gives each op of ListOps() the sum of the nodes that it became in `graph`.
void AddCosts(std::span<ListedOp> ops, const ir::Graph& graph, const analysis::Costs& costs);

// Without `full`, long attributes are shortened.
void PrintOps(std::span<const ListedOp> ops, bool full, const Console& console);
void PrintCosts(std::span<const ListedOp> ops, const Console& console);
Json OpsToJson(std::span<const ListedOp> ops);

}  // namespace oarlock::cli
