// The FlatBuffers inside nb1 and nb2 files.
#include <algorithm>
#include <limits>

#include "model_parser/base/checks.h"
#include "model_parser/readers.h"
#include "schema/program_generated.h"

namespace oarlock::parser {
namespace {

using Field = flatbuffers::voffset_t;

// Reads a FlatBuffer that is neither verified nor aligned, which the generated code cannot. Many
// offsets may lead to one string or table, so a small file can unfold into a huge one: each visit
// is charged against a budget.
class RawBuffer {
 public:
  RawBuffer(const Bytes& bytes, std::string_view subject)
      : bytes_(bytes), subject_(subject), budget_(kMaxUnfolding * bytes.view.size()) {}

  [[noreturn]] void Damaged(std::string_view why) const {
    Invalid("{} is truncated or damaged: {}", subject_, why);
  }

  size_t Root() const { return Follow(0); }

  template <typename T>
  T Number(size_t table, Field field) const {
    const size_t place = Find(table, field);
    return place ? At<T>(place) : T{};
  }

  // The position of the table in `field`, or 0.
  size_t Table(size_t table, Field field) const {
    const size_t place = Find(table, field);
    return place ? Follow(place) : 0;
  }

  // The elements of a vector or string.
  ByteSpan Vector(size_t table, Field field, size_t element_size = 1) {
    return bytes_.Fetch(UnfetchedVector(table, field, element_size).view);
  }

  Bytes UnfetchedVector(size_t table, Field field, size_t element_size = 1) {
    const size_t vector = Table(table, field);
    return {vector ? Elements(vector, element_size) : ByteSpan(), nullptr, bytes_.lazy_file};
  }

  // Refuses a vector or string that reaches past the end.
  void CheckVector(size_t table, Field field, size_t element_size = 1) {
    Vector(table, field, element_size);
  }

  // Calls `visit` with the position of each table or string in a vector.
  template <typename Visit>
  void ForEach(size_t table, Field field, Visit visit) {
    const ByteSpan offsets = Vector(table, field, sizeof(uint32_t));
    for (size_t i = 0; i < offsets.size(); i += sizeof(uint32_t)) {
      visit(Follow(static_cast<size_t>(offsets.data() - bytes_.view.data()) + i));
    }
  }

  void VisitStrings(size_t table, Field field) {
    ForEach(table, field, [&](size_t text) { Elements(text, 1); });
  }

 private:
  ByteSpan Slice(uint64_t position, uint64_t size) const {
    if (position > bytes_.view.size() || size > bytes_.view.size() - position) {
      Damaged("an offset or length leads past its end");
    }
    return bytes_.view.subspan(position, size);
  }

  template <typename T>
  T At(uint64_t position) const {
    T value;
    std::memcpy(&value, bytes_.Fetch(Slice(position, sizeof(T))).data(), sizeof(T));
    return value;
  }

  // A position that 32 bits cannot hold stays past the end, and does not wrap around.
  size_t Follow(size_t place) const {
    return std::min<uint64_t>(uint64_t{place} + At<uint32_t>(place), PTRDIFF_MAX);
  }

  // The position of a field's value, or 0 if the table or the field is absent.
  size_t Find(size_t table, Field field) const {
    if (table == 0) return 0;
    const uint64_t vtable = table - static_cast<uint64_t>(int64_t{At<int32_t>(table)});
    if (field >= At<Field>(vtable)) return 0;
    const auto offset = At<Field>(vtable + field);
    return offset ? table + offset : 0;
  }

  ByteSpan Elements(size_t vector, size_t element_size) {
    const ByteSpan elements =
        Slice(vector + sizeof(uint32_t), uint64_t{At<uint32_t>(vector)} * element_size);
    if (elements.size() > budget_) Damaged("its parts overlap");
    budget_ -= elements.size();
    return elements;
  }

  Bytes bytes_;
  std::string_view subject_;
  uint64_t budget_;
};

bool IsAligned(ByteSpan bytes) { return reinterpret_cast<uintptr_t>(bytes.data()) % 8 == 0; }

// What the FlatBuffers verifier leaves unchecked: the unfolded size, that 8-byte elements are
// aligned, and that a bool is 0 or 1.
class ProgramScreen {
 public:
  explicit ProgramScreen(ByteSpan bytes) : raw_(Bytes{bytes}, "the program") {}

  void Run() {
    const size_t program = raw_.Root();
    raw_.ForEach(program, fb::Program::VT_BLOCKS, [&](size_t block) {
      raw_.ForEach(block, fb::Block::VT_VARS, [&](size_t var) { Var(var); });
      raw_.ForEach(block, fb::Block::VT_OPS, [&](size_t op) { Op(op); });
    });
  }

 private:
  void WideNumbers(size_t table, Field field) {
    const ByteSpan numbers = raw_.Vector(table, field, 8);
    if (!numbers.empty() && !IsAligned(numbers)) raw_.Damaged("a list of numbers is misaligned");
  }

  void Var(size_t var) {
    raw_.CheckVector(var, fb::Var::VT_NAME);
    const size_t type = raw_.Table(var, fb::Var::VT_TYPE);
    for (const Field field : {fb::VarType::VT_LOD_TENSOR, fb::VarType::VT_TENSOR_ARRAY}) {
      WideNumbers(raw_.Table(raw_.Table(type, field), fb::LodTensor::VT_TENSOR),
                  fb::Tensor::VT_DIMS);
    }
  }

