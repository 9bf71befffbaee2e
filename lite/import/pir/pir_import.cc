#include "lite/import/pir/pir_import.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "lite/import/builder.h"
#include "lite/import/expansions/expansion.h"
#include "lite/import/import.h"
#include "lite/import/pir/pir_names.h"
#include "lite/import/pir/pir_op.h"

namespace oarlock::ir {
namespace {

template <typename Row>
const Row* FindRow(std::span<const Row> rows, std::string_view type) {
  const auto found = std::ranges::find(rows, type, &Row::type);
  return found != rows.end() ? &*found : nullptr;
}

// Attributes that say where an op came from or runs, and not what it computes.
bool IsAnnotation(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "block_arguments", "chunk_id", "op_callstack", "op_namescope", "op_role",       "origin_id",
      "persistable",     "place",    "regions",      "struct_name",  "stop_gradient", "trainable"};
  return std::ranges::find(kNames, name) != std::end(kNames);
}

// What a storage holds at some point of the program.
struct Binding {
  ValueId value = kNoValue;
  Attribute literal;
};

// The graph of one block, while it is being built.
struct Scope : Builder {
  Scope(const ModelFile& source, std::shared_ptr<Context> shared)
      : Builder(source, std::move(shared)) {}
  explicit Scope(Scope* enclosing)
      : Builder(enclosing->file, enclosing->graph.context), outer(enclosing) {}

  Scope* outer = nullptr;
  std::unordered_map<std::string_view, Binding> bindings;
  // The storage of outer blocks that this one reads, and the values that stand for it here.
  std::map<std::string_view, ValueId> captures;
  std::vector<ValueId> yielded;
};

class Importer {
 public:
  explicit Importer(const ModelFile& file) : file_(file), names_(file.program()) {}

  ImportedProgram Run(std::span<const WrittenWeight> state) {
    Scope body(file_, context_);
    std::vector<WrittenWeight> weights;
    for (const VarDesc var : file_.program().block(0).vars()) {
      if (!var.persistable()) continue;
      weights.push_back({var.name(), ImportWeight(file_, var.name(), var)});
      body.bindings[var.name()] = {body.AddValue(var.name(), weights.back().initial)};
    }
    for (const Port& port : file_.inputs()) {
      const ValueId input = Define(body, port.name);
      body.graph.values[input].dtype = port.dtype;
      if (port.shape) body.graph.values[input].shape = Shape(*port.shape);
      body.graph.inputs.push_back(input);
      if (IsArray(port.name)) body.bindings[port.name] = {body.RefuseArrayPort(port.name)};
    }
    for (const WrittenWeight& weight : state)
      body.bindings[weight.name] = {AddStateInput(body, weight)};
    ImportBlock(0, body);
    for (const auto& [column, value] : fetched_) body.graph.outputs.push_back(value);
    for (WrittenWeight& weight : weights) weight.last = body.bindings[weight.name].value;
    std::erase_if(weights, [&](const WrittenWeight& weight) {
      return body.graph.ConstantOf(weight.last) == weight.initial.get();
    });
    return {std::move(body.graph), std::move(weights)};
  }

 private:
  ValueId Define(Scope& scope, std::string_view name) {
    const ValueId value = scope.AddValue(name);
    scope.bindings[names_.Storage(name)] = {value};
    return value;
  }

  bool IsArray(std::string_view name) const {
    const std::optional<VarDesc> declared = names_.Declaration(name);
    return declared && declared->kind() == VarKind::kTensorArray;
  }

  static bool IsVisible(const Scope& scope, std::string_view storage) {
    return scope.bindings.contains(storage) || (scope.outer && IsVisible(*scope.outer, storage));
  }

  Binding Read(Scope& scope, std::string_view name) {
    const std::string_view storage = names_.Storage(name);
    if (const auto found = scope.bindings.find(storage); found != scope.bindings.end()) {
      return found->second;
    }
    if (scope.outer == nullptr) {
      const ValueId value = Define(scope, name);
      scope.Add(scope.graph.MakeNode("undefined", {}, {{"Out", value}}));
      scope.graph.nodes.back().refusal = context_->Str(
          fmt::format("{} is read, but it is a list or a result that only training has", name));
      return {value};
    }
    const Binding outer = Read(*scope.outer, storage);
    const Value& source = scope.outer->graph.values[outer.value];
    const ValueId value = scope.AddValue(source.name, source.constant);
    if (!source.constant) scope.captures[storage] = value;
    return scope.bindings[storage] = {value, outer.literal};
  }

