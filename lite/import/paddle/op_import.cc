#include "lite/import/paddle/op_import.h"

#include <algorithm>
#include <unordered_set>

#include "lite/ops/registry.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::ir {
namespace {

using Names = std::unordered_set<std::string_view>;

constexpr std::string_view kKernelAttr = "__@kernel_type_attr@__";
constexpr std::string_view kNoVariable = "@EMPTY@";

// Such as X0_scale and Out1_threshold, which calibration leaves on any op.
bool IsRangeNote(std::string_view name) {
  const size_t end = name.rfind('_');
  if (end == 0 || end == std::string_view::npos) return false;
  return name[end - 1] >= '0' && name[end - 1] <= '9' &&
         (name.substr(end) == "_scale" || name.substr(end) == "_threshold");
}

bool IsBookkeeping(std::string_view name) {
  static const Names kNames = {
      kKernelAttr,    "bit_length",       "enable_int8",     "exhaustive_search",
      "force_cpu",    "inplace",          "input_scale",     "force_fp32_output",
      "is_test",      "mkldnn_data_type", "op_callstack",    "op_device",
      "op_namescope", "op_role",          "op_role_var",     "out_threshold",
      "output_scale", "place_type",       "skip_quant",      "quantization_type",
      "use_addto",    "use_cudnn",        "use_mkldnn",      "quantize_weight_bits",
      "use_onednn",   "use_quantizer",    "with_quant_attr", "workspace_size_MB",
      "weight_scale", "x_data_format",    "y_data_format",   "onednn_data_type"};
  return kNames.contains(name) || name.starts_with("Scale_") || name.starts_with("fuse") ||
         name.ends_with("_quant_scale") || name.ends_with("_fp16") || IsRangeNote(name);
}

// Whether the attribute turns on a fusion. Numbers are only the parameters of one.
bool SwitchesFusion(AttrDesc attr) {
  const std::string_view name = attr.name();
  if (!name.starts_with("fuse") && !name.ends_with("activation_type") && name != "with_act") {
    return false;
  }
  if (attr.Is<bool>()) return attr.Get<bool>();
  if (attr.Is<std::string>()) return !attr.Get<std::string>().empty();
  return attr.Is<std::vector<int32_t>>() && !attr.Get<std::vector<int32_t>>().empty();
}

// The converter adds such slots to the ops on tensor arrays.
bool OnlyOrdersOps(std::string_view slot) { return slot.starts_with("FakeAssociated"); }

std::string_view FirstOf(DescRange<std::string_view> variables, std::string_view slot) {
  if (variables.empty()) Fail(ErrorCode::kInvalidModel, "the op lacks its {}", slot);
  return variables.front();
}

}  // namespace

OpImport::OpImport(Scope& owner, BlockDesc parent, OpDesc op, std::string_view graph_ops)
    : scope(owner),
      block(parent),
      desc(op),
      becomes_(graph_ops),
      first_new_value_(static_cast<ValueId>(owner.graph.values.size())) {}

