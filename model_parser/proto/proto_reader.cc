// PaddlePaddle's protobuf program and its weight records.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "model_parser/base/checks.h"
#include "model_parser/base/paddle_types.h"
#include "model_parser/flat_writer.h"
#include "model_parser/proto/field_reader.h"
#include "model_parser/proto/messages.h"
#include "model_parser/readers.h"
#include "schema/oarlock_program_fields.h"

namespace oarlock::parser {
namespace {

using message::Decode;

Scalar ToScalar(const message::Scalar& scalar) {
  switch (scalar.kind) {
    case 1:
      return scalar.boolean;
    case 2:
      return scalar.integer;
    case 3:
      return scalar.real;
    case 4:
      return std::complex<double>(scalar.complex.real, scalar.complex.imaginary);
    default:
      Invalid("a scalar attribute has the unknown type {}", scalar.kind);
  }
}

void WriteAttr(const message::Attr& attr, FlatWriter& writer) {
  const std::string_view name = attr.name;
  if (!attr.type) Invalid("attribute '{}' has no type", name);
  const auto type = static_cast<AttrType>(*attr.type);
  std::vector<Scalar> scalars;
  switch (type) {
    case AttrType::kInt:
      return writer.AddAttr(name, attr.i);
    case AttrType::kFloat:
      return writer.AddAttr(name, attr.f);
    case AttrType::kString:
      return writer.AddAttr(name, attr.s);
    case AttrType::kInts:
      return writer.AddAttr(name, attr.ints);
    case AttrType::kFloats:
      return writer.AddAttr(name, attr.floats);
    case AttrType::kStrings:
      return writer.AddStringsAttr(name, attr.strings);
    case AttrType::kBoolean:
      return writer.AddAttr(name, attr.b);
    case AttrType::kBooleans:
      return writer.AddAttr(name, attr.bools);
    case AttrType::kBlock:
      return writer.AddAttr(name, attr.block, type);
    case AttrType::kLong:
      return writer.AddAttr(name, attr.l);
    case AttrType::kBlocks:
      return writer.AddAttr(name, attr.blocks, type);
    case AttrType::kLongs:
      return writer.AddAttr(name, attr.longs);
    case AttrType::kFloat64s:
      return writer.AddAttr(name, attr.float64s);
    case AttrType::kVar:
      return writer.AddAttr(name, attr.var, type);
    case AttrType::kVars:
      return writer.AddStringsAttr(name, attr.vars, type);
    case AttrType::kFloat64:
      return writer.AddAttr(name, attr.float64);
    case AttrType::kScalar:
      scalars.push_back(ToScalar(attr.scalar));
      return writer.AddAttr(name, scalars, type);
    case AttrType::kScalars:
      for (const message::Scalar& scalar : attr.scalars) scalars.push_back(ToScalar(scalar));
      return writer.AddAttr(name, scalars, type);
  }
  Invalid("attribute '{}' has the unknown type {}", name, *attr.type);
}

void WriteVar(const message::Var& var, FlatWriter& writer, size_t block) {
  if (!var.type.kind) Invalid("variable '{}' has no type", var.name);
  const VarKind kind = FromPaddleKind(*var.type.kind);
  const message::LodTensor& declared =
      kind == VarKind::kTensorArray ? var.type.tensor_array : var.type.lod_tensor;
  std::optional<TensorType> tensor;
  if (declared.tensor) {
    tensor = {declared.tensor->data_type, declared.tensor->dims, declared.lod_level};
  }
  writer.AddVar(block, var.name, kind, var.persistable, tensor);
}

void WriteOp(const message::Op& op, FlatWriter& writer, size_t block) {
  for (const message::Slot& slot : op.inputs) writer.AddInput(slot.name, slot.arguments);
  for (const message::Slot& slot : op.outputs) writer.AddOutput(slot.name, slot.arguments);
  for (const std::string_view attr : op.attrs) {
    writer.AddEncodedAttr(attr, [&] { WriteAttr(Decode<message::Attr>(attr, "an op"), writer); });
  }
  // Paddle can write an attribute both as the op's and as the runtime's, and reads the last.
  writer.KeepLastAttrOfEachName();
  writer.EndOp(block, op.type);
}

void WriteBlock(FieldReader& reader, FieldReader::Range block, FlatWriter& writer) {
  const size_t index = writer.AddBlock(0);
  std::string other_fields;
  reader.ForEachField(block, [&](const FieldReader::Field& field) {
    if (field.IsMessage(pb::Block::vars)) {
      WriteVar(Decode<message::Var>(reader.Read(field.content), "a variable"), writer, index);
    } else if (field.IsMessage(pb::Block::ops)) {
      WriteOp(Decode<message::Op>(reader.Read(field.content), "an op"), writer, index);
    } else {
      other_fields += reader.Read(field.whole);
    }
  });
  writer.SetParent(index, Decode<message::Block>(other_fields, "the program").parent);
}

bool ShapeMatches(std::span<const int64_t> declared, std::span<const int64_t> stored) {
  if (declared.empty() || std::ranges::min(declared) <= 0) return true;
  std::vector<int64_t> a(declared.begin(), declared.end());
  std::vector<int64_t> b(stored.begin(), stored.end());
  std::erase(a, 1);
  std::erase(b, 1);
  return a == b;
}

// Quantisation tools rewrite weights, and fill in their factors, without correcting the program.
bool Matches(VarDesc var, DataType dtype, std::span<const int64_t> shape) {
  const auto declared = var.shape();
  if (!declared) return true;
  const auto mentions = [&](std::string_view word) {
    return var.name().find(word) != std::string_view::npos;
  };
  if (declared->size() <= 1 && (mentions("scale") || mentions("zero_point"))) return true;
  const bool quantised =
      var.dtype() == DataType::kFloat32 && (dtype == DataType::kInt8 || dtype == DataType::kInt16);
  return (var.dtype() == dtype || quantised) && ShapeMatches(*declared, shape);
}

// The variables that ops write. The program declares the shape that the last write gives, which for
// a cache that grows is not the stored one. They are listed only if some weight does not match.
class WrittenNames {
 public:
  explicit WrittenNames(ProgramDesc program) : program_(program) {}

