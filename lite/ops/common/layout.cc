#include "lite/ops/common/layout.h"

#include <algorithm>

#include "lite/ir/data_layout.h"

namespace oarlock::ops {

bool IsChannelsLast(ir::DictionaryAttribute attrs, std::string_view name) {
  const ir::DataLayout layout = ir::LayoutOf(attrs, name);
  if (layout == ir::DataLayout::kUnknown) {
    Unsupported("the {} {} is not known", name, attrs.GetAttr<std::string>(name));
  }
  return layout == ir::DataLayout::kChannelsLast;
}

Shape LogicalShape(Shape stored, bool channels_last) {
  Require(stored.rank() >= 2, "the shape {} has no channel axis", stored);
  if (channels_last) std::rotate(stored.begin() + 1, stored.end() - 1, stored.end());
  return stored;
}

Shape StoredShape(Shape logical, bool channels_last) {
  if (channels_last) std::rotate(logical.begin() + 1, logical.begin() + 2, logical.end());
  return logical;
}

void RequireShape(const Tensor& tensor, const Shape& shape, std::string_view what) {
  Require(tensor.shape == shape, "{} must have the shape {}, not {}", what, shape, tensor.shape);
}

void RequireInputSize(const OpContext& op, Name slot, int64_t count) {
  const Tensor* tensor = op.OptionalInput(slot);
  if (tensor == nullptr) return;
  Require(tensor->size() == count, "{} must hold {} values, but its shape is {}", slot, count,
          tensor->shape);
}

const Tensor& SizedInput(const OpContext& op, Name slot, int64_t count) {
  RequireInputSize(op, slot, count);
  return op.Input(slot);
}

const Tensor* OptionalSizedInput(const OpContext& op, Name slot, int64_t count) {
  return op.OptionalInput(slot) != nullptr ? &SizedInput(op, slot, count) : nullptr;
}

void RequireSize(int64_t value, int64_t least, std::string_view name) {
  Require(value >= least, "{} must be at least {}, not {}", name, least, value);
  Require(value <= INT32_MAX, "{} is too large: {}", name, value);
}

}  // namespace oarlock::ops