  void Op(size_t op) {
    raw_.CheckVector(op, fb::Op::VT_TYPE);
    for (const Field field : {fb::Op::VT_INPUTS, fb::Op::VT_OUTPUTS}) {
      raw_.ForEach(op, field, [&](size_t slot) {
        raw_.CheckVector(slot, fb::Slot::VT_NAME);
        raw_.VisitStrings(slot, fb::Slot::VT_ARGUMENTS);
      });
    }
    raw_.ForEach(op, fb::Op::VT_ATTRS, [&](size_t attr) { Attr(attr); });
  }

  void Attr(size_t attr) {
    raw_.CheckVector(attr, fb::Attr::VT_NAME);
    raw_.CheckVector(attr, fb::Attr::VT_S);
    raw_.VisitStrings(attr, fb::Attr::VT_STRINGS);
    for (const Field field :
         {fb::Attr::VT_INTS, fb::Attr::VT_FLOATS, fb::Attr::VT_BLOCKS, fb::Attr::VT_SCALARS}) {
      raw_.CheckVector(attr, field, 4);
    }
    WideNumbers(attr, fb::Attr::VT_LONGS);
    WideNumbers(attr, fb::Attr::VT_FLOAT64S);
    for (const std::byte flag : raw_.Vector(attr, fb::Attr::VT_BOOLS)) {
      if (flag > std::byte{1}) raw_.Damaged("a bool is neither 0 nor 1");
    }
    const bool is_scalar =
        raw_.Number<int32_t>(attr, fb::Attr::VT_TYPE) == static_cast<int32_t>(AttrType::kScalar);
    if (is_scalar && raw_.Vector(attr, fb::Attr::VT_SCALARS).empty()) {
      raw_.Damaged("a scalar attribute has no value");
    }
  }

  RawBuffer raw_;
};

ParamDesc ReadParam(RawBuffer& raw, size_t param, const Limits& limits) {
  const std::string_view name = AsText(raw.Vector(param, fb::Param::VT_NAME));
  const size_t tensor = raw.Table(param, fb::Param::VT_VALUE);
  if (raw.Number<uint8_t>(param, fb::Param::VT_VALUE_TYPE) != fb::ParamValue_ParamTensor ||
      tensor == 0) {
    raw.Damaged("a weight is not a tensor");
  }
  std::vector<std::vector<int64_t>> lod;
  const ByteSpan offsets = raw.Vector(tensor, fb::ParamTensor::VT_LOD, 8);
  if (!offsets.empty()) lod.push_back(ToNumbers<int64_t>(offsets));
  return MakeLiteWeight(name, raw.Number<int32_t>(tensor, fb::ParamTensor::VT_DATA_TYPE),
                        ToNumbers<int64_t>(raw.Vector(tensor, fb::ParamTensor::VT_DIMS, 8)),
                        std::move(lod), raw.UnfetchedVector(tensor, fb::ParamTensor::VT_DATA),
                        limits);
}

}  // namespace

Bytes ReadFlatProgram(ByteSpan bytes) {
  if (bytes.size() >= std::numeric_limits<int32_t>::max()) Invalid("the program is over 2 GiB");
  Bytes program = IsAligned(bytes) ? Bytes{bytes} : CopyBytes(bytes);
  ProgramScreen(program.view).Run();
  // The schema is not recursive, and no table is smaller than 4 bytes.
  constexpr flatbuffers::uoffset_t kMaxDepth = 16;
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(program.view.data()),
                                 bytes.size(), kMaxDepth,
                                 static_cast<flatbuffers::uoffset_t>(bytes.size()));
  if (!fb::VerifyProgramBuffer(verifier)) {
    Invalid("the program is damaged: it is not a valid FlatBuffer");
  }
  return program;
}

std::vector<ParamDesc> ReadFlatWeights(const Bytes& bytes, const Limits& limits) {
  RawBuffer raw(bytes, "the list of weights");
  std::vector<ParamDesc> params;
  raw.ForEach(raw.Root(), fb::Params::VT_PARAMS, [&](size_t param) {
    CheckLimit(params.size() + 1, limits.max_variables, "the number of weights", "max_variables");
    params.push_back(ReadParam(raw, param, limits));
  });
  return params;
}

std::vector<ParamDesc> ReadFramedWeights(const Bytes& bytes, const Limits& limits) {
  constexpr std::string_view kSubject = "the list of weights";
  ByteReader reader(bytes, kSubject);
  if (reader.Read<uint16_t>() != 0) Invalid("{} is damaged: its version is not 0", kSubject);
  reader.Take(reader.Read<uint16_t>());
  const auto count = ByteReader(reader.Take(reader.Read<uint16_t>()), kSubject).Read<uint16_t>();
  CheckLimit(count, limits.max_variables, "the number of weights", "max_variables");
  std::vector<ParamDesc> params;
  while (params.size() < count) {
    ByteReader frame(reader.Skip(reader.Read<uint32_t>()), "a weight");
    // The frame's header counts its own length field. Less than that wraps around and is refused.
    frame.Take(uint64_t{frame.Read<uint32_t>()} - sizeof(uint32_t));
    RawBuffer raw(frame.Skip(frame.left()), "a weight");
    params.push_back(ReadParam(raw, raw.Root(), limits));
  }
  return params;
}

}  // namespace oarlock::parser
