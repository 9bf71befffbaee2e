#include "model_parser/base/bytes.h"
#include "model_parser/base/overloaded.h"
#include "model_parser/base/paddle_types.h"
#include "model_parser/program_builder.h"
#include "schema/oarlock_program.pb.h"

namespace oarlock::build {
namespace {

using parser::Append;
using parser::AppendNumber;
using parser::AsBytes;

template <typename Field, typename Values>
void Fill(Field* field, const Values& values) {
  for (const auto& value : values) *field->Add() = value;
}

void WriteScalar(const Scalar& value, pb::Scalar& scalar) {
  scalar.set_kind(static_cast<int32_t>(value.index()) + 1);
  std::visit(Overloaded{[&](bool held) { scalar.set_boolean(held); },
                        [&](int64_t held) { scalar.set_integer(held); },
                        [&](double held) { scalar.set_real(held); },
                        [&](std::complex<double> held) {
                          scalar.mutable_complex()->set_real(held.real());
                          scalar.mutable_complex()->set_imaginary(held.imag());
                        }},
             value);
}

void WriteAttr(const Attr& value, pb::Attr& attr) {
  attr.set_type(static_cast<int32_t>(value.index()));
  std::visit(
      Overloaded{[&](int32_t held) { attr.set_i(held); }, [&](int64_t held) { attr.set_l(held); },
                 [&](float held) { attr.set_f(held); },
                 [&](double held) { attr.set_float64(held); }, [&](bool held) { attr.set_b(held); },
                 [&](const std::string& held) { attr.set_s(held); },
                 [&](const std::vector<int32_t>& held) { Fill(attr.mutable_ints(), held); },
                 [&](const std::vector<int64_t>& held) { Fill(attr.mutable_longs(), held); },
                 [&](const std::vector<float>& held) { Fill(attr.mutable_floats(), held); },
                 [&](const std::vector<double>& held) { Fill(attr.mutable_float64s(), held); },
                 [&](const std::vector<bool>& held) { Fill(attr.mutable_bools(), held); },
                 [&](const std::vector<std::string>& held) { Fill(attr.mutable_strings(), held); },
                 [&](BlockIndex held) { attr.set_block(held.index); },
                 [&](const BlockIndices& held) { Fill(attr.mutable_blocks(), held.indices); },
                 [&](const VarName& held) { attr.set_var(held.name); },
                 [&](const VarNames& held) { Fill(attr.mutable_vars(), held.names); },
                 [&](const ScalarValue& held) { WriteScalar(held.value, *attr.mutable_scalar()); },
                 [&](const std::vector<Scalar>& held) {
                   for (const Scalar& scalar : held) WriteScalar(scalar, *attr.add_scalars());
                 }},
      value);
}

void WriteSlots(const Slots& slots, google::protobuf::RepeatedPtrField<pb::Slot>& field) {
  for (const auto& [name, arguments] : slots) {
    pb::Slot& slot = *field.Add();
    slot.set_name(name);
    Fill(slot.mutable_arguments(), arguments);
  }
}

std::string Encode(const Op& op) {
  pb::Op message;
  message.set_type(op.type);
  WriteSlots(op.inputs, *message.mutable_inputs());
  WriteSlots(op.outputs, *message.mutable_outputs());
  for (const auto& [name, value] : op.attrs) {
    pb::Attr& attr = *message.add_attrs();
    attr.set_name(name);
    WriteAttr(value, attr);
  }
  return message.SerializeAsString();
}

void WriteTensor(DataType dtype, const std::vector<int64_t>& shape, pb::Tensor& tensor) {
  tensor.set_data_type(ToPaddleType(dtype));
  Fill(tensor.mutable_dims(), shape);
}

std::string Encode(const Var& var) {
  pb::Var message;
  message.set_name(var.name);
  message.set_persistable(var.persistable);
  pb::VarType& type = *message.mutable_type();
  type.set_kind(ToPaddleKind(var.kind));
  if (var.kind == VarKind::kTensor || var.kind == VarKind::kTensorArray) {
    pb::LodTensor& tensor =
        var.kind == VarKind::kTensor ? *type.mutable_lod_tensor() : *type.mutable_tensor_array();
    WriteTensor(var.dtype, var.shape, *tensor.mutable_tensor());
    tensor.set_lod_level(var.lod_level);
  }
  return message.SerializeAsString();
}

}  // namespace

std::vector<std::byte> WriteProto(const Program& program) {
  pb::Program message;
  for (const Block& block : program.blocks) {
    pb::Block& encoded = *message.add_blocks();
    encoded.set_index(message.blocks_size() - 1);
    encoded.set_parent(block.parent);
    for (const Var& var : block.vars) encoded.add_vars(Encode(var));
    for (const Op& op : block.ops) encoded.add_ops(Encode(op));
  }
  message.mutable_version()->set_version(program.version);
  for (const auto& [op_type, version] : program.op_versions) {
    pb::OpVersion& entry = *message.mutable_op_versions()->add_ops();
    entry.set_op_type(op_type);
    entry.mutable_revision()->set_version(version);
  }
  std::vector<std::byte> file;
  Append(file, AsBytes(message.SerializeAsString()));
  return file;
}

std::vector<std::byte> WriteProtoWeights(const Program& program) {
  std::vector<std::byte> file;
  for (const auto& [name, weight] : program.weights) {
    pb::Tensor tensor;
    WriteTensor(weight.dtype, weight.shape, tensor);
    const std::string description = tensor.SerializeAsString();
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
