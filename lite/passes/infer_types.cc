#include "lite/passes/infer_types.h"

#include <unordered_set>

#include "lite/ops/math/unary.h"
#include "lite/ops/registry.h"

namespace oarlock::ir {
namespace {

class Inference {
 public:
  explicit Inference(ops::Certainty certainty) : certainty_(certainty) {}

  void Infer(Graph& graph) {
    for (Node& node : graph.nodes) {
      for (const Operand& output : node.outputs) graph.values[output.value].type = {};
      if (node.refusal) continue;
      if (node.regions.empty()) {
        ApplyRule(graph, node);
      } else if (RegionsFit(node) && node.Is("while")) {
        InferLoop(graph, node);
      } else if (RegionsFit(node)) {
        InferBranches(graph, node);
      }
    }
  }

 private:
  void ApplyRule(Graph& graph, const Node& node) const {
    const ops::OpDef* op = ops::FindOp(node.type.value());
    if (op == nullptr) {
      for (const Operand& output : node.outputs) {
        graph.values[output.value].type.dtype = graph.values[output.value].dtype;
      }
      return;
    }
    ops::TypeContext context(graph, node, op->FirstInput(), certainty_);
    try {
      op->types(context);
    } catch (const Error&) {
      context.AllOutputs({});  // An attribute is malformed, which the run reports.
    }
  }

  void InferBranches(Graph& graph, Node& node) {
    for (Graph& branch : node.regions) {
      for (size_t i = 0; const Operand& input : node.Inputs("X")) {
        branch.values[branch.inputs[i++]].type = graph.TypeOf(input.value);
      }
      Infer(branch);
    }
    const auto result = [&](int branch, size_t index) {
      return node.regions[branch].TypeOf(node.regions[branch].outputs[index]);
    };
    for (size_t i = 0; const Operand& output : node.Outputs("Out")) {
      graph.values[output.value].type = Either(result(0, i), result(1, i));
      ++i;
    }
  }

  // A variable's type must hold before the first iteration and after each, so it is widened until
  // the body changes it no more. An inner loop starts from what it reached the last time, or else
  // the number of rounds would multiply with each level.
  void InferLoop(Graph& graph, Node& loop) {
    constexpr int kMostRounds = 8;
    Graph& body = loop.regions[0];
    const auto input_type = [&](size_t index) -> Type& {
      return body.values[body.inputs[index]].type;
    };
    const bool is_first = visited_.insert(&body).second;
    size_t count = 0;
    for (const std::string_view slot : {"Loop", "X"}) {
      for (const Operand& input : loop.Inputs(slot)) {
        Type& type = input_type(count++);
        type = is_first ? graph.TypeOf(input.value) : Either(type, graph.TypeOf(input.value));
      }
    }
    const std::span<const Operand> results = loop.Outputs("Out");
    for (int round = 1, changes = 1; changes > 0; ++round) {
      Infer(body);
      changes = 0;
      for (size_t i = 0; i < results.size(); ++i) {
        const Type widened = round < kMostRounds
                                 ? Either(input_type(i), body.TypeOf(body.outputs[i + 1]))
                                 : Type::Any();
        changes += widened != input_type(i) ? 1 : 0;
        input_type(i) = widened;
      }
    }
    for (size_t i = 0; i < results.size(); ++i) graph.values[results[i].value].type = input_type(i);
  }

  ops::Certainty certainty_;
  std::unordered_set<const Graph*> visited_;
};

// For each value, the type that a convolution after it expects: an image of its filter's type. That
// holds too for whatever is mapped to such an image element by element.
std::vector<Type> ExpectedImages(const Graph& graph) {
  std::vector<Type> expected(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->refusal || node->inputs.empty() || node->outputs.empty()) continue;
    if (node->Is("conv2d") && node->Input("Input") != kNoValue) {
      expected[node->Input("Input")] = {graph.TypeOf(node->Input("Filter")).dtype, 4};
    } else if (expected[node->outputs[0].value].IsFloat() &&
               (ops::ParseUnary(*node) || node->type.value().ends_with("quantize_levels"))) {
      expected[node->inputs[0].value] = expected[node->outputs[0].value];
    }
  }
  return expected;
}

}  // namespace

void DeclareInputTypes(Graph& graph, ops::Certainty certainty) {
  const std::vector<Type> expected = ExpectedImages(graph);
  for (const ValueId input : graph.inputs) {
    Value& value = graph.values[input];
    value.type = {value.dtype};
    // Files write an empty shape both for a scalar and for an unknown shape.
    const bool likely = certainty == ops::Certainty::kLikely;
    if (value.shape && (likely || value.shape->rank() > 0)) value.type.rank = value.shape->rank();
    // A session takes other dimensions than the declared ones.
    if (likely && value.type.rank == 1 && value.shape->back() >= 0) {
      value.type.length = value.shape->back();
    }
    // The oldest files declare nothing, so the model's own weights must tell.
    if (!value.dtype && expected[input].IsFloat()) value.type = expected[input];
  }
}

void InferTypes(Graph& graph, ops::Certainty certainty) { Inference(certainty).Infer(graph); }

}  // namespace oarlock::ir