  PirValue Declared(std::string_view name) const {
    if (names_.Members(name) != nullptr) return {.is_list = true};
    const std::optional<VarDesc> var = names_.Declaration(name);
    return var ? PirValue{.dtype = var->dtype(), .shape = var->shape()} : PirValue{};
  }

  // The tensors that a name stands for.
  std::vector<std::string_view> Expand(std::string_view name) const {
    if (name.empty()) return {};
    const auto* members = names_.Members(name);
    return members != nullptr ? *members : std::vector{name};
  }

  PirValue ReadOperand(Scope& scope, std::string_view name) {
    PirValue operand = Declared(name);
    std::vector<int64_t> integers;
    for (const std::string_view member : Expand(name)) {
      const Binding binding = Read(scope, member);
      operand.members.push_back(binding.value);
      operand.literal = binding.literal;
      if (const auto integer = binding.literal.As<IntAttribute>())
        integers.push_back(integer.value());
    }
    const Constant* weight =
        operand.members.size() == 1 ? scope.graph.ConstantOf(operand.members[0]) : nullptr;
    if (weight != nullptr && !operand.is_list) {
      operand.dtype = weight->dtype();
      operand.shape = weight->shape().dims();
    }
    if (operand.is_list) {
      operand.literal =
          integers.size() == operand.members.size() ? context_->Ints(integers) : Attribute();
    }
    return operand;
  }

  void ImportBlock(int32_t block, Scope& scope) {
    for (int32_t index = 0; const OpDesc op : file_.program().block(block).ops()) {
      const std::string_view type = op.type();
      scope.origin = {context_->Str(type), block, index++};
      const auto operands = op.Input("operands");
      if (type == "cf.yield") {
        for (const auto name : operands) scope.yielded.push_back(Read(scope, name).value);
      } else if (type == "fetch" && block == 0 && operands.size() == 1) {
        const Binding binding = IsArray(operands[0]) ? Binding{scope.RefuseArrayPort(operands[0])}
                                                     : Read(scope, operands[0]);
        fetched_.emplace(op.GetAttr<int32_t>("col"), binding.value);
        for (const auto name : op.Output("results")) scope.bindings.emplace(name, binding);
      } else if (type == "builtin.shadow_output" && block == 0 && operands.size() == 1) {
        // It gives a value a variable's name, and so writes the weight that has that name.
        const ParamDesc* weight = file_.FindParam(op.GetAttr<std::string>("output_name", ""));
        if (weight != nullptr) scope.bindings[weight->name()] = Read(scope, operands[0]);
      } else if (type == "if" && RegionsOf(op).size() == 2 && operands.size() == 1) {
        ImportIf(op, scope);
      } else if (type == "while" && RegionsOf(op).size() == 1 && !operands.empty()) {
        ImportWhile(op, scope);
      } else if (type == "pylayer" && !RegionsOf(op).empty()) {
        ImportPyLayer(op, scope);
      } else if (!LeavesNoNode(type)) {
        ImportOp(op, scope);
      }
    }
  }

  static bool LeavesNoNode(std::string_view type) {
    return type == "data" || type == "feed" || type == "builtin.combine" ||
           type == "builtin.split" || type == "builtin.slice" || type == "builtin.shadow_output";
  }

