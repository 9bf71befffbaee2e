// Groups nodes so that each group can run as one, and orders the steps that result.
//
// Take a -> b -> c -> d with a short cut a -> d, and a delegate that wants all but c. The partition
// {a, b, d} would both feed c and wait for it. So each node gets a level: the most times that any
// path to it leaves the wanted nodes. Here a and b have level 0 and d has level 1. The wanted nodes
// of one level are a partition, and no path can leave it and come back.
#pragma once

#include <span>
#include <vector>

#include "lite/runtime/delegate.h"

namespace oarlock::runtime {

// Splits the `wanted` nodes into the fewest partitions that make no cycle, with each other or with
// those already `taken`, which hold no wanted node. They come in an order in which they can run.
// The time is linear in the size of the graph.
std::vector<Partition> PartitionGraph(const ir::Graph& graph, const std::vector<bool>& wanted,
                                      std::span<const Partition> taken = {});

// Puts each step after those whose results it uses, and otherwise by the last node that it
// replaces. A step that replaces none goes just before its first user. A cycle is an Error.
std::vector<Step> OrderSteps(std::vector<Step> steps, size_t value_count);

}  // namespace oarlock::runtime
