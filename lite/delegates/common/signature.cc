#include "lite/delegates/common/signature.h"

#include "lite/ops/common/broadcast.h"
#include "model_parser/base/text.h"

namespace oarlock::delegates {
namespace {

// The Error declines this node alone. Found while compiling, it would undo the whole delegate.
void RequireAxisFitsRanks(int64_t axis, int x_rank, int y_rank) {
  ops::BroadcastShapes(Shape::Filled(x_rank, 1), Shape::Filled(y_rank, 1), axis);
}

}  // namespace

std::string CheckFloat(std::string_view what, const ir::Type& type) {
  if (!type.dtype) return fmt::format("{} is not known to be float32", what);
  return type.IsFloat() ? "" : fmt::format("{} is {}", what, *type.dtype);
}

std::string CheckFloatImage(std::string_view what, const ir::Type& type) {
  if (!type.IsFloat()) return CheckFloat(what, type);
  if (!type.rank) return fmt::format("{} is not known to have rank 4", what);
  return type.rank == 4 ? "" : fmt::format("{} has rank {}, not 4", what, *type.rank);
}

std::string CheckRankAtMost(std::string_view what, const ir::Type& type, int most) {
  if (!type.rank) return fmt::format("{} is not known to have a rank of {} or less", what, most);
  return *type.rank <= most ? "" : fmt::format("{} has rank {}, above {}", what, *type.rank, most);
}

std::string CheckSignature(const NodeView& view, const Signature& signature) {
  for (std::string_view slot : SplitWords(signature.inputs)) {
    const bool is_first = slot.data() == signature.inputs.data();
    if (slot.ends_with('?')) {
      slot.remove_suffix(1);
    } else if (!view.Has(slot)) {
      return fmt::format("it has no input {}", slot);
    }
    const auto check =
        is_first && signature.rank == Signature::kImages ? CheckFloatImage : CheckFloat;
    const std::string what = is_first ? "its input" : fmt::format("its input {}", slot);
    for (const ir::Operand& input : view.node.Inputs(slot)) {
      std::string reason = check(what, view.graph.TypeOf(input.value));
      if (!reason.empty()) return reason;
    }
  }
  for (const ir::Operand& output : view.node.Outputs(signature.output)) {
    std::string reason = CheckFloat("its result", view.graph.TypeOf(output.value));
    if (!reason.empty()) return reason;
  }
  return "";
}

std::string CheckBroadcastAxis(const NodeView& view) {
  const std::optional<int> x = view.TypeOf("X").rank;
  const std::optional<int> y = view.TypeOf("Y").rank;
  if (!x || !y) return "";
  const auto axis = view.Attr<int64_t>("axis", -1);
  RequireAxisFitsRanks(axis, *x, *y);
  const bool shifts_images = x == 4 && y == 4 && axis != -1 && axis != 0;
  return shifts_images ? "its axis shifts one image against the other" : "";
}

}  // namespace oarlock::delegates
