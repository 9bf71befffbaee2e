#include "lite/passes/regions.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "lite/passes/dead_results.h"
#include "lite/passes/flow.h"
#include "lite/passes/infer_types.h"
#include "lite/passes/passes.h"

namespace oarlock::ir {
namespace {

bool HasRegions(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) { return !node.regions.empty(); });
}

// A condition as another value, or as its negation.
struct Test {
  ValueId value;
  bool is_negated = false;
};

// For each value, the test that it stands for, through casts and negations of bools.
std::vector<Test> TestsOf(const Graph& graph) {
  std::vector<Test> tests;
  while (tests.size() < graph.values.size()) tests.push_back({static_cast<ValueId>(tests.size())});
  for (const Node& node : graph.nodes) {
    const bool negates = node.Is("logical_not");
    if (!(negates || node.Is("cast")) || node.refusal || node.inputs.size() != 1 ||
        node.outputs.size() != 1 || graph.TypeOf(node.inputs[0].value).dtype != DataType::kBool) {
      continue;
    }
    const Test source = tests[node.inputs[0].value];
    tests[node.outputs[0].value] = {source.value, source.is_negated != negates};
  }
  return tests;
}

// One `if` that does the work of several. It takes each value once.
class MergedIf {
 public:
  MergedIf(const Graph& graph, const Node& first, Test first_test)
      : test(first_test),
        graph_(graph),
        node_{.type = first.type, .attrs = first.attrs, .origin = first.origin},
        flow_{first.Input("Cond")} {
    node_.regions.assign(2, Graph{.context = graph.context});
  }

  void Append(Node node, const Flow& flow, bool is_negated) {
    for (const int branch : {0, 1}) {
      AppendRegion(std::move(node.regions[is_negated ? 1 - branch : branch]), flow, branch);
    }
    for (const ValueId result : flow.results) {
      result_index_[result] = flow_.results.size();
      flow_.results.push_back(result);
    }
  }

  bool Feeds(const Node& node) const {
    return std::ranges::any_of(node.inputs,
                               [&](Operand input) { return result_index_.contains(input.value); });
  }

  Node Finish() {
    flow_.WriteTo(node_, *graph_.context);
    return std::move(node_);
  }

  const Test test;

 private:
  // What stands for the outer graph's `value` in one branch.
  ValueId Inside(ValueId value, int branch) {
    const Graph& region = node_.regions[branch];
    if (result_index_.contains(value)) return region.outputs[result_index_[value]];
    if (input_index_.emplace(value, flow_.captured.size()).second) {
      flow_.captured.push_back(value);
      for (Graph& each : node_.regions) {
        each.inputs.push_back(each.AddValue(graph_.values[value].name));
      }
    }
    return region.inputs[input_index_[value]];
  }

  void AppendRegion(Graph source, const Flow& flow, int branch) {
    Graph& target = node_.regions[branch];
    std::vector<ValueId> renamed(source.values.size(), kNoValue);
    for (size_t i = 0; i < source.inputs.size(); ++i) {
      renamed[source.inputs[i]] = Inside(flow.captured[i], branch);
    }
    for (size_t i = 0; i < renamed.size(); ++i) {
      if (renamed[i] != kNoValue) continue;
      renamed[i] = static_cast<ValueId>(target.values.size());
      target.values.push_back(std::move(source.values[i]));
    }
    for (Node& node : source.nodes) {
      for (Operand& input : node.inputs) input.value = renamed[input.value];
      for (Operand& output : node.outputs) output.value = renamed[output.value];
      target.nodes.push_back(std::move(node));
    }
    for (const ValueId output : source.outputs) target.outputs.push_back(renamed[output]);
  }

  const Graph& graph_;
  Node node_;
  Flow flow_;
  std::unordered_map<ValueId, size_t> input_index_;
  std::unordered_map<ValueId, size_t> result_index_;
};

// What PaddlePaddle puts between the parts of an if-else. Nothing else changes places with an `if`.
bool MayPass(const Node& node) {
  return node.Is("undefined") || node.Is("logical_not") || node.Is("cast") ||
         node.Is("fill_constant");
}

void MergeIfs(Graph& graph) {
  const std::vector<Test> tests = TestsOf(graph);
  std::vector<Node> nodes;
  std::optional<MergedIf> open;
  const auto close = [&] {
    if (open) nodes.push_back(open->Finish());
    open.reset();
  };
  for (Node& node : graph.nodes) {
    const std::optional<Flow> flow = node.Is("if") ? Flow::Of(node) : std::nullopt;
    if (!flow) {
      if (open && (!MayPass(node) || open->Feeds(node))) close();
      nodes.push_back(std::move(node));
      continue;
    }
    const Test test = tests[flow->condition];
    if (open && open->test.value != test.value) close();
    if (!open) open.emplace(graph, node, test);
    open->Append(std::move(node), *flow, test.is_negated != open->test.is_negated);
  }
  close();
  graph.nodes = std::move(nodes);
}

