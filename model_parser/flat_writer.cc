#include "model_parser/flat_writer.h"

#include <algorithm>

#include "model_parser/base/checks.h"
#include "model_parser/base/name_order.h"
#include "model_parser/base/paddle_types.h"
#include "model_parser/readers.h"

namespace oarlock::parser {
namespace {

// A FlatBuffer holds less than 2 GiB, and past that its builder asserts.
constexpr size_t kLargestProgram = (size_t{1} << 31) - 1024;

class BoundedAllocator : public flatbuffers::DefaultAllocator {
 public:
  uint8_t* allocate(size_t size) override {
    if (size > kLargestProgram) Fail(ErrorCode::kLimit, "the program is too large to describe");
    return DefaultAllocator::allocate(size);
  }
};

BoundedAllocator bounded_allocator;  // It has no state.

constexpr size_t kKnownStrings = 4096;
constexpr size_t kKnownAttrs = 1024;

std::string_view TextOf(const flatbuffers::String& text) { return {text.c_str(), text.size()}; }

}  // namespace

FlatWriter::FlatWriter(const Limits& limits, size_t expected_size)
    : limits_(limits),
      builder_(std::clamp<size_t>(expected_size, 1024, size_t{64} << 20), &bounded_allocator) {}

void FlatWriter::ShareRepeats() {
  known_strings_.resize(kKnownStrings);
  known_attrs_.resize(kKnownAttrs);
}

template <typename T>
const T& FlatWriter::Written(flatbuffers::Offset<T> offset) {
  return *flatbuffers::GetTemporaryPointer(builder_, offset);
}

// The result must pass ReadFlatProgram(), since a snapshot holds it.
bool FlatWriter::TryShare(size_t unfolded_size) {
  if (UnfoldedSize() + unfolded_size > kMaxUnfolding * builder_.GetSize()) return false;
  shared_size_ += unfolded_size;
  return true;
}

bool FlatWriter::TryRepeatAttr(const Digest& encoding) {
  if (known_attrs_.empty()) return false;
  const KnownAttr& known = known_attrs_[encoding.low % kKnownAttrs];
  if (known.table.IsNull() || known.encoding != encoding || !TryShare(known.unfolded_size)) {
    return false;
  }
  attrs_.push_back(known.table);
  return true;
}

void FlatWriter::RememberAttr(const Digest& encoding, size_t unfolded_size) {
  // Scalars are tables, and the verifier bounds how many of those it visits.
  if (known_attrs_.empty() || Written(attrs_.back()).scalars() != nullptr) return;
  known_attrs_[encoding.low % kKnownAttrs] = {encoding, attrs_.back(), unfolded_size};
}

size_t FlatWriter::AddBlock(int32_t parent) {
  CheckLimit(blocks_.size() + 1, limits_.max_blocks, "the number of blocks", "max_blocks");
  blocks_.push_back({parent});
  return blocks_.size() - 1;
}

void FlatWriter::AddVar(size_t block, std::string_view name, VarKind kind, bool persistable,
                        const std::optional<TensorType>& tensor) {
  CheckLimit(++var_count_, limits_.max_variables, "the number of variables", "max_variables");
  flatbuffers::Offset<fb::LodTensor> dense;
  flatbuffers::Offset<fb::LodTensor> array;
  if (tensor) {
    const auto shaped = fb::CreateTensor(builder_, tensor->data_type, WriteNumbers(tensor->dims).o);
    (kind == VarKind::kTensorArray ? array : dense) =
        fb::CreateLodTensor(builder_, shaped, tensor->lod_level);
  }
  const auto type = fb::CreateVarType(builder_, ToPaddleKind(kind), dense, array);
  blocks_[block].vars.push_back(fb::CreateVar(builder_, WriteString(name), type, persistable));
}

void FlatWriter::AddOpVersion(std::string_view op_type, int32_t version) {
  const auto revision = fb::CreateRevision(builder_, version);
  op_versions_.push_back(fb::CreateOpVersion(builder_, WriteString(op_type), revision));
}

flatbuffers::Offset<flatbuffers::String> FlatWriter::WriteString(std::string_view text) {
  const auto write = [&] {
    return builder_.CreateString(text.empty() ? "" : text.data(), text.size());
  };
  if (known_strings_.empty()) return write();
  auto& known = known_strings_[DigestOf(AsBytes(text)).low % kKnownStrings];
  if (!TryShareString(known, text)) known = write();
  return known;
}

bool FlatWriter::TryShareString(flatbuffers::Offset<flatbuffers::String> known,
                                std::string_view text) {
  return !known.IsNull() && TextOf(Written(known)) == text && TryShare(text.size());
}

void FlatWriter::WriteLine(size_t line, std::string_view text) {
  if (line == lines_.size()) lines_.emplace_back();
  if (known_strings_.empty() || !TryShareString(lines_[line], text))
    lines_[line] = WriteString(text);
}

flatbuffers::Offset<fb::Slot> FlatWriter::WriteSlot(std::string_view name,
                                                    StringsOffset arguments) {
  return fb::CreateSlot(builder_, WriteString(name), arguments);
}

template <typename T>
flatbuffers::Offset<void> FlatWriter::WriteNumbers(std::span<const T> values) {
  const T none{};  // The builder passes its pointer to memcpy even when there is nothing to copy.
  return builder_.CreateVector(values.empty() ? &none : values.data(), values.size()).Union();
}

template <typename T>
void FlatWriter::AddNumber(std::string_view name, AttrType type, flatbuffers::voffset_t field,
                           T value) {
  const auto name_offset = WriteString(name);
  fb::AttrBuilder attr(builder_);
  // A value equal to the default would be left out, and -0.0 would come back as 0.0.
  builder_.ForceDefaults(true);
  builder_.AddElement<T>(field, value, T{});
  builder_.ForceDefaults(false);
  attr.add_name(name_offset);
  attr.add_type(static_cast<int32_t>(type));
  attrs_.push_back(attr.Finish());
}

void FlatWriter::AddField(std::string_view name, AttrType type, flatbuffers::voffset_t field,
                          flatbuffers::Offset<void> value) {
  const auto name_offset = WriteString(name);
  fb::AttrBuilder attr(builder_);
  builder_.AddOffset(field, value);
  attr.add_name(name_offset);
  attr.add_type(static_cast<int32_t>(type));
  attrs_.push_back(attr.Finish());
}

void FlatWriter::AddAttr(std::string_view name, int32_t value, AttrType type) {
  AddNumber(name, type, type == AttrType::kBlock ? fb::Attr::VT_BLOCK : fb::Attr::VT_I, value);
}

void FlatWriter::AddAttr(std::string_view name, int64_t value) {
  AddNumber(name, AttrType::kLong, fb::Attr::VT_L, value);
}

void FlatWriter::AddAttr(std::string_view name, float value) {
  AddNumber(name, AttrType::kFloat, fb::Attr::VT_F, value);
}

void FlatWriter::AddAttr(std::string_view name, double value) {
  AddNumber(name, AttrType::kFloat64, fb::Attr::VT_FLOAT64, value);
}

void FlatWriter::AddAttr(std::string_view name, bool value) {
  AddNumber(name, AttrType::kBoolean, fb::Attr::VT_B, static_cast<uint8_t>(value));
}

void FlatWriter::AddAttr(std::string_view name, std::string_view value, AttrType type) {
  AddField(name, type, fb::Attr::VT_S, WriteString(value).Union());
}

void FlatWriter::AddAttr(std::string_view name, std::span<const int32_t> values, AttrType type) {
  AddField(name, type, type == AttrType::kBlocks ? fb::Attr::VT_BLOCKS : fb::Attr::VT_INTS,
           WriteNumbers(values));
}

void FlatWriter::AddAttr(std::string_view name, std::span<const int64_t> values) {
  AddField(name, AttrType::kLongs, fb::Attr::VT_LONGS, WriteNumbers(values));
}

void FlatWriter::AddAttr(std::string_view name, std::span<const float> values) {
  AddField(name, AttrType::kFloats, fb::Attr::VT_FLOATS, WriteNumbers(values));
}

void FlatWriter::AddAttr(std::string_view name, std::span<const double> values) {
  AddField(name, AttrType::kFloat64s, fb::Attr::VT_FLOAT64S, WriteNumbers(values));
}

void FlatWriter::AddAttr(std::string_view name, const std::vector<bool>& values) {
  AddField(name, AttrType::kBooleans, fb::Attr::VT_BOOLS, builder_.CreateVector(values).Union());
}

void FlatWriter::AddAttr(std::string_view name, std::span<const Scalar> values, AttrType type) {
  Offsets<fb::Scalar> scalars;
  for (const Scalar& value : values) {
    int64_t integer = 0;
    std::complex<double> number;
    std::visit(
        [&]<typename T>(T held) {
          if constexpr (std::is_integral_v<T>) {
            integer = held;
          } else {
            number = held;
          }
        },
        value);
    scalars.push_back(fb::CreateScalar(builder_, static_cast<int32_t>(value.index()), integer,
                                       number.real(), number.imag()));
  }
  AddField(name, type, fb::Attr::VT_SCALARS, builder_.CreateVector(scalars).Union());
}

template <typename T>
void FlatWriter::SortByName(Offsets<T>& tables) {
  const auto name = [&](flatbuffers::Offset<T> table) { return TextOf(*Written(table).name()); };
  // Paddle writes an op's own attributes in order, and then those of its runtime.
  const auto rest = std::ranges::is_sorted_until(tables, kNameOrder, name);
  if (rest == tables.end()) return;
  if (!std::ranges::is_sorted(rest, tables.end(), kNameOrder, name)) {
    std::ranges::stable_sort(rest, tables.end(), kNameOrder, name);
  }
  std::ranges::inplace_merge(tables, rest, kNameOrder, name);
}

void FlatWriter::KeepLastAttrOfEachName() {
  SortByName(attrs_);
  const auto same_name = [&](auto a, auto b) {
    return TextOf(*Written(a).name()) == TextOf(*Written(b).name());
  };
  attrs_.erase(attrs_.begin(), std::unique(attrs_.rbegin(), attrs_.rend(), same_name).base());
}

template <typename T>
auto FlatWriter::WriteSorted(Offsets<T>& tables) {
  SortByName(tables);
  const auto vector = builder_.CreateVector(tables);
  tables.clear();
  return vector;
}

void FlatWriter::EndOp(size_t block, std::string_view type) {
  CheckLimit(++op_count_, limits_.max_ops, "the number of ops", "max_ops");
  const auto inputs = WriteSorted(inputs_);
  const auto outputs = WriteSorted(outputs_);
  const auto attrs = WriteSorted(attrs_);
  blocks_[block].ops.push_back(fb::CreateOp(builder_, WriteString(type), inputs, outputs, attrs));
}

Bytes FlatWriter::Finish(int64_t version) {
  Offsets<fb::Block> blocks;
  for (const Block& block : blocks_) {
    const auto vars = builder_.CreateVector(block.vars);
    const auto ops = builder_.CreateVector(block.ops);
    blocks.push_back(
        fb::CreateBlock(builder_, static_cast<int32_t>(blocks.size()), block.parent, vars, ops));
  }
  const auto block_list = builder_.CreateVector(blocks);
  const auto op_versions = fb::CreateOpVersions(builder_, builder_.CreateVector(op_versions_));
  builder_.Finish(
      fb::CreateProgram(builder_, block_list, fb::CreateVersion(builder_, version), op_versions));
  const auto buffer = std::make_shared<flatbuffers::DetachedBuffer>(builder_.Release());
  return {std::as_bytes(std::span(buffer->data(), buffer->size())), buffer};
}

}  // namespace oarlock::parser
