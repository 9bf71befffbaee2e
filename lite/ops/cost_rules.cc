#include "lite/ops/cost_rules.h"

#include <algorithm>

namespace oarlock::ops {

Shape CostContext::Input(std::string_view slot) const {
  const ir::ValueId value = node.Input(slot);
  return value == ir::kNoValue ? Shape{0} : shape_of(value);
}

double CostContext::InputSize(std::string_view slot) const {
  return static_cast<double>(Input(slot).size());
}

double CostContext::OutputSize() const {
  int64_t size = 0;
  for (const ir::Operand& output : node.outputs) {
    size = std::max(size, shape_of(output.value).size());
  }
  return static_cast<double>(size);
}

double CostContext::RowSize(std::string_view slot) const {
  const Shape shape = Input(slot);
  return static_cast<double>(shape.Product(std::min(shape.rank(), 1), shape.rank()));
}

double MovesData(const CostContext& /*op*/) { return 0; }

double PerElement(const CostContext& op) {
  return std::max(op.OutputSize(), op.InputSize(op.main_slot));
}

double PerFilterRow(const CostContext& op) { return 2 * op.OutputSize() * op.RowSize("Filter"); }

}  // namespace oarlock::ops
