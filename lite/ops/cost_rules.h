// The rules that estimate an op's floating-point operations from its shapes. A multiply-add counts
// as two.
#pragma once

#include <functional>
#include <string_view>

#include "lite/ir/graph.h"

namespace oarlock::ops {

// What a cost rule sees of its node.
struct CostContext {
  // An absent input has the shape [0].
  Shape Input(std::string_view slot) const;
  // Numbers of elements: of an input, of the largest output, and for each index of an input's
  // first axis.
  double InputSize(std::string_view slot) const;
  double OutputSize() const;
  double RowSize(std::string_view slot) const;

  const ir::Node& node;
  std::string_view main_slot;  // The input that the op's row lists first.
  const std::function<Shape(ir::ValueId)>& shape_of;
};

using CostRule = double (*)(const CostContext&);

// For an op that only copies, picks or fills elements.
double MovesData(const CostContext& op);
// One operation for each element of the first input or of the output, whichever is larger.
double PerElement(const CostContext& op);
// For convolutions: each element of the output is a sum over one row of the input Filter.
double PerFilterRow(const CostContext& op);

}  // namespace oarlock::ops