// The attribute reads op/alias/target/precision/layout.
LiteKernel OpImport::TakeKernel() {
  taken_.push_back(kKernelAttr);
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

Attribute OpImport::TakeAttribute(std::string_view name) {
  const std::optional<AttrDesc> attr = desc.FindAttr(name);
  if (!attr) return {};
  if (attr->type() == AttrType::kVar || attr->type() == AttrType::kVars) {
    Fail(ErrorCode::kUnsupported, "the attribute {} is computed at run time", name);
  }
  taken_.push_back(attr->name());
  return ImportAttribute(context(), *attr);
}

DictionaryAttribute OpImport::TakeAll(std::initializer_list<std::string_view> names) {
  std::vector<NamedAttribute> entries;
  for (const std::string_view name : names) {
    if (const Attribute value = TakeAttribute(name))
      entries.push_back({context().Str(name), value});
  }
  return context().Dictionary(entries);
}

bool OpImport::IsTaken(std::string_view name) const { return std::ranges::count(taken_, name) > 0; }

// New values stay nameless until it is known which of them is the op's output.
ValueId OpImport::AddConstant(ConstantPtr constant) {
  scope.source.CountDerived(*constant);
  return scope.graph.AddValue("", std::move(constant));
}

ValueId OpImport::Emit(std::string_view type, Graph::Operands inputs, DictionaryAttribute attrs,
                       std::string_view output) {
  return Emit(graph().MakeNode(type, inputs, {}, attrs), output);
}

ValueId OpImport::Emit(Node node, std::string_view slot) {
  const ValueId out = scope.graph.AddValue("");
  node.outputs = {{context().Str(slot), out}};
  scope.Add(std::move(node));
  return out;
}

ValueId OpImport::Scale(ValueId x, double factor, double offset) {
  if (factor == 1 && offset == 0) return x;
  return Emit("scale", {{"X", x}},
              {{"scale", context().Float(factor)},
               {"bias", context().Float(offset)},
               {"bias_after_scale", context().Bool(true)}});
}

ValueId OpImport::Cast(ValueId x, DataType dtype) {
  return Emit("cast", {{"X", x}}, {{"out_dtype", context().Int(ToPaddleType(dtype))}});
}

// PaddlePaddle had no 0-D tensors before 2.5. A .nb file keeps the version of the program that it
// was made from, but not its shapes.
DictionaryAttribute OpImport::WithScalarForm(DictionaryAttribute attrs,
                                             std::string_view slot) const {
  bool as_vector = scope.source.file().program().version() < 2'005'000;
  if (scope.source.is_lite()) {
    // The converter turns 0-D constants into [1], and Paddle-Lite's slices match them.
    as_vector = as_vector || desc.type().ends_with("slice");
  } else if (!desc.Output(slot).empty()) {
    const std::optional<VarDesc> declared = scope.source.FindVar(block, OutputName(slot));
    if (const auto shape = declared ? declared->shape() : std::nullopt) {
      as_vector = shape->size() == 1 && shape->front() == 1;
    }
  }
  return as_vector ? context().With(attrs, "scalar_as_vector", context().Bool(true)) : attrs;
}

Node OpImport::Copy(std::string_view type) {
  Node node{.type = context().Str(type)};
  const auto add_inputs = [&](std::string_view slot, const auto& variables) {
    for (const std::string_view variable : variables) {
      if (variable != kNoVariable) node.inputs.push_back({context().Str(slot), Read(variable)});
    }
  };
  for (const SlotDesc slot : desc.inputs()) {
    if (!OnlyOrdersOps(slot.name())) add_inputs(slot.name(), slot.arguments());
  }

  std::vector<NamedAttribute> entries;
  for (const AttrDesc attr : desc.attrs()) {
    const std::string_view name = attr.name();
    if (IsBookkeeping(name) || IsTaken(name)) continue;
    if (attr.type() == AttrType::kVar) {
      add_inputs(name, std::array{attr.Get<std::string>()});
    } else if (attr.type() == AttrType::kVars) {
      add_inputs(name, attr.Get<std::vector<std::string>>());
    } else if (const Attribute value = ImportAttribute(context(), attr)) {
      entries.push_back({context().Str(name), value});
    } else {
      Fail(ErrorCode::kUnsupported, "the attribute {} is a complex number", name);
    }
  }
  node.attrs = context().Dictionary(entries);
  if (const ops::OpDef* row = ops::FindOp(type); row != nullptr && row->Has(ops::kCanGiveScalar)) {
    node.attrs = WithScalarForm(node.attrs, row->FirstOutput());
  }
  return node;
}

void OpImport::CheckUnderstood() {
  for (const AttrDesc attr : desc.attrs()) {
    if (SwitchesFusion(attr) && !IsTaken(attr.name())) {
      Fail(ErrorCode::kUnsupported, "the fusion {} is not implemented", attr.name());
    }
  }
  if (!IsTaken(kKernelAttr) && TakeKernel().int8) {
    Fail(ErrorCode::kUnsupported, "its int8 form is not implemented");
  }
}

void OpImport::Finish(std::string_view slot, ValueId value) {
  CheckUnderstood();
  const std::string_view variable = OutputName(slot);
  std::string& name = scope.graph.values[value].name;
  if (name.empty()) name = scope.UniqueName(variable);
  NameNewValues(variable);
  scope.Bind(variable, value);
}

void OpImport::Keep(Node node) {
  CheckUnderstood();
  AddWithOutputs(std::move(node));
}

void OpImport::Refuse(std::string_view reason) {
  Node node{.type = context().Str(desc.type()), .refusal = context().Str(reason)};
  for (const SlotDesc slot : desc.inputs()) {
    for (const std::string_view variable : slot.arguments()) {
      const ValueId value = scope.IsBound(variable) ? Read(variable) : kNoValue;
      if (value != kNoValue) node.inputs.push_back({context().Str(slot.name()), value});
    }
  }
  AddWithOutputs(std::move(node));
}

bool OpImport::IsWanted(std::string_view slot, std::string_view variable) {
  // These may name a weight or, in a .nb file, an unrelated tensor that is still in use.
  static const Names kNeverWritten = {"XShape",       "MeanOut", "VarianceOut",
                                      "ReserveSpace", "Reserve", "DropoutState"};
  static const Names kByProducts = {"SavedMean",
                                    "SavedVariance",
                                    "Mean",
                                    "Variance",
                                    "MidOut",
                                    "Norm",
                                    "MaxIndex",
                                    "BatchGate",
                                    "BatchCellPreAct",
                                    "BatchHidden",
                                    "BatchResetHiddenPrev"};
  if (variable == kNoVariable || kNeverWritten.contains(slot) || OnlyOrdersOps(slot)) return false;
  if (!kByProducts.contains(slot)) return true;
  return !slot.starts_with("Saved") && !scope.source.is_lite() && scope.source.IsRead(variable);
}

void OpImport::AddWithOutputs(Node node) {
  NameNewValues(desc.type());
  for (const SlotDesc slot : desc.outputs()) {
    for (const std::string_view variable : slot.arguments()) {
      if (!IsWanted(slot.name(), variable)) continue;
      node.outputs.push_back({context().Str(slot.name()), scope.AddValue(variable)});
      scope.Bind(variable, node.outputs.back().value);
    }
  }
  // Ops that only move elements, such as reshape2, take int8 as it comes.
  const ValueId moved = node.Input(node.type.value().ends_with("slice") ? "Input" : "X");
  if (scope.units.contains(moved)) {
    const float unit = scope.units.at(moved);
    for (const Operand& output : node.outputs) scope.units[output.value] = unit;
  }
  scope.Add(std::move(node));
}

void OpImport::NameNewValues(std::string_view prefix) {
  for (Value& value : std::span(scope.graph.values).subspan(first_new_value_)) {
    if (value.name.empty()) value.name = scope.UniqueName(std::string(prefix) + "/step");
  }
}

}  // namespace oarlock::ir
