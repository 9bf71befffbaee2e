#include "lite/ir/import/scope.h"

#include "lite/ir/import/rules.h"

namespace oarlock::ir {

void Scope::Import(BlockDesc block) {
  for (int32_t index = 0; const OpDesc desc : block.ops()) {
    origin = {context().Str(desc.type()), static_cast<int32_t>(block.index()), index++};
    const Rule* rule = FindRule(desc.type());
    OpImport op(*this, block, desc, rule != nullptr ? rule->becomes : desc.type());
    try {
      rule != nullptr ? rule->apply(op) : op.Keep(desc.type());
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnsupported) {
        op.Refuse(error.what());
      } else if (desc.HasAttr("sub_block")) {
        throw;
      } else {
        Fail(error.code(), "{} (op {} of block {}): {}", desc.type(), index - 1, block.index(),
             error.what());
      }
    }
  }
}

ValueId Scope::Find(BlockDesc block, std::string_view name) {
  if (const auto known = values_.find(name); known != values_.end()) return known->second;
  ValueId value = kNoValue;
  if (outer_ != nullptr && outer_->IsBound(name)) {
    const ValueId outside = outer_->Find(block, name);
    value = AddValue(name, outer_->graph.values[outside].constant);
    if (graph.ConstantOf(value) == nullptr) {
      graph.inputs.push_back(value);
      captured.push_back(outside);
    }
  } else if (ConstantPtr weight = source.Weight(block, name)) {
    value = AddValue(name, std::move(weight));
  } else {
    return kNoValue;
  }
  Bind(name, value);
  return value;
}

ValueId Scope::FindOrUndefined(BlockDesc block, std::string_view name) {
  const ValueId value = Find(block, name);
  return value != kNoValue ? value : Emit(name, "undefined", {});
}

bool Scope::IsBound(std::string_view name) const {
  return values_.contains(name) || (outer_ != nullptr && outer_->IsBound(name));
}

}  // namespace oarlock::ir
