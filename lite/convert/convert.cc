#include "lite/convert/convert.h"

#include <algorithm>

#include "lite/convert/lowering.h"
#include "lite/convert/quantization.h"
#include "lite/import/state.h"
#include "lite/passes/fusion.h"
#include "lite/passes/infer_types.h"
#include "lite/passes/quantization.h"
#include "model_parser/base/text.h"

namespace oarlock::convert {
namespace {

using Names = std::vector<std::string>;
using runtime::Plan;
using runtime::Step;

// The oldest files declare nothing about an input, so the ops that read it must tell.
DataType GuessType(const ir::Graph& graph, ir::ValueId input) {
  for (const ir::Node& node : graph.nodes) {
    if (node.Input("Ids") == input) return DataType::kInt64;
    if (node.Input("ImgSize") == input) return DataType::kInt32;
  }
  return DataType::kFloat32;
}

Shape GuessShape(const ir::Graph& graph, const Port& port) {
  for (const ir::Node& node : graph.nodes) {
    const Constant* filter = graph.ConstantOf(node.Input("Filter"));
    if (graph.inputs.size() > 1 || filter == nullptr || filter->shape().rank() != 4) continue;
    if (node.Is("conv2d_transpose")) return {-1, filter->shape()[0], -1, -1};
    return {-1, CheckedMul(filter->shape()[1], node.attrs.GetAttr<int64_t>("groups", 1)), -1, -1};
  }
  Fail(ErrorCode::kInvalidInput, "the file does not declare the shape of '{}': give --input_shape",
       port.name);
}

std::vector<ValueType> InputTypes(const ModelFile& model, const ir::Graph& graph,
                                  const std::vector<Shape>& shapes) {
  if (!shapes.empty() && shapes.size() != model.inputs().size()) {
    Fail(ErrorCode::kInvalidInput, "{} shapes were given for {} inputs", shapes.size(),
         model.inputs().size());
  }
  std::vector<ValueType> types;
  for (const Port& port : model.inputs()) {
    const size_t index = types.size();
    Shape shape = !shapes.empty() ? shapes[index]
                  : port.shape    ? Shape(*port.shape)
                                  : GuessShape(graph, port);
    for (int64_t& dim : shape) dim = std::max<int64_t>(dim, -1);
    types.push_back(
        {port.dtype.value_or(GuessType(graph, graph.inputs.at(index))), shape, port.lod_level});
  }
  return types;
}

class Exporter {
 public:
  Exporter(OpWriter& writer, const ValueTypes& types) : writer_(writer), types_(types) {}

  const std::set<std::string>& refusals() const { return refusals_; }

