#include "lite/import/paddle/op_import.h"

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "lite/import/unread_attributes.h"
#include "lite/ops/registry.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::ir {
namespace {

using Names = std::unordered_set<std::string_view>;

constexpr std::string_view kKernelAttr = "__@kernel_type_attr@__";
constexpr std::string_view kNoVariable = "@EMPTY@";

// The converter adds such slots to the ops on tensor arrays.
bool OnlyOrdersOps(std::string_view slot) { return slot.starts_with("FakeAssociated"); }

std::string_view FirstOf(DescRange<std::string_view> variables, std::string_view slot) {
  if (variables.empty()) Fail(ErrorCode::kInvalidModel, "the op lacks its {}", slot);
  return variables.front();
}

bool NamesVariables(AttrDesc attr) {
  return attr.type() == AttrType::kVar || attr.type() == AttrType::kVars;
}

// Most of Paddle's ops read the name of a layout in either case. Convolutions and pools compare it
// with "NHWC" as it stands, and take any other spelling for channels first.
std::string LayoutAsPaddleReadsIt(std::string_view type, std::string_view layout) {
  static const Names kExact = {"conv2d", "conv3d", "depthwise_conv2d", "fused_conv2d",
                               "pool2d", "pool3d", "pixel_shuffle"};
  std::string upper(layout);
  for (char& letter : upper) letter = static_cast<char>(std::toupper(static_cast<uint8_t>(letter)));
  if (type == "affine_channel" && upper == "ANYLAYOUT") return "NHWC";
  if (upper == layout || !upper.starts_with('N') || type.starts_with("pad")) {
    return std::string(layout);
  }
  return kExact.contains(type) ? "NCHW" : upper;
}

}  // namespace

OpImport::OpImport(Scope& owner, BlockDesc parent, OpDesc op, std::string_view graph_ops)
    : OpBuilder(owner, {}), scope(owner), block(parent), desc(op), becomes_(graph_ops) {}

void OpImport::ReadAttributes() {
  std::vector<NamedAttribute> entries;
  for (const AttrDesc attr : desc.attrs()) {
    const std::string_view name = attr.name();
    if (IsAnnotation(name) || NamesVariables(attr)) continue;
    Attribute value = ImportAttribute(context(), attr);
    if (!value) Fail(ErrorCode::kUnsupported, "the attribute {} is a complex number", name);
    if ((name == "data_format" || name == "data_layout") && attr.Is<std::string>()) {
      value = context().Str(LayoutAsPaddleReadsIt(desc.type(), attr.Get<std::string>()));
    }
    entries.push_back({context().Str(name), value});
  }
  attrs_ = context().Dictionary(entries);
}

// The attribute reads op/alias/target/precision/layout.
LiteKernel OpImport::TakeKernel() {
  kernel_taken_ = true;
  std::string_view rest = desc.GetAttr<std::string>(kKernelAttr, "");
  std::array<std::string_view, 4> parts;
  for (std::string_view& part : parts) {
    part = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
  }
  return {.alias = parts[1], .int8 = parts[3] == "2"};
}

std::string_view OpImport::InputName(std::string_view slot) const {
  return FirstOf(desc.Input(slot), slot);
}

std::string_view OpImport::OutputName(std::string_view slot) const {
  return FirstOf(desc.Output(slot), slot);
}

ValueId OpImport::Read(std::string_view variable) {
  const ValueId value = scope.Find(block, variable);
  if (value != kNoValue) return value;
  // Creating a tensor array takes no op.
  const std::optional<VarDesc> declared = scope.source.FindVar(block, variable);
  if (declared && declared->kind() == VarKind::kTensorArray) {
    return scope.FindOrUndefined(block, variable);
  }
  Fail(ErrorCode::kInvalidModel, "'{}' is neither an input, a weight nor an earlier op's output",
       variable);
}

