// Blocks share variables with the program around them. Regions take and give values instead.
#include <algorithm>
#include <set>

#include "lite/import/paddle/rules.h"

namespace oarlock::ir {
namespace {

using Variables = std::set<std::string_view>;

bool IsSelfAssignment(OpDesc op) {
  return op.type() == "assign" && std::ranges::equal(op.Input("X"), op.Output("Out"));
}

// In a GPU file the target can be a copy of the variable that is meant.
std::string_view WriteBackTarget(OpDesc op) {
  const auto names =
      op.Input(op.HasAttr("tensor_array_copy") ? "Dst_LoDTensorArray" : "Dst_LoDTensor");
  if (names.empty()) Fail(ErrorCode::kInvalidModel, "write_back has no target");
  const std::string_view name = names.front();
  return name.substr(0, std::min(name.find("/layout_trans"), name.find("/target_trans")));
}

void CollectWritten(const Source& source, BlockDesc block, Variables& written) {
  const auto add = [&](DescRange<std::string_view> names) {
    written.insert(names.begin(), names.end());
  };
  for (const OpDesc op : block.ops()) {
    if (const auto inner = source.SubBlock(op)) {
      CollectWritten(source, *inner, written);
    } else if (op.type() == "write_back") {
      written.insert(WriteBackTarget(op));
    } else if (!IsSelfAssignment(op)) {
      for (const SlotDesc slot : op.outputs()) {
        const std::string_view name = slot.name();
        if (name != "XShape" && name != "MeanOut" && name != "VarianceOut") add(slot.arguments());
      }
    }
  }
}

// The variables that the op's block writes and the program around it can see.
Variables Carried(const OpImport& op) {
  const Source& source = op.scope.source;
  const BlockDesc body = BodyOf(op);
  const Variables listed(op.desc.Output("Out").begin(), op.desc.Output("Out").end());
  Variables carried;
  CollectWritten(source, body, carried);
  std::erase_if(carried, [&](std::string_view name) {
    if (listed.contains(name) || source.file().FindParam(name) != nullptr) return false;
    // The converter declares a variable in every block that uses it.
    if (!source.is_lite() && body.FindVar(name)) return true;
    const std::optional<VarDesc> outside = source.FindVar(op.block, name);
    return !op.scope.IsBound(name) && !(outside && outside->kind() == VarKind::kTensorArray);
  });
  return carried;
}

// Makes the carried variables the first inputs of `region`, and gives the node their values.
void PassIn(OpImport& op, const Variables& carried, std::string_view slot, Scope& region,
            Node& node) {
  for (const std::string_view name : carried) {
    node.inputs.push_back({op.context().Str(slot), op.scope.FindOrUndefined(op.block, name)});
    region.graph.inputs.push_back(region.AddValue(name));
    region.Bind(name, region.graph.inputs.back());
  }
}

void PassOut(OpImport& op, const Variables& carried, Scope& region, Node& node) {
  for (const ValueId value : region.captured) node.inputs.push_back({op.context().Str("X"), value});
  for (const std::string_view name : carried) {
    region.graph.outputs.push_back(region.Find(op.block, name));
    node.outputs.push_back({op.context().Str("Out"), op.scope.AddValue(name)});
    op.scope.Bind(name, node.outputs.back().value);
  }
  node.regions.push_back(std::move(region.graph));
}

// A region that gives `count` of its inputs, from `first` on.
Graph Forwarding(const OpImport& op, const Node& node, size_t first, size_t count) {
  Graph region{.context = op.graph().context};
  for (const Operand& input : node.Inputs("X")) {
    region.inputs.push_back(region.AddValue(op.graph().values[input.value].name));
  }
  const auto given = std::span(region.inputs).subspan(first, count);
  region.outputs.assign(given.begin(), given.end());
  return region;
}

void While(OpImport& op) {
  const Variables carried = Carried(op);
  Node node = op.graph().MakeNode("while", {{"Cond", op.Input("Condition")}}, {});
  Scope region(&op.scope);
  PassIn(op, carried, "Loop", region, node);
  region.Import(BodyOf(op));
  region.graph.outputs.push_back(region.Find(op.block, op.InputName("Condition")));
  PassOut(op, carried, region, node);
  op.scope.Add(std::move(node));
}

void ConditionalBlock(OpImport& op) {
  if (!op.Take<bool>("is_scalar_condition", false)) {
    Fail(ErrorCode::kUnsupported, "a condition that is not one bool is not implemented");
  }
  const Variables carried = Carried(op);
  Node node = op.graph().MakeNode("if", {{"Cond", op.Input("Cond")}}, {});
  Scope region(&op.scope);
  PassIn(op, carried, "X", region, node);
  region.Import(BodyOf(op));
  PassOut(op, carried, region, node);
  node.regions.push_back(Forwarding(op, node, 0, carried.size()));
  op.scope.Add(std::move(node));
}

// `then` if the condition holds, and else `otherwise`. Either may be undefined or a tensor array.
ValueId Choose(OpImport& op, ValueId condition, ValueId then, ValueId otherwise) {
  Node node = op.graph().MakeNode("if", {{"Cond", condition}, {"X", otherwise}, {"X", then}}, {});
  node.regions.push_back(Forwarding(op, node, 1, 1));
  node.regions.push_back(Forwarding(op, node, 0, 1));
  return op.Emit(std::move(node), "Out");
}

// Mask is the index of the input to give. Between two it is the condition of an exported `if`.
void SelectInput(OpImport& op) {
  const ValueId mask = op.Input("Mask");
  const DescRange<std::string_view> names = op.desc.Input("X");
  const auto choice = [&](size_t index) {
    return op.scope.FindOrUndefined(op.block, names[index]);
  };
  ValueId chosen = op.scope.FindOrUndefined(op.block, op.InputName("X"));
  if (names.size() == 2) return op.Finish("Out", Choose(op, mask, choice(1), chosen));
  const auto is_index = [&](size_t index) {
    return op.Binary("equal", mask, op.Fill(DataType::kInt32, static_cast<double>(index)));
  };
  ValueId in_range = is_index(0);
  for (size_t index = 1; index < names.size(); ++index) {
    const ValueId picked = is_index(index);
    chosen = Choose(op, picked, choice(index), chosen);
    in_range = op.Binary("logical_or", in_range, picked);
  }
  op.Assert(in_range, "Mask is not the index of an input");
  op.Finish("Out", chosen);
}

// The block computes the op's outputs under their own names.
void PyLayer(OpImport& op) { op.scope.Import(BodyOf(op)); }

// Data holds tensors for Paddle to print when the condition is false.
void Assert(OpImport& op) {
  op.scope.Add(op.graph().MakeNode("assert", {{"Cond", op.Input("Cond")}}, {}));
}

void WriteToArray(OpImport& op) {
  Node node = op.Copy("write_to_array");
  node.inputs.push_back(
      {op.context().Str("Array"), op.scope.FindOrUndefined(op.block, op.OutputName("Out"))});
  op.Keep(std::move(node));
}

// The converter's way to update a variable of an outer block.
void WriteBack(OpImport& op) {
  const bool array = op.desc.HasAttr("tensor_array_copy");
  const ValueId value = op.Input(array ? "Src_LoDTensorArray" : "Src_LoDTensor");
  op.scope.Bind(WriteBackTarget(op.desc), value);
}

// Exported loops assign each variable that they do not change to itself.
void Assign(OpImport& op) {
  if (!IsSelfAssignment(op.desc)) op.Keep("assign");
}

// The block was meant for an accelerator, and names its variables as the program around it does.
// It has no calib ops, so it is given real numbers and gives them.
void Subgraph(OpImport& op) {
  Scope& scope = op.scope;
  std::vector<std::pair<std::string_view, ValueId>> quantized;
  for (const std::string_view name : op.desc.Input("Inputs")) {
    const ValueId value = scope.Find(op.block, name);
    if (!scope.IsWhole(value)) continue;
    quantized.emplace_back(name, value);
    scope.Bind(name, op.Scale(value, scope.units.at(value)));
  }
  op.NameSteps("subgraph");
  scope.Import(BodyOf(op));
  for (const auto& [name, value] : quantized) scope.Bind(name, value);
  for (const std::string_view name : op.desc.Output("Outputs")) {
    if (scope.IsBound(name)) scope.units.emplace(op.Read(name), Scope::kReal);
  }
}

bool IsArray(const OpImport& op, std::string_view name) {
  const std::optional<VarDesc> declared = op.scope.source.FindVar(op.block, name);
  return declared && declared->kind() == VarKind::kTensorArray;
}

void Fetch(OpImport& op) {
  if (op.block.index() != 0) return;
  const std::string_view name = op.InputName("X");
  op.scope.fetched[op.Take<int64_t>("col")] =
      IsArray(op, name) ? op.scope.RefuseArrayPort(name) : op.Read(name);
}

void Feed(OpImport& op) {
  const std::string_view name = op.OutputName("Out");
  if (IsArray(op, name)) op.scope.Bind(name, op.scope.RefuseArrayPort(name));
}

void Nothing(OpImport& /*op*/) {}

constexpr Rule kRules[] = {
    {"assert", "assert", Assert},
    {"assign", "assign", Assign},
    {"conditional_block", "if", ConditionalBlock},
    {"conditional_block_infer", "if", ConditionalBlock},
    {"delete_var", "", Nothing},
    {"feed", "", Feed},
    {"fetch", "", Fetch},
    {"pylayer", "", PyLayer},
    {"select_input", "if", SelectInput},
    {"subgraph", "", Subgraph},
    {"while", "while", While},
    {"write_back", "", WriteBack},
    {"write_to_array", "write_to_array", WriteToArray},
};

}  // namespace

BlockDesc BodyOf(const OpImport& op) {
  const std::optional<BlockDesc> body = op.scope.source.SubBlock(op.desc);
  if (!body) Fail(ErrorCode::kInvalidModel, "the op lacks its sub_block");
  return *body;
}

std::span<const Rule> ControlFlowRules() { return kRules; }

}  // namespace oarlock::ir
