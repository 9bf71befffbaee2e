#include <algorithm>
#include <array>
#include <utility>

#include "lite/api/compat/paddle_inference/tensor_contents.h"

namespace paddle_infer {
namespace {

using enum oarlock::DataType;

// In the order of DataType.
constexpr std::array kTypes = {kFloat32, kInt64, kInt32,   kUint8,   kInt8,
                               kFloat16, kBool,  kFloat64, kBFloat16};

oarlock::DataType ToOarlock(DataType type) {
  if (static_cast<size_t>(type) >= kTypes.size()) {
    throw oarlock::Error(oarlock::ErrorCode::kInvalidInput,
                         "there is no data type " + std::to_string(type));
  }
  return kTypes[type];
}

// Leaves the tensor without data, so that a run cannot take the old values if the new ones fail.
void StartWriting(Tensor::Contents& tensor, DataType type, PlaceType place) {
  tensor.initialized = false;
  if (std::exchange(tensor.shared, false)) tensor.memory = {};
  if (place != PlaceType::kCPU) {
    throw oarlock::Error(oarlock::ErrorCode::kUnsupported,
                         "tensor '" + tensor.name + "' can only be in the CPU's memory");
  }
  tensor.dtype = ToOarlock(type);
}

int ToInt(const Tensor::Contents& tensor, int64_t count) {
  if (!std::in_range<int>(count)) tensor.Refuse("is too large for the sizes of Paddle's API");
  return static_cast<int>(count);
}

}  // namespace

DataType ToPaddle(oarlock::DataType type) {
  const auto found = std::ranges::find(kTypes, type);
  if (found == kTypes.end()) {
    throw oarlock::Error(oarlock::ErrorCode::kUnsupported,
                         "Paddle's DataType has no member for " + std::string(NameOf(type)));
  }
  return static_cast<DataType>(found - kTypes.begin());
}

int GetNumBytesOfDataType(DataType type) { return static_cast<int>(SizeOf(ToOarlock(type))); }

const std::string& Tensor::name() const { return contents_->name; }

DataType Tensor::type() const { return ToPaddle(contents_->dtype.value_or(kFloat32)); }

void Tensor::Reshape(const std::vector<int>& shape) {
  contents_->shape.assign(shape.begin(), shape.end());
}

std::vector<int> Tensor::shape() const {
  std::vector<int> dims;
  for (const int64_t dim : contents_->shape) dims.push_back(ToInt(*contents_, dim));
  return dims;
}

void Tensor::SetLoD(const std::vector<std::vector<size_t>>& lod) { contents_->SetLod(lod); }

std::vector<std::vector<size_t>> Tensor::lod() const { return contents_->Lod<size_t>(); }

void* Tensor::Write(DataType type, PlaceType place) {
  StartWriting(*contents_, type, place);
  return contents_->Reserve(GetNumBytesOfDataType(type));
}

void Tensor::Contents::CopyIn(DataType type, const void* source) {
  StartWriting(*this, type, PlaceType::kCPU);
  const size_t element_size = GetNumBytesOfDataType(type);
  const size_t bytes = BytesNeeded(element_size);
  if (source == nullptr && bytes > 0) Refuse("cannot be copied from a null pointer");
  std::copy_n(static_cast<const std::byte*>(source), bytes,
              static_cast<std::byte*>(Reserve(element_size)));
}

void Tensor::CopyIn(DataType type, const void* source) { contents_->CopyIn(type, source); }

void Tensor::Share(DataType type, const void* memory, const std::vector<int>& shape,
                   PlaceType place) {
  StartWriting(*contents_, type, place);
  Reshape(shape);
  const size_t bytes = contents_->BytesNeeded(GetNumBytesOfDataType(type));
  if (memory == nullptr && bytes > 0) contents_->Refuse("was given a null pointer to share");
  // Paddle's signature has const even for an output. An input's memory is never written.
  contents_->memory = {static_cast<std::byte*>(const_cast<void*>(memory)), bytes};
  contents_->shared = true;
  contents_->initialized = true;
}

void* Tensor::Read(DataType wanted, PlaceType* place, int* size) const {
  const size_t count = contents_->View().size();
  contents_->Expect(ToOarlock(wanted));
  if (place != nullptr) *place = PlaceType::kCPU;
  if (size != nullptr) *size = ToInt(*contents_, static_cast<int64_t>(count));
  return contents_->memory.data();
}

void Tensor::CopyOut(DataType wanted, void* target) const {
  const std::span<const std::byte> bytes = contents_->View().bytes();
  contents_->Expect(ToOarlock(wanted));
  if (target == nullptr && !bytes.empty()) contents_->Refuse("cannot be copied to a null pointer");
  std::copy(bytes.begin(), bytes.end(), static_cast<std::byte*>(target));
}

}  // namespace paddle_infer
