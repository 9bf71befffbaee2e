#pragma once

#include <span>
#include <utility>
#include <vector>

#include "lite/runtime/delegate.h"

namespace oarlock::delegates {

// The nodes that one delegate claimed, while it turns them into steps. The step that is being made
// starts at one node, and may fuse later ones.
class ClaimedNodes {
 public:
  ClaimedNodes(const ir::Graph& graph, std::span<const runtime::Partition> partitions);

  // Starts a step at `node`. False if the node is not claimed, or an earlier step has fused it.
  bool Begin(int node);
  // Undoes Begin(), and leaves the node for a later step to fuse.
  void PutBack() { taken_[TakeCurrent().at(0)] = false; }
  // Whether `node`, which may be -1, is claimed and no step has taken it yet.
  bool IsWaiting(int node) const { return node >= 0 && claimed_[node] && !taken_[node]; }
  // The only user of `value` if the current step may fuse it, or null.
  const ir::Node* Fusable(ir::ValueId value) const;
  // Adds a node of the graph to the current step, and returns the node's result.
  ir::ValueId Fuse(const ir::Node& node);

  // The nodes whose work the current step does.
  const std::vector<int>& current() const { return current_; }
  std::vector<int> TakeCurrent() { return std::exchange(current_, {}); }

  // Whether `value` is an output of the graph, or a node that is not claimed reads it.
  bool IsNeededOutside(ir::ValueId value) const;
  const ir::Uses& uses() const { return uses_; }

 private:
  const ir::Graph& graph_;
  const ir::Uses uses_;
  std::vector<bool> claimed_;
  std::vector<bool> taken_;
  std::vector<int> current_;
};

}  // namespace oarlock::delegates
