// Read-only views of a model's program and weights, the same for every file format.
//
// A descriptor, and every string, span and range that it hands out, points into the model and lasts
// as long as any copy of that model. Descriptors are cheap to copy and safe to share between
// threads, and their look-ups allocate nothing.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "oarlock/data_type.h"
#include "oarlock/desc_range.h"
#include "oarlock/export.h"

namespace oarlock {

// The values are those stored in Paddle's files.
enum class AttrType {
  kInt = 0,
  kFloat = 1,
  kString = 2,
  kInts = 3,
  kFloats = 4,
  kStrings = 5,
  kBoolean = 6,
  kBooleans = 7,
  kBlock = 8,
  kLong = 9,
  kBlocks = 10,
  kLongs = 11,
  kFloat64s = 12,
  kVar = 13,
  kVars = 14,
  kFloat64 = 15,
  kScalar = 16,
  kScalars = 17,
};

// Paddle's spelling: "INT", "FLOATS".
OARLOCK_API std::string_view NameOf(AttrType type);

// A number that carries its own type.
using Scalar = std::variant<bool, int64_t, double, std::complex<double>>;

namespace detail {
template <>
OARLOCK_API Scalar MakeDesc<Scalar>(const void* table);
}  // namespace detail

// Maps the T of GetAttr<T> to the view that it returns.
//
//   T                      reads             as
//   int32_t                INT, BLOCK        itself, as do int64_t (LONG), float (FLOAT),
//                                            double (FLOAT64), bool (BOOLEAN) and Scalar (SCALAR)
//   std::string            STRING, VAR       std::string_view
//   std::vector<int32_t>   INTS, BLOCKS      std::span<const int32_t>, and likewise for LONGS,
//                                            FLOATS, FLOAT64S and BOOLEANS
//   std::vector<string>    STRINGS, VARS     DescRange<std::string_view>
//   std::vector<Scalar>    SCALARS           DescRange<Scalar>
template <typename T>
struct AttrTraits {
  using View = T;
};
template <>
struct AttrTraits<std::string> {
  using View = std::string_view;
};
template <typename T>
struct AttrTraits<std::vector<T>> {
  using View = std::span<const T>;
};
template <>
struct AttrTraits<std::vector<std::string>> {
  using View = DescRange<std::string_view>;
};
template <>
struct AttrTraits<std::vector<Scalar>> {
  using View = DescRange<Scalar>;
};
template <typename T>
using AttrView = typename AttrTraits<T>::View;

class OARLOCK_API AttrDesc {
 public:
  std::string_view name() const;
  AttrType type() const;

  // Whether Get<T> reads this attribute's type. No value is ever converted.
  template <typename T>
  bool Is() const;
  // A wrong T is an Error. An absent string or list is empty.
  template <typename T>
  AttrView<T> Get() const;

  // Calls `visitor` with the view that fits the attribute's type.
  template <typename Visitor>
  decltype(auto) Visit(Visitor&& visitor) const;

 private:
  friend struct detail::DescAccess;
  explicit AttrDesc(const void* table) : table_(table) {}
  const void* table_;
};

// One named input or output of an op, such as "Filter", and the variables bound to it.
class OARLOCK_API SlotDesc {
 public:
  std::string_view name() const;
  DescRange<std::string_view> arguments() const;

 private:
  friend struct detail::DescAccess;
  explicit SlotDesc(const void* table) : table_(table) {}
  const void* table_;
};

class OARLOCK_API OpDesc {
 public:
  std::string_view type() const;

  DescRange<SlotDesc> inputs() const;
  DescRange<SlotDesc> outputs() const;
  // The variables bound to a slot; none if the op lacks the slot.
  DescRange<std::string_view> Input(std::string_view slot) const;
  DescRange<std::string_view> Output(std::string_view slot) const;

  // In the order of GetAttr's index. No two have the same name.
  DescRange<AttrDesc> attrs() const;
  std::optional<AttrDesc> FindAttr(std::string_view name) const;
  bool HasAttr(std::string_view name) const { return FindAttr(name).has_value(); }

  // A missing name, an index out of range or a wrong T is an Error that names the op and the
  // attribute. See AttrTraits for the choices of T.
  AttrType GetAttrType(std::string_view name) const;
  AttrType GetAttrType(size_t index) const;
  template <typename T>
  AttrView<T> GetAttr(std::string_view name) const;
  template <typename T>
  AttrView<T> GetAttr(size_t index) const;
  // Returns `fallback` if the attribute is missing. A wrong T is still an Error.
  template <typename T>
  AttrView<T> GetAttr(std::string_view name, AttrView<T> fallback) const;

 private:
  friend struct detail::DescAccess;
  explicit OpDesc(const void* table) : table_(table) {}
  const void* table_;
};

enum class VarKind { kTensor, kTensorArray, kFeed, kFetch, kStepScopes, kOther };

// A variable as the file declares it. In a .nb file the type and shape can be stale, and in the
// oldest (nb0) they are never given; for a weight, its ParamDesc is the truth.
class OARLOCK_API VarDesc {
 public:
  std::string_view name() const;
  VarKind kind() const;
  bool persistable() const;
  // Of a tensor, or of a tensor array's elements. Absent also if DataType lacks the type.
  std::optional<DataType> dtype() const;
  // A dimension that is not known is negative.
  std::optional<std::span<const int64_t>> shape() const;
  int32_t lod_level() const;