  void ImportOp(OpDesc op, Scope& scope) {
    Graph& graph = scope.graph;
    std::vector<PirValue> operands;
    for (const auto name : op.Input("operands")) operands.push_back(ReadOperand(scope, name));
    std::vector<PirValue> results;
    for (const auto name : op.Output("results")) {
      PirValue& result = results.emplace_back(Declared(name));
      result.is_read = names_.IsRead(name);
      for (const auto member : Expand(name)) {
        result.members.push_back(scope.AddValue(member));
      }
    }

    Node unchanged{.type = scope.origin.type};
    Append(unchanged.inputs, "operands", operands);
    Append(unchanged.outputs, "results", results);
    const size_t first_node = graph.nodes.size();
    bool known = false;
    try {
      unchanged.attrs = ImportAttrs(op);
      PirOp pir_op(scope, unchanged.attrs, std::move(operands), results);
      known = Convert(PlainType(op), pir_op);
      if (known) results.assign(pir_op.results().begin(), pir_op.results().end());
    } catch (const Error& error) {
      graph.nodes.resize(first_node);
      unchanged.refusal = context_->Str(error.what());
    }
    if (!known) scope.AddAsItIs(std::move(unchanged));
    BindResults(op, results, std::span(graph.nodes).subspan(first_node), scope);
  }

  static bool Convert(std::string_view type, PirOp& op) {
    if (const PirRule* rule = FindRow(PirRules(), type)) {
      op.Map(rule->becomes, rule->operands, rule->results, rule->attrs);
    } else if (const PirRewrite* rewrite = FindRow(PirRewrites(), type)) {
      rewrite->import(op);
      op.RequireAllTaken(type);
    } else {
      return type.ends_with('_') && !type.ends_with("__") &&
             Convert(type.substr(0, type.size() - 1), op);
    }
    op.NameSteps(type);
    return true;
  }

  // Results that no node gives stay unbound.
  void BindResults(OpDesc op, std::span<const PirValue> results, std::span<const Node> nodes,
                   Scope& scope) {
    std::set<ValueId> given;
    for (const Node& node : nodes) {
      for (const Operand& output : node.outputs) given.insert(output.value);
    }
    for (size_t index = 0; const auto name : op.Output("results")) {
      const PirValue& result = results[index++];
      for (size_t position = 0; const auto member : Expand(name)) {
        const ValueId value = result.members[position++];
        if (given.contains(value)) scope.bindings[names_.Storage(member)] = {value, result.literal};
      }
    }
  }

  void Append(std::vector<Operand>& to, std::string_view slot, std::span<const PirValue> values) {
    for (const PirValue& value : values) {
      for (const ValueId member : value.members) to.push_back({context_->Str(slot), member});
    }
  }

  DictionaryAttribute ImportAttrs(OpDesc op) {
    std::vector<NamedAttribute> entries;
    for (const AttrDesc attr : op.attrs()) {
      if (IsAnnotation(attr.name())) continue;
      const Attribute value = ImportAttribute(*context_, attr);
      if (!value) Fail(ErrorCode::kUnsupported, "{} is a complex number", attr.name());
      entries.push_back({context_->Str(attr.name()), value});
    }
    return context_->Dictionary(entries);
  }

  // The outer storage that an op's regions change. It becomes further results of the op.
  std::set<std::string_view> ChangedBy(OpDesc op, const Scope& scope) const {
    std::set<std::string_view> changed;
    for (const int32_t region : RegionsOf(op)) {
      for (const std::string_view storage : names_.Changed(region)) {
        if (IsVisible(scope, storage)) changed.insert(storage);
      }
    }
    return changed;
  }

  void ImportIf(OpDesc op, Scope& scope) {
    Node node =
        scope.graph.MakeNode("if", {{"Cond", Read(scope, op.Input("operands")[0]).value}}, {});
    const std::set<std::string_view> changed = ChangedBy(op, scope);
    Scope branches[] = {Scope(&scope), Scope(&scope)};
    for (int index = 0; Scope& branch : branches) {
      ImportRegion(RegionsOf(op)[index++], op.Output("results").size(), changed, branch);
    }
    FinishControlFlow(op, changed, branches, std::move(node), scope);
  }

  // The first region computes the results. A second would compute the gradient.
  void ImportPyLayer(OpDesc op, Scope& scope) {
    const std::vector<ValueId> yielded_before = std::exchange(scope.yielded, {});
    ImportBlock(RegionsOf(op)[0], scope);
    const std::vector<ValueId> values = std::exchange(scope.yielded, yielded_before);
    const auto results = op.Output("results");
    if (values.size() != results.size()) {
      Fail(ErrorCode::kInvalidModel, "a pylayer yields {} values, not {}", values.size(),
           results.size());
    }
    for (size_t index = 0; const std::string_view name : results) {
      scope.bindings[names_.Storage(name)] = {values[index++]};
    }
  }

