#include "lite/runtime/delegate.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "lite/core/log.h"
#include "lite/runtime/partitioner.h"

namespace oarlock::runtime {
namespace {

// Hands a plan's nodes to one delegate after another.
class Delegation {
 public:
  Delegation(Plan& plan, const PartitionOptions& options)
      : plan_(plan), graph_(plan.graph), options_(options) {}

  void Apply(const Delegate& delegate) {
    name_ = delegate.name();
    std::vector<Partition> partitions = PartitionGraph(graph_, Offer(delegate), taken_);
    std::erase_if(partitions,
                  [&](const Partition& partition) { return Leaves(delegate, partition); });
    partitions = Choose(std::move(partitions));
    const size_t value_count = graph_.values.size();
    std::vector<Step> steps;
    try {
      if (!partitions.empty()) steps = delegate.Compile(graph_, partitions);
    } catch (const Error& error) {
      graph_.values.resize(value_count);
      Log(LogLevel::kWarning, fmt::format("the delegate {} failed to prepare and is not used: {}",
                                          name_, error.what()));
      for (const Partition& partition : partitions) {
        Decline(partition, fmt::format("the delegate failed to prepare: {}", error.what()));
      }
      return;
    }

    size_t node_count = 0;
    for (int index = 0; Partition& partition : partitions) {
      for (const int node : partition.nodes) {
        plan_.assignments[node].delegate = name_;
        plan_.assignments[node].partition = index;
      }
      ++index;
      node_count += partition.nodes.size();
      taken_.push_back(std::move(partition));
    }
    for (Step& step : steps) {
      step.delegate = name_;
      plan_.steps.push_back(std::move(step));
    }
    plan_.delegates.push_back(name_);
    if (const std::string remark = delegate.Remark(); !remark.empty())
      plan_.remarks.push_back(fmt::format("{}: {}", name_, remark));
    Log(LogLevel::kInfo, fmt::format("the delegate {} takes {} of {} nodes in {} partitions", name_,
                                     node_count, graph_.nodes.size(), partitions.size()));
  }

 private:
  std::string ReasonToDecline(const Delegate& delegate, int index) const {
    const ir::Node& node = graph_.nodes[index];
    if (node.refusal) return std::string(node.refusal.value());
    if (!node.regions.empty()) return "it is control flow; the nodes inside are offered instead";
    if (index < options_.first_delegate_node_index) return "before first_delegate_node_index";
    if (options_.last_delegate_node_index >= 0 && index > options_.last_delegate_node_index) {
      return "after last_delegate_node_index";
    }
    try {
      return delegate.ReasonToDecline(graph_, node);
    } catch (const Error& error) {  // As a rule, from reading a malformed attribute.
      return error.what();
    }
  }

  std::vector<bool> Offer(const Delegate& delegate) {
    std::vector<bool> wanted(graph_.nodes.size());
    for (int index = 0; index < std::ssize(graph_.nodes); ++index) {
      Assignment& assignment = plan_.assignments[index];
      if (!assignment.delegate.empty()) continue;
      std::string reason = ReasonToDecline(delegate, index);
      wanted[index] = reason.empty();
      if (!wanted[index]) assignment.declined.push_back({name_, std::move(reason)});
    }
    return wanted;
  }

  bool Leaves(const Delegate& delegate, const Partition& partition) {
    const bool is_model = !options_.in_region && partition.nodes.size() == graph_.nodes.size();
    if (is_model || options_.require_full_delegation) return false;
    const std::string reason = delegate.ReasonToLeave(graph_, partition);
    if (!reason.empty()) Decline(partition, reason);
    return !reason.empty();
  }

  // Drops the partitions that the options rule out.
  std::vector<Partition> Choose(std::vector<Partition> partitions) {
    std::vector<size_t> by_size(partitions.size());
    std::iota(by_size.begin(), by_size.end(), 0);
    std::ranges::stable_sort(by_size, std::greater(),
                             [&](size_t index) { return partitions[index].nodes.size(); });
    const int most = options_.max_delegated_partitions;
    for (int place = 0; place < std::ssize(by_size); ++place) {
      Partition& partition = partitions[by_size[place]];
      if (std::ssize(partition.nodes) < options_.min_nodes_per_partition) {
        Decline(partition, "its partition is smaller than min_nodes_per_partition");
      } else if (most > 0 && place >= most) {
        Decline(partition, "its partition is not among the max_delegated_partitions largest");
      } else {
        continue;
      }
      partition.nodes.clear();
    }
    std::erase_if(partitions, [](const Partition& partition) { return partition.nodes.empty(); });
    return partitions;
  }

  void Decline(const Partition& partition, const std::string& reason) {
    for (const int node : partition.nodes) {
      plan_.assignments[node].declined.push_back({name_, reason});
    }
  }

  Plan& plan_;
  ir::Graph& graph_;
  const PartitionOptions& options_;
  std::vector<Partition> taken_;
  std::string name_;  // Of the delegate at hand.
};

void RequireFullDelegation(const Plan& plan) {
  int count = 0;
  std::set<std::string_view> types;
  for (size_t index = 0; index < plan.assignments.size(); ++index) {
    if (!plan.assignments[index].delegate.empty()) continue;
    ++count;
    types.insert(plan.graph.nodes[index].type.value());
  }
  if (count == 0) return;
  std::string names;
  for (const std::string_view type : types) names.append(names.empty() ? "" : ", ").append(type);
  Fail(ErrorCode::kUnsupported,
       "require_full_delegation is set, but no delegate takes {} of the {} nodes: {}", count,
       plan.assignments.size(), names);
}

}  // namespace

void ApplyDelegates(Plan& plan, const PlanOptions& options) {
  plan.assignments.assign(plan.graph.nodes.size(), {});
  if (!options.delegates.empty()) {
    Delegation delegation(plan, options.partitioning);
    for (const auto& delegate : options.delegates) delegation.Apply(*delegate);
  }
  if (options.partitioning.require_full_delegation) RequireFullDelegation(plan);

  for (int index = 0; index < std::ssize(plan.graph.nodes); ++index) {
    if (!plan.assignments[index].delegate.empty()) continue;
    const ir::Node& node = plan.graph.nodes[index];
    // Not nested in the Step's braces: g++ 12 would destroy it twice if a later member threw.
    ir::Node copy = {.type = node.type,
                     .inputs = node.inputs,
                     .outputs = node.outputs,
                     .attrs = node.attrs,
                     .origin = node.origin,
                     .refusal = node.refusal};
    plan.steps.push_back({.node = std::move(copy), .replaces = {index}});
  }
  plan.steps = OrderSteps(std::move(plan.steps), plan.graph.values.size());
}

}  // namespace oarlock::runtime
