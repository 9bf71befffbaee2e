// The types and shapes that a written file declares. The ops' own shape rules find them: the model
// is sized for a small and for a large input, and a dimension that differs between the two is open.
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
};

// For the plan and each of its regions, by ValueId. Absent where no trial reached the value.
using ValueTypes = std::map<const runtime::Plan*, std::vector<std::optional<ValueType>>>;

// `plan` has no delegates. If no dimensions can be found that the model takes, that is an Error.
ValueTypes FindValueTypes(const runtime::Plan& plan, std::span<const ValueType> inputs,
                          const Limits& limits);

}  // namespace oarlock::convert
