#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "oarlock/paddle_lite/paddle_api.h"
#include "oarlock/tensor_view.h"

namespace paddle::lite_api {

// Apps fill an input through a pointer that they keep, so the predictor holds each tensor here and
// copies it to or from the session at every run.
struct Tensor::Contents {
  // What the app has set. Missing or too little memory is an Error.
  oarlock::TensorView View() const;
  void Assign(const oarlock::TensorView& tensor);
  // Room for `shape`. Shared memory cannot grow.
  void* Reserve(size_t element_size);
  [[noreturn]] void Refuse(const std::string& problem) const;

  std::string name;
  std::optional<oarlock::DataType> dtype;  // The declared type, until the app or a run sets one.
  shape_t shape;
  std::vector<int64_t> lod;
  std::span<std::byte> memory;  // In `owned`, or the app's.
  std::vector<std::byte> owned;
  bool shared = false;
  bool initialized = false;
};

}  // namespace paddle::lite_api
