// The work that is done once for a model: passes, delegation and packing.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lite/ir/graph.h"
#include "lite/ops/type_rules.h"
#include "lite/runtime/kernel.h"
#include "oarlock/limits.h"

namespace oarlock::runtime {

class Delegate;
class Fallback;
struct Plan;

// One call in a run.
struct Step {
  ir::Node node;  // Without its regions.
  // Null for a reference kernel and for `if` and `while`.
  std::shared_ptr<const Kernel> kernel;
  std::string delegate;       // Empty unless a delegate made the step.
  std::vector<int> replaces;  // The nodes of Plan::graph whose work it does, in order.
  std::vector<Plan> regions;
};

// Who runs one node.
struct Assignment {
  struct Refusal {
    std::string delegate;
    std::string reason;
  };
  std::string delegate;  // Empty for the reference kernel.
  int partition = -1;    // Among that delegate's.
  std::vector<Refusal> declined;
};

// Immutable once built; sessions share it.
struct Plan {
  // After the passes and before delegation, but with the values that delegates added.
  ir::Graph graph;
  std::vector<Assignment> assignments;  // For each node of `graph`.
  std::vector<Step> steps;              // In the order of running.
  std::vector<std::string> delegates;   // Those that were applied, in order.
  std::vector<std::string> remarks;     // Of those delegates.
  // For when a device fails. Null in a region, without a device, and if full delegation is
  // required.
  std::shared_ptr<const Fallback> fallback;
};

// An upload only writes to a device, a download only reads from one, and the work between does
// both.
bool ReadsFromDevice(const Plan& plan, const Step& step);
bool WritesToDevice(const Plan& plan, const Step& step);

struct PartitionOptions {
  int max_delegated_partitions = 0;  // For each delegate, the largest first; 0 for no bound.
  int min_nodes_per_partition = 0;
  int first_delegate_node_index = 0;
  int last_delegate_node_index = -1;  // -1 for no bound.
  bool require_full_delegation = false;
  bool in_region = false;
};

struct PlanOptions {
  Limits limits;
  bool optimize = true;  // Without it each imported node is a step, dead ones apart.
  std::vector<std::shared_ptr<const Delegate>> delegates;  // In rank order.
  PartitionOptions partitioning;
  ops::Certainty certainty = ops::Certainty::kCertain;  // Of the types. Delegates need kCertain.
  bool fuse = true;  // Without it, optimising leaves each layer and each product a node of its own.
  // Keeps quantize_levels and dequantize_levels although no delegate fuses, for writing them out.
  bool keep_levels = false;
};

// All the ops that nothing can run are listed in one Error with the code kUnsupported.
Plan BuildPlan(ir::Graph graph, const PlanOptions& options);

// The same in two halves, between which a cache can keep the graph. Regions are left to the second.
struct OptimizedGraph {
  ir::Graph graph;
  int64_t weight_bytes = 0;  // So far, towards Limits::max_weight_bytes.
  std::shared_ptr<const Fallback> fallback;
};
OptimizedGraph RunPasses(ir::Graph graph, const PlanOptions& options);
Plan BuildPlan(OptimizedGraph optimized, const PlanOptions& options);

// The ops that an output needs and no reference kernel can run, as sorted and distinct texts: the
// file's op type, followed by the reason in brackets if the type itself is known.
std::vector<std::string> UnsupportedOps(ir::Graph graph);

}  // namespace oarlock::runtime
