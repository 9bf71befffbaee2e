#include "tools/cli/print/diff_report.h"

#include <algorithm>

#include "lite/analysis/steps.h"

namespace oarlock::cli {
namespace {

using analysis::LeadOf;

std::string NumberOf(const ir::Node* node) {
  return node != nullptr ? analysis::OpNumber(*node) : "";
}

// Names the op as the file stores it, since folding renames a node's weights and results.
std::string Name(const ir::Node* node, const Model& model) {
  if (node == nullptr) return "an output that no op computes";
  if (node->origin.op < 0) return std::string(node->type.value());
  const OpDesc op = model.program().block(node->origin.block).ops()[node->origin.op];
  std::vector<std::string> facts = {"op " + analysis::OpNumber(*node)};
  for (const SlotDesc slot : op.inputs()) {
    for (const std::string_view name : slot.arguments()) {
      const ParamDesc* weight = model.FindParam(name);
      if (facts.size() == 1 && weight != nullptr && weight->shape().size() >= 2) {
        facts.push_back(fmt::format("weight {}", name));
      }
    }
  }
  for (const std::string_view slot : {"Output", "Out", "Y", "results"}) {
    if (!op.Output(slot).empty()) facts.push_back(fmt::format("output {}", op.Output(slot)[0]));
  }
  return fmt::format("{} ({})", op.type(), Join(facts));
}

Json OpToJson(const ir::Node* node) {
  if (node == nullptr) return {};
  return Json::Object(
      {{"type", node->FileType()}, {"block", node->origin.block}, {"op", node->origin.op}});
}

}  // namespace

void DiffReport::Print(const Console& console) const {
  Table table({">op", verdict_.matching ? ">other" : "", "type", verdict_.matching ? "" : "run by",
               "tensor", "shape", ">largest", ">mean", ">cosine", ""});
  for (const analysis::ComparedTensor& tensor : verdict_.tensors) {
    const runtime::Step* step = tensor.second_step;
    const std::string second_op = NumberOf(LeadOf(verdict_.second, step));
    std::vector<std::string> marks;
    if (tensor.output >= 0) marks.push_back(fmt::format("output {}", tensor.output));
    if (tensor.values.rescaled) marks.emplace_back("rescaled");
    if (verdict_.Exceeds(tensor)) marks.emplace_back("DIFFERS");
    std::string shape = ToString(tensor.first_shape);
    if (tensor.first_shape != tensor.second_shape) shape += " and " + ToString(tensor.second_shape);
    table.Add(
        {verdict_.matching ? NumberOf(LeadOf(verdict_.first, tensor.first_step)) : second_op,
         verdict_.matching ? second_op : "",
         step != nullptr ? analysis::FusedTypes(verdict_.second, *step) : "",
         step != nullptr && !verdict_.matching ? analysis::RunnerOf(*step) : "",
         verdict_.first.graph.values[tensor.values.first].name, shape,
         fmt::format("{:.1e}", tensor.errors.largest), fmt::format("{:.1e}", tensor.errors.mean),
         fmt::format("{:.6f}", tensor.errors.cosine), Join(marks)},
        verdict_.Exceeds(tensor) ? Style::kRed : Style::kPlain);
  }
  table.Print(console);
  console.Line();
  if (verdict_.matching) {
    console.Print("Layers with weights: {} matched, {} not.", verdict_.matching->layers.size(),
                  verdict_.matching->unmatched_layers);
  }
  for (size_t i = 0; i < verdict_.end_to_end.size(); ++i) {
    console.Print(
        "Over the whole model, output {} has a largest error of {:.1e} and a mean of {:.1e}.", i,
        verdict_.end_to_end[i].largest, verdict_.end_to_end[i].mean);
  }
  PrintVerdict(console);
}

void DiffReport::PrintVerdict(const Console& console) const {
  const std::string_view measure = verdict_.tolerance.on_mean ? "mean" : "largest";
  if (verdict_.FirstDifference() == nullptr) {
    double worst = 0;
    for (const analysis::ComparedTensor& tensor : verdict_.tensors)
      worst = std::max(worst, verdict_.ErrorOf(tensor));
    console.Line(fmt::format("No difference: in {} the {} error is at most {:.1e}, within {:g}.",
                             Counted(std::ssize(verdict_.tensors), "tensor"), measure, worst,
                             verdict_.tolerance.bound),
                 Style::kGreen);
    return;
  }
  const analysis::ComparedTensor& tensor = *verdict_.FirstDifference();
  const analysis::Verdict::Culprit culprit = verdict_.Blame();
  console.Line("First difference: " + Name(culprit.first, first_model_), Style::kRed);
  if (verdict_.matching) {
    console.Line("  in the other model: " + Name(culprit.second, second_model_));
  } else if (tensor.second_step != nullptr) {
    const runtime::Step& step = *tensor.second_step;
    std::vector<std::string> ops;
    for (const int node : step.replaces)
      ops.push_back(analysis::OpNumber(verdict_.second.graph.nodes[node]));
    ops.erase(std::unique(ops.begin(), ops.end()), ops.end());
    console.Print("  run by {} as {}{}", analysis::RunnerOf(step), step.node.type.value(),
                  ops.size() > 1 ? ", which fuses the ops " + Join(ops) : "");
  }
  if (const analysis::LayerPair* layer = culprit.merged) {
    const bool in_first = layer->heads.first != layer->tails.first;
    console.Print("  or, since a converter merges them, the layer before it in the {} model: {}",
                  in_first ? "first" : "other",
                  in_first
                      ? Name(&verdict_.first.graph.nodes[layer->heads.first], first_model_)
                      : Name(&verdict_.second.graph.nodes[layer->heads.second], second_model_));
  }
  if (culprit.weight_difference > 0 && !verdict_.tolerance.on_mean) {
    console.Print("  its weights, with what was folded into them, differ by up to {:.2g}%",
                  100 * culprit.weight_difference);
  }
  if (tensor.first_shape.size() != tensor.second_shape.size()) {
    console.Print("  the shapes are {} and {}", tensor.first_shape, tensor.second_shape);
  } else {
    console.Print("  the {} error in {} is {:.1e}, past the tolerance of {:g}", measure,
                  verdict_.first.graph.values[tensor.values.first].name, verdict_.ErrorOf(tensor),
                  verdict_.tolerance.bound);
  }
}

void DiffReport::AddTo(Json& json) const {
  Json tensors = Json::Array();
  for (const analysis::ComparedTensor& tensor : verdict_.tensors) {
    tensors.Add(
        Json::Object({{"name", verdict_.first.graph.values[tensor.values.first].name},
                      {"other_name", verdict_.second.graph.values[tensor.values.second].name},
                      {"op", OpToJson(LeadOf(verdict_.first, tensor.first_step))},
                      {"other_op", OpToJson(LeadOf(verdict_.second, tensor.second_step))},
                      {"shape", Json::Array(tensor.first_shape)},
                      {"other_shape", Json::Array(tensor.second_shape)},
                      {"output", tensor.output >= 0 ? Json(tensor.output) : Json()},
                      {"rescaled", tensor.values.rescaled},
                      {"largest_error", tensor.errors.largest},
                      {"mean_error", tensor.errors.mean},
                      {"cosine", tensor.errors.cosine},
                      {"differs", verdict_.Exceeds(tensor)}}));
  }
  json.Set("tolerance", verdict_.tolerance.bound);
  json.Set("tolerance_on", verdict_.tolerance.on_mean ? "mean_error" : "largest_error");
  json.Set("tensors", std::move(tensors));
  Json outputs = Json::Array();
  for (const analysis::Errors& errors : verdict_.end_to_end) {
    outputs.Add(Json::Object({{"largest_error", errors.largest}, {"mean_error", errors.mean}}));
  }
  if (!verdict_.matching) json.Set("end_to_end", std::move(outputs));
  Json difference;
  if (verdict_.FirstDifference() != nullptr) {
    const analysis::Verdict::Culprit culprit = verdict_.Blame();
    difference = Json::Object(
        {{"op", OpToJson(culprit.first)},
         {"other_op", OpToJson(culprit.second)},
         {"tensor", verdict_.first.graph.values[verdict_.FirstDifference()->values.first].name}});
  }
  json.Set("first_difference", std::move(difference));
}

}  // namespace oarlock::cli
