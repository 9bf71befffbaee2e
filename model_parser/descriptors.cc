#include "oarlock/descriptors.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "model_parser/base/fail.h"
#include "model_parser/base/paddle_types.h"
#include "schema/program_generated.h"

namespace oarlock {
namespace {

using detail::DescAccess;

template <typename Table>
const Table& As(const void* table) {
  return *static_cast<const Table*>(table);
}

std::string_view Text(const flatbuffers::String* text) {
  return text ? std::string_view(text->c_str(), text->size()) : std::string_view();
}

template <typename T, typename Vector>
DescRange<T> Range(const Vector* vector) {
  if (!vector) return {};
  return DescAccess::Make<DescRange<T>>(reinterpret_cast<const uint32_t*>(vector->Data()),
                                        size_t{vector->size()});
}

// An empty vector need not be aligned for its elements.
template <typename T, typename Vector>
std::span<const T> Span(const Vector* vector) {
  if (!vector || vector->size() == 0) return {};
  return {reinterpret_cast<const T*>(vector->Data()), vector->size()};
}

template <typename T>
std::optional<T> FindNamed(DescRange<T> range, std::string_view name) {
  for (const T item : range) {
    if (item.name() == name) return item;
  }
  return std::nullopt;
}

DescRange<std::string_view> Arguments(DescRange<SlotDesc> slots, std::string_view name) {
  const auto slot = FindNamed(slots, name);
  return slot ? slot->arguments() : DescRange<std::string_view>();
}

// Which attribute types GetAttr<T> reads, and how.
template <typename T>
struct Field;

#define OARLOCK_FIELD(T, type, other_type, expression)                   \
  template <>                                                            \
  struct Field<T> {                                                      \
    static constexpr AttrType kType = AttrType::type;                    \
    static constexpr AttrType kOtherType = AttrType::other_type;         \
    static AttrView<T> Read(const fb::Attr& attr) { return expression; } \
  }

bool Has(const fb::Attr& attr, AttrType type) { return attr.type() == static_cast<int32_t>(type); }

OARLOCK_FIELD(int32_t, kInt, kBlock, Has(attr, kType) ? attr.i() : attr.block());
OARLOCK_FIELD(int64_t, kLong, kLong, attr.l());
OARLOCK_FIELD(float, kFloat, kFloat, attr.f());
OARLOCK_FIELD(double, kFloat64, kFloat64, attr.float64());
OARLOCK_FIELD(bool, kBoolean, kBoolean, attr.b());
OARLOCK_FIELD(std::string, kString, kVar, Text(attr.s()));
OARLOCK_FIELD(Scalar, kScalar, kScalar, Range<Scalar>(attr.scalars()).front());
OARLOCK_FIELD(std::vector<int32_t>, kInts, kBlocks,
              Span<int32_t>(Has(attr, kType) ? attr.ints() : attr.blocks()));
OARLOCK_FIELD(std::vector<int64_t>, kLongs, kLongs, Span<int64_t>(attr.longs()));
OARLOCK_FIELD(std::vector<float>, kFloats, kFloats, Span<float>(attr.floats()));
OARLOCK_FIELD(std::vector<double>, kFloat64s, kFloat64s, Span<double>(attr.float64s()));
OARLOCK_FIELD(std::vector<bool>, kBooleans, kBooleans, Span<bool>(attr.bools()));
OARLOCK_FIELD(std::vector<std::string>, kStrings, kVars, Range<std::string_view>(attr.strings()));
OARLOCK_FIELD(std::vector<Scalar>, kScalars, kScalars, Range<Scalar>(attr.scalars()));

AttrDesc RequireAttr(OpDesc op, std::string_view name) {
  const auto attr = op.FindAttr(name);
  if (!attr) Fail(ErrorCode::kInvalidModel, "op {} has no attribute '{}'", op.type(), name);
  return *attr;
}

AttrDesc RequireAttr(OpDesc op, size_t index) {
  if (index >= op.attrs().size()) {
    Fail(ErrorCode::kInvalidInput, "op {} has no attribute {}: it has {} in all", op.type(), index,
         op.attrs().size());
  }
  return op.attrs()[index];
}

[[noreturn]] void FailOnAttrType(OpDesc op, AttrDesc attr, AttrType wanted) {
  Fail(ErrorCode::kInvalidModel, "op {}: attribute '{}' is {}, not {}", op.type(), attr.name(),
       NameOf(attr.type()), NameOf(wanted));
}

template <typename T>
AttrView<T> ValueOf(OpDesc op, AttrDesc attr) {
  if (!attr.Is<T>()) FailOnAttrType(op, attr, Field<T>::kType);
  return attr.Get<T>();
}

const fb::LodTensor* TensorOf(const void* var) {
  const fb::VarType& type = *As<fb::Var>(var).type();
  const VarKind kind = FromPaddleKind(type.kind());
  if (kind == VarKind::kTensor || kind == VarKind::kOther) return type.lod_tensor();
  return kind == VarKind::kTensorArray ? type.tensor_array() : nullptr;
}

}  // namespace

std::string_view NameOf(AttrType type) {
  constexpr std::array<std::string_view, 18> kNames = {
      "INT",      "FLOAT",    "STRING", "INTS",    "FLOATS", "STRINGS",
      "BOOLEAN",  "BOOLEANS", "BLOCK",  "LONG",    "BLOCKS", "LONGS",
      "FLOAT64S", "VAR",      "VARS",   "FLOAT64", "SCALAR", "SCALARS"};
  const auto index = static_cast<size_t>(type);
  return index < kNames.size() ? kNames[index] : "unknown";
}

template <>
Scalar detail::MakeDesc<Scalar>(const void* table) {
  const auto& scalar = As<fb::Scalar>(table);
  switch (scalar.kind()) {
    case 0:
      return scalar.integer() != 0;
    case 1:
      return scalar.integer();
    case 2:
      return scalar.real();
    default:
      return std::complex<double>(scalar.real(), scalar.imaginary());
  }
}

std::string_view AttrDesc::name() const { return Text(As<fb::Attr>(table_).name()); }

AttrType AttrDesc::type() const { return static_cast<AttrType>(As<fb::Attr>(table_).type()); }

template <typename T>
bool AttrDesc::Is() const {
  return type() == Field<T>::kType || type() == Field<T>::kOtherType;
}

template <typename T>
AttrView<T> AttrDesc::Get() const {
  if (!Is<T>()) {
    Fail(ErrorCode::kInvalidModel, "attribute '{}' is {}, not {}", name(), NameOf(type()),
         NameOf(Field<T>::kType));
  }
  return Field<T>::Read(As<fb::Attr>(table_));
}

std::string_view SlotDesc::name() const { return Text(As<fb::Slot>(table_).name()); }

DescRange<std::string_view> SlotDesc::arguments() const {
  return Range<std::string_view>(As<fb::Slot>(table_).arguments());
}

std::string_view OpDesc::type() const { return Text(As<fb::Op>(table_).type()); }

DescRange<SlotDesc> OpDesc::inputs() const { return Range<SlotDesc>(As<fb::Op>(table_).inputs()); }

DescRange<SlotDesc> OpDesc::outputs() const {
  return Range<SlotDesc>(As<fb::Op>(table_).outputs());
}

DescRange<std::string_view> OpDesc::Input(std::string_view slot) const {
  return Arguments(inputs(), slot);
}

DescRange<std::string_view> OpDesc::Output(std::string_view slot) const {
  return Arguments(outputs(), slot);
}

DescRange<AttrDesc> OpDesc::attrs() const { return Range<AttrDesc>(As<fb::Op>(table_).attrs()); }

std::optional<AttrDesc> OpDesc::FindAttr(std::string_view name) const {
  return FindNamed(attrs(), name);
}

AttrType OpDesc::GetAttrType(std::string_view name) const {
  return RequireAttr(*this, name).type();
}

AttrType OpDesc::GetAttrType(size_t index) const { return RequireAttr(*this, index).type(); }

template <typename T>
AttrView<T> OpDesc::GetAttr(std::string_view name) const {
  return ValueOf<T>(*this, RequireAttr(*this, name));
}

template <typename T>
AttrView<T> OpDesc::GetAttr(size_t index) const {
  return ValueOf<T>(*this, RequireAttr(*this, index));
}

template <typename T>
AttrView<T> OpDesc::GetAttr(std::string_view name, AttrView<T> fallback) const {
  const auto attr = FindAttr(name);
  return attr ? ValueOf<T>(*this, *attr) : fallback;
}

#define OARLOCK_INSTANTIATE(T)                                                 \
  template OARLOCK_API bool AttrDesc::Is<T>() const;                           \
  template OARLOCK_API AttrView<T> AttrDesc::Get<T>() const;                   \
  template OARLOCK_API AttrView<T> OpDesc::GetAttr<T>(std::string_view) const; \
  template OARLOCK_API AttrView<T> OpDesc::GetAttr<T>(size_t) const;           \
  template OARLOCK_API AttrView<T> OpDesc::GetAttr<T>(std::string_view, AttrView<T>) const
#define OARLOCK_INSTANTIATE_WITH_LIST(T) \
  OARLOCK_INSTANTIATE(T);                \
  OARLOCK_INSTANTIATE(std::vector<T>)

OARLOCK_INSTANTIATE_WITH_LIST(int32_t);
OARLOCK_INSTANTIATE_WITH_LIST(int64_t);
OARLOCK_INSTANTIATE_WITH_LIST(float);
OARLOCK_INSTANTIATE_WITH_LIST(double);
OARLOCK_INSTANTIATE_WITH_LIST(bool);
OARLOCK_INSTANTIATE_WITH_LIST(std::string);
OARLOCK_INSTANTIATE_WITH_LIST(Scalar);

std::string_view VarDesc::name() const { return Text(As<fb::Var>(table_).name()); }

VarKind VarDesc::kind() const { return FromPaddleKind(As<fb::Var>(table_).type()->kind()); }

bool VarDesc::persistable() const { return As<fb::Var>(table_).persistable(); }

std::optional<DataType> VarDesc::dtype() const {
  const fb::LodTensor* tensor = TensorOf(table_);
  return tensor ? FindPaddleType(tensor->tensor()->data_type()) : std::nullopt;
}

std::optional<std::span<const int64_t>> VarDesc::shape() const {
  const fb::LodTensor* tensor = TensorOf(table_);
  if (!tensor) return std::nullopt;
  return Span<int64_t>(tensor->tensor()->dims());
}

int32_t VarDesc::lod_level() const {
  const fb::LodTensor* tensor = TensorOf(table_);
  return tensor ? tensor->lod_level() : 0;
}

DescRange<OpDesc> BlockDesc::ops() const { return Range<OpDesc>(As<fb::Block>(table_).ops()); }

DescRange<VarDesc> BlockDesc::vars() const { return Range<VarDesc>(As<fb::Block>(table_).vars()); }

std::optional<VarDesc> BlockDesc::FindVar(std::string_view name) const {
  const auto found = std::ranges::lower_bound(vars_by_name_, name, {}, &VarDesc::name);
  if (found == vars_by_name_.end() || found->name() != name) return std::nullopt;
  return *found;
}

BlockDesc ProgramDesc::block(size_t index) const {
  if (index >= blocks_.size()) {
    Fail(ErrorCode::kInvalidInput, "there is no block {}: the program has {} in all", index,
         blocks_.size());
  }
  return blocks_[index];
}

int64_t ProgramDesc::version() const {
  const fb::Version* version = As<fb::Program>(table_).version();
  return version ? version->version() : 0;
}

int32_t ProgramDesc::OpVersion(std::string_view op_type) const {
  const fb::OpVersions* versions = As<fb::Program>(table_).op_versions();
  if (!versions || !versions->ops()) return 0;
  for (const fb::OpVersion* op : *versions->ops()) {
    if (Text(op->op_type()) == op_type) return op->revision()->version();
  }
  return 0;
}

}  // namespace oarlock
