#include "tools/cli/print/diff_report.h"

#include <algorithm>

#include "lite/analysis/steps.h"
#include "lite/api/session_access.h"

namespace oarlock::cli {
namespace {

const ir::Node* LeadOf(const runtime::Plan& plan, const runtime::Step* step) {
  return step != nullptr ? &analysis::LeadNode(plan, *step) : nullptr;
}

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

DiffReport::DiffReport(const Session& first, const Session& second,
                       std::optional<analysis::Matching> matching,
                       std::vector<analysis::ComparedTensor> tensors, Tolerance tolerance)
    : first_model_(first.model()),
      second_model_(second.model()),
      first_(SessionAccess::PlanOf(first)),
      second_(SessionAccess::PlanOf(second)),
      matching_(std::move(matching)),
      tensors_(std::move(tensors)),
      tolerance_(tolerance) {
  const auto found = std::ranges::find_if(
      tensors_, [&](const analysis::ComparedTensor& tensor) { return Exceeds(tensor); });
  if (found != tensors_.end()) first_difference_ = &*found;
}

double DiffReport::ErrorOf(const analysis::ComparedTensor& tensor) const {
  return tolerance_.on_mean ? tensor.errors.mean : tensor.errors.largest;
}

bool DiffReport::Exceeds(const analysis::ComparedTensor& tensor) const {
  return !(ErrorOf(tensor) <= tolerance_.bound);
}

// Several ops can lie between the tensors that agree and the first that does not. If one of them is
// a layer whose weights differ, the fault is that layer's.
DiffReport::Culprit DiffReport::Blame() const {
  constexpr double kRoundingOfWeights = 1e-4;
  const Culprit last = {LeadOf(first_, first_difference_->first_step),
                        LeadOf(second_, first_difference_->second_step)};
  if (!matching_) return {last.second, last.second};
  const ir::Graph& graph = first_.graph;
  std::vector<bool> agrees(graph.values.size());
  for (const analysis::ComparedTensor& tensor : tensors_)
    agrees[tensor.values.first] = !Exceeds(tensor);
  std::vector<bool> in_doubt(graph.values.size());
  in_doubt[first_difference_->values.first] = true;
  const auto is_suspect = [&](const ir::Node& node) {
    return std::ranges::any_of(node.outputs, [&](ir::Operand out) { return in_doubt[out.value]; });
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!is_suspect(*node)) continue;
    for (const ir::Operand& input : node->inputs) {
      if (!agrees[input.value]) in_doubt[input.value] = true;
    }
  }
  Culprit worst = last;
  for (const analysis::LayerPair& layer : matching_->layers) {
    Culprit culprit = {&graph.nodes[layer.tails.first], &second_.graph.nodes[layer.tails.second]};
    if (!is_suspect(*culprit.first)) continue;
    if (layer.merged()) {
      // Its weights cannot be compared, so it is blamed unless another layer's differ.
      culprit.merged = &layer;
      if (worst.weight_difference == 0) worst = culprit;
      continue;
    }
    culprit.weight_difference = analysis::WeightDifference(graph, second_.graph, layer.tails);
    if (culprit.weight_difference > std::max(worst.weight_difference, kRoundingOfWeights)) {
      worst = culprit;
    }
  }
  return worst;
}

void DiffReport::Print(const Console& console) const {
  Table table({">op", matching_ ? ">other" : "", "type", matching_ ? "" : "run by", "tensor",
               "shape", ">largest", ">mean", ">cosine", ""});
  for (const analysis::ComparedTensor& tensor : tensors_) {
    const runtime::Step* step = tensor.second_step;
    const std::string second_op = NumberOf(LeadOf(second_, step));
    std::vector<std::string> marks;
    if (tensor.output >= 0) marks.push_back(fmt::format("output {}", tensor.output));
    if (tensor.values.rescaled) marks.emplace_back("rescaled");
    if (Exceeds(tensor)) marks.emplace_back("DIFFERS");
    std::string shape = ToString(tensor.first_shape);
    if (tensor.first_shape != tensor.second_shape) shape += " and " + ToString(tensor.second_shape);
    table.Add(
        {matching_ ? NumberOf(LeadOf(first_, tensor.first_step)) : second_op,
         matching_ ? second_op : "", step != nullptr ? analysis::FusedTypes(second_, *step) : "",
         step != nullptr && !matching_ ? analysis::RunnerOf(*step) : "",
         first_.graph.values[tensor.values.first].name, shape,
         fmt::format("{:.1e}", tensor.errors.largest), fmt::format("{:.1e}", tensor.errors.mean),
         fmt::format("{:.6f}", tensor.errors.cosine), Join(marks)},
        Exceeds(tensor) ? Style::kRed : Style::kPlain);
  }
  table.Print(console);
  console.Line();
  if (matching_) {
    console.Print("Layers with weights: {} matched, {} not.", matching_->layers.size(),
                  matching_->unmatched_layers);
  }
  for (size_t i = 0; i < end_to_end_.size(); ++i) {
    console.Print(
        "Over the whole model, output {} has a largest error of {:.1e} and a mean of {:.1e}.", i,
        end_to_end_[i].largest, end_to_end_[i].mean);
  }
  PrintVerdict(console);
}

void DiffReport::PrintVerdict(const Console& console) const {
  const std::string_view measure = tolerance_.on_mean ? "mean" : "largest";
  if (!differs()) {
    double worst = 0;
    for (const analysis::ComparedTensor& tensor : tensors_)
      worst = std::max(worst, ErrorOf(tensor));
    console.Line(
        fmt::format("No difference: in {} the {} error is at most {:.1e}, within {:g}.",
                    Counted(std::ssize(tensors_), "tensor"), measure, worst, tolerance_.bound),
        Style::kGreen);
    return;
  }
  const analysis::ComparedTensor& tensor = *first_difference_;
  const Culprit culprit = Blame();
  console.Line("First difference: " + Name(culprit.first, first_model_), Style::kRed);
  if (matching_) {
    console.Line("  in the other model: " + Name(culprit.second, second_model_));
  } else if (tensor.second_step != nullptr) {
    const runtime::Step& step = *tensor.second_step;
    std::vector<std::string> ops;
    for (const int node : step.replaces)
      ops.push_back(analysis::OpNumber(second_.graph.nodes[node]));
    ops.erase(std::unique(ops.begin(), ops.end()), ops.end());
    console.Print("  run by {} as {}{}", analysis::RunnerOf(step), step.node.type.value(),
                  ops.size() > 1 ? ", which fuses the ops " + Join(ops) : "");
  }
  if (const analysis::LayerPair* layer = culprit.merged) {
    const bool in_first = layer->heads.first != layer->tails.first;
    console.Print("  or, since a converter merges them, the layer before it in the {} model: {}",
                  in_first ? "first" : "other",
                  in_first ? Name(&first_.graph.nodes[layer->heads.first], first_model_)
                           : Name(&second_.graph.nodes[layer->heads.second], second_model_));
  }
  if (culprit.weight_difference > 0 && !tolerance_.on_mean) {
    console.Print("  its weights, with what was folded into them, differ by up to {:.2g}%",
                  100 * culprit.weight_difference);
  }
  if (tensor.first_shape.size() != tensor.second_shape.size()) {
    console.Print("  the shapes are {} and {}", tensor.first_shape, tensor.second_shape);
  } else {
    console.Print("  the {} error in {} is {:.1e}, past the tolerance of {:g}", measure,
                  first_.graph.values[tensor.values.first].name, ErrorOf(tensor), tolerance_.bound);
  }
}

void DiffReport::AddTo(Json& json) const {
  Json tensors = Json::Array();
  for (const analysis::ComparedTensor& tensor : tensors_) {
    tensors.Add(Json::Object({{"name", first_.graph.values[tensor.values.first].name},
                              {"other_name", second_.graph.values[tensor.values.second].name},
                              {"op", OpToJson(LeadOf(first_, tensor.first_step))},
                              {"other_op", OpToJson(LeadOf(second_, tensor.second_step))},
                              {"shape", Json::Array(tensor.first_shape)},
                              {"other_shape", Json::Array(tensor.second_shape)},
                              {"output", tensor.output >= 0 ? Json(tensor.output) : Json()},
                              {"rescaled", tensor.values.rescaled},
                              {"largest_error", tensor.errors.largest},
                              {"mean_error", tensor.errors.mean},
                              {"cosine", tensor.errors.cosine},
                              {"differs", Exceeds(tensor)}}));
  }
  json.Set("tolerance", tolerance_.bound);
  json.Set("tolerance_on", tolerance_.on_mean ? "mean_error" : "largest_error");
  json.Set("tensors", std::move(tensors));
  Json outputs = Json::Array();
  for (const analysis::Errors& errors : end_to_end_) {
    outputs.Add(Json::Object({{"largest_error", errors.largest}, {"mean_error", errors.mean}}));
  }
  if (!matching_) json.Set("end_to_end", std::move(outputs));
  Json difference;
  if (differs()) {
    const Culprit culprit = Blame();
    difference =
        Json::Object({{"op", OpToJson(culprit.first)},
                      {"other_op", OpToJson(culprit.second)},
                      {"tensor", first_.graph.values[first_difference_->values.first].name}});
  }
  json.Set("first_difference", std::move(difference));
}

}  // namespace oarlock::cli
