#include "lite/core/constant.h"

#include <atomic>
#include <cmath>
#include <cstring>
#include <utility>

#include "model_parser/platform/fork.h"
#include "model_parser/platform/memory.h"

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

// Multiplies `count` elements, which start at the element `first` of the whole.
void ApplyFactors(const Constant::Scaling& scaling, int64_t first, int64_t count, float* values) {
  const Shape& shape = scaling.stored->shape();
  const std::vector<float>& factors = scaling.factors;
  const int64_t run =
      factors.size() == 1 ? shape.size() : shape.Product(scaling.axis + 1, shape.rank());
  size_t index = first / run % factors.size();
  for (int64_t i = 0, end = run - first % run; i < count; end += run) {
    const float factor = factors[index];
    if (++index == factors.size()) index = 0;
    const int64_t last = std::min(end, count);
    for (; i + 8 <= last; i += 8) {  // A fixed count, which compilers vectorise at -O2.
      for (int k = 0; k < 8; ++k) values[i + k] *= factor;
    }
    for (; i < last; ++i) values[i] *= factor;
  }
}

void ReadScaled(const Constant::Scaling& scaling, int64_t first, int64_t count, float* out) {
  if (count == 0) return;
  const Constant& stored = *scaling.stored;
  VisitDataType(stored.dtype(), [&]<typename T>() {
    const auto read = [&](void* to) {
      if (count == stored.shape().size() && !stored.has_cheap_parts()) return stored.CopyTo(to);
      stored.CopyPart(first * sizeof(T), count * sizeof(T), to);
    };
    if constexpr (std::is_same_v<T, float>) {
      read(out);
    } else {
      const Buffer elements(count * sizeof(T));
      read(elements.data());
      std::transform(elements.data<T>(), elements.data<T>() + count, out,
                     [](T value) { return static_cast<float>(value); });
    }
  });
  ApplyFactors(scaling, first, count, out);
}

}  // namespace

// Addresses for all of a constant's bytes, which are read a page at a time as they are asked for.
class Constant::Parts {
 public:
  Parts(PartReader reader, int64_t size) : read(std::move(reader)), size_(size) {}

  const void* Fetch(int64_t offset, int64_t size) {
    if (!is_reserved_.load(std::memory_order_acquire)) Reserve();
    for (int64_t page = offset / kPageSize; page * kPageSize < offset + size; ++page) {
      if (!is_read_[page].load(std::memory_order_acquire)) ReadPages(page, offset + size);
    }
    return memory_.get() + offset;
  }

  const PartReader read;
  std::atomic<const std::byte*> whole{nullptr};  // Set once data() holds all the bytes.

 private:
  static constexpr int64_t kPageSize = 4096;

  void Reserve() {
    const platform::ForkGuard guard;
    const std::scoped_lock lock(mutex_);
    if (is_reserved_) return;
    is_read_ = std::vector<std::atomic<bool>>(size_ / kPageSize + 1);
    memory_ = platform::ReservePages(size_ + Buffer::kSlack);
    is_reserved_ = true;
  }

  // Reads from the page `first` on, up to the byte `end` or a page that is there already.
  void ReadPages(int64_t first, int64_t end) {
    const platform::ForkGuard guard;
    const std::scoped_lock lock(mutex_);
    int64_t past = first;
    while (past * kPageSize < end && !is_read_[past]) ++past;
    if (past == first) return;
    const int64_t offset = first * kPageSize;
    read(offset, std::min(past * kPageSize, size_) - offset, memory_.get() + offset);
    for (int64_t page = first; page < past; ++page) is_read_[page] = true;
  }

  const int64_t size_;
  std::mutex mutex_;
  std::atomic<bool> is_reserved_{false};
  std::shared_ptr<std::byte> memory_;
  std::vector<std::atomic<bool>> is_read_;  // For each page.
};

Constant::~Constant() = default;

Constant::Constant(DataType dtype, const Shape& shape, Reader reader)
    : dtype_(dtype),
      shape_(shape),
      byte_size_(ByteSize(dtype, shape)),
      reader_(std::move(reader)) {}

