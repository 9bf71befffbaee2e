#include "lite/runtime/partitioner.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace oarlock::runtime {
namespace {

std::vector<int> Producers(const ir::Graph& graph) {
  std::vector<int> producer(graph.values.size(), -1);
  for (int index = 0; const ir::Node& node : graph.nodes) {
    for (const ir::Operand& output : node.outputs) producer[output.value] = index;
    ++index;
  }
  return producer;
}

// A taken partition runs as one, so it is a single vertex here, named by its first node. That
// spoils the order of the nodes, which is why the vertices are visited as they become ready.
std::vector<int> Levels(const ir::Graph& graph, const std::vector<int>& producer,
                        const std::vector<bool>& wanted, std::span<const Partition> taken) {
  const int count = static_cast<int>(graph.nodes.size());
  std::vector<int> vertex(count);
  std::iota(vertex.begin(), vertex.end(), 0);
  for (const Partition& partition : taken) {
    for (const int node : partition.nodes) vertex[node] = partition.nodes.front();
  }

  std::vector<std::vector<int>> successors(count);
  std::vector<int> waiting_for(count);
  for (int node = 0; node < count; ++node) {
    for (const ir::Operand& input : graph.nodes[node].inputs) {
      const int source = producer[input.value];
      if (source < 0 || vertex[source] == vertex[node]) continue;
      successors[vertex[source]].push_back(vertex[node]);
      ++waiting_for[vertex[node]];
    }
  }

  std::vector<int> ready;
  for (int node = 0; node < count; ++node) {
    if (waiting_for[node] == 0) ready.push_back(node);
  }
  std::vector<int> level(count);
  while (!ready.empty()) {
    const int from = ready.back();
    ready.pop_back();
    for (const int to : successors[from]) {
      const bool leaves = wanted[from] && !wanted[to];
      level[to] = std::max(level[to], level[from] + (leaves ? 1 : 0));
      if (--waiting_for[to] == 0) ready.push_back(to);
    }
  }
  return level;
}

void FindBoundaries(const ir::Graph& graph, const std::vector<int>& producer,
                    std::vector<Partition>& partitions) {
  std::vector<const Partition*> home(graph.nodes.size());
  for (const Partition& partition : partitions) {
    for (const int node : partition.nodes) home[node] = &partition;
  }
  const auto home_of = [&](ir::ValueId value) {
    return producer[value] < 0 ? nullptr : home[producer[value]];
  };

  std::vector<bool> escapes(graph.values.size());
  for (const ir::ValueId output : graph.outputs) escapes[output] = true;
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    for (const ir::Operand& input : graph.nodes[node].inputs) {
      if (home_of(input.value) != home[node]) escapes[input.value] = true;
    }
  }

  std::vector<const Partition*> last_reader(graph.values.size());
  for (Partition& partition : partitions) {
    for (const int node : partition.nodes) {
      for (const auto& [slot, value] : graph.nodes[node].inputs) {
        if (home_of(value) == &partition || last_reader[value] == &partition) continue;
        last_reader[value] = &partition;
        partition.inputs.push_back(value);
      }
      for (const auto& [slot, value] : graph.nodes[node].outputs) {
        if (escapes[value]) partition.outputs.push_back(value);
      }
    }
  }
}

}  // namespace

std::vector<Partition> PartitionGraph(const ir::Graph& graph, const std::vector<bool>& wanted,
                                      std::span<const Partition> taken) {
  const std::vector<int> producer = Producers(graph);
  const std::vector<int> level = Levels(graph, producer, wanted, taken);
  std::vector<Partition> partitions;
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    if (!wanted[node]) continue;
    if (level[node] >= std::ssize(partitions)) partitions.resize(level[node] + 1);
    partitions[level[node]].nodes.push_back(node);
  }
  FindBoundaries(graph, producer, partitions);
  return partitions;
}

std::vector<Step> OrderSteps(std::vector<Step> steps, size_t value_count) {
  std::vector<int> producer(value_count, -1);
  std::vector<std::pair<int, int>> by_place;  // The last node replaced, and the step.
  for (int index = 0; const Step& step : steps) {
    for (const ir::Operand& output : step.node.outputs) producer[output.value] = index;
    by_place.emplace_back(
        step.replaces.empty() ? std::numeric_limits<int>::max() : step.replaces.back(), index++);
  }
  std::ranges::sort(by_place);

  // Depth first, on a stack of its own, since chains can be as long as the graph.
  enum class Mark : uint8_t { kNew, kOpen, kPlaced };
  struct Visit {
    int step;
    size_t next_input = 0;
  };
  std::vector<Mark> marks(steps.size(), Mark::kNew);
  std::vector<Visit> stack;
  const auto open = [&](int step) {
    if (step < 0 || marks[step] == Mark::kPlaced) return;
    if (marks[step] == Mark::kOpen) {
      Fail(ErrorCode::kUnsupported, "the delegates' steps form a cycle through {}",
           steps[step].node.type.value());
    }
    marks[step] = Mark::kOpen;
    stack.push_back({step});
  };
  std::vector<Step> ordered;
  ordered.reserve(steps.size());
  for (const auto& [place, root] : by_place) {
    open(root);
    while (!stack.empty()) {
      Visit& visit = stack.back();
      Step& step = steps[visit.step];
      if (visit.next_input < step.node.inputs.size()) {
        open(producer[step.node.inputs[visit.next_input++].value]);
        continue;
      }
      marks[visit.step] = Mark::kPlaced;
      ordered.push_back(std::move(step));
      stack.pop_back();
    }
  }
  return ordered;
}

}  // namespace oarlock::runtime