 private:
  friend struct detail::DescAccess;
  explicit VarDesc(const void* table) : table_(table) {}
  const void* table_;
};

class OARLOCK_API BlockDesc {
 public:
  size_t index() const { return index_; }
  // The block whose op runs this one. Its index is lower. Block 0 and unused blocks have none.
  std::optional<size_t> parent() const { return parent_; }
  DescRange<OpDesc> ops() const;
  // As stored: in no order, and an nb0 file may repeat a name.
  DescRange<VarDesc> vars() const;
  // Looks in this block alone, in logarithmic time.
  std::optional<VarDesc> FindVar(std::string_view name) const;

 private:
  friend struct detail::DescAccess;
  BlockDesc(const void* table, size_t index, std::optional<size_t> parent,
            std::span<const VarDesc> vars_by_name)
      : table_(table), index_(index), parent_(parent), vars_by_name_(vars_by_name) {}
  const void* table_;
  size_t index_;
  std::optional<size_t> parent_;
  std::span<const VarDesc> vars_by_name_;
};

class OARLOCK_API ProgramDesc {
 public:
  // At least one. Block 0 is the model's body, and the others belong to its control flow.
  std::span<const BlockDesc> blocks() const { return blocks_; }
  // An index out of range is an Error.
  BlockDesc block(size_t index) const;
  // The writer's version number: 2006002 for PaddlePaddle 2.6.2, the format version of a JSON
  // model, and 0 if the file has none.
  int64_t version() const;
  // The revision of an op's definition that the writer knew, or 0.
  int32_t OpVersion(std::string_view op_type) const;

 private:
  friend struct detail::DescAccess;
  ProgramDesc(const void* table, std::span<const BlockDesc> blocks)
      : table_(table), blocks_(blocks) {}
  const void* table_;
  std::span<const BlockDesc> blocks_;
};

namespace parser {
class LazyFile;
}

// A weight. The model owns its ParamDescs, and hands out references.
class ParamDesc {
 public:
  std::string_view name() const { return name_; }
  DataType dtype() const { return dtype_; }
  std::span<const int64_t> shape() const { return shape_; }
  // The offsets of each level of sequences. Nearly always empty.
  std::span<const std::vector<int64_t>> lod() const { return lod_; }
  size_t byte_size() const { return bytes_.size(); }
  // Exactly the elements that `shape` counts. They are not aligned, so copy them out with memcpy;
  // and a bool is any byte, true unless zero. The first call reads them from the file, and the
  // model then keeps them. It is an Error if the file has changed since it was opened.
  OARLOCK_API std::span<const std::byte> bytes() const;
  // Writes the same bytes to `destination`, and leaves no copy in the model.
  OARLOCK_API void CopyTo(void* destination) const;

 private:
  friend struct detail::DescAccess;
  friend void CopyPart(const ParamDesc& param, size_t offset, size_t size, void* destination);
  ParamDesc(std::string_view name, DataType dtype, std::vector<int64_t> shape,
            std::vector<std::vector<int64_t>> lod, std::span<const std::byte> bytes,
            const parser::LazyFile* lazy_file)
      : name_(name),
        dtype_(dtype),
        shape_(std::move(shape)),
        lod_(std::move(lod)),
        bytes_(bytes),
        lazy_file_(lazy_file) {}
  std::string_view name_;
  DataType dtype_;
  std::vector<int64_t> shape_;
  std::vector<std::vector<int64_t>> lod_;
  std::span<const std::byte> bytes_;
  const parser::LazyFile* lazy_file_;  // Null if the bytes are in memory.
};

template <typename Visitor>
decltype(auto) AttrDesc::Visit(Visitor&& visitor) const {
  switch (type()) {
    case AttrType::kInt:
    case AttrType::kBlock:
      return visitor(Get<int32_t>());
    case AttrType::kLong:
      return visitor(Get<int64_t>());
    case AttrType::kFloat:
      return visitor(Get<float>());
    case AttrType::kFloat64:
      return visitor(Get<double>());
    case AttrType::kBoolean:
      return visitor(Get<bool>());
    case AttrType::kString:
    case AttrType::kVar:
      return visitor(Get<std::string>());
    case AttrType::kScalar:
      return visitor(Get<Scalar>());
    case AttrType::kInts:
    case AttrType::kBlocks:
      return visitor(Get<std::vector<int32_t>>());
    case AttrType::kLongs:
      return visitor(Get<std::vector<int64_t>>());
    case AttrType::kFloats:
      return visitor(Get<std::vector<float>>());
    case AttrType::kFloat64s:
      return visitor(Get<std::vector<double>>());
    case AttrType::kBooleans:
      return visitor(Get<std::vector<bool>>());
    case AttrType::kStrings:
    case AttrType::kVars:
      return visitor(Get<std::vector<std::string>>());
    case AttrType::kScalars:
      break;
  }
  return visitor(Get<std::vector<Scalar>>());
}

}  // namespace oarlock
