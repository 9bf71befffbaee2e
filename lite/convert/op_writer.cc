#include "lite/convert/op_writer.h"

#include <algorithm>

#include "lite/convert/lite_forms.h"
#include "lite/convert/lite_kernels.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::convert {
namespace {

constexpr int64_t kPaddleVersion = 2'006'000;

const std::string& FirstOf(const build::Slots& slots, const std::string& slot) {
  const auto found = slots.find(slot);
  if (found == slots.end() || found->second.empty()) {
    Fail(ErrorCode::kUnsupported, "without its {}", slot);
  }
  return found->second.front();
}

template <typename Definition>
bool Defines(const std::vector<Definition>& definitions, std::string_view name) {
  return std::ranges::count(definitions, name, &Definition::name) > 0;
}

ir::Attribute ToAttribute(std::span<const ConstantPtr> constants, AttrType type,
                          ir::Context& context) {
  std::vector<int64_t> integers;
  for (const ConstantPtr& constant : constants) {
    for (const int64_t value : constant->ToInts()) integers.push_back(value);
  }
  if (type == AttrType::kInts || type == AttrType::kLongs || integers.size() != 1) {
    return context.Ints(integers);
  }
  if (type == AttrType::kFloat) return context.Float(constants[0]->ToFloats().at(0));
  return context.Int(integers[0]);
}

}  // namespace

const std::string& Draft::Input(const std::string& slot) const { return FirstOf(inputs, slot); }

const std::string& Draft::Output(const std::string& slot) const { return FirstOf(outputs, slot); }

std::vector<int64_t> OpWriter::Dims(const Shape& shape) const {
  if (is_lite() && shape.rank() == 0) return {1};
  return {shape.begin(), shape.end()};
}

// Within a model, a vector of one can stand for a 0-D tensor. A caller would see the difference.
void OpWriter::CheckPort(const std::string& name) const {
  if (is_lite() && TypeOf(name).shape.rank() == 0) {
    Fail(ErrorCode::kUnsupported, "the feed or fetch of '{}' is 0-D, which Paddle-Lite lacks",
         name);
  }
}

std::string OpWriter::Register(const std::string& wish, Variable variable) {
  std::string name = wish;
  for (size_t number = variables_.size(); variables_.contains(name); ++number) {
    name = fmt::format("{}_{}", wish.empty() ? "tmp" : wish, number);
  }
  variables_[name] = std::move(variable);
  return name;
}

std::string OpWriter::AddInput(const std::string& wish, const ValueType& type) {
  std::string name = Register(wish, {type});
  CheckPort(name);
  program_.AddInput(name, type.dtype, Dims(type.shape), type.lod_level);
  return name;
}

std::string OpWriter::AddVar(const std::string& wish, const std::optional<ValueType>& type,
                             VarKind kind) {
  std::string name = Register(wish, {type});
  const ValueType declared = type.value_or(ValueType{.shape = {-1}});
  program_.blocks[block_].vars.push_back(
      {name, declared.dtype, Dims(declared.shape), kind, false, declared.lod_level});
  return name;
}

std::string OpWriter::AddWeight(const std::string& wish, const ConstantPtr& constant) {
  std::string& name = weight_names_[constant];
  if (!name.empty()) return name;
  return name = Register(wish, {ValueType{constant->dtype(), constant->shape()}, constant});
}

const std::optional<ValueType>& OpWriter::FindType(const std::string& name) const {
  return variables_.at(name).type;
}

const ValueType& OpWriter::TypeOf(const std::string& name) const {
  const std::optional<ValueType>& type = FindType(name);
  if (!type) Fail(ErrorCode::kUnsupported, "on a value whose element type only a run can tell");
  // What is written for Paddle-Lite depends on ranks, since it has no 0-D tensors.
  if (is_lite() && !type->has_rank) {
    Fail(ErrorCode::kUnsupported, "on a value whose rank only a run can tell");
  }
  return *type;
}

ConstantPtr OpWriter::ConstantOf(const std::string& name) const {
  return variables_.at(name).constant;
}

// The graph passes an attribute that is computed as an input of the attribute's name.
void OpWriter::WriteAttr(const Draft& draft, const AttrDefinition& definition,
                         build::Op& op) const {
  const std::string name(definition.name);
  ir::Attribute value = draft.attrs.Find(name);
  if (const auto slot = op.inputs.extract(name)) {
    const std::vector<std::string>& names = slot.mapped();
    std::vector<ConstantPtr> constants;
    for (const std::string& variable : names) constants.push_back(ConstantOf(variable));
    if (std::ranges::count(constants, nullptr) > 0) {
      if (is_lite() || !definition.takes_variable) {
        Fail(ErrorCode::kUnsupported, "with a computed {}", name);
      }
      op.attrs[name] =
          names.size() == 1 ? build::Attr(build::VarName{names[0]}) : build::VarNames{names};
      return;
    }
    value = ToAttribute(constants, definition.type, context_);
  }
  if (name == "is_test") value = context_.Bool(true);
  if (!value) value = definition.fallback;
  if (!value) Fail(ErrorCode::kUnsupported, "without the attribute {}", name);
  AttrDefinition written = definition;
  if (is_lite() && written.type == AttrType::kBlock) written.type = AttrType::kInt;
  if (is_lite() && written.type == AttrType::kLongs && name == "dim")
    written.type = AttrType::kInts;
  op.attrs[name] = ToFileAttr(written, value);
}

