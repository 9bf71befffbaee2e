#include <protozero/pbf_builder.hpp>

#include "model_parser/base/bytes.h"
#include "model_parser/base/overloaded.h"
#include "model_parser/base/paddle_types.h"
#include "model_parser/program_builder.h"
#include "schema/oarlock_program_fields.h"

namespace oarlock::build {
namespace {

using parser::Append;
using parser::AppendNumber;
using parser::AsBytes;

// Encodes one message, whose field numbers are the enumeration `Field`.
template <typename Field>
class Message {
 public:
  template <typename T>
  Message& Add(Field field, const T& value) {
    protozero::pbf_builder<Field> builder(bytes_);
    if constexpr (std::is_integral_v<T>) {
      builder.add_int64(field, value);
    } else if constexpr (std::is_same_v<T, float>) {
      builder.add_float(field, value);
    } else if constexpr (std::is_same_v<T, double>) {
      builder.add_double(field, value);
    } else {
      builder.add_bytes(field, value);
    }
    return *this;
  }

  // Paddle does not pack its lists.
  template <typename T>
  Message& Add(Field field, const std::vector<T>& values) {
    for (const auto& value : values) Add<T>(field, value);
    return *this;
  }

  std::string Finish() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

std::string EncodeScalar(const Scalar& value) {
  using enum pb::Scalar;
  Message<pb::Scalar> message;
  message.Add(kind, static_cast<int32_t>(value.index()) + 1);
  std::visit(Overloaded{[&](bool held) { message.Add(boolean, held); },
                        [&](int64_t held) { message.Add(integer, held); },
                        [&](double held) { message.Add(real, held); },
                        [&](std::complex<double> held) {
                          Message<pb::Complex> parts;
                          parts.Add(pb::Complex::real, held.real());
                          parts.Add(pb::Complex::imaginary, held.imag());
                          message.Add(complex, parts.Finish());
                        }},
             value);
  return message.Finish();
}

std::string EncodeAttr(const std::string& attr_name, const Attr& value) {
  using enum pb::Attr;
  Message<pb::Attr> message;
  message.Add(name, attr_name).Add(type, static_cast<int32_t>(value.index()));
  std::visit(
      Overloaded{[&](int32_t held) { message.Add(i, held); },
                 [&](int64_t held) { message.Add(l, held); },
                 [&](float held) { message.Add(f, held); },
                 [&](double held) { message.Add(float64, held); },
                 [&](bool held) { message.Add(b, held); },
                 [&](const std::string& held) { message.Add(s, held); },
                 [&](const std::vector<int32_t>& held) { message.Add(ints, held); },
                 [&](const std::vector<int64_t>& held) { message.Add(longs, held); },
                 [&](const std::vector<float>& held) { message.Add(floats, held); },
                 [&](const std::vector<double>& held) { message.Add(float64s, held); },
                 [&](const std::vector<bool>& held) { message.Add(bools, held); },
                 [&](const std::vector<std::string>& held) { message.Add(strings, held); },
                 [&](BlockIndex held) { message.Add(block, held.index); },
                 [&](const BlockIndices& held) { message.Add(blocks, held.indices); },
                 [&](const VarName& held) { message.Add(var, held.name); },
                 [&](const VarNames& held) { message.Add(vars, held.names); },
                 [&](const ScalarValue& held) { message.Add(scalar, EncodeScalar(held.value)); },
                 [&](const std::vector<Scalar>& held) {
                   for (const Scalar& member : held) message.Add(scalars, EncodeScalar(member));
                 }},
      value);
  return message.Finish();
}

std::string EncodeOp(const Op& op) {
  Message<pb::Op> message;
  const auto add_slots = [&](pb::Op field, const Slots& slots) {
    for (const auto& [name, arguments] : slots) {
      Message<pb::Slot> slot;
      slot.Add(pb::Slot::name, name).Add(pb::Slot::arguments, arguments);
      message.Add(field, slot.Finish());
    }
  };
  add_slots(pb::Op::inputs, op.inputs);
  add_slots(pb::Op::outputs, op.outputs);
  message.Add(pb::Op::type, op.type);
  for (const auto& [name, value] : op.attrs) message.Add(pb::Op::attrs, EncodeAttr(name, value));
  return message.Finish();
}

std::string EncodeTensor(DataType dtype, const std::vector<int64_t>& shape) {
  using enum pb::Tensor;
  return Message<pb::Tensor>().Add(data_type, ToPaddleType(dtype)).Add(dims, shape).Finish();
}

std::string EncodeVar(const Var& var) {
  Message<pb::VarType> type;
  type.Add(pb::VarType::kind, ToPaddleKind(var.kind));
  if (var.kind == VarKind::kTensor || var.kind == VarKind::kTensorArray) {
    Message<pb::LodTensor> tensor;
    tensor.Add(pb::LodTensor::tensor, EncodeTensor(var.dtype, var.shape));
    tensor.Add(pb::LodTensor::lod_level, var.lod_level);
    type.Add(var.kind == VarKind::kTensor ? pb::VarType::lod_tensor : pb::VarType::tensor_array,
             tensor.Finish());
  }
  Message<pb::Var> message;
  message.Add(pb::Var::name, var.name).Add(pb::Var::type, type.Finish());
  return message.Add(pb::Var::persistable, var.persistable).Finish();
}

std::string EncodeBlock(const Block& block, int32_t index) {
  Message<pb::Block> message;
  message.Add(pb::Block::index, index).Add(pb::Block::parent, block.parent);
  for (const Var& var : block.vars) message.Add(pb::Block::vars, EncodeVar(var));
  for (const Op& op : block.ops) message.Add(pb::Block::ops, EncodeOp(op));
  return message.Finish();
}

std::string EncodeVersion(int64_t version) {
  return Message<pb::Version>().Add(pb::Version::version, version).Finish();
}

}  // namespace

std::vector<std::byte> WriteProto(const Program& program) {
  Message<pb::Program> message;
  for (int32_t index = 0; const Block& block : program.blocks) {
    message.Add(pb::Program::blocks, EncodeBlock(block, index++));
  }
  message.Add(pb::Program::version, EncodeVersion(program.version));
  Message<pb::OpVersions> versions;
  for (const auto& [op_type, version] : program.op_versions) {
    Message<pb::OpVersion> entry;
    entry.Add(pb::OpVersion::op_type, op_type).Add(pb::OpVersion::revision, EncodeVersion(version));
    versions.Add(pb::OpVersions::ops, entry.Finish());
  }
  if (!program.op_versions.empty()) message.Add(pb::Program::op_versions, versions.Finish());
  std::vector<std::byte> file;
  Append(file, AsBytes(message.Finish()));
  return file;
}

std::vector<std::byte> WriteProtoWeights(const Program& program) {
  std::vector<std::byte> file;
  for (const auto& [name, weight] : program.weights) {
    const std::string description = EncodeTensor(weight.dtype, weight.shape);
    AppendNumber<uint32_t>(file, 0);  // The record's version.
    AppendNumber<uint64_t>(file, 0);  // The number of LoD levels.
    AppendNumber<uint32_t>(file, 0);  // The tensor's version.
    AppendNumber(file, static_cast<uint32_t>(description.size()));
    Append(file, AsBytes(description));
    Append(file, weight.bytes);
  }
  return file;
}

}  // namespace oarlock::build
