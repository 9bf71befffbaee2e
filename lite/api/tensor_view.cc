#include "oarlock/tensor_view.h"

#include <algorithm>

#include "lite/core/shape.h"
#include "model_parser/base/fail.h"

namespace oarlock {
namespace {

void CheckLod(std::span<const int64_t> lod, const Shape& shape) {
  if (lod.empty()) return;
  if (shape.rank() == 0) Fail(ErrorCode::kInvalidInput, "a tensor with no axes cannot have a LoD");
  if (lod.front() != 0 || lod.back() != shape[0]) {
    Fail(ErrorCode::kInvalidInput,
         "the LoD of a tensor of shape {} must run from 0 to {}, not from {} to {}", shape,
         shape[0], lod.front(), lod.back());
  }
  const auto fall = std::is_sorted_until(lod.begin(), lod.end());
  if (fall != lod.end()) {
    Fail(ErrorCode::kInvalidInput, "a LoD's offsets must not fall, but {} follows {}", *fall,
         *(fall - 1));
  }
}

}  // namespace

TensorView::TensorView(DataType dtype, const void* data, std::span<const int64_t> shape,
                       std::span<const int64_t> lod)
    : dtype_(dtype), data_(data), rank_(shape.size()), lod_(lod) {
  static_assert(std::tuple_size_v<decltype(dims_)> == kMaxRank);
  if (rank_ > dims_.size()) {
    Fail(ErrorCode::kInvalidInput, "a tensor has at most {} axes, not {}", kMaxRank, rank_);
  }
  std::copy(shape.begin(), shape.end(), dims_.begin());
  const Shape dims(shape);
  if (std::any_of(shape.begin(), shape.end(), [](int64_t dim) { return dim < 0; })) {
    Fail(ErrorCode::kInvalidInput, "the shape {} has a negative dimension", dims);
  }
  size_ = static_cast<size_t>(ByteSize(dtype, dims)) / SizeOf(dtype);
  if (data == nullptr && size_ > 0) {
    Fail(ErrorCode::kInvalidInput, "a tensor of shape {} has no data", dims);
  }
  CheckLod(lod, dims);
}

void TensorView::Expect(DataType wanted) const {
  if (dtype_ != wanted) Fail(ErrorCode::kInvalidInput, "the tensor is {}, not {}", dtype_, wanted);
}

}  // namespace oarlock
