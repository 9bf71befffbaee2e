// The types and shapes that a written file declares. Element types and ranks are the graph's own.
// Dimensions come from the ops' shape rules, at a few sizes of the inputs' open dimensions: one
// that is the same at all of them is declared, and any other stays open.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "lite/runtime/plan.h"

namespace oarlock::convert {

struct ValueType {
  DataType dtype = DataType::kFloat32;
  Shape shape;  // -1 stands for an open dimension.
  int32_t lod_level = 0;
  bool has_rank = true;  // Without one, `shape` is [-1].
};

// For the plan and each of its regions, by ValueId. Absent where the element type is not known.
using ValueTypes = std::map<const runtime::Plan*, std::vector<std::optional<ValueType>>>;

// `plan` has no delegates. It is an Error if the inputs have no open dimension and the model does
// not take them.
ValueTypes FindValueTypes(const runtime::Plan& plan, std::span<const ValueType> inputs,
                          const Limits& limits);

}  // namespace oarlock::convert
