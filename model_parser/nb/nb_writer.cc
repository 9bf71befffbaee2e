#include <algorithm>

#include "model_parser/base/fail.h"
#include "model_parser/base/overloaded.h"
#include "model_parser/base/paddle_types.h"
#include "model_parser/flat_writer.h"
#include "model_parser/program_builder.h"
#include "model_parser/recognise.h"

namespace oarlock::build {
namespace {

using parser::Append;
using parser::AppendNumber;
using parser::FlatWriter;

// Each weight is a FlatBuffer, which holds less than 2 GiB.
constexpr size_t kLargestWeight = (size_t{1} << 31) - (size_t{1} << 20);

void WriteAttr(std::string_view name, const Attr& value, FlatWriter& writer) {
  const auto type = static_cast<AttrType>(value.index());
  std::visit(
      Overloaded{
          [&](const std::vector<std::string>& held) { writer.AddStringsAttr(name, held); },
          [&](const BlockIndex& held) { writer.AddAttr(name, held.index, type); },
          [&](const BlockIndices& held) { writer.AddAttr(name, held.indices, type); },
          [&](const VarName& held) { writer.AddAttr(name, held.name, type); },
          [&](const VarNames& held) { writer.AddStringsAttr(name, held.names, type); },
          [&](const ScalarValue& held) { writer.AddAttr(name, std::span(&held.value, 1), type); },
          [&](const auto& held) { writer.AddAttr(name, held); }},
      value);
}

parser::Bytes WriteTopology(const Program& program) {
  constexpr int64_t kAny = INT64_MAX;
  FlatWriter writer({.max_ops = kAny, .max_variables = kAny, .max_blocks = kAny}, 0);
  for (const Block& block : program.blocks) {
    const size_t index = writer.AddBlock(block.parent);
    for (const Var& var : block.vars) {
      std::optional<parser::TensorType> tensor;
      if (var.kind == VarKind::kTensor || var.kind == VarKind::kTensorArray) {
        tensor = {ToPaddleType(var.dtype), var.shape, var.lod_level};
      }
      writer.AddVar(index, var.name, var.kind, var.persistable, tensor);
    }
    for (const Op& op : block.ops) {
      for (const auto& [slot, arguments] : op.inputs) writer.AddInput(slot, arguments);
      for (const auto& [slot, arguments] : op.outputs) writer.AddOutput(slot, arguments);
      for (const auto& [name, value] : op.attrs) WriteAttr(name, value, writer);
      writer.EndOp(index, op.type);
    }
  }
  for (const auto& [op_type, version] : program.op_versions) writer.AddOpVersion(op_type, version);
  return writer.Finish(program.version);
}

void AppendWeight(std::vector<std::byte>& file, const std::string& name, const Weight& weight) {
  flatbuffers::FlatBufferBuilder builder(weight.bytes.size() + 1024);
  int8_t* data = nullptr;
  const auto elements = builder.CreateUninitializedVector(weight.bytes.size(), &data);
  std::ranges::copy(weight.bytes, reinterpret_cast<std::byte*>(data));
  const auto dims = builder.CreateVector(weight.shape);
  const auto lod = builder.CreateVector(std::vector<int64_t>());
  const auto tensor =
      fb::CreateParamTensor(builder, 0, lod, dims, ToPaddleType(weight.dtype), elements);
  const auto version = fb::CreateParamVersion(builder);
  builder.Finish(fb::CreateParam(builder, version, builder.CreateString(name),
                                 fb::ParamValue_ParamTensor, tensor.Union()));
  constexpr uint32_t kHeaderSize = sizeof(uint32_t);
  AppendNumber<uint32_t>(file, kHeaderSize + builder.GetSize());
  AppendNumber(file, kHeaderSize);
  Append(file, std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize())));
}

}  // namespace

std::vector<std::byte> WriteNb(const Program& program, std::string_view producer) {
  if (program.weights.size() > UINT16_MAX) {
    Fail(ErrorCode::kUnsupported, "a .nb file holds at most {} weights, and the model has {}",
         UINT16_MAX, program.weights.size());
  }
  size_t largest = 0;
  for (const auto& [name, weight] : program.weights) {
    largest = std::max(largest, weight.bytes.size());
    if (largest > kLargestWeight) {
      Fail(ErrorCode::kUnsupported, "weight '{}' is too large for a .nb file", name);
    }
  }
  const parser::Bytes topology = WriteTopology(program);
  std::vector<std::byte> file;
  AppendNumber<uint16_t>(file, 2);
  Append(file, parser::AsBytes(producer.substr(0, parser::kNbProducerSize - 1)));
  file.resize(sizeof(uint16_t) + parser::kNbProducerSize);
  AppendNumber<uint64_t>(file, topology.view.size());
  Append(file, topology.view);
  AppendNumber<uint16_t>(file, 0);  // The version of the weights.
  AppendNumber<uint16_t>(file, 0);  // The size of a reserved part.
  AppendNumber<uint16_t>(file, sizeof(uint16_t) + sizeof(uint32_t));
  AppendNumber(file, static_cast<uint16_t>(program.weights.size()));
  AppendNumber(file, static_cast<uint32_t>(largest));
  for (const auto& [name, weight] : program.weights) AppendWeight(file, name, weight);
  return file;
}

}  // namespace oarlock::build
