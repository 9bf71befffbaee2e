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

void Tensor::Resize(const shape_t& shape) { contents_->shape = shape; }

shape_t Tensor::shape() const { return contents_->shape; }

void Tensor::SetLoD(const lod_t& lod) { contents_->SetLod(lod); }

lod_t Tensor::lod() const { return contents_->Lod<uint64_t>(); }

void Tensor::SetPrecision(PrecisionType precision) { contents_->dtype = DataTypeOf(precision); }

PrecisionType Tensor::precision() const {
  const auto& all = Precisions();
  const auto found = std::ranges::find(all, contents_->dtype, &Precision::dtype);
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
  if (const std::optional<DataType> type = DataTypeOf(wanted)) contents_->Expect(*type);
  return contents_->memory.data();
}

void* Tensor::Write(PrecisionType type, size_t element_size) const {
  void* memory = contents_->Reserve(element_size);
  // A type without a precision, such as the app's own for float16, keeps the one that was set.
  if (type != PrecisionType::kUnk) contents_->dtype = DataTypeOf(type);
  return memory;
}

void Tensor::CopyIn(PrecisionType type, size_t element_size, const void* source) {
  std::copy_n(static_cast<const std::byte*>(source), contents_->BytesNeeded(element_size),
              static_cast<std::byte*>(Write(type, element_size)));
}

void Tensor::CopyOut(PrecisionType wanted, void* target) const {
  std::copy_n(static_cast<const std::byte*>(Read(wanted)), contents_->View().bytes().size(),
              static_cast<std::byte*>(target));
}

}  // namespace paddle::lite_api
