// What crosses between C and C++: handles, texts and arrays, but no exception.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "oarlock/paddle_inference/paddle_inference_api.h"
#include "oarlock/paddle_inference_c/pd_inference_api.h"

struct PD_Config : paddle_infer::Config {};
struct PD_Predictor : paddle_infer::Predictor {};
struct PD_Tensor : paddle_infer::Tensor {};

namespace oarlock::compat {

void Require(bool holds, const char* problem);
// Call it in a handler.
void LogCurrentException() noexcept;

// What `work` returns, or a zero of that type if it throws.
template <typename Work>
auto Guard(const Work& work) noexcept {
  try {
    return work();
  } catch (...) {
    LogCurrentException();
    return decltype(work())();
  }
}

// `work` is a member of the handle's class, or a function that takes an object of it.
template <typename Handle, typename Work, typename... Arguments>
auto Call(Handle* handle, Work work, Arguments... arguments) noexcept {
  return Guard([&] {
    Require(handle != nullptr, "a handle is null");
    return std::invoke(work, *handle, arguments...);
  });
}

// Becomes a string only inside Call(), where a null pointer can be refused.
struct Text {
  operator std::string() const;  // NOLINT(google-explicit-constructor)
  const char* characters;
};

// Destroys a result that is half built when an allocation fails.
template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// The data is never null, since Go's wrapper makes a slice even of an empty array.
template <typename Array, typename T>
Array* NewArray(const std::vector<T>& values) {
  auto array = std::make_unique<Array>();
  array->data = new T[values.size()];
  array->size = values.size();
  std::ranges::copy(values, array->data);
  return array.release();
}
PD_Cstr* NewText(const std::string& text);
PD_OneDimArrayCstr* NewTexts(const std::vector<std::string>& texts);

}  // namespace oarlock::compat