  bool Contains(std::string_view name) {
    if (names_.empty()) {
      for (const BlockDesc block : program_.blocks()) {
        for (const OpDesc op : block.ops()) {
          // Other slots hold such things as batch_norm's statistics, which inference leaves alone.
          names_.insert(op.Output("Out").begin(), op.Output("Out").end());
        }
      }
    }
    return names_.contains(name);
  }

 private:
  ProgramDesc program_;
  std::set<std::string_view> names_;
};

ParamDesc ReadRecord(ByteReader& reader, VarDesc var, WrittenNames& written, const Limits& limits) {
  const auto read_version = [&] {
    if (reader.Read<uint32_t>() != 0) Invalid("weight '{}' is damaged at its start", var.name());
  };
  read_version();
  std::vector<std::vector<int64_t>> lod;
  for (size_t levels = reader.ReadCount(sizeof(uint64_t)); levels > 0; --levels) {
    lod.push_back(ToNumbers<int64_t>(reader.Take(reader.Read<uint64_t>())));
  }
  read_version();
  const auto tensor = Decode<message::Tensor>(AsText(reader.Take(reader.Read<uint32_t>())),
                                              "a weight's description");
  const DataType dtype = About(var.name(), [&] { return FromPaddleType(tensor.data_type); });
  const std::span<const int64_t> shape = tensor.dims;
  const size_t size = WeightSize(var.name(), dtype, shape, limits);
  if (!Matches(var, dtype, shape) && !(var.dtype() == dtype && written.Contains(var.name()))) {
    const std::optional<DataType> declared = var.dtype();
    Invalid("the weights do not match the program: '{}' is stored as {} {} but declared as {} {}",
            var.name(), dtype, shape, declared ? NameOf(*declared) : "another type",
            var.shape().value_or(shape));
  }
  const Bytes data = reader.Skip(size);
  return detail::DescAccess::Make<ParamDesc>(var.name(), dtype,
                                             std::vector<int64_t>(shape.begin(), shape.end()),
                                             std::move(lod), data.view, data.lazy_file);
}

}  // namespace

Bytes ReadProtoProgram(const Bytes& bytes, const Limits& limits) {
  FieldReader reader(bytes, "the program");
  // Pages that stay unused cost nothing, and growing would copy.
  FlatWriter writer(limits, 4 * bytes.view.size());
  writer.ShareRepeats();
  std::string other_fields;
  reader.ForEachField(reader.all(), [&](const FieldReader::Field& field) {
    if (field.IsMessage(pb::Program::blocks)) {
      WriteBlock(reader, field.content, writer);
    } else {
      other_fields += reader.Read(field.whole);
    }
  });
  const auto program = Decode<message::Program>(other_fields, "the program");
  for (const message::OpVersion& entry : program.op_versions.ops) {
    writer.AddOpVersion(entry.op_type, static_cast<int32_t>(entry.revision.version));
  }
  return writer.Finish(program.version.version);
}

std::vector<ParamDesc> ReadProtoWeights(const Bytes& bytes, std::span<const VarDesc> vars,
                                        ProgramDesc program, const Limits& limits) {
  ByteReader reader(bytes, "the weights file");
  WrittenNames written(program);
  std::vector<ParamDesc> params;
  for (const VarDesc var : vars) {
    if (reader.left() == 0) {
      Invalid("the weights are truncated or do not match the program: it has {}, and the file {}",
              vars.size(), params.size());
    }
    params.push_back(ReadRecord(reader, var, written, limits));
  }
  if (reader.left() > 0) {
    Invalid("the weights do not match the program: {} bytes follow the {} that it has",
            reader.left(), vars.size());
  }
  return params;
}

}  // namespace oarlock::parser
