#include "lite/core/shape.h"

#include <utility>

namespace oarlock {
namespace {

void CheckRank(size_t rank) {
  if (rank > kMaxRank)
    Fail(ErrorCode::kLimit, "rank {} is above the limit of {} (max_rank)", rank, kMaxRank);
}

}  // namespace

Shape::Shape(std::span<const int64_t> dims) {
  CheckRank(dims.size());
  rank_ = static_cast<int>(dims.size());
  std::copy(dims.begin(), dims.end(), dims_.begin());
}

Shape Shape::Filled(int rank, int64_t value) {
  CheckRank(rank);
  Shape shape;
  shape.rank_ = rank;
  shape.dims_.fill(value);
  return shape;
}

void Shape::Insert(int axis, int64_t dim) {
  CheckRank(rank_ + 1);
  for (int i = rank_++; i > axis; --i) dims_[i] = dims_[i - 1];
  dims_[axis] = dim;
}

void Shape::Erase(int axis) {
  --rank_;
  for (int i = axis; i < rank_; ++i) dims_[i] = dims_[i + 1];
}

int64_t Shape::Product(int first, int last) const {
  int64_t product = 1;
  for (int i = first; i < last; ++i) product = CheckedMul(product, dims_[i]);
  return product;
}

Shape Shape::Strides() const {
  Shape strides = Filled(rank_, 1);
  for (int i = rank_ - 1; i > 0; --i) strides[i - 1] = CheckedMul(strides[i], dims_[i]);
  return strides;
}

std::string ToString(const Shape& shape) {
  std::string text = "[";
  for (int i = 0; i < shape.rank(); ++i) text += (i > 0 ? ", " : "") + std::to_string(shape[i]);
  return text + "]";
}

int64_t ByteSize(DataType dtype, const Shape& shape) {
  auto bytes = static_cast<int64_t>(SizeOf(dtype));
  bool empty = false;
  for (const int64_t dim : shape) {
    if (dim < 0) Fail(ErrorCode::kInvalidInput, "the shape {} has a negative dimension", shape);
    if (dim == 0) {
      empty = true;
    } else if (platform::MulOverflows(bytes, dim, bytes)) {
      Fail(ErrorCode::kLimit, "a tensor of shape {} is too large", shape);
    }
  }
  if (empty) return 0;
  // So the count of a tensor's bytes or elements always fits size_t.
  if (!std::in_range<ptrdiff_t>(bytes)) {
    Fail(ErrorCode::kLimit,
         "a tensor of shape {} is too large for a 32-bit process, whatever max_tensor_bytes is",
         shape);
  }
  return bytes;
}

}  // namespace oarlock