  void ImportWhile(OpDesc op, Scope& scope) {
    const auto operands = op.Input("operands");
    const auto arguments = op.GetAttr<std::vector<std::string>>("block_arguments");
    if (arguments.size() != operands.size() - 1 ||
        arguments.size() != op.Output("results").size()) {
      Fail(ErrorCode::kInvalidModel, "a while's operands, arguments and results do not match");
    }
    Node node = scope.graph.MakeNode("while", {{"Cond", Read(scope, operands[0]).value}}, {});
    const std::set<std::string_view> changed = ChangedBy(op, scope);
    Scope body(&scope);
    const auto carry = [&](std::string_view initial, std::string_view argument) {
      node.inputs.push_back({context_->Str("Loop"), Read(scope, initial).value});
      body.graph.inputs.push_back(Define(body, argument));
    };
    for (size_t index = 0; index < arguments.size(); ++index) {
      carry(operands[index + 1], arguments[index]);
    }
    for (const std::string_view storage : changed) carry(storage, storage);
    ImportRegion(RegionsOf(op)[0], operands.size(), changed, body);
    FinishControlFlow(op, changed, std::span(&body, 1), std::move(node), scope);
  }

  void ImportRegion(int32_t block, size_t yields, const std::set<std::string_view>& changed,
                    Scope& region) {
    ImportBlock(block, region);
    if (region.yielded.size() != yields) {
      Fail(ErrorCode::kInvalidModel, "block {} yields {} values, not {}", block,
           region.yielded.size(), yields);
    }
    region.graph.outputs = region.yielded;
    for (const auto storage : changed) region.graph.outputs.push_back(Read(region, storage).value);
  }

  // Passes every region all that any of them captured, and adds the node.
  void FinishControlFlow(OpDesc op, const std::set<std::string_view>& changed,
                         std::span<Scope> regions, Node node, Scope& scope) {
    std::set<std::string_view> captured;
    for (const Scope& region : regions) {
      for (const auto& [storage, value] : region.captures) captured.insert(storage);
    }
    for (const std::string_view storage : captured) {
      node.inputs.push_back({context_->Str("X"), Read(scope, storage).value});
      for (Scope& region : regions) {
        const auto found = region.captures.find(storage);
        region.graph.inputs.push_back(found != region.captures.end() ? found->second
                                                                     : region.AddValue(storage));
      }
    }
    for (Scope& region : regions) node.regions.push_back(std::move(region.graph));
    const auto give = [&](std::string_view name) {
      node.outputs.push_back({context_->Str("Out"), Define(scope, name)});
    };
    for (const std::string_view name : op.Output("results")) give(name);
    for (const std::string_view storage : changed) give(storage);
    scope.Add(std::move(node));
  }

  const ModelFile& file_;
  PirNames names_;
  std::shared_ptr<Context> context_ = std::make_shared<Context>();
  std::map<int32_t, ValueId> fetched_;  // By column.
};

}  // namespace

ImportedProgram ImportPir(const ModelFile& file, std::span<const WrittenWeight> state) {
  return Importer(file).Run(state);
}

std::vector<ImportedOp> ImportedPirOps() {
  std::vector<ImportedOp> ops = {
      {"builtin.combine", ""}, {"builtin.split", ""}, {"cf.yield", ""}, {"data", ""},
      {"fetch", ""},           {"if", "if"},          {"pylayer", ""},  {"while", "while"}};
  for (const PirRule& rule : PirRules()) ops.push_back({rule.type, Expanded(rule.becomes)});
  for (const PirRewrite& rewrite : PirRewrites())
    ops.push_back({rewrite.type, Expanded(rewrite.becomes)});
  std::ranges::sort(ops, {}, &ImportedOp::type);
  return ops;
}

}  // namespace oarlock::ir
