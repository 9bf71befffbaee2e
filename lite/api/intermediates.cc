#include "lite/api/intermediates.h"

#include <algorithm>
#include <map>

#include "lite/analysis/steps.h"
#include "lite/api/arrays.h"
#include "lite/api/session_access.h"
#include "lite/import/import.h"
#include "model_parser/base/text.h"

namespace oarlock {
namespace {

std::string_view VariableOf(std::string_view value_name) {
  return value_name.substr(0, value_name.rfind('#'));
}

bool IsWanted(std::span<const std::string> patterns, std::string_view name) {
  return MatchesAny(patterns, name) || MatchesAny(patterns, VariableOf(name));
}

// A wildcard passes over what the outputs do not need, since it may be unsupported.
std::vector<ir::ValueId> WantedValues(const ir::Graph& graph,
                                      std::span<const std::string> patterns) {
  std::vector<bool> needed(graph.values.size());
  for (const ir::ValueId output : graph.outputs) needed[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::any_of(node->outputs, [&](ir::Operand out) { return needed[out.value]; })) {
      for (const ir::Operand& input : node->inputs) needed[input.value] = true;
    }
  }
  std::vector<ir::ValueId> wanted;
  for (ir::ValueId id = 0; id < std::ssize(graph.values); ++id) {
    const ir::Value& value = graph.values[id];
    const bool named = std::ranges::count(patterns, value.name) > 0;
    if (named || (needed[id] && value.constant == nullptr && IsWanted(patterns, value.name))) {
      wanted.push_back(id);
    }
  }
  return wanted;
}

bool IsInRegion(const ir::Graph& graph, std::span<const std::string> patterns) {
  for (const ir::Node& node : graph.nodes) {
    for (const ir::Graph& region : node.regions) {
      if (!WantedValues(region, patterns).empty() || IsInRegion(region, patterns)) return true;
    }
  }
  return false;
}

class RegionRecorder : public analysis::ResultObserver {
 public:
  RegionRecorder(const runtime::Plan& body, std::span<const std::string> patterns)
      : body_(body), patterns_(patterns) {}

  void After(const runtime::Plan& plan, const runtime::Step& step,
             std::span<const Tensor> tensors) override {
    if (&plan == &body_) return;
    for (const ir::Operand& output : step.node.outputs) {
      const ir::Value& value = plan.graph.values[output.value];
      if (!IsWanted(patterns_, value.name) || !analysis::HasValues(tensors[output.value])) continue;
      arrays[value.name] = analysis::Capture(tensors[output.value], value.channels_last);
    }
  }

  std::map<std::string, analysis::Array> arrays;

 private:
  const runtime::Plan& body_;
  std::span<const std::string> patterns_;
};

}  // namespace

std::vector<NamedArray> DumpTensors(const Model& model, const SessionOptions& options,
                                    std::span<const analysis::Array> inputs,
                                    std::span<const std::string> patterns,
                                    const Cancellation::Poll* poll) {
  ir::Graph graph = ir::Import(model);
  for (const std::string& pattern : patterns) {
    if (WantedValues(graph, {&pattern, 1}).empty() && !IsInRegion(graph, {&pattern, 1})) {
      Fail(ErrorCode::kInvalidInput,
           "no op computes a tensor \"{}\"; `model-inspect --ops` lists the names", pattern);
    }
  }
  // An output survives folding and fusion. What is in a region cannot become one.
  runtime::PlanOptions plan_options = SessionAccess::PlanOptionsFor(model, options);
  plan_options.partitioning.require_full_delegation = false;
  if (IsInRegion(graph, patterns)) {
    plan_options.optimize = false;
    if (model.UnsupportedOps().empty()) plan_options.delegates.clear();
  }
  std::vector<NamedArray> dumped;
  const size_t first = graph.outputs.size();
  for (const ir::ValueId id : WantedValues(graph, patterns)) {
    graph.outputs.push_back(id);
    dumped.push_back({.name = graph.values[id].name});
  }

  Session session = SessionAccess::Make(model, std::move(graph), plan_options, options);
  SetInputs(session, inputs);
  RegionRecorder recorder(SessionAccess::PlanOf(session), patterns);
  SessionAccess::Run(session, &recorder, poll);
  for (size_t i = 0; i < dumped.size(); ++i) dumped[i].array = OutputOf(session, first + i);
  for (auto& [name, array] : recorder.arrays) dumped.push_back({name, std::move(array)});
  return dumped;
}

}  // namespace oarlock
