#include "lite/import/pir/pir_names.h"

#include <algorithm>

#include "model_parser/base/fail.h"

namespace oarlock::ir {
namespace {

// The operand that an op's first result overwrites.
std::optional<size_t> OverwrittenOperand(std::string_view type) {
  if (type == "assign_out_" || type == "where_") return 1;
  if (type == "array_pop") return 0;
  // These overwrite only statistics or state that inference leaves alone.
  const bool keeps_operands =
      type.ends_with("batch_norm_") || type == "rnn_" || type.find("quantize") != type.npos;
  if (!type.ends_with('_') || keeps_operands) return std::nullopt;
  return 0;
}

}  // namespace

std::span<const int32_t> RegionsOf(OpDesc op) {
  const std::optional<AttrDesc> regions = op.FindAttr("regions");
  if (!regions || regions->type() != AttrType::kBlocks) return {};
  return regions->Get<std::vector<int32_t>>();
}

std::string_view PlainType(OpDesc op) {
  constexpr std::string_view kPrefix = "onednn_op.";
  return op.type().substr(op.type().starts_with(kPrefix) ? kPrefix.size() : 0);
}

PirNames::PirNames(ProgramDesc program) : changed_(program.blocks().size()) {
  for (const BlockDesc block : program.blocks()) {
    for (const VarDesc var : block.vars()) declarations_.emplace(var.name(), var);
  }
  Scan(program, 0);
}

std::optional<VarDesc> PirNames::Declaration(std::string_view name) const {
  const auto found = declarations_.find(name);
  return found != declarations_.end() ? std::optional(found->second) : std::nullopt;
}

std::string_view PirNames::Storage(std::string_view name) const {
  const auto found = storage_.find(name);
  return found != storage_.end() ? found->second : name;
}

const std::vector<std::string_view>* PirNames::Members(std::string_view name) const {
  const auto found = members_.find(name);
  return found != members_.end() ? &found->second : nullptr;
}

void PirNames::Scan(ProgramDesc program, size_t block) {
  for (const OpDesc op : program.block(block).ops()) {
    const auto operands = op.Input("operands");
    const auto results = op.Output("results");
    read_.insert(operands.begin(), operands.end());
    for (const int32_t region : RegionsOf(op)) {
      Scan(program, region);
      changed_[block].insert(changed_[region].begin(), changed_[region].end());
    }
    if (op.type().starts_with("builtin.")) {
      ScanListOp(op);
      continue;
    }
    for (const std::string_view result : results) NameMembers(result);
    const std::optional<size_t> overwritten = OverwrittenOperand(PlainType(op));
    if (overwritten && *overwritten < operands.size() && !results.empty() &&
        !operands[*overwritten].empty() && !results[0].empty()) {
      const std::string_view storage = Storage(operands[*overwritten]);
      storage_[results[0]] = storage;
      changed_[block].insert(storage);
    }
  }
}

// A list holds its members themselves, not copies.
void PirNames::ScanListOp(OpDesc op) {
  const auto operands = op.Input("operands");
  const auto results = op.Output("results");
  if (op.type() == "builtin.combine" && results.size() == 1) {
    std::vector<std::string_view>& members = members_[results[0]];
    for (const std::string_view operand : operands) members.push_back(operand);
    return;
  }
  const bool is_slice = op.type() == "builtin.slice";
  if (!is_slice && op.type() != "builtin.split") return;
  const auto* members = operands.size() == 1 ? Members(operands[0]) : nullptr;
  const int64_t first = is_slice ? op.GetAttr<int32_t>("index") : 0;
  if (members == nullptr || first < 0 || first + results.size() > members->size()) {
    Fail(ErrorCode::kInvalidModel, "{} asks for members that its operand lacks", op.type());
  }
  for (int64_t index = first; const std::string_view result : results) {
    if (!result.empty()) storage_[result] = Storage((*members)[index]);
    ++index;
  }
}

// A list is declared with its length as its shape.
void PirNames::NameMembers(std::string_view list) {
  const std::optional<VarDesc> var = Declaration(list);
  const auto shape = var && var->kind() == VarKind::kOther ? var->shape() : std::nullopt;
  if (!shape || shape->size() != 1) return;
  std::vector<std::string_view>& members = members_[list];
  for (int64_t index = 0; index < (*shape)[0]; ++index) {
    members.emplace_back(made_names_.emplace_back(fmt::format("{}.{}", list, index)));
  }
}

}  // namespace oarlock::ir
