#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model_parser/base/bytes.h"
#include "model_parser/base/digest.h"
#include "oarlock/descriptors.h"
#include "oarlock/limits.h"
#include "schema/program_generated.h"

namespace oarlock::parser {

struct TensorType {
  int32_t data_type;  // Paddle's code.
  std::span<const int64_t> dims;
  int32_t lod_level = 0;
};

// Writes the FlatBuffer that the descriptors view, in a form that Paddle-Lite also reads. An op is
// its slots and attributes, in any order, and then EndOp. Blocks may be filled in any order.
class FlatWriter {
 public:
  FlatWriter(const Limits& limits, size_t expected_size);

  // From now on, a text or an encoded attribute that comes again is as a rule not written again.
  // Nine tenths of a program can be the same few lines of Python's call stack.
  void ShareRepeats();

  size_t AddBlock(int32_t parent);
  void SetParent(size_t block, int32_t parent) { blocks_[block].parent = parent; }
  void AddVar(size_t block, std::string_view name, VarKind kind, bool persistable,
              const std::optional<TensorType>& tensor);
  void AddOpVersion(std::string_view op_type, int32_t version);

  template <typename Strings>
  void AddInput(std::string_view slot, const Strings& arguments) {
    inputs_.push_back(WriteSlot(slot, WriteStrings(arguments)));
  }
  template <typename Strings>
  void AddOutput(std::string_view slot, const Strings& arguments) {
    outputs_.push_back(WriteSlot(slot, WriteStrings(arguments)));
  }

  void AddAttr(std::string_view name, int32_t value, AttrType type = AttrType::kInt);
  void AddAttr(std::string_view name, int64_t value);
  void AddAttr(std::string_view name, float value);
  void AddAttr(std::string_view name, double value);
  void AddAttr(std::string_view name, bool value);
  void AddAttr(std::string_view name, std::string_view value, AttrType type = AttrType::kString);
  void AddAttr(std::string_view name, std::span<const int32_t> values,
               AttrType type = AttrType::kInts);
  void AddAttr(std::string_view name, std::span<const int64_t> values);
  void AddAttr(std::string_view name, std::span<const float> values);
  void AddAttr(std::string_view name, std::span<const double> values);
  void AddAttr(std::string_view name, const std::vector<bool>& values);
  void AddAttr(std::string_view name, std::span<const Scalar> values,
               AttrType type = AttrType::kScalars);
  template <typename Strings>
  void AddStringsAttr(std::string_view name, const Strings& values,
                      AttrType type = AttrType::kStrings) {
    // As a rule this is Python's call stack, which starts as that of the op before did.
    size_t line = 0;
    for (const std::string_view text : values) WriteLine(line++, text);
    lines_.resize(line);
    AddField(name, type, fb::Attr::VT_STRINGS, builder_.CreateVector(lines_).Union());
  }

  // `add()` adds the one attribute that `encoding` stands for. It is not called for a repeat.
  template <typename Add>
  void AddEncodedAttr(std::string_view encoding, const Add& add) {
    const Digest digest = DigestOf(AsBytes(encoding));
    if (TryRepeatAttr(digest)) return;
    const size_t before = UnfoldedSize();
    add();
    RememberAttr(digest, UnfoldedSize() - before);
  }
  void KeepLastAttrOfEachName();

  void EndOp(size_t block, std::string_view type);
  Bytes Finish(int64_t version);

 private:
  template <typename T>
  using Offsets = std::vector<flatbuffers::Offset<T>>;
  using StringsOffset =
      flatbuffers::Offset<flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>>;

  struct Block {
    int32_t parent;
    Offsets<fb::Var> vars;
    Offsets<fb::Op> ops;
  };

  struct KnownAttr {
    Digest encoding;
    flatbuffers::Offset<fb::Attr> table;
    size_t unfolded_size = 0;
  };

  size_t UnfoldedSize() const { return builder_.GetSize() + shared_size_; }
  bool TryShare(size_t unfolded_size);
  bool TryRepeatAttr(const Digest& encoding);
  void RememberAttr(const Digest& encoding, size_t unfolded_size);
  template <typename T>
  const T& Written(flatbuffers::Offset<T> offset);
  template <typename T>
  void SortByName(Offsets<T>& tables);

  template <typename Strings>
  StringsOffset WriteStrings(const Strings& strings) {
    strings_.clear();
    for (const std::string_view text : strings) strings_.push_back(WriteString(text));
    return builder_.CreateVector(strings_);
  }
  flatbuffers::Offset<flatbuffers::String> WriteString(std::string_view text);
  bool TryShareString(flatbuffers::Offset<flatbuffers::String> known, std::string_view text);
  void WriteLine(size_t line, std::string_view text);
  flatbuffers::Offset<fb::Slot> WriteSlot(std::string_view name, StringsOffset arguments);
  template <typename T>
  auto WriteSorted(Offsets<T>& tables);
  template <typename T>
  flatbuffers::Offset<void> WriteNumbers(std::span<const T> values);
  template <typename T>
  void AddNumber(std::string_view name, AttrType type, flatbuffers::voffset_t field, T value);
  void AddField(std::string_view name, AttrType type, flatbuffers::voffset_t field,
                flatbuffers::Offset<void> value);

  Limits limits_;
  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Block> blocks_;
  uint64_t op_count_ = 0;
  uint64_t var_count_ = 0;
  Offsets<fb::OpVersion> op_versions_;
  Offsets<fb::Slot> inputs_;
  Offsets<fb::Slot> outputs_;
  Offsets<fb::Attr> attrs_;
  Offsets<flatbuffers::String> strings_;
  Offsets<flatbuffers::String> lines_;  // Of the latest attribute that is a list of strings.
  // By hash, the latest of each. They are empty unless repeats are shared.
  Offsets<flatbuffers::String> known_strings_;
  std::vector<KnownAttr> known_attrs_;
  size_t shared_size_ = 0;  // What sharing has saved.
};

}  // namespace oarlock::parser
