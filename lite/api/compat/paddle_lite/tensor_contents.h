#pragma once

#include "lite/api/compat/held_tensor.h"
#include "oarlock/paddle_lite/paddle_api.h"

namespace paddle::lite_api {

struct Tensor::Contents : oarlock::compat::HeldTensor {};

inline Tensor::Contents& ContentsOf(const Tensor& tensor) { return *tensor.contents_; }

}  // namespace paddle::lite_api
