#pragma once

#include "lite/api/compat/held_tensor.h"
#include "oarlock/paddle_inference/paddle_tensor.h"

namespace paddle_infer {

struct Tensor::Contents : oarlock::compat::HeldTensor {
  // As many elements as `shape` has.
  void CopyIn(DataType type, const void* source);
};

inline Tensor::Contents& ContentsOf(const Tensor& tensor) { return *tensor.contents_; }

// A type that Paddle's list lacks is an Error.
DataType ToPaddle(oarlock::DataType type);

}  // namespace paddle_infer