  // Writes the model's body, and returns the variables to fetch.
  Names WriteBody(const Plan& plan, const Names& inputs, std::span<const Port> outputs) {
    Scope scope = Enter(plan, inputs);
    scope.quantized.emplace(plan.graph, writer_);
    // The outputs choose their names first. A value that has another name is copied at the end.
    std::map<std::string, std::string> by_port;
    Names fetched;
    for (const Port& port : outputs) {
      const ir::ValueId value = plan.graph.outputs[fetched.size()];
      std::string& name = by_port[port.name];
      if (name.empty()) name = NameOutput(scope, value, port.name);
      fetched.push_back(name);
    }
    const Names results = WriteSteps(scope);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i] == fetched[i]) continue;
      NoteRefusal("fetch", [&] { writer_.Assign(results[i], fetched[i]); });
    }
    return fetched;
  }

 private:
  struct Scope {
    const Plan& plan;
    const std::vector<std::optional<ValueType>>& types;
    Names names;                            // By ValueId; empty until the value has a variable.
    std::optional<QuantizedOps> quantized;  // Only the body has them.
  };

  Scope Enter(const Plan& plan, const Names& inputs) const {
    Scope scope{plan, types_.at(&plan), Names(plan.graph.values.size())};
    for (size_t i = 0; i < inputs.size(); ++i) scope.names[plan.graph.inputs[i]] = inputs[i];
    return scope;
  }

  const std::string& NameOf(Scope& scope, ir::ValueId id) {
    std::string& name = scope.names[id];
    if (!name.empty()) return name;
    const ir::Value& value = scope.plan.graph.values[id];
    return name = value.constant ? writer_.AddWeight(value.name, value.constant)
                                 : writer_.AddVar(value.name, scope.types[id]);
  }

  std::string NameOutput(Scope& scope, ir::ValueId id, const std::string& wish) {
    if (const Constant* constant = scope.plan.graph.ConstantOf(id)) {
      return writer_.AddVar(wish, ValueType{constant->dtype(), constant->shape()});
    }
    std::string& name = scope.names[id];
    if (name.empty()) return name = writer_.AddVar(wish, scope.types[id]);
    return name == wish ? name : writer_.AddVar(wish, writer_.FindType(name));
  }

  build::Slots SlotsOf(Scope& scope, std::span<const ir::Operand> operands) {
    build::Slots slots;
    for (const auto [slot, value] : operands) {
      slots[std::string(slot.value())].push_back(NameOf(scope, value));
    }
    return slots;
  }

  template <typename Write>
  void NoteRefusal(std::string_view op_type, Write write) {
    try {
      write();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;
      const std::string_view why = error.what();
      refusals_.insert(fmt::format("{}{}{}", op_type, why.empty() ? "" : " ", why));
    }
  }

  // Returns the variables that hold the results.
  Names WriteSteps(Scope& scope) {
    for (const Step& step : scope.plan.steps) {
      const ir::Node& node = step.node;
      Draft op{std::string(node.type.value()), SlotsOf(scope, node.inputs),
               SlotsOf(scope, node.outputs), node.attrs};
      NoteRefusal(node.type.value(), [&] {
        if (node.Is("if")) {
          WriteIf(op, step.regions);
        } else if (node.Is("while")) {
          WriteWhile(op, step.regions[0]);
        } else if (!scope.quantized || !scope.quantized->Write(node, op)) {
          Lower(std::move(op), writer_);
        }
      });
    }
    Names results;
    for (const ir::ValueId output : scope.plan.graph.outputs)
      results.push_back(NameOf(scope, output));
    return results;
  }

  // Writes a block that leaves the region's results in `targets`. Returns the attributes that name
  // it, and adds the weights that it reads to `inputs`, since Paddle wants all of those listed.
  ir::DictionaryAttribute WriteRegion(const Plan& region, Names& inputs, const Names& targets) {
    const int32_t block = writer_.EnterBlock();
    Scope scope = Enter(region, inputs);
    Names results = WriteSteps(scope);
    // A result that is itself a target must be saved before any target changes.
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i] != targets[i] && std::ranges::count(targets, results[i]) > 0) {
        results[i] = writer_.Apply("assign", {{"X", {results[i]}}});
      }
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i] != targets[i]) writer_.Assign(results[i], targets[i]);
    }
    writer_.LeaveBlock();
    for (const std::string& name : scope.names) {
      if (writer_.ConstantOf(name) && std::ranges::count(inputs, name) == 0) inputs.push_back(name);
    }
    ir::Context& context = writer_.context();
    return context.Dictionary(
        {{"sub_block", context.Int(block)}, {"is_scalar_condition", context.Bool(true)}});
  }

  std::string NewScopes() { return writer_.AddVar("scopes", std::nullopt, VarKind::kStepScopes); }

  void WriteIf(Draft& op, const std::vector<Plan>& regions) {
    const std::string condition = writer_.Cast(op.Input("Cond"), DataType::kBool);
    const Names& results = op.outputs["Out"];
    std::array<Names, 2> branch_results;
    for (size_t branch = 0; branch < 2; ++branch) {
      const std::string taken =
          branch == 0 ? condition : writer_.Apply("logical_not", {{"X", {condition}}});
      for (const std::string& result : results) {
        branch_results[branch].push_back(writer_.AddVar(result, writer_.FindType(result)));
      }
      Names inputs = op.inputs["X"];
      const ir::DictionaryAttribute attrs =
          WriteRegion(regions[branch], inputs, branch_results[branch]);
      writer_.Write({"conditional_block",
                     {{"Cond", {taken}}, {"Input", inputs}},
                     {{"Out", branch_results[branch]}, {"Scope", {NewScopes()}}},
                     attrs});
    }
    const std::string mask = writer_.Cast(condition, DataType::kInt32);
    for (size_t i = 0; i < results.size(); ++i) {
      writer_.Write({"select_input",
                     {{"Mask", {mask}}, {"X", {branch_results[1][i], branch_results[0][i]}}},
                     {{"Out", {results[i]}}}});
    }
  }

  // Paddle's loop changes its condition and its variables in place.
  void WriteWhile(Draft& op, const Plan& body) {
    Names state = {writer_.Apply("assign", {{"X", {op.Input("Cond")}}})};
    Names inputs = op.outputs["Out"];
    for (size_t i = 0; i < inputs.size(); ++i) writer_.Assign(op.inputs["Loop"][i], inputs[i]);
    state.insert(state.end(), inputs.begin(), inputs.end());
    inputs.insert(inputs.end(), op.inputs["X"].begin(), op.inputs["X"].end());
    const ir::DictionaryAttribute attrs = WriteRegion(body, inputs, state);
    writer_.Write({"while",
                   {{"Condition", {state[0]}}, {"X", inputs}},
                   {{"Out", state}, {"StepScopes", {NewScopes()}}},
                   attrs});
  }

  OpWriter& writer_;
  const ValueTypes& types_;
  std::set<std::string> refusals_;
};

