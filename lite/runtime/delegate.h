#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lite/runtime/plan.h"

namespace oarlock::runtime {

// Nodes that can run as one without making a cycle.
struct Partition {
  std::vector<int> nodes;            // In order.
  std::vector<ir::ValueId> inputs;   // Read inside and made outside; constants are included.
  std::vector<ir::ValueId> outputs;  // Made inside and needed outside.
};

class Delegate {
 public:
  virtual ~Delegate() = default;
  virtual std::string_view name() const = 0;

  // Whether it has kernels for the graph's own ops, such as scaled_attention. The first delegate in
  // rank decides whether patterns of nodes are fused into those, or those are taken apart.
  virtual bool TakesFusedOps() const { return false; }

  // Whether its kernels run on a device such as a GPU, and so may throw a DeviceFailure. A device
  // computes quantised models in floats, and finds Value::follows_from_shapes set.
  virtual bool RunsOnDevice() const { return false; }

  // A sentence for the plan's report, such as the arithmetic that it will use; or empty.
  virtual std::string Remark() const { return ""; }

  // Why the delegate will not run `node`; empty if it will.
  virtual std::string ReasonToDecline(const ir::Graph& graph, const ir::Node& node) const = 0;

  // Why a partition is better left to others; empty if it is not. It is not asked of one that is
  // the whole model, nor if full delegation is required.
  virtual std::string ReasonToLeave(const ir::Graph& /*graph*/,
                                    const Partition& /*partition*/) const {
    return "";
  }

  // Makes the steps for all its partitions, in an order in which they can run. They must give every
  // value that another node or the graph's outputs need. It may add values to `graph` and change
  // nothing else there. An Error undoes this delegate alone.
  virtual std::vector<Step> Compile(ir::Graph& graph,
                                    std::span<const Partition> partitions) const = 0;
};

// Lets each delegate in turn claim what is left of plan.graph, and fills in the plan's assignments,
// delegates and steps. An unclaimed node becomes a step with no kernel and no regions yet.
void ApplyDelegates(Plan& plan, const PlanOptions& options);

}  // namespace oarlock::runtime
