#include "lite/import/expansions/expansion.h"

#include <algorithm>
#include <utility>

#include "lite/import/complex/complex.h"

namespace oarlock::ir {

Expansion::Expansion(Builder& builder, Node node)
    : OpBuilder(builder, node.attrs), node_(std::move(node)) {}

ValueId Expansion::Input(std::string_view slot) {
  const ValueId value = OptionalInput(slot);
  if (value == kNoValue) Fail(ErrorCode::kInvalidModel, "the op lacks its {}", slot);
  return value;
}

ValueId Expansion::OptionalInput(std::string_view slot) {
  read_.push_back(slot);
  return node_.Input(slot);
}

std::vector<ValueId> Expansion::Inputs(std::string_view slot) {
  read_.push_back(slot);
  std::vector<ValueId> values;
  for (const Operand& input : node_.Inputs(slot)) values.push_back(input.value);
  return values;
}

void Expansion::IgnoreInputs(std::initializer_list<std::string_view> slots) {
  read_.insert(read_.end(), slots);
}

void Expansion::SetInput(std::string_view slot, ValueId value) {
  std::erase_if(node_.inputs, [&](Operand input) { return input.slot.value() == slot; });
  node_.inputs.push_back({context().Str(slot), value});
}

void Expansion::Give(std::string_view slot, ValueId value) {
  const auto output = std::ranges::find(node_.outputs, context().Str(slot), &Operand::slot);
  if (output == node_.outputs.end()) return;
  OpBuilder::Give(value, output->value);
  node_.outputs.erase(output);
}

void Expansion::Keep() {
  builder_.AddGraphOp({node_.type, node_.inputs, std::exchange(node_.outputs, {}), TakeRest()});
  kept_ = true;
}

ValueId Expansion::KeepAsStep(std::string_view slot) {
  const ValueId out = builder_.graph.AddValue("");
  builder_.AddGraphOp({node_.type, node_.inputs, {{context().Str(slot), out}}, TakeRest()});
  kept_ = true;
  return out;
}

std::vector<ValueId> Expansion::EmitSeveral(Node node, std::string_view slot, int count) {
  std::vector<ValueId> values(count);
  for (ValueId& value : values) {
    value = builder_.graph.AddValue("");
    node.outputs.push_back({context().Str(slot), value});
  }
  builder_.Add(std::move(node));
  return values;
}

void Expansion::Finish() {
  RequireAllTaken(type());
  for (const Operand& input : node_.inputs) {
    if (!kept_ && std::ranges::count(read_, input.slot.value()) == 0) {
      Fail(ErrorCode::kUnsupported, "with the input {}", input.slot.value());
    }
  }
  // These matter only if something reads them.
  for (const Operand& output : node_.outputs) {
    const std::string refusal = fmt::format("with the output {}", output.slot.value());
    builder_.AddAsItIs(
        {.type = node_.type, .outputs = {output}, .refusal = context().Str(refusal)});
  }
  NameSteps(type());
}

const std::vector<ExpansionRule>& AllExpansions() {
  static const std::vector<ExpansionRule> kRules = [] {
    std::vector<ExpansionRule> rules;
    for (const auto table : {CompositeExpansions(), FunctionExpansions(), NormalizationExpansions(),
                             OneDnnExpansions(), QuantizationExpansions()}) {
      rules.insert(rules.end(), table.begin(), table.end());
    }
    std::ranges::sort(rules, {}, &ExpansionRule::type);
    return rules;
  }();
  return kRules;
}

const ExpansionRule* FindExpansion(std::string_view type) {
  const auto found = std::ranges::lower_bound(AllExpansions(), type, {}, &ExpansionRule::type);
  return found != AllExpansions().end() && found->type == type ? &*found : nullptr;
}

std::string Expanded(std::string_view type) {
  for (const ImportedOp& op : ImportedComplexOps()) {
    if (op.type == type) return op.becomes;
  }
  const ExpansionRule* rule = FindExpansion(type);
  return std::string(rule != nullptr ? rule->becomes : type);
}

}  // namespace oarlock::ir
