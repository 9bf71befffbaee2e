#include "lite/ops/op_context.h"

#include <cmath>

namespace oarlock::ops {
namespace {

template <typename To>
std::span<const To> ConvertValues(OpContext& op, const Tensor& tensor) {
  if (tensor.bytes == nullptr) throw ValuesUnknown{};
  if (tensor.dtype == kDataTypeOf<To>) return tensor.values<To>();
  const std::span<To> result = op.Scratch<To>(tensor.size());
  VisitDataType(tensor.dtype, [&]<typename From>() {
    for (size_t i = 0; const From value : tensor.values<From>()) {
      if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
        const auto real = static_cast<double>(value);
        Require(std::abs(real) < 0x1p63, "{} is not an integer", real);
      }
      result[i++] = static_cast<To>(value);
    }
  });
  return result;
}

void RequireOneValue(const Tensor& tensor) {
  Require(tensor.size() == 1, "one value is needed, not a tensor of shape {}", tensor.shape);
}

}  // namespace

int NormalizeAxis(int64_t axis, int rank) {
  Require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

void RequireRank(const Tensor& tensor, int rank, std::string_view what) {
  Require(tensor.rank() == rank, "{} must have rank {}, but its shape is {}", what, rank,
          tensor.shape);
}

const Tensor& OpContext::Input(std::string_view slot) const {
  const Tensor* tensor = OptionalInput(slot);
  if (tensor == nullptr) Fail(ErrorCode::kInvalidModel, "the input {} is missing", slot);
  return *tensor;
}

const Tensor* OpContext::OptionalInput(std::string_view slot) const {
  const ir::ValueId value = node_->Input(slot);
  return value == ir::kNoValue ? nullptr : &tensors_[value];
}

Ints OpContext::IntValues(const Tensor& tensor) { return ConvertValues<int64_t>(*this, tensor); }
Floats OpContext::FloatValues(const Tensor& tensor) { return ConvertValues<double>(*this, tensor); }

int64_t OpContext::IntValue(const Tensor& tensor) {
  RequireOneValue(tensor);
  return IntValues(tensor)[0];
}

double OpContext::FloatValue(const Tensor& tensor) {
  RequireOneValue(tensor);
  return FloatValues(tensor)[0];
}

Ints OpContext::IntsFrom(std::string_view tensor_slot, std::string_view list_slot,
                         std::string_view attr) {
  if (const Tensor* tensor = OptionalInput(tensor_slot)) return IntValues(*tensor);
  const TensorList list = Inputs(list_slot);
  if (list.empty()) return IntsAttr(attr);
  const std::span<int64_t> values = Scratch<int64_t>(list.size());
  for (int64_t i = 0; i < list.size(); ++i) values[i] = IntValue(list[i]);
  return values;
}

}  // namespace oarlock::ops