ConstantPtr Constant::Lazy(DataType dtype, const Shape& shape, Reader reader) {
  return std::make_shared<Constant>(dtype, shape, std::move(reader));
}

ConstantPtr Constant::InParts(DataType dtype, const Shape& shape, PartReader reader) {
  auto constant = std::make_shared<Constant>(dtype, shape, nullptr);
  constant->parts_ = std::make_unique<Parts>(std::move(reader), constant->byte_size_);
  constant->reader_ = [self = constant.get()](void* out) {
    self->parts_->read(0, self->byte_size_, out);
  };
  return constant;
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
  if (source->has_cheap_parts()) {
    return InParts(dtype, shape, [source](int64_t offset, int64_t size, void* out) {
      source->CopyPart(offset, size, out);
    });
  }
  return Lazy(dtype, shape, [source = std::move(source)](void* out) { source->CopyTo(out); });
}

ConstantPtr Constant::Scaled(ConstantPtr source, int axis, std::vector<float> factors) {
  const Shape shape = source->shape();
  if (factors.size() != 1 &&
      (factors.empty() || axis < 0 || axis >= shape.rank() || shape[axis] != std::ssize(factors))) {
    Fail(ErrorCode::kInvalidModel, "{} scales do not fit axis {} of a weight of shape {}",
         factors.size(), axis, shape);
  }
  Scaling scaling{std::move(source), axis, std::move(factors)};
  if (const std::shared_ptr<const Scaling> inner = scaling.stored->scaling_;
      inner && (inner->factors.size() == 1 || scaling.factors.size() == 1 || inner->axis == axis)) {
    const Scaling outer = std::exchange(scaling, *inner);
    if (outer.factors.size() > 1) scaling.axis = axis;
    scaling.factors.resize(std::max(outer.factors.size(), inner->factors.size()),
                           inner->factors[0]);
    for (size_t i = 0; i < scaling.factors.size(); ++i)
      scaling.factors[i] *= outer.factors[i % outer.factors.size()];
  }
  const auto shared = std::make_shared<const Scaling>(std::move(scaling));
  const auto read = [shared](int64_t offset, int64_t size, void* out) {
    constexpr int64_t kSize = sizeof(float);
    ReadScaled(*shared, offset / kSize, size / kSize, static_cast<float*>(out));
  };
  const int64_t size = ByteSize(DataType::kFloat32, shape);
  ConstantPtr constant =
      shared->stored->has_cheap_parts()
          ? InParts(DataType::kFloat32, shape, read)
          : Lazy(DataType::kFloat32, shape, [=](void* out) { read(0, size, out); });
  std::const_pointer_cast<Constant>(constant)->scaling_ = shared;
  return constant;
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
  if (!reader_) return kept_.data();
  const platform::ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  if (kept_.data() == nullptr) {
    Buffer elements(byte_size_);
    CopyTo(elements.data());
    kept_ = std::move(elements);
    if (parts_ != nullptr) parts_->whole = kept_.data();
  }
  return kept_.data();
}

void Constant::CopyPart(int64_t offset, int64_t size, void* destination) const {
  if (size == 0) return;
  if (parts_ != nullptr && parts_->whole == nullptr) {
    parts_->read(offset, size, destination);
  } else {
    std::memcpy(destination, Part(offset, size), size);
  }
}

const void* Constant::Part(int64_t offset, int64_t size) const {
  if (parts_ == nullptr) return static_cast<const std::byte*>(data()) + offset;
  const std::byte* whole = parts_->whole;
  return whole != nullptr ? whole + offset : parts_->Fetch(offset, size);
}

void CheckWeightBytes(int64_t total, const Limits& limits) {
  if (total > limits.max_weight_bytes) {
    Fail(ErrorCode::kLimit, "the ops read at least {} bytes of weights; max_weight_bytes is {}",
         total, limits.max_weight_bytes);
  }
}

}  // namespace oarlock
