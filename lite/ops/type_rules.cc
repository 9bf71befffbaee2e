#include "lite/ops/type_rules.h"

#include <algorithm>

#include "lite/ops/common/elements.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::ops {

std::vector<ir::Type> TypeContext::Inputs(std::string_view slot) const {
  std::vector<ir::Type> types;
  for (const ir::Operand& input : node_.Inputs(slot)) types.push_back(graph_.TypeOf(input.value));
  return types;
}

Dtype TypeContext::TypeAttr(std::string_view name, Dtype fallback) const {
  const int64_t code = Attr<int64_t>(name, -1);
  return code < 0 ? fallback : FromPaddleType(code);
}

Length TypeContext::CountFrom(std::string_view tensor_slot, std::string_view list_slot,
                              std::string_view attr) const {
  if (Has(tensor_slot)) return ElementCount(Input(tensor_slot));
  return Has(list_slot) ? std::ssize(node_.Inputs(list_slot)) : std::ssize(IntsAttr(attr));
}

std::optional<std::vector<int64_t>> TypeContext::IntsFrom(std::string_view tensor_slot,
                                                          std::string_view list_slot,
                                                          std::string_view attr) const {
  const std::span<const ir::Operand> tensors =
      node_.Inputs(Has(tensor_slot) ? tensor_slot : list_slot);
  if (tensors.empty()) return std::vector(IntsAttr(attr).begin(), IntsAttr(attr).end());
  std::vector<int64_t> values;
  for (const ir::Operand& tensor : tensors) {
    const Constant* constant = graph_.ConstantOf(tensor.value);
    // Such lists have a value for each axis, so a larger weight is not worth reading.
    if (constant == nullptr || IsReal(constant->dtype()) || constant->shape().size() > kMaxRank) {
      return std::nullopt;
    }
    std::ranges::copy(constant->ToInts(), std::back_inserter(values));
  }
  return values;
}

Length TypeContext::ArgumentCount(std::string_view name) const {
  return CountFrom(node_.Inputs(name).size() == 1 ? name : "", name, name);
}

ir::Type TypeContext::Result(Dtype dtype, Rank rank) const {
  if (rank == 0 && Attr<bool>("scalar_as_vector", false)) return {dtype, 1, 1};
  return {dtype, rank};
}

void TypeContext::Output(std::string_view slot, const ir::Type& type) {
  for (const ir::Operand& output : node_.Outputs(slot)) Output(output, type);
}

void TypeContext::AllOutputs(const ir::Type& type) {
  for (const ir::Operand& output : node_.outputs) Output(output, type);
}

void TypeContext::Output(ir::Operand output, ir::Type type) {
  // Attributes that make no sense can give any number. The run reports them.
  if (type.rank < 0 || type.rank > kMaxRank) type.rank.reset();
  if (type.rank != 1 || type.length < 0) type.length.reset();
  graph_.values[output.value].type = type;
}

Rank RankPlus(Rank rank, Length more) {
  if (!rank || !more || *more < -kMaxRank || *more > kMaxRank) return std::nullopt;
  return *rank + static_cast<int>(*more);
}

Rank LargerRank(Rank a, Rank b) { return a && b ? std::max(a, b) : std::nullopt; }

Dtype CommonDtype(Dtype a, Dtype b) { return a && b ? Dtype(CommonType(*a, *b)) : std::nullopt; }

Length ElementCount(const ir::Type& type) { return type.rank == 0 ? 1 : type.length; }

void SameShape(TypeContext& op) { op.AllOutputs(WithDtype(op.main(), op.main().dtype)); }

void SameRank(TypeContext& op) { op.AllOutputs({op.main().dtype, op.main().rank}); }

}  // namespace oarlock::ops
