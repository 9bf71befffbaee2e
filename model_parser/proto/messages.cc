#include "model_parser/proto/messages.h"

#include <limits>
#include <protozero/pbf_reader.hpp>
#include <type_traits>

#include "model_parser/base/checks.h"
#include "schema/oarlock_program_fields.h"

namespace oarlock::parser::message {
namespace {

using protozero::pbf_reader;
using WireType = protozero::pbf_wire_type;

template <typename Message>
void Merge(pbf_reader reader, Message& message);

// Each Take() reads the field at hand, or returns false if its wire type does not suit the target.
template <typename T>
bool Take(pbf_reader& reader, T& target) {
  const WireType found = reader.wire_type();
  if constexpr (std::is_integral_v<T>) {
    if (found != WireType::varint) return false;
    target = static_cast<T>(reader.get_int64());
  } else if constexpr (std::is_same_v<T, float>) {
    if (found != WireType::fixed32) return false;
    target = reader.get_float();
  } else if constexpr (std::is_same_v<T, double>) {
    if (found != WireType::fixed64) return false;
    target = reader.get_double();
  } else {
    if (found != WireType::length_delimited) return false;
    const protozero::data_view bytes = reader.get_view();
    if constexpr (std::is_same_v<T, std::string_view>) {
      target = {bytes.data(), bytes.size()};
    } else {
      Merge(pbf_reader(bytes), target);
    }
  }
  return true;
}

template <typename T>
bool Take(pbf_reader& reader, std::optional<T>& target) {
  if (target) return Take(reader, *target);
  T value{};
  if (!Take(reader, value)) return false;
  target = std::move(value);
  return true;
}

template <typename T>
auto PackedNumbers(pbf_reader& reader) {
  if constexpr (std::is_integral_v<T>) {
    return reader.get_packed_int64();
  } else if constexpr (std::is_same_v<T, float>) {
    return reader.get_packed_float();
  } else {
    return reader.get_packed_double();
  }
}

template <typename T>
bool Take(pbf_reader& reader, std::vector<T>& target) {
  if constexpr (std::is_arithmetic_v<T>) {
    if (reader.wire_type() == WireType::length_delimited) {
      for (const auto number : PackedNumbers<T>(reader)) target.push_back(static_cast<T>(number));
      return true;
    }
  }
  T value{};
  if (!Take(reader, value)) return false;
  target.push_back(std::move(value));
  return true;
}

// The field at hand. Calling it takes the field into `target` if it has that number.
struct Field {
  template <typename Number, typename T>
  bool operator()(Number number, T& target) const {
    return reader.tag() == static_cast<uint32_t>(number) && Take(reader, target);
  }
  pbf_reader& reader;
};

bool TakeField(Field field, Tensor& m) {
  return field(pb::Tensor::data_type, m.data_type) || field(pb::Tensor::dims, m.dims);
}

bool TakeField(Field field, LodTensor& m) {
  return field(pb::LodTensor::tensor, m.tensor) || field(pb::LodTensor::lod_level, m.lod_level);
}

bool TakeField(Field field, VarType& m) {
  using enum pb::VarType;
  return field(kind, m.kind) || field(lod_tensor, m.lod_tensor) ||
         field(tensor_array, m.tensor_array);
}

bool TakeField(Field field, Var& m) {
  using enum pb::Var;
  return field(name, m.name) || field(type, m.type) || field(persistable, m.persistable);
}

bool TakeField(Field field, Slot& m) {
  return field(pb::Slot::name, m.name) || field(pb::Slot::arguments, m.arguments);
}

bool TakeField(Field field, Complex& m) {
  return field(pb::Complex::real, m.real) || field(pb::Complex::imaginary, m.imaginary);
}

bool TakeField(Field field, Scalar& m) {
  using enum pb::Scalar;
  return field(kind, m.kind) || field(boolean, m.boolean) || field(integer, m.integer) ||
         field(real, m.real) || field(complex, m.complex);
}

bool TakeField(Field field, Attr& m) {
  using enum pb::Attr;
  return field(name, m.name) || field(type, m.type) || field(i, m.i) || field(f, m.f) ||
         field(s, m.s) || field(ints, m.ints) || field(floats, m.floats) ||
         field(strings, m.strings) || field(b, m.b) || field(bools, m.bools) ||
         field(block, m.block) || field(l, m.l) || field(blocks, m.blocks) ||
         field(longs, m.longs) || field(float64s, m.float64s) || field(var, m.var) ||
         field(vars, m.vars) || field(float64, m.float64) || field(scalar, m.scalar) ||
         field(scalars, m.scalars);
}

bool TakeField(Field field, Op& m) {
  using enum pb::Op;
  return field(inputs, m.inputs) || field(outputs, m.outputs) || field(type, m.type) ||
         field(attrs, m.attrs);
}

bool TakeField(Field field, Block& m) { return field(pb::Block::parent, m.parent); }

bool TakeField(Field field, Version& m) { return field(pb::Version::version, m.version); }

bool TakeField(Field field, OpVersion& m) {
  return field(pb::OpVersion::op_type, m.op_type) || field(pb::OpVersion::revision, m.revision);
}

bool TakeField(Field field, OpVersions& m) { return field(pb::OpVersions::ops, m.ops); }

bool TakeField(Field field, Program& m) {
  using enum pb::Program;
  return field(version, m.version) || field(op_versions, m.op_versions);
}

template <typename Message>
void Merge(pbf_reader reader, Message& message) {
  while (reader.next()) {
    if (!TakeField(Field{reader}, message)) reader.skip();
  }
}

}  // namespace

void CheckSize(size_t size, std::string_view what) {
  if (size >= std::numeric_limits<int32_t>::max()) Invalid("{} is over 2 GiB", what);
}

void FailAsDamaged(std::string_view what) {
  Invalid("{} is truncated or damaged: it is not a valid protobuf message", what);
}

template <typename Message>
Message Decode(std::string_view bytes, std::string_view what) {
  CheckSize(bytes.size(), what);
  Message message;
  try {
    Merge(pbf_reader(bytes.data(), bytes.size()), message);
  } catch (const protozero::exception&) {
    FailAsDamaged(what);
  }
  return message;
}

template Attr Decode(std::string_view bytes, std::string_view what);
template Block Decode(std::string_view bytes, std::string_view what);
template Op Decode(std::string_view bytes, std::string_view what);
template Program Decode(std::string_view bytes, std::string_view what);
template Tensor Decode(std::string_view bytes, std::string_view what);
template Var Decode(std::string_view bytes, std::string_view what);

}  // namespace oarlock::parser::message
