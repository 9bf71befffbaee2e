#include "lite/core/constant.h"
#include "model_parser/platform/fork.h"

#include <cmath>
#include <cstring>

namespace oarlock {
namespace {

template <typename To>
std::vector<To> Convert(const Constant& constant) {
  std::vector<To> result(constant.shape().size());
  if (constant.dtype() == kDataTypeOf<To>) {
    constant.CopyTo(result.data());
    return result;
  }
  const Buffer stored(constant.byte_size());
  constant.CopyTo(stored.data());
  VisitDataType(constant.dtype(), [&]<typename From>() {
    std::transform(stored.data<From>(), stored.data<From>() + result.size(), result.begin(),
                   [](From value) {
                     if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
                       if (!(std::abs(static_cast<double>(value)) < 0x1p63)) {
                         Fail(ErrorCode::kInvalidModel, "a constant is not a valid integer");
                       }
                     }
                     return static_cast<To>(value);
                   });
  });
  return result;
}

}  // namespace

Constant::Constant(DataType dtype, const Shape& shape, Reader reader)
    : dtype_(dtype),
      shape_(shape),
      byte_size_(ByteSize(dtype, shape)),
      reader_(std::move(reader)) {}

ConstantPtr Constant::Lazy(DataType dtype, const Shape& shape, Reader reader) {
  return std::make_shared<const Constant>(dtype, shape, std::move(reader));
}

ConstantPtr Constant::Copy(DataType dtype, const Shape& shape, const void* elements) {
  auto constant = std::make_shared<Constant>(dtype, shape, nullptr);
  constant->kept_.Reserve(constant->byte_size_);
  if (constant->byte_size_ > 0) std::memcpy(constant->kept_.data(), elements, constant->byte_size_);
  return constant;
}

ConstantPtr Constant::Reshape(ConstantPtr source, const Shape& shape) {
  CheckSize(shape, source->shape().size());
  const DataType dtype = source->dtype();
  return Lazy(dtype, shape, [source = std::move(source)](void* out) { source->CopyTo(out); });
}

void Constant::CheckSize(const Shape& shape, size_t count) {
  if (shape.size() != static_cast<int64_t>(count)) {
    Fail(ErrorCode::kInvalidModel, "{} values do not fill the shape {}", count, shape);
  }
}

void Constant::CopyTo(void* destination) const {
  if (byte_size_ == 0) return;
  if (reader_) {
    reader_(destination);
  } else {
    std::memcpy(destination, kept_.data(), byte_size_);
  }
}

std::vector<float> Constant::ToFloats() const { return Convert<float>(*this); }
std::vector<int64_t> Constant::ToInts() const { return Convert<int64_t>(*this); }

const void* Constant::data() const {
  const platform::ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  if (kept_.data() == nullptr) {
    Buffer elements(byte_size_);
    CopyTo(elements.data());
    kept_ = std::move(elements);
  }
  return kept_.data();
}

void CheckWeightBytes(int64_t total, const Limits& limits) {
  if (total > limits.max_weight_bytes) {
    Fail(ErrorCode::kLimit, "the ops read at least {} bytes of weights; max_weight_bytes is {}",
         total, limits.max_weight_bytes);
  }
}

}  // namespace oarlock
