#include "lite/ops/common/arguments.h"

#include <algorithm>

#include "lite/ops/common/elements.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::ops {
namespace {

template <typename T>
Tensor Borrow(std::span<const T> values) {
  return {kDataTypeOf<T>, {std::ssize(values)}, const_cast<T*>(values.data())};
}

template <typename T>
Tensor Gather(OpContext& op, std::span<const ir::Attribute> scalars) {
  const std::span<T> values = op.Scratch<T>(std::ssize(scalars));
  for (size_t i = 0; i < values.size(); ++i) values[i] = ir::ReadAttribute<T>(scalars[i], "values");
  return Borrow<T>(values);
}

}  // namespace

Ints IntsArgument(OpContext& op, Name name) {
  const TensorList tensors = op.Inputs(name);
  return op.IntsFrom(tensors.size() == 1 ? name : "", name, name);
}

int64_t IntArgument(OpContext& op, Name slot, Name attr, int64_t fallback) {
  const Tensor* tensor = op.OptionalInput(slot);
  return tensor != nullptr ? op.IntValue(*tensor) : op.Attr<int64_t>(attr, fallback);
}

double FloatArgument(OpContext& op, Name slot, Name attr, double fallback) {
  const Tensor* tensor = op.OptionalInput(slot);
  return tensor != nullptr ? op.FloatValue(*tensor) : op.Attr<double>(attr, fallback);
}

DataType TypeAttr(const OpContext& op, Name name, DataType fallback) {
  const int64_t code = op.Attr<int64_t>(name, -1);
  return code < 0 ? fallback : FromPaddleType(code);
}

DataType IndexTypeAttr(const OpContext& op, Name name) {
  const DataType type = TypeAttr(op, name, DataType::kInt64);
  Require(type == DataType::kInt32 || type == DataType::kInt64, "{} must be int32 or int64, not {}",
          name, type);
  return type;
}

AxisSet NormalizeAxes(Ints axes, int rank) {
  AxisSet set;
  for (const int64_t axis : axes) set.set(NormalizeAxis(axis, std::max(rank, 1)));
  return set;
}

Shape DropAxes(const Shape& shape, AxisSet axes, bool keep) {
  Shape result;
  for (int i = 0; i < shape.rank(); ++i) {
    if (!axes[i] || keep) result.push_back(axes[i] ? 1 : shape[i]);
  }
  return result;
}

AroundAxis::AroundAxis(const Shape& shape, int64_t any_axis)
    : axis(NormalizeAxis(any_axis, std::max(shape.rank(), 1))),
      outer(shape.Product(0, axis)),
      length(shape.rank() == 0 ? 1 : shape[axis]),
      inner(shape.Product(axis + 1, shape.rank())) {}

Ints Indices(OpContext& op, const Tensor& tensor) {
  Require(!IsReal(tensor.dtype) && tensor.dtype != DataType::kBool,
          "indices must be integers, not {}", tensor.dtype);
  return op.IntValues(tensor);
}

Tensor AttributeElements(OpContext& op, ir::Attribute attribute) {
  if (const auto wholes = attribute.As<ir::IntsAttribute>()) return Borrow(wholes.values());
  if (const auto reals = attribute.As<ir::FloatsAttribute>()) return Borrow(reals.values());
  const auto list = attribute.As<ir::ArrayAttribute>();
  const std::span<const ir::Attribute> scalars = list ? list.values() : std::span(&attribute, 1);
  const bool real = std::any_of(scalars.begin(), scalars.end(), [](ir::Attribute scalar) {
    return static_cast<bool>(scalar.As<ir::FloatAttribute>());
  });
  return real ? Gather<double>(op, scalars) : Gather<int64_t>(op, scalars);
}

Tensor StoredValues(OpContext& op) {
  const ir::Attribute values = op.FindAttr("values");
  return values ? AttributeElements(op, values) : Tensor{.shape = {0}};
}

bool IsArray(const OpContext& op, const Tensor& tensor) {
  if (!op.computing() && tensor.shape == Shape{0}) throw ValuesUnknown{};
  return !tensor.members.empty();
}

Tensor ViewOf(const Constant& member) {
  return {member.dtype(), member.shape(), const_cast<void*>(member.data())};
}

}  // namespace oarlock::ops