ValueId OpImport::OptionalInput(std::string_view slot) {
  const DescRange<std::string_view> variables = desc.Input(slot);
  return variables.empty() || variables.front() == kNoVariable ? kNoValue : Input(slot);
}

std::optional<std::span<const int64_t>> OpImport::DeclaredShape(std::string_view slot) const {
  if (desc.Output(slot).empty()) return std::nullopt;
  return scope.source.DeclaredShape(block, OutputName(slot));
}

std::optional<DataType> OpImport::DeclaredType(std::string_view slot) const {
  if (scope.source.is_lite() || desc.Output(slot).empty()) return std::nullopt;
  const std::optional<VarDesc> declared = scope.source.FindVar(block, OutputName(slot));
  return declared ? declared->dtype() : std::nullopt;
}

ValueId OpImport::AddConstant(ConstantPtr constant) {
  scope.source.CountDerived(*constant);
  return scope.graph.AddValue("", std::move(constant));
}

// PaddlePaddle had no 0-D tensors before 2.5. A .nb file keeps the version of the program that it
// was made from, but not its shapes.
DictionaryAttribute OpImport::WithScalarForm(DictionaryAttribute attrs,
                                             std::string_view slot) const {
  const Source& source = scope.source;
  bool as_vector = source.IsBefore(2'005'000);
  if (source.is_lite()) {
    as_vector = as_vector || (source.SlicesGiveVectors() && desc.type().ends_with("slice"));
  } else if (const auto shape = DeclaredShape(slot)) {
    // The old `dot` keeps the axis that it sums over, whatever the rank.
    const bool keeps_axis = as_vector && desc.type() == "dot";
    as_vector = keeps_axis || (shape->size() == 1 && shape->front() == 1);
  }
  return as_vector ? context().With(attrs, "scalar_as_vector", context().Bool(true)) : attrs;
}

void OpImport::AddInput(Node& node, std::string_view slot, std::string_view variable) {
  if (variable != kNoVariable) node.inputs.push_back({context().Str(slot), Read(variable)});
}

void OpImport::AddComputedAttributes(Node& node) {
  for (const AttrDesc attr : desc.attrs()) {
    if (attr.type() == AttrType::kVar) AddInput(node, attr.name(), attr.Get<std::string>());
    if (attr.type() != AttrType::kVars) continue;
    for (const auto name : attr.Get<std::vector<std::string>>()) AddInput(node, attr.name(), name);
  }
  computed_taken_ = true;
}

Node OpImport::Copy(std::string_view type) {
  Node node{.type = context().Str(type)};
  for (const SlotDesc slot : desc.inputs()) {
    if (OnlyOrdersOps(slot.name())) continue;
    for (const std::string_view variable : slot.arguments()) AddInput(node, slot.name(), variable);
  }
  AddComputedAttributes(node);
  node.attrs = TakeRest();
  if (const ops::OpDef* row = ops::FindOp(type); row != nullptr && row->Has(ops::kCanGiveScalar)) {
    node.attrs = WithScalarForm(node.attrs, row->FirstOutput());
  }
  return node;
}

void OpImport::RequireUnderstood() {
  RequireAllTaken(desc.type());
  for (const AttrDesc attr : desc.attrs()) {
    if (!computed_taken_ && NamesVariables(attr)) {
      Fail(ErrorCode::kUnsupported, "the attribute {} is computed at run time", attr.name());
    }
  }
  if (!kernel_taken_ && TakeKernel().int8) {
    Fail(ErrorCode::kUnsupported, "its int8 form is not implemented");
  }
}

void OpImport::Finish(std::string_view slot, ValueId value) {
  RequireUnderstood();
  const std::string_view variable = OutputName(slot);
  std::string& name = scope.graph.values[value].name;
  if (name.empty()) name = scope.UniqueName(variable);
  NameSteps(variable);
  scope.Bind(variable, value);
}

