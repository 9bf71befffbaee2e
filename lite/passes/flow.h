#pragma once

#include <optional>
#include <vector>

#include "lite/ir/graph.h"

namespace oarlock::ir {

// The operands of an `if` or a `while`, in a form that a pass can edit.
struct Flow {
  // Absent for any other node, and for one whose operands and regions do not fit.
  static std::optional<Flow> Of(const Node& node);
  void WriteTo(Node& node, Context& context) const;

  ValueId condition;
  std::vector<ValueId> carried;   // The slot Loop, and the first inputs of the region.
  std::vector<ValueId> captured;  // The slot X, and the rest of each region's inputs.
  std::vector<ValueId> results;
};

// Keeps the items for whose index `keep` is true.
template <typename Keep>
void KeepWhere(std::vector<ValueId>& items, const Keep& keep) {
  size_t kept = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    if (keep(i)) items[kept++] = items[i];
  }
  items.resize(kept);
}

}  // namespace oarlock::ir
