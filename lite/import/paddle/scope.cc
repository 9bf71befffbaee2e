#include "lite/import/paddle/scope.h"

#include <charconv>

#include "lite/import/paddle/rules.h"

namespace oarlock::ir {
namespace {

// The converter calls the results of later writes to x "x__Mangled_1", "x__Mangled_2"...
std::string PreviousVersion(std::string_view name) {
  constexpr std::string_view kMark = "__Mangled_";
  const size_t at = name.rfind(kMark);
  if (at == std::string_view::npos) return std::string(name);
  int version = 0;
  std::from_chars(name.data() + at + kMark.size(), name.data() + name.size(), version);
  const std::string_view base = name.substr(0, at);
  return version > 1 ? fmt::format("{}{}{}", base, kMark, version - 1) : std::string(base);
}

}  // namespace

void Scope::Import(BlockDesc block) {
  for (int32_t index = 0; const OpDesc desc : block.ops()) {
    origin = {context().Str(desc.type()), static_cast<int32_t>(block.index()), index++};
    const Rule* rule = FindRule(desc.type());
    OpImport op(*this, block, desc, rule != nullptr ? rule->becomes : desc.type());
    try {
      op.ReadAttributes();
      rule != nullptr ? rule->apply(op) : op.Keep(desc.type());
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnsupported) {
        op.Refuse(error.what());
      } else if (source.SubBlock(desc)) {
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
      if (outer_->units.contains(outside)) units[value] = outer_->units.at(outside);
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
  ValueId value = Find(block, name);
  if (value == kNoValue) {
    // The file's copy of the name outlives the scope.
    if (const auto previous = source.FindVar(block, PreviousVersion(name))) {
      value = Find(block, previous->name());
    }
  }
  return value != kNoValue ? value : Emit(name, "undefined", {});
}

bool Scope::IsBound(std::string_view name) const {
  return values_.contains(name) || (outer_ != nullptr && outer_->IsBound(name));
}

}  // namespace oarlock::ir
