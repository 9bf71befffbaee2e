#include "lite/import/state.h"

#include <algorithm>
#include <unordered_map>

namespace oarlock::ir {
namespace {

// A quantisation op names its scale as an output too, but updates it only in training.
bool WritesOnlyInTraining(const Node& node) {
  const std::string_view type = node.FileType();
  return type.find("quantize") != type.npos || type.find("abs_max") != type.npos;
}

// Finds the written weights whose old value can reach an output, in this run or a later one. The
// others, such as a counter of steps that nothing uses, need not be kept.
class StateFinder {
 public:
  explicit StateFinder(const ImportedProgram& program)
      : graph_(program.graph), uses_(graph_), is_reached_(graph_.nodes.size()) {
    for (const WrittenWeight& weight : program.written) {
      const int writer = uses_.producer[weight.last];
      if (writer >= 0 && WritesOnlyInTraining(graph_.nodes[writer])) continue;
      candidates_[weight.initial.get()] = &weight;
    }
  }

  std::vector<WrittenWeight> Find() && {
    pending_ = graph_.outputs;
    for (const Node& node : graph_.nodes) {
      if (node.outputs.empty()) Reach(node);
    }
    while (!pending_.empty()) {
      const ValueId value = pending_.back();
      pending_.pop_back();
      Reach(graph_.ConstantOf(value));
      const int producer = uses_.producer[value];
      if (producer < 0 || is_reached_[producer]) continue;
      is_reached_[producer] = true;
      Reach(graph_.nodes[producer]);
    }
    // So that two files of one model have their state in the same order.
    std::ranges::sort(found_, {}, &WrittenWeight::name);
    return std::move(found_);
  }

 private:
  void Reach(const Node& node) {
    for (const Operand& input : node.inputs) pending_.push_back(input.value);
    ReachRegions(node);
  }

  // A region has its own values for the constants that it reads.
  void ReachRegions(const Node& node) {
    for (const Graph& region : node.regions) {
      for (const Value& value : region.values) Reach(value.constant.get());
      for (const Node& inner : region.nodes) ReachRegions(inner);
    }
  }

  void Reach(const Constant* constant) {
    const auto candidate = candidates_.extract(constant);
    if (candidate.empty()) return;
    found_.push_back(*candidate.mapped());
    pending_.push_back(found_.back().last);
  }

  const Graph& graph_;
  const Uses uses_;
  std::vector<bool> is_reached_;  // For each node.
  std::unordered_map<const Constant*, const WrittenWeight*> candidates_;
  std::vector<ValueId> pending_;
  std::vector<WrittenWeight> found_;
};

}  // namespace

ValueId AddStateInput(Builder& builder, const WrittenWeight& weight) {
  const ValueId input = builder.AddValue(weight.name);
  Value& value = builder.graph.values[input];
  value.name = weight.name;  // Even if the constant that it replaces has taken that.
  value.dtype = weight.initial->dtype();
  // A write may give it other dimensions, as when a cache grows.
  value.shape = weight.initial->shape();
  std::ranges::fill(*value.shape, -1);
  builder.graph.inputs.push_back(input);
  return input;
}

// Which weights are state shows only once the whole program is imported, so a model that has some
// is imported twice.
StatefulGraph ImportWithState(const ModelFile& file) {
  ImportedProgram program = ImportProgram(file, {});
  if (program.written.empty()) return {std::move(program.graph)};
  const std::vector<WrittenWeight> state = StateFinder(program).Find();
  if (state.empty()) return {std::move(program.graph)};

  program = ImportProgram(file, state);
  std::unordered_map<std::string_view, ValueId> last;
  for (const WrittenWeight& weight : program.written) last[weight.name] = weight.last;
  StatefulGraph result{std::move(program.graph)};
  for (const WrittenWeight& weight : state) {
    result.graph.outputs.push_back(last.at(weight.name));
    result.initial_state.push_back(weight.initial);
  }
  return result;
}

}  // namespace oarlock::ir
