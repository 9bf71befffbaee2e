#include "lite/ops/op_context.h"

#include <algorithm>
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

int64_t CheckTensorSize(DataType dtype, const Shape& shape, const Limits& limits) {
  const int64_t size = ByteSize(dtype, shape);
  if (size > limits.max_tensor_bytes) {
    Fail(ErrorCode::kLimit, "a {} tensor of shape {} has {} bytes; max_tensor_bytes is {}", dtype,
         shape, size, limits.max_tensor_bytes);
  }
  if (shape.rank() > limits.max_rank) {
    Fail(ErrorCode::kLimit, "the shape {} is above max_rank, which is {}", shape, limits.max_rank);
  }
  // Kernels loop over the other dimensions of an empty tensor, so those are bounded too.
  if (size == 0) {
    Shape filled = shape;
    std::replace(filled.begin(), filled.end(), 0, 1);
    CheckTensorSize(DataType::kUint8, filled, limits);
  }
  return size;
}

const Tensor& OpContext::Input(Name slot) const {
  const Tensor* tensor = OptionalInput(slot);
  if (tensor == nullptr) Fail(ErrorCode::kInvalidModel, "the input {} is missing", slot);
  return *tensor;
}

const Tensor* OpContext::OptionalInput(Name slot) const {
  const TensorList tensors = Inputs(slot);
  return tensors.empty() ? nullptr : &tensors[0];
}

const void* OpContext::InputPart(const Tensor& input, int64_t first, int64_t /*count*/) {
  return static_cast<const std::byte*>(input.bytes) + first * SizeOf(input.dtype);
}

Tensor& OpContext::OutputOver(Name slot, const Tensor& source, const Shape& shape) {
  Tensor& out = Output(slot, source.dtype, shape);
  out.members = source.members;
  return out;
}

void OpContext::InheritLod(Tensor& output) const {
  output.lod.clear();
  for (const ir::Operand& input : node_->inputs) {
    const auto& lod = tensors_[input.value].lod;
    if (!lod.empty() && output.rank() > 0 && lod.back() == output.shape[0]) {
      output.lod = lod;
      return;
    }
  }
}

StepMemo::Answer OpContext::Ask(StepMemo::Question question, Name name) const {
  return HasMemo() ? memo_->Ask(*node_, question, name) : StepMemo::Search(*node_, question, name);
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

Ints OpContext::IntsFrom(Name tensor_slot, Name list_slot, Name attr) {
  if (const Tensor* tensor = OptionalInput(tensor_slot)) return IntValues(*tensor);
  const TensorList list = Inputs(list_slot);
  if (list.empty()) return IntsAttr(attr);
  const std::span<int64_t> values = Scratch<int64_t>(list.size());
  for (int64_t i = 0; i < list.size(); ++i) values[i] = IntValue(list[i]);
  return values;
}

}  // namespace oarlock::ops
