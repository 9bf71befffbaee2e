#pragma once

#include <optional>
#include <vector>

#include "lite/ir/graph.h"

namespace oarlock::runtime {

// What holds for a value in every successful run, whatever the inputs' sides. Each part is absent
// unless it is certain.
struct StaticType {
  std::optional<DataType> dtype;
  std::optional<int> rank;

  bool IsFloat() const { return dtype == DataType::kFloat32; }
  bool IsFloatImage() const { return IsFloat() && rank == 4; }
};

// By ValueId.
using StaticTypes = std::vector<StaticType>;

StaticTypes InferStaticTypes(const ir::Graph& graph);

}  // namespace oarlock::runtime
