#include <algorithm>
#include <array>

#include "lite/api/compat/paddle_lite/tensor_contents.h"

namespace paddle::lite_api {
namespace {

using oarlock::DataType;

struct Precision {
  std::string name;
  std::optional<DataType> dtype;
};

// In the order of PrecisionType.
const std::array<Precision, static_cast<size_t>(PrecisionType::NUM)>& Precisions() {
  static const auto precisions = std::to_array<Precision>({
      {"unk", std::nullopt},
      {"float", DataType::kFloat32},
      {"int8_t", DataType::kInt8},
      {"int32_t", DataType::kInt32},
      {"any", std::nullopt},
      {"float16", DataType::kFloat16},
      {"bool", DataType::kBool},
      {"int64_t", DataType::kInt64},
      {"int16_t", DataType::kInt16},
      {"uint8_t", DataType::kUint8},
      {"double", DataType::kFloat64},
  });
  return precisions;
}

// Entry 0, "unk", stands for a value that the enum lacks.
template <typename Table, typename Enum>
const auto& EntryFor(const Table& table, Enum value) {
  const auto index = static_cast<size_t>(value);
  return table[index < table.size() ? index : 0];
}

std::optional<DataType> DataTypeOf(PrecisionType precision) {
  return EntryFor(Precisions(), precision).dtype;
}

size_t BytesNeeded(const Tensor::Contents& tensor, size_t element_size) {
  auto bytes = static_cast<int64_t>(element_size);
  for (const int64_t dim : tensor.shape) {
    if (dim < 0) tensor.Refuse("has the negative dimension " + std::to_string(dim));
    if (__builtin_mul_overflow(bytes, dim, &bytes)) tensor.Refuse("has too many elements");
  }
  return static_cast<size_t>(bytes);
}

void CheckRoom(const Tensor::Contents& tensor, size_t bytes) {
  if (bytes <= tensor.memory.size()) return;
  tensor.Refuse("needs " + std::to_string(bytes) + " bytes for its shape but has " +
                std::to_string(tensor.memory.size()) +
                (tensor.shared ? " of shared memory" : "; call mutable_data after Resize"));
}

}  // namespace

size_t PrecisionTypeLength(PrecisionType precision) {
  const std::optional<DataType> dtype = DataTypeOf(precision);
  return dtype ? oarlock::SizeOf(*dtype) : 0;
}

const std::string& PrecisionToStr(PrecisionType precision) {
  return EntryFor(Precisions(), precision).name;
}

const std::string& TargetToStr(TargetType target) {
  static const auto names = std::to_array<std::string>(
      {"unk", "host", "x86", "cuda", "arm", "opencl", "any", "fpga", "npu", "xpu", "bm", "mlu",
       "rknpu", "apu", "huawei_ascend_npu", "imagination_nna", "intel_fpga", "metal", "nnadapter"});
  return EntryFor(names, target);
}

void Tensor::Contents::Refuse(const std::string& problem) const {
  throw oarlock::Error(oarlock::ErrorCode::kInvalidInput, "tensor '" + name + "' " + problem);
}

oarlock::TensorView Tensor::Contents::View() const {
  if (!initialized) Refuse("has no data yet");
  // Only shared memory for a model that declares no types gets here without one.
  const DataType type = dtype.value_or(DataType::kFloat32);
  CheckRoom(*this, BytesNeeded(*this, oarlock::SizeOf(type)));
  return {type, memory.data(), shape, lod};
}

void Tensor::Contents::Assign(const oarlock::TensorView& tensor) {
  dtype = tensor.dtype();
  shape.assign(tensor.shape().begin(), tensor.shape().end());
  lod.assign(tensor.lod().begin(), tensor.lod().end());
  void* target = Reserve(oarlock::SizeOf(tensor.dtype()));
  std::copy(tensor.bytes().begin(), tensor.bytes().end(), static_cast<std::byte*>(target));
}

void* Tensor::Contents::Reserve(size_t element_size) {
  const size_t bytes = BytesNeeded(*this, element_size);
  if (!shared && bytes > owned.size()) {
    owned.resize(bytes);
    memory = owned;
  }
  CheckRoom(*this, bytes);
  initialized = true;
  return memory.data();
}

void Tensor::Resize(const shape_t& shape) { contents_->shape = shape; }

shape_t Tensor::shape() const { return contents_->shape; }

void Tensor::SetLoD(const lod_t& lod) {
  if (lod.size() > 1) {
    throw oarlock::Error(oarlock::ErrorCode::kUnsupported,
                         "tensor '" + contents_->name + "' was given " +
                             std::to_string(lod.size()) + " levels of LoD; only one is supported");
  }
  contents_->lod.clear();
  if (!lod.empty()) contents_->lod.assign(lod[0].begin(), lod[0].end());
}

lod_t Tensor::lod() const {
  if (contents_->lod.empty()) return {};
  return {std::vector<uint64_t>(contents_->lod.begin(), contents_->lod.end())};
}

void Tensor::SetPrecision(PrecisionType precision) { contents_->dtype = DataTypeOf(precision); }

PrecisionType Tensor::precision() const {
  const auto& all = Precisions();
  const auto* found = std::ranges::find(all, contents_->dtype, &Precision::dtype);
  return found == all.end() ? PrecisionType::kUnk : static_cast<PrecisionType>(found - all.begin());
}

bool Tensor::IsInitialized() const { return contents_->initialized; }

void Tensor::ShareExternalMemory(void* memory, size_t size, TargetType /*target*/) {
  if (memory == nullptr) contents_->Refuse("was given a null pointer to share");
  contents_->memory = {static_cast<std::byte*>(memory), size};
  contents_->shared = true;
  contents_->initialized = true;
}

const void* Tensor::Read(PrecisionType wanted) const {
  if (!contents_->initialized) return nullptr;
  const std::optional<DataType> type = DataTypeOf(wanted);
  if (type && contents_->dtype && type != contents_->dtype) {
    contents_->Refuse("holds " + std::string(NameOf(*contents_->dtype)) + ", not " +
                      std::string(NameOf(*type)));
  }
  return contents_->memory.data();
}

void* Tensor::Write(PrecisionType type, size_t element_size) const {
  void* memory = contents_->Reserve(element_size);
  // A type without a precision, such as the app's own for float16, keeps the one that was set.
  if (type != PrecisionType::kUnk) contents_->dtype = DataTypeOf(type);
  return memory;
}

void Tensor::CopyIn(PrecisionType type, size_t element_size, const void* source) {
  std::copy_n(static_cast<const std::byte*>(source), BytesNeeded(*contents_, element_size),
              static_cast<std::byte*>(Write(type, element_size)));
}

void Tensor::CopyOut(PrecisionType wanted, void* target) const {
  std::copy_n(static_cast<const std::byte*>(Read(wanted)), contents_->View().bytes().size(),
              static_cast<std::byte*>(target));
}

}  // namespace paddle::lite_api
