#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "oarlock/tensor_view.h"

namespace oarlock::compat {

// Paddle's apps fill an input through a pointer that they keep, and read an output after the
// working memory has gone. So a predictor holds each tensor here, apart from its session.
struct OARLOCK_API HeldTensor {
  // What the app has set. Missing or too little memory is an Error.
  TensorView View() const;
  void Assign(const TensorView& tensor);
  // Room for `shape`. Shared memory cannot grow.
  void* Reserve(size_t element_size);
  size_t BytesNeeded(size_t element_size) const;
  // An Error if the tensor is known to hold another type.
  void Expect(DataType wanted) const;
  [[noreturn]] void Refuse(const std::string& problem) const;

  template <typename Offset>
  void SetLod(const std::vector<std::vector<Offset>>& levels) {
    lod_levels = levels.size();
    RequireOneLevel();
    lod.clear();
    if (!levels.empty()) lod.assign(levels[0].begin(), levels[0].end());
  }
  template <typename Offset>
  std::vector<std::vector<Offset>> Lod() const {
    if (lod.empty()) return {};
    return {std::vector<Offset>(lod.begin(), lod.end())};
  }
  void RequireOneLevel() const;

  // Apps count on Paddle's alignment for their own vector code.
  struct alignas(64) Line {
    std::array<std::byte, 64> bytes;
  };

  std::string name;
  std::optional<DataType> dtype;  // The declared type, until the app or a run sets one.
  const char* how_to_grow = "";   // In the words of the app's API.
  std::vector<int64_t> shape;
  std::vector<int64_t> lod;
  size_t lod_levels = 0;        // As the app last asked, even if that was refused.
  std::span<std::byte> memory;  // In `owned`, or the app's.
  std::vector<Line> owned;
  bool shared = false;
  bool initialized = false;
};

// `Tensors` is a list of pointers to them.
template <typename Tensors>
std::vector<std::string> NamesOf(const Tensors& tensors) {
  std::vector<std::string> names;
  for (const auto& tensor : tensors) names.push_back(tensor->name);
  return names;
}

[[noreturn]] OARLOCK_API void FailToFind(const std::string& wanted,
                                         const std::vector<std::string>& names);

// `kind` is what an Error calls the tensors, such as "input".
template <typename Tensors>
size_t IndexOf(const Tensors& tensors, const std::string& kind, const std::string& name) {
  for (size_t index = 0; index < tensors.size(); ++index) {
    if (tensors[index]->name == name) return index;
  }
  FailToFind(kind + " named '" + name + "'", NamesOf(tensors));
}

}  // namespace oarlock::compat
