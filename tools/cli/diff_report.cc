#include "tools/cli/diff_report.h"

#include <algorithm>

#include "tools/cli/steps.h"

namespace oarlock::cli {
namespace {

const ir::Node* LeadOf(const runtime::Plan& plan, const runtime::Step* step) {
  return step != nullptr ? &LeadNode(plan, *step) : nullptr;
}

std::string NumberOf(const ir::Node* node) { return node != nullptr ? OpNumber(*node) : ""; }

std::string_view FileType(const ir::Node& node) {
  return (node.origin.type ? node.origin.type : node.type).value();
}

// The names in the file are those of the op as stored, before anything was folded into it.
std::string Name(const ir::Node* node, const ir::Graph& graph) {
  if (node == nullptr) return "an output that no op computes";
  std::string weight;
  for (const ir::Operand& input : node->inputs) {
    const ir::Constant* constant = graph.ConstantOf(input.value);
    if (weight.empty() && constant != nullptr && constant->shape().rank() >= 2) {
      weight = ", weight " + graph.values[input.value].name;
    }
  }
  return fmt::format("{} (op {}{}, output {})", FileType(*node), OpNumber(*node), weight,
                     graph.values[node->outputs.at(0).value].name);
}

Json OpToJson(const ir::Node* node) {
  if (node == nullptr) return {};
  return Json::Object(
      {{"type", FileType(*node)}, {"block", node->origin.block}, {"op", node->origin.op}});
}

}  // namespace

DiffReport::DiffReport(const runtime::Plan& first, const runtime::Plan& second,
                       std::optional<Matching> matching, std::vector<ComparedTensor> tensors,
                       Tolerance tolerance)
    : first_(first),
      second_(second),
      matching_(std::move(matching)),
      tensors_(std::move(tensors)),
      tolerance_(tolerance) {
  const auto found =
      std::ranges::find_if(tensors_, [&](const ComparedTensor& tensor) { return Exceeds(tensor); });
  if (found != tensors_.end()) first_difference_ = &*found;
}

double DiffReport::ErrorOf(const ComparedTensor& tensor) const {
  return tolerance_.on_mean ? tensor.errors.mean : tensor.errors.largest;
}

bool DiffReport::Exceeds(const ComparedTensor& tensor) const {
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
  for (const ComparedTensor& tensor : tensors_) agrees[tensor.values.first] = !Exceeds(tensor);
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
  for (const LayerPair& layer : matching_->layers) {
    if (!is_suspect(graph.nodes[layer.first])) continue;
    const double difference = WeightDifference(graph, second_.graph, layer);
    if (difference > std::max(worst.weight_difference, kRoundingOfWeights)) {
      worst = {&graph.nodes[layer.first], &second_.graph.nodes[layer.second], difference};
    }
  }
  return worst;
}

void DiffReport::Print(const Console& console) const {
  Table table({">op", matching_ ? ">other" : "", "type", matching_ ? "" : "run by", "tensor",
               "shape", ">largest", ">mean", ">cosine", ""});
  for (const ComparedTensor& tensor : tensors_) {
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
         matching_ ? second_op : "", step != nullptr ? FusedTypes(second_, *step) : "",
         step != nullptr && !matching_ ? RunnerOf(*step) : "",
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
  PrintVerdict(console);
}

void DiffReport::PrintVerdict(const Console& console) const {
  const std::string_view measure = tolerance_.on_mean ? "mean" : "largest";
  if (!differs()) {
    double worst = 0;
    for (const ComparedTensor& tensor : tensors_) worst = std::max(worst, ErrorOf(tensor));
    console.Line(
        fmt::format("No difference: in {} the {} error is at most {:.1e}, within {:g}.",
                    Counted(std::ssize(tensors_), "tensor"), measure, worst, tolerance_.bound),
        Style::kGreen);
    return;
  }
  const ComparedTensor& tensor = *first_difference_;
  const Culprit culprit = Blame();
  console.Line("First difference: " + Name(culprit.first, first_.graph), Style::kRed);
  if (matching_) {
    console.Line("  in the other model: " + Name(culprit.second, second_.graph));
  } else if (tensor.second_step != nullptr) {
    console.Print("  run by {} as {}", RunnerOf(*tensor.second_step),
                  FusedTypes(second_, *tensor.second_step));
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
  for (const ComparedTensor& tensor : tensors_) {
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
