#include "lite/import/import.h"

#include <algorithm>
#include <unordered_map>

#include "lite/import/complex/complex.h"
#include "lite/import/expansions/expansion.h"
#include "lite/import/paddle/rules.h"
#include "lite/import/pir/pir_import.h"
#include "lite/import/state.h"

namespace oarlock::ir {
namespace {

std::array<std::span<const Rule>, 7> RuleTables() {
  return {AttentionRules(),    ControlFlowRules(), FusionRules(), OldOpRules(),
          QuantizationRules(), RecurrentRules(),   VersionRules()};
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

std::vector<WrittenWeight> WrittenWeights(Scope& scope) {
  const BlockDesc block = scope.source.file().program().block(0);
  std::vector<WrittenWeight> written;
  for (const ParamDesc& param : scope.source.file().params()) {
    if (!scope.IsBound(param.name())) continue;
    const ValueId last = scope.Find(block, param.name());
    const ConstantPtr initial = scope.source.Weight(block, param.name());
    if (scope.graph.ConstantOf(last) != initial.get())
      written.push_back({param.name(), initial, last});
  }
  return written;
}

ImportedProgram ImportPaddle(const ModelFile& file, std::span<const WrittenWeight> state) {
  Source source(file);
  Scope scope(source, std::make_shared<Context>());
  AddInputs(scope);
  for (const WrittenWeight& weight : state) scope.Bind(weight.name, AddStateInput(scope, weight));
  scope.Import(file.program().block(0));
  for (const auto& [col, value] : scope.fetched) scope.graph.outputs.push_back(value);
  std::vector<WrittenWeight> written = WrittenWeights(scope);
  return {std::move(scope.graph), std::move(written)};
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
  std::vector<ImportedOp> ops = ImportedComplexOps();
  for (const std::span<const Rule> table : RuleTables()) {
    for (const Rule& rule : table) ops.push_back({rule.type, Expanded(rule.becomes)});
  }
  for (const ExpansionRule& rule : AllExpansions()) {
    if (FindRule(rule.type) == nullptr && rule.type != rule.becomes) {
      ops.push_back({rule.type, std::string(rule.becomes)});
    }
  }
  return ops;
}

ImportedProgram ImportProgram(const ModelFile& file, std::span<const WrittenWeight> state) {
  const bool is_pir = file.format() == ModelFormat::kPir;
  ImportedProgram program = is_pir ? ImportPir(file, state) : ImportPaddle(file, state);
  if (is_pir) RefuseUntypedInputs(program.graph);
  SplitComplexValues(program.graph);
  return program;
}

Graph Import(const ModelFile& file) { return ImportProgram(file, {}).graph; }

}  // namespace oarlock::ir
