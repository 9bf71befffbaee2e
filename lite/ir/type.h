#pragma once

#include <optional>

#include "oarlock/data_type.h"

namespace oarlock::ir {

// What holds for a value in every successful run, whatever the inputs' dimensions are. Each part is
// absent unless it is certain.
struct Type {
  std::optional<DataType> dtype;
  std::optional<int> rank;

  bool IsFloat() const { return dtype == DataType::kFloat32; }
  bool IsFloatImage() const { return IsFloat() && rank == 4; }
  friend bool operator==(const Type&, const Type&) = default;
};

}  // namespace oarlock::ir
