// Paddle-Lite's first encoding (nb0): every field in order, none optional.
#include "model_parser/base/checks.h"
#include "model_parser/flat_writer.h"
#include "model_parser/readers.h"

namespace oarlock::parser {
namespace {

constexpr size_t kCountSize = sizeof(uint64_t);

// The encoding has its own numbers for kinds and for the later element types.
VarKind KindOf(int32_t code) {
  switch (code) {
    case 10:
      return VarKind::kTensor;
    case 12:
      return VarKind::kFeed;
    case 13:
      return VarKind::kFetch;
    case 14:
      return VarKind::kStepScopes;
    case 16:
      return VarKind::kTensorArray;
    default:
      return VarKind::kOther;
  }
}

int32_t PaddleTypeOf(int32_t code) {
  if (code < 0 || code > 9) Invalid("{} is not the code of an element type", code);
  return code < 7 ? code : code + 12;
}

template <typename T>
ByteSpan TakeList(ByteReader& reader) {
  return reader.Take(reader.ReadCount(sizeof(T)) * sizeof(T));
}

std::string_view ReadText(ByteReader& reader) { return AsText(TakeList<char>(reader)); }

std::vector<std::string_view> ReadTexts(ByteReader& reader) {
  std::vector<std::string_view> texts(reader.ReadCount(kCountSize));
  for (std::string_view& text : texts) text = ReadText(reader);
  return texts;
}

// Calls `read_item` once for each item of a list of structures.
template <typename ReadItem>
void ForEach(ByteReader& reader, ReadItem read_item) {
  for (size_t count = reader.ReadCount(kCountSize); count > 0; --count) read_item();
}

// Converters left a variable's type and shape unset, so they are passed over.
void ReadVar(ByteReader& reader, FlatWriter& writer, size_t block) {
  const auto skip_tensor = [&] {
    reader.Read<int32_t>();
    TakeList<int64_t>(reader);
  };
  const auto skip_lod_tensor = [&] {
    skip_tensor();
    reader.Read<int32_t>();
  };
  const std::string_view name = ReadText(reader);
  const VarKind kind = KindOf(reader.Read<int32_t>());
  skip_tensor();
  skip_lod_tensor();
  skip_lod_tensor();
  ForEach(reader, skip_lod_tensor);
  TakeList<int32_t>(reader);
  writer.AddVar(block, name, kind, reader.Read<uint8_t>() != 0, std::nullopt);
}

void ReadAttr(ByteReader& reader, FlatWriter& writer) {
  const std::string_view name = ReadText(reader);
  const auto type = static_cast<AttrType>(reader.Read<int32_t>());
  const auto integer = reader.Read<int32_t>();
  const auto real = reader.Read<float>();
  const std::string_view text = ReadText(reader);
  const ByteSpan integers = TakeList<int32_t>(reader);
  const ByteSpan reals = TakeList<float>(reader);
  const std::vector<std::string_view> texts = ReadTexts(reader);
  const bool flag = reader.Read<uint8_t>() != 0;
  const std::string_view flags = ReadText(reader);
  const auto block = reader.Read<int32_t>();
  const auto wide = reader.Read<int64_t>();
  const ByteSpan blocks = TakeList<int32_t>(reader);
  const ByteSpan wides = TakeList<int64_t>(reader);
  switch (type) {
    case AttrType::kInt:
      return writer.AddAttr(name, integer);
    case AttrType::kFloat:
      return writer.AddAttr(name, real);
    case AttrType::kString:
      return writer.AddAttr(name, text);
    case AttrType::kInts:
      return writer.AddAttr(name, ToNumbers<int32_t>(integers));
    case AttrType::kFloats:
      return writer.AddAttr(name, ToNumbers<float>(reals));
    case AttrType::kStrings:
      return writer.AddStringsAttr(name, texts);
    case AttrType::kBoolean:
      return writer.AddAttr(name, flag);
    case AttrType::kBooleans:
      return writer.AddAttr(name, std::vector<bool>(flags.begin(), flags.end()));
    case AttrType::kBlock:
      return writer.AddAttr(name, block, type);
    case AttrType::kLong:
      return writer.AddAttr(name, wide);
    case AttrType::kBlocks:
      return writer.AddAttr(name, ToNumbers<int32_t>(blocks), type);
    case AttrType::kLongs:
      return writer.AddAttr(name, ToNumbers<int64_t>(wides));
    default:
      Invalid("attribute '{}' has the unknown type {}", name, static_cast<int32_t>(type));
  }
}

void ReadOp(ByteReader& reader, FlatWriter& writer, size_t block) {
  const std::string_view type = ReadText(reader);
  ForEach(reader, [&] {
    const std::string_view slot = ReadText(reader);
    writer.AddInput(slot, ReadTexts(reader));
  });
  ForEach(reader, [&] {
    const std::string_view slot = ReadText(reader);
    writer.AddOutput(slot, ReadTexts(reader));
  });
  ForEach(reader, [&] { ReadAttr(reader, writer); });
  reader.Read<uint8_t>();  // Whether the op is a target of training.
  writer.EndOp(block, type);
}

ParamDesc ReadParam(ByteReader& reader, const Limits& limits) {
  const std::string_view name = ReadText(reader);
  reader.Take(sizeof(uint32_t) + sizeof(uint64_t));  // A version, and the number of LoD levels.
  std::vector<std::vector<int64_t>> lod;
  ForEach(reader, [&] { lod.push_back(ToNumbers<int64_t>(TakeList<int64_t>(reader))); });
  if (reader.Read<uint32_t>() != 0) Invalid("weight '{}' is damaged: its version is not 0", name);
  const int32_t type = PaddleTypeOf(reader.Read<int32_t>());
  std::vector<int64_t> shape = ToNumbers<int64_t>(TakeList<int64_t>(reader));
  return MakeLiteWeight(name, type, std::move(shape), std::move(lod),
                        reader.Skip(reader.ReadCount(1)), limits);
}

}  // namespace

Bytes ReadNaiveProgram(ByteSpan bytes, const Limits& limits) {
  ByteReader reader(bytes, "the program");
  FlatWriter writer(limits, bytes.size());
  ForEach(reader, [&] {
    reader.Read<int32_t>();  // The block's own index.
    const size_t block = writer.AddBlock(reader.Read<int32_t>());
    ForEach(reader, [&] { ReadVar(reader, writer, block); });
    ForEach(reader, [&] { ReadOp(reader, writer, block); });
    reader.Read<int32_t>();  // The forward block, in training.
  });
  return writer.Finish(reader.Read<int64_t>());
}

std::vector<ParamDesc> ReadNaiveWeights(const Bytes& bytes, const Limits& limits) {
  ByteReader reader(bytes, "the list of weights");
  const size_t count = reader.ReadCount(kCountSize);
  CheckLimit(count, limits.max_variables, "the number of weights", "max_variables");
  std::vector<ParamDesc> params;
  while (params.size() < count) params.push_back(ReadParam(reader, limits));
  return params;
}

ParamDesc ReadNaiveWeight(const Bytes& bytes, const Limits& limits) {
  ByteReader reader(bytes, "the weight");
  return ReadParam(reader, limits);
}

}  // namespace oarlock::parser
