#include "lite/delegates/common/claimed_nodes.h"

#include <algorithm>

namespace oarlock::delegates {

ClaimedNodes::ClaimedNodes(const ir::Graph& graph, std::span<const runtime::Partition> partitions)
    : graph_(graph), uses_(graph), claimed_(graph.nodes.size()), taken_(graph.nodes.size()) {
  for (const runtime::Partition& partition : partitions) {
    for (const int node : partition.nodes) claimed_[node] = true;
  }
}

bool ClaimedNodes::Begin(int node) {
  if (!IsWaiting(node)) return false;
  taken_[node] = true;
  current_ = {node};
  return true;
}

const ir::Node* ClaimedNodes::Fusable(ir::ValueId value) const {
  const int user = uses_.SoleUser(value);
  return IsWaiting(user) ? &graph_.nodes[user] : nullptr;
}

ir::ValueId ClaimedNodes::Fuse(const ir::Node& node) {
  current_.push_back(static_cast<int>(&node - graph_.nodes.data()));
  taken_[current_.back()] = true;
  return node.outputs[0].value;
}

bool ClaimedNodes::IsNeededOutside(ir::ValueId value) const {
  return uses_.is_output[value] ||
         std::ranges::any_of(uses_.users[value], [&](int user) { return !claimed_[user]; });
}

}  // namespace oarlock::delegates
