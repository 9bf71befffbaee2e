#include "lite/passes/dead_results.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "lite/passes/flow.h"

namespace oarlock::ir {
namespace {

class Liveness {
 public:
  explicit Liveness(Graph& graph) {
    Scope& top = Add(graph, nullptr, 0);
    for (const ValueId output : graph.outputs) Need(top, output);
    while (!pending_.empty()) {
      const auto [scope, value] = pending_.back();
      pending_.pop_back();
      FollowBack(*scope, value);
    }
  }

  void Sweep() { Sweep(scopes_.front()); }

 private:
  struct Scope;
  struct Control {
    Flow flow;
    std::vector<Scope*> regions;
  };
  // The output `index` of a node, or with no node the graph's input `index`. A constant has
  // neither.
  struct Source {
    int node = -1;
    int index = -1;
  };
  struct Scope {
    Graph& graph;
    Scope* outer;
    int outer_node;
    std::vector<Source> sources;
    std::vector<bool> is_needed;
    std::vector<bool> is_dead;  // For each node.
    std::unordered_map<int, Control> controls;
  };

  Scope& Add(Graph& graph, Scope* outer, int outer_node) {
    scopes_.push_back({graph, outer, outer_node});
    Scope& scope = scopes_.back();
    scope.sources.resize(graph.values.size());
    scope.is_needed.resize(graph.values.size());
    scope.is_dead.resize(graph.nodes.size(), true);
    for (int i = 0; const ValueId input : graph.inputs) scope.sources[input].index = i++;
    for (int index = 0; index < std::ssize(graph.nodes); ++index) {
      Node& node = graph.nodes[index];
      for (int i = 0; const Operand& out : node.outputs) scope.sources[out.value] = {index, i++};
      if (std::optional<Flow> flow = Flow::Of(node)) {
        Control& control = scope.controls[index] = {*std::move(flow)};
        for (Graph& region : node.regions) control.regions.push_back(&Add(region, &scope, index));
      } else if (node.Is("assert") || !node.regions.empty()) {
        must_run_.emplace_back(&scope, index);
      }
    }
    if (outer == nullptr) {
      for (const auto& [home, node] : must_run_) Run(*home, node);
    }
    return scope;
  }

  void Need(Scope& scope, ValueId value) {
    if (scope.is_needed[value]) return;
    scope.is_needed[value] = true;
    pending_.emplace_back(&scope, value);
  }

  void Run(Scope& scope, int index) {
    if (!scope.is_dead[index]) return;
    scope.is_dead[index] = false;
    if (scope.outer != nullptr) Run(*scope.outer, scope.outer_node);
    const Node& node = scope.graph.nodes[index];
    if (!scope.controls.contains(index)) {
      for (const Operand& input : node.inputs) Need(scope, input.value);
      return;
    }
    const Control& control = scope.controls.at(index);
    Need(scope, control.flow.condition);
    if (node.Is("while")) Need(*control.regions[0], node.regions[0].outputs[0]);
  }

  void FollowBack(Scope& scope, ValueId value) {
    const auto [node, index] = scope.sources[value];
    if (node >= 0) {
      Run(scope, node);
      if (!scope.controls.contains(node)) return;
      // A loop's variable is needed as a whole, which its input in the body stands for.
      const bool is_loop = scope.graph.nodes[node].Is("while");
      for (Scope* region : scope.controls.at(node).regions) {
        Need(*region, (is_loop ? region->graph.inputs : region->graph.outputs)[index]);
      }
    } else if (index >= 0 && scope.outer != nullptr) {
      const Flow& flow = scope.outer->controls.at(scope.outer_node).flow;
      if (index < std::ssize(flow.carried)) {
        Need(*scope.outer, flow.carried[index]);
        Need(scope, scope.graph.outputs[index + 1]);
      } else {
        Need(*scope.outer, flow.captured[index - flow.carried.size()]);
      }
    }
  }

  static void Sweep(Scope& scope) {
    for (auto& [index, control] : scope.controls) {
      for (Scope* region : control.regions) Sweep(*region);
      Narrow(scope, scope.graph.nodes[index], control);
    }
    scope.graph.EraseNodes(scope.is_dead);
  }

  static void Narrow(const Scope& scope, Node& node, Control& control) {
    Flow& flow = control.flow;
    const bool is_loop = node.Is("while");
    const size_t carried = flow.carried.size();
    std::vector<bool> inputs(carried + flow.captured.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = std::ranges::any_of(control.regions, [&](const Scope* region) {
        return region->is_needed[region->graph.inputs[i]];
      });
    }
    std::vector<bool> results(flow.results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = is_loop ? inputs[i] : scope.is_needed[flow.results[i]];
    }
    for (Graph& region : node.regions) {
      KeepWhere(region.inputs, [&](size_t i) -> bool { return inputs[i]; });
      KeepWhere(region.outputs,
                [&](size_t i) { return is_loop ? i == 0 || results[i - 1] : results[i]; });
    }
    KeepWhere(flow.carried, [&](size_t i) -> bool { return inputs[i]; });
    KeepWhere(flow.captured, [&](size_t i) -> bool { return inputs[carried + i]; });
    KeepWhere(flow.results, [&](size_t i) -> bool { return results[i]; });
    flow.WriteTo(node, *scope.graph.context);
  }

  std::deque<Scope> scopes_;
  std::vector<std::pair<Scope*, int>>
      must_run_;  // Assertions, and regions that cannot be followed.
  std::vector<std::pair<Scope*, ValueId>> pending_;
};

}  // namespace

void RemoveDeadResults(Graph& graph) { Liveness(graph).Sweep(); }

}  // namespace oarlock::ir
