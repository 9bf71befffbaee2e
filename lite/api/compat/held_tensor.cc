#include "lite/api/compat/held_tensor.h"

#include <algorithm>
#include <cstdint>

namespace oarlock::compat {
namespace {

void CheckRoom(const HeldTensor& tensor, size_t bytes) {
  if (bytes <= tensor.memory.size()) return;
  tensor.Refuse("needs " + std::to_string(bytes) + " bytes for its shape but has " +
                std::to_string(tensor.memory.size()) +
                (tensor.shared ? " of shared memory" : std::string("; ") + tensor.how_to_grow));
}

}  // namespace

void HeldTensor::Refuse(const std::string& problem) const {
  throw Error(ErrorCode::kInvalidInput, "tensor '" + name + "' " + problem);
}

void HeldTensor::Expect(DataType wanted) const {
  if (!dtype || dtype == wanted) return;
  Refuse("holds " + std::string(NameOf(*dtype)) + ", not " + std::string(NameOf(wanted)));
}

void HeldTensor::RequireOneLevel() const {
  if (lod_levels <= 1) return;
  throw Error(ErrorCode::kUnsupported, "tensor '" + name + "' was given " +
                                           std::to_string(lod_levels) +
                                           " levels of LoD; only one is supported");
}

size_t HeldTensor::BytesNeeded(size_t element_size) const {
  constexpr uint64_t kMostBytes = PTRDIFF_MAX - sizeof(Line);
  uint64_t bytes = element_size;
  for (const int64_t dim : shape) {
    if (dim < 0) Refuse("has the negative dimension " + std::to_string(dim));
    const auto count = static_cast<uint64_t>(dim);
    if (count > 0 && bytes > kMostBytes / count) Refuse("has too many elements");
    bytes *= count;
  }
  return static_cast<size_t>(bytes);
}

TensorView HeldTensor::View() const {
  if (!initialized) Refuse("has no data yet");
  // Only shared memory for a model that declares no types gets here without one.
  const DataType type = dtype.value_or(DataType::kFloat32);
  CheckRoom(*this, BytesNeeded(SizeOf(type)));
  return {type, memory.data(), shape, lod};
}

void HeldTensor::Assign(const TensorView& tensor) {
  dtype = tensor.dtype();
  shape.assign(tensor.shape().begin(), tensor.shape().end());
  lod.assign(tensor.lod().begin(), tensor.lod().end());
  void* target = Reserve(SizeOf(tensor.dtype()));
  std::copy(tensor.bytes().begin(), tensor.bytes().end(), static_cast<std::byte*>(target));
}

void* HeldTensor::Reserve(size_t element_size) {
  const size_t bytes = BytesNeeded(element_size);
  if (!shared && bytes > memory.size()) {
    owned.resize((bytes + sizeof(Line) - 1) / sizeof(Line));
    memory = std::as_writable_bytes(std::span(owned)).first(bytes);
  }
  CheckRoom(*this, bytes);
  initialized = true;
  return memory.data();
}

void FailToFind(const std::string& wanted, const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "'" : ", '") + name + "'";
  throw Error(ErrorCode::kInvalidInput, "the model has no " + wanted + "; it has: " + list);
}

}  // namespace oarlock::compat
