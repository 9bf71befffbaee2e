#include "model_parser/snapshot.h"

#include "model_parser/base/checks.h"
#include "model_parser/model_parts.h"
#include "model_parser/platform/fork.h"
#include "model_parser/readers.h"

namespace oarlock {
namespace {

using parser::AppendNumber;
using parser::ByteReader;
using parser::ByteSpan;

// A snapshot is a row of 64-bit numbers and of fields. A field is its size, its bytes, and zeros up
// to a multiple of 8, so that programs and weights can be used where they lie.
size_t Padded(size_t size) { return (size + 7) / 8 * 8; }

std::byte* AddField(std::vector<std::byte>& snapshot, size_t size) {
  AppendNumber<uint64_t>(snapshot, size);
  const size_t start = snapshot.size();
  snapshot.resize(start + Padded(size));
  return snapshot.data() + start;
}

void AddField(std::vector<std::byte>& snapshot, ByteSpan bytes) {
  std::ranges::copy(bytes, AddField(snapshot, bytes.size()));
}

void AddText(std::vector<std::byte>& snapshot, std::string_view text) {
  AddField(snapshot, parser::AsBytes(text));
}

ByteSpan TakeField(ByteReader& reader) {
  const size_t size = reader.ReadCount(1);
  return reader.Take(Padded(size)).first(size);
}

std::string_view TakeText(ByteReader& reader) { return parser::AsText(TakeField(reader)); }

// All but its elements.
void AddParam(std::vector<std::byte>& snapshot, const ParamDesc& param) {
  AddText(snapshot, param.name());
  AddText(snapshot, NameOf(param.dtype()));
  AddField(snapshot, std::as_bytes(param.shape()));
  AppendNumber<uint64_t>(snapshot, param.lod().size());
  for (const auto& level : param.lod()) AddField(snapshot, std::as_bytes(std::span(level)));
}

ParamDesc TakeParam(ByteReader& reader, ByteReader& elements, const Limits& limits) {
  const std::string_view name = TakeText(reader);
  const std::optional<DataType> dtype = DataTypeNamed(TakeText(reader));
  if (!dtype) parser::Invalid("weight '{}' has an unknown type", name);
  std::vector<int64_t> shape = parser::ToNumbers<int64_t>(TakeField(reader));
  std::vector<std::vector<int64_t>> lod(reader.ReadCount(sizeof(uint64_t)));
  for (auto& level : lod) level = parser::ToNumbers<int64_t>(TakeField(reader));
  const size_t size = parser::WeightSize(name, *dtype, shape, limits);
  return detail::DescAccess::Make<ParamDesc>(name, *dtype, std::move(shape), std::move(lod),
                                             elements.Take(Padded(size)).first(size), nullptr);
}

}  // namespace

std::vector<std::byte> WriteSnapshot(const ModelFile& model) {
  const platform::ForkGuard guard;
  const parser::ModelParts parts = parser::PartsOf(model);
  std::vector<std::byte> snapshot;
  AppendNumber(snapshot, static_cast<uint64_t>(parts.format));
  AddText(snapshot, parts.producer);
  AddText(snapshot, parts.missing_weights);
  AddField(snapshot, parts.program);
  std::vector<std::byte> list;
  size_t total = 0;
  for (const ParamDesc& param : parts.params) {
    AddParam(list, param);
    total += Padded(param.byte_size());
  }
  AddField(snapshot, list);
  // The elements come last and together, so that they are never moved.
  std::byte* elements = AddField(snapshot, total);
  for (const ParamDesc& param : parts.params) {
    param.CopyTo(elements);
    elements += Padded(param.byte_size());
  }
  return snapshot;
}

ModelFile ReadSnapshot(std::span<const std::byte> bytes, const Limits& limits) {
  constexpr std::string_view kSubject = "the copy of the model";
  const platform::ForkGuard guard;
  const parser::Bytes memory = parser::CopyBytes(bytes);
  ByteReader reader(memory, kSubject);
  const auto format = reader.Read<uint64_t>();
  if (format > static_cast<uint64_t>(ModelFormat::kPir)) {
    parser::Invalid("{} has an unknown format", kSubject);
  }
  parser::ModelParts parts{.format = static_cast<ModelFormat>(format)};
  parts.producer = TakeText(reader);
  parts.missing_weights = TakeText(reader);
  parts.program = TakeField(reader);
  ByteReader list(TakeField(reader), kSubject);
  ByteReader elements(TakeField(reader), kSubject);
  while (list.left() > 0) parts.params.push_back(TakeParam(list, elements, limits));
  return parser::FromParts(std::move(parts), memory, limits);
}

}  // namespace oarlock