void OpImport::Keep(Node node) {
  RequireUnderstood();
  const ValueId input_shape = EmitInputShape();
  const Outputs written = AddOutputs(node);
  // Ops that only move elements, such as reshape2, take int8 as it comes.
  const ValueId moved = node.Input(node.type.value().ends_with("slice") ? "Input" : "X");
  if (scope.units.contains(moved)) {
    const float unit = scope.units.at(moved);
    for (const Operand& output : node.outputs) scope.units[output.value] = unit;
  }
  scope.Add(std::move(node));
  if (input_shape != kNoValue) scope.Bind(OutputName("XShape"), input_shape);
  for (const auto& [variable, value] : written) scope.Bind(variable, value);
}

void OpImport::Refuse(std::string_view reason) {
  Node node{.type = context().Str(desc.type()), .refusal = context().Str(reason)};
  for (const SlotDesc slot : desc.inputs()) {
    for (const std::string_view variable : slot.arguments()) {
      const ValueId value = scope.IsBound(variable) ? Read(variable) : kNoValue;
      if (value != kNoValue) node.inputs.push_back({context().Str(slot.name()), value});
    }
  }
  for (const auto& [variable, value] : AddOutputs(node)) scope.Bind(variable, value);
  scope.AddAsItIs(std::move(node));
}

bool OpImport::IsWanted(std::string_view slot, std::string_view variable) {
  // These may name a weight that is still in use.
  static const Names kNeverWritten = {"XShape", "MeanOut", "VarianceOut", "DropoutState"};
  // In a .nb file, these may name an unrelated tensor that is still in use.
  static const Names kByProducts = {
      "BatchCellPreAct", "BatchGate",    "BatchHidden", "BatchResetHiddenPrev",
      "MaxIndex",        "Mean",         "MidOut",      "Norm",
      "Reserve",         "ReserveSpace", "SavedMean",   "SavedVariance",
      "Variance"};
  if (variable == kNoVariable || kNeverWritten.contains(slot) || OnlyOrdersOps(slot)) return false;
  if (!kByProducts.contains(slot) && !(slot == "Mask" && desc.type() == "dropout")) return true;
  return !scope.source.is_lite() && scope.source.IsRead(variable);
}

OpImport::Outputs OpImport::AddOutputs(Node& node) {
  NameSteps(desc.type());
  // A custom op has no type rule, so the file must tell. A .nb file's types are not reliable.
  const bool is_custom = ops::FindOp(node.type.value()) == nullptr && !scope.source.is_lite();
  Outputs written;
  for (const SlotDesc slot : desc.outputs()) {
    for (const std::string_view variable : slot.arguments()) {
      if (!IsWanted(slot.name(), variable)) continue;
      node.outputs.push_back({context().Str(slot.name()), scope.AddValue(variable)});
      written.emplace_back(variable, node.outputs.back().value);
      if (const auto declared = is_custom ? scope.source.FindVar(block, variable) : std::nullopt) {
        scope.graph.values[node.outputs.back().value].dtype = declared->dtype();
      }
    }
  }
  return written;
}

// XShape is an empty tensor whose shape is 0 and then that of X. Only gradients need it as a rule.
ValueId OpImport::EmitInputShape() {
  const DescRange<std::string_view> names = desc.Output("XShape");
  if (scope.source.is_lite() || names.empty() || desc.Input("X").empty()) return kNoValue;
  if (!scope.source.IsRead(names.front())) return kNoValue;
  const ValueId zero = Reshape(Fill(DataType::kInt32, 0), {1});
  const ValueId dims = Emit("concat", {{"X", zero}, {"X", Emit("shape", {{"Input", Input("X")}})}});
  const DataType dtype = DeclaredType("XShape").value_or(DataType::kFloat32);
  return Emit("fill_constant", {{"ShapeTensor", dims}},
              {{"dtype", context().Int(ToPaddleType(dtype))}});
}

}  // namespace oarlock::ir