// Sets renamed[result] for each result that both branches take from the same input.
void BypassIf(const Node& node, const Flow& flow, std::vector<ValueId>& renamed) {
  const auto sources = [&](const Graph& region) {
    std::vector<ValueId> outside(region.values.size(), kNoValue);
    for (size_t i = 0; i < region.inputs.size(); ++i) outside[region.inputs[i]] = flow.captured[i];
    std::vector<ValueId> of_outputs;
    for (const ValueId output : region.outputs) of_outputs.push_back(outside[output]);
    return of_outputs;
  };
  const std::vector<ValueId> then = sources(node.regions[0]);
  const std::vector<ValueId> otherwise = sources(node.regions[1]);
  for (size_t i = 0; i < flow.results.size(); ++i) {
    if (then[i] != kNoValue && then[i] == otherwise[i]) renamed[flow.results[i]] = then[i];
  }
}

// A variable that the body gives back as it got it becomes an input X.
void BypassWhile(Node& node, Flow flow, std::vector<ValueId>& renamed) {
  Graph& body = node.regions[0];
  const size_t count = flow.carried.size();
  std::vector<bool> changes(count);
  for (size_t i = 0; i < count; ++i) {
    const ValueId input = body.inputs[i];
    changes[i] = body.outputs[i + 1] != input;
    if (changes[i]) continue;
    renamed[flow.results[i]] = flow.carried[i];
    flow.captured.push_back(flow.carried[i]);
    body.inputs.push_back(input);
  }
  KeepWhere(flow.carried, [&](size_t i) -> bool { return changes[i]; });
  KeepWhere(flow.results, [&](size_t i) -> bool { return changes[i]; });
  KeepWhere(body.inputs, [&](size_t i) { return i >= count || changes[i]; });
  KeepWhere(body.outputs, [&](size_t i) { return i == 0 || changes[i - 1]; });
  flow.WriteTo(node, *body.context);
}

void BypassUnchanged(Graph& graph) {
  std::vector<ValueId> renamed(graph.values.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  for (Node& node : graph.nodes) {
    for (Operand& input : node.inputs) input.value = renamed[input.value];
    const std::optional<Flow> flow = Flow::Of(node);
    if (flow && node.Is("if")) BypassIf(node, *flow, renamed);
    if (flow && node.Is("while")) BypassWhile(node, *flow, renamed);
  }
  for (ValueId& output : graph.outputs) output = renamed[output];
}

void SimplifyFromInside(Graph& graph) {
  RemoveIdentities(graph);
  for (Node& node : graph.nodes) {
    if (Flow::Of(node)) std::ranges::for_each(node.regions, SimplifyFromInside);
  }
  MergeIfs(graph);
  BypassUnchanged(graph);
}

}  // namespace

void SimplifyRegions(Graph& graph) {
  if (!HasRegions(graph)) return;
  InferTypes(graph, ops::Certainty::kCertain);
  SimplifyFromInside(graph);
  RemoveDeadResults(graph);
}

void MoveConstantsIntoRegions(Graph& graph) {
  if (!HasRegions(graph)) return;
  std::vector<const Node*> transposition(graph.values.size());
  for (Node& node : graph.nodes) {
    if (node.Is("transpose2") && !node.refusal && node.inputs.size() == 1 &&
        node.outputs.size() == 1 && graph.ConstantOf(node.inputs[0].value) != nullptr) {
      transposition[node.outputs[0].value] = &node;
    }
    std::optional<Flow> flow = Flow::Of(node);
    if (!flow) continue;
    const size_t first = flow->carried.size();
    const auto stays = [&](ValueId value) {
      return graph.ConstantOf(value) == nullptr && transposition[value] == nullptr;
    };
    for (Graph& region : node.regions) {
      std::vector<Node> moved;
      for (size_t i = first; const ValueId value : flow->captured) {
        const ValueId inside = region.inputs[i++];
        region.values[inside].constant = graph.values[value].constant;
        if (transposition[value] == nullptr) continue;
        Node& copy = moved.emplace_back(*transposition[value]);
        const Value& source = graph.values[copy.inputs[0].value];
        copy.inputs[0].value = region.AddValue(source.name, source.constant);
        copy.outputs[0].value = inside;
      }
      region.nodes.insert(region.nodes.begin(), moved.begin(), moved.end());
      KeepWhere(region.inputs,
                [&](size_t i) { return i < first || stays(flow->captured[i - first]); });
    }
    std::erase_if(flow->captured, [&](ValueId value) { return !stays(value); });
    flow->WriteTo(node, *graph.context);
  }
  RemoveDeadNodes(graph);
}

}  // namespace oarlock::ir