void OpWriter::Write(const Draft& draft) {
  const std::optional<PaddleOp> definition = FindPaddleOp(draft.type, context_);
  if (!definition) Fail(ErrorCode::kUnsupported, "");
  build::Op op{draft.type, draft.inputs, draft.outputs, draft.lite_attrs};
  for (const AttrDefinition& attr : definition->attrs) WriteAttr(draft, attr, op);
  for (const auto& [slot, names] : op.inputs) {
    const bool fused_bias = is_lite() && slot == "Bias";
    if (!Defines(definition->inputs, slot) && !fused_bias) {
      Fail(ErrorCode::kUnsupported, "with the input {}", slot);
    }
  }
  for (const auto& [slot, names] : op.outputs) {
    if (!Defines(definition->outputs, slot))
      Fail(ErrorCode::kUnsupported, "with the output {}", slot);
  }
  for (const SlotDefinition& slot : definition->inputs) {
    if (!slot.optional && !op.inputs.contains(std::string(slot.name))) {
      Fail(ErrorCode::kUnsupported, "without the input {}", slot.name);
    }
  }
  for (const SlotDefinition& slot : definition->outputs) {
    const std::string name(slot.name);
    // Paddle-Lite looks up some of the optional ones too.
    const bool wanted = !slot.optional || is_lite();
    if (wanted && !op.outputs.contains(name)) op.outputs[name] = {AddVar(name, std::nullopt)};
  }
  if (op.attrs.contains("enable_int8")) {
    NameInt8Kernel(op, "fp32_out");
  } else if (is_lite()) {
    CheckLiteForm(op, [&](const std::string& name) {
      std::optional<ValueType> type = FindType(name);
      if (op.attrs.contains(name + "_quant_scale")) type.value().dtype = DataType::kFloat32;
      return type;
    });
    PickLiteKernel(op, target_, [&](const std::string& name) { return TypeOf(name).dtype; });
  }
  program_.AddOp(std::move(op), block_);
}

std::string OpWriter::Apply(const std::string& type, const build::Slots& inputs, Attrs attrs) {
  std::string out = AddVar("", FindType(FirstOf(inputs, "X")));
  Write({type, inputs, {{"Out", {out}}}, context_.Dictionary(attrs)});
  return out;
}

std::string OpWriter::Cast(const std::string& x, DataType dtype) {
  const ValueType from = TypeOf(x);
  if (from.dtype == dtype) return x;
  std::string out = AddVar("", ValueType{dtype, from.shape, from.lod_level, from.has_rank});
  Write({"cast",
         {{"X", {x}}},
         {{"Out", {out}}},
         context_.Dictionary({{"in_dtype", context_.Int(ToPaddleType(from.dtype))},
                              {"out_dtype", context_.Int(ToPaddleType(dtype))}})});
  return out;
}

void OpWriter::Assign(const std::string& from, const std::string& to) {
  Write({"assign", {{"X", {from}}}, {{"Out", {to}}}});
}

int32_t OpWriter::EnterBlock() { return block_ = program_.AddBlock(block_); }

void OpWriter::LeaveBlock() { block_ = program_.blocks[block_].parent; }

build::Program OpWriter::Finish(const std::vector<std::string>& outputs) {
  for (const std::string& name : outputs) {
    CheckPort(name);
    program_.AddOutput(name);
  }
  std::set<std::string> read;
  for (build::Block& block : program_.blocks) {
    for (build::Op& op : block.ops) {
      for (const auto& [slot, names] : op.inputs) read.insert(names.begin(), names.end());
      for (const auto& [name, value] : op.attrs) {
        if (const auto* list = std::get_if<build::VarNames>(&value)) {
          read.insert(list->names.begin(), list->names.end());
        }
      }
      if (is_lite() && (op.type == "feed" || op.type == "fetch")) PickLiteKernel(op, target_, {});
    }
  }
  // A constant that became an attribute is no weight.
  for (const std::string& name : read) {
    const ConstantPtr constant = ConstantOf(name);
    if (constant == nullptr) continue;
    build::Weight weight{constant->dtype(), Dims(constant->shape()),
                         std::vector<std::byte>(constant->byte_size())};
    if (!weight.bytes.empty()) constant->CopyTo(weight.bytes.data());
    program_.AddWeight(name, std::move(weight));
  }
  program_.version = kPaddleVersion;
  return std::move(program_);
}

}  // namespace oarlock::convert
