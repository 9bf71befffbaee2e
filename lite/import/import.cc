#include "lite/import/import.h"

#include <algorithm>
#include <unordered_map>

#include "lite/import/paddle/rules.h"
#include "lite/import/pir/pir_import.h"

namespace oarlock::ir {
namespace {

std::array<std::span<const Rule>, 4> RuleTables() {
  return {ControlFlowRules(), FusionRules(), OldOpRules(), QuantizationRules()};
}

void AddInputs(Scope& scope) {
  for (const Port& port : scope.source.file().inputs()) {
    const ValueId id = scope.AddValue(port.name);
    Value& value = scope.graph.values[id];
    value.dtype = port.dtype;
    if (port.shape) {
      value.shape = Shape(*port.shape);
      for (int64_t& dim : *value.shape) dim = std::max<int64_t>(dim, -1);
    }
    scope.graph.inputs.push_back(id);
    scope.Bind(port.name, id);
  }
}

}  // namespace

const Rule* FindRule(std::string_view type) {
  static const auto kRules = [] {
    std::unordered_map<std::string_view, const Rule*> rules;
    for (const std::span<const Rule> table : RuleTables()) {
      for (const Rule& rule : table) rules[rule.type] = &rule;
    }
    return rules;
  }();
  const auto found = kRules.find(type);
  return found != kRules.end() ? found->second : nullptr;
}

std::vector<ImportedOp> ImportedPaddleOps() {
  std::vector<ImportedOp> ops;
  for (const std::span<const Rule> table : RuleTables()) {
    for (const Rule& rule : table) ops.push_back({rule.type, rule.becomes});
  }
  return ops;
}

Graph Import(const ModelFile& file) {
  if (file.format() == ModelFormat::kPir) return ImportPir(file);
  Source source(file);
  Scope scope(source, std::make_shared<Context>());
  AddInputs(scope);
  scope.Import(file.program().block(0));
  for (const auto& [col, value] : scope.fetched) scope.graph.outputs.push_back(value);
  return std::move(scope.graph);
}

}  // namespace oarlock::ir