Plan PlanForWriting(ir::Graph graph, const Limits& limits) {
  ir::DeclareInputTypes(graph, ops::Certainty::kLikely);
  ir::InferTypes(graph, ops::Certainty::kLikely);
  ir::ExpandFusedOps(graph);
  for (ir::Node& node : graph.nodes) std::ranges::for_each(node.regions, ir::ExpandQuantization);
  const runtime::PlanOptions options{
      .limits = limits, .certainty = ops::Certainty::kLikely, .keep_levels = true};
  Plan plan = runtime::BuildPlan(std::move(graph), options);
  const auto quantizes = [](const ir::Node& node) { return node.Is("quantize_levels"); };
  if (std::ranges::none_of(plan.graph.nodes, quantizes)) return plan;
  PairQuantizers(plan.graph);
  return runtime::BuildPlan(std::move(plan.graph), options);
}

}  // namespace

Files Convert(const ModelFile& model, const Options& options) {
  model.RequireWeights();
  auto [graph, initial_state] = ir::ImportWithState(model);
  if (!initial_state.empty()) {
    Fail(ErrorCode::kUnsupported,
         "the model keeps state from run to run in the weight '{}', and converting that is not "
         "implemented",
         graph.values[graph.inputs[model.inputs().size()]].name);
  }
  return Convert(model, std::move(graph), options);
}

Files Convert(const ModelFile& model, ir::Graph graph, const Options& options) {
  const std::vector<ValueType> input_types = InputTypes(model, graph, options.input_shapes);
  for (size_t i = 0; i < input_types.size(); ++i) {
    graph.values[graph.inputs[i]].dtype = input_types[i].dtype;
    graph.values[graph.inputs[i]].shape = input_types[i].shape;
  }
  const Plan plan = PlanForWriting(std::move(graph), model.limits());
  const ValueTypes types = FindValueTypes(plan, input_types, model.limits());

  OpWriter writer(options.target, *plan.graph.context);
  Names inputs;
  for (const Port& port : model.inputs()) {
    inputs.push_back(writer.AddInput(port.name, input_types[inputs.size()]));
  }
  Exporter exporter(writer, types);
  const Names outputs = exporter.WriteBody(plan, inputs, model.outputs());
  if (!exporter.refusals().empty()) {
    constexpr std::string_view kTargets[] = {"PaddlePaddle 2.6", "Paddle-Lite for ARM",
                                             "Paddle-Lite for x86"};
    const Names refusals(exporter.refusals().begin(), exporter.refusals().end());
    Fail(ErrorCode::kUnsupported, "these ops cannot be written for {}: {}",
         kTargets[static_cast<size_t>(options.target)], Join(refusals));
  }
  const build::Program program = writer.Finish(outputs);
  if (writer.is_lite()) return {WriteNb(program)};
  return {WriteProto(program), WriteProtoWeights(program)};
}

}  // namespace oarlock::convert
