#include "lite/api/model_diff.h"

#include <algorithm>

#include "lite/analysis/cast.h"
#include "lite/api/arrays.h"
#include "lite/api/session_access.h"
#include "lite/import/import.h"

namespace oarlock {
namespace {

constexpr double kFloatTolerance = 1e-3;
constexpr double kInt8StepTolerance = 0.01;
constexpr double kInt8Tolerance = 0.1;  // Between two models, errors add up.

bool HasInt8Weights(const Model& model) {
  return std::ranges::count(model.params(), DataType::kInt8, &ParamDesc::dtype) > 0;
}

// For each input of `second`, the index of the one of `first` with its name, or else in its place.
std::vector<size_t> InputOrder(std::span<const Port> first, std::span<const Port> second) {
  std::vector<size_t> by_name;
  std::vector<size_t> by_place;
  for (const Port& port : second) {
    const auto found = std::ranges::find(first, port.name, &Port::name);
    if (found != first.end()) by_name.push_back(static_cast<size_t>(found - first.begin()));
    by_place.push_back(by_place.size());
  }
  return by_name.size() == second.size() ? by_name : by_place;
}

// What one model leaves open about an input, the other may declare.
void Complete(Port& port, const Port& other) {
  if (!port.dtype) port.dtype = other.dtype;
  if (!port.shape) port.shape = other.shape;
  if (!other.shape || port.shape->size() != other.shape->size()) return;
  for (size_t axis = 0; axis < port.shape->size(); ++axis) {
    if ((*port.shape)[axis] < 0) (*port.shape)[axis] = (*other.shape)[axis];
  }
}

void RequireAsMany(std::string_view what, size_t first, size_t second) {
  if (first == second) return;
  Fail(ErrorCode::kInvalidInput, "the models cannot be compared: one has {} {}{}, and the other {}",
       first, what, first == 1 ? "" : "s", second);
}

Model SecondModel(const Model& model, const Model* other) {
  if (other == nullptr) return model;
  RequireAsMany("input", model.inputs().size(), other->inputs().size());
  RequireAsMany("output", model.outputs().size(), other->outputs().size());
  return *other;
}

// A comparison may run a model several times, and each must be a first run, without state.
Session MakeSide(const Model& model, const SessionOptions& options, bool with_delegates,
                 bool alone) {
  runtime::PlanOptions plan = with_delegates ? SessionAccess::PlanOptionsFor(model, options)
                                             : runtime::PlanOptions{model.limits()};
  plan.fuse = alone;  // Two models are matched layer by layer.
  return SessionAccess::Make(model, ir::Import(model), plan, options);
}

analysis::Subject SubjectOf(Session& session, const Cancellation::Poll* poll) {
  return {SessionAccess::PlanOf(session), SessionAccess::ExecutorOf(session),
          [&session, poll](runtime::Observer* observer) {
            SessionAccess::Run(session, observer, poll);
          }};
}

}  // namespace

ModelDiff::ModelDiff(const Model& model, const Model* other, const SessionOptions& options)
    : alone_(other == nullptr),
      second_(MakeSide(SecondModel(model, other), options, /*with_delegates=*/true, alone_)),
      first_(MakeSide(model, options, /*with_delegates=*/!alone_, alone_)) {}

std::vector<Port> ModelDiff::Inputs() const {
  std::vector<Port> ports = InputsOf(first_);
  const std::vector<Port> other_ports = InputsOf(second_);
  const std::vector<size_t> order = InputOrder(ports, other_ports);
  for (size_t i = 0; i < order.size(); ++i) Complete(ports[order[i]], other_ports[i]);
  return ports;
}

void ModelDiff::SetBothInputs(std::span<const analysis::Array> inputs) {
  const std::vector<Port> ports = InputsOf(second_);
  if (inputs.size() != ports.size()) {
    Fail(ErrorCode::kInvalidInput, "the model takes {} inputs, not {}", ports.size(),
         inputs.size());
  }
  SetInputs(first_, inputs);
  std::vector<analysis::Array> other_inputs;
  for (const size_t index : InputOrder(InputsOf(first_), ports)) {
    const Port& port = ports[other_inputs.size()];
    try {
      other_inputs.push_back(
          analysis::Cast(inputs[index], port.dtype.value_or(inputs[index].dtype)));
    } catch (const Error& error) {
      Fail(error.code(), "the other model's input {}: {}", port.name, error.what());
    }
  }
  SetInputs(second_, other_inputs);
}

analysis::Verdict ModelDiff::Run(std::span<const analysis::Array> inputs,
                                 std::optional<double> tolerance, const Cancellation::Poll* poll) {
  SetBothInputs(inputs);
  const analysis::Subject first = SubjectOf(first_, poll);
  const analysis::Subject second = SubjectOf(second_, poll);
  const bool int8 = analysis::QuantizesActivations(first.plan.graph) ||
                    analysis::QuantizesActivations(second.plan.graph) ||
                    HasInt8Weights(first_.model()) != HasInt8Weights(second_.model());
  const double usual = !int8 ? kFloatTolerance : alone_ ? kInt8StepTolerance : kInt8Tolerance;
  analysis::Verdict verdict{
      .first = first.plan, .second = second.plan, .tolerance = {tolerance.value_or(usual), int8}};

  std::vector<analysis::ValuePair> pairs;
  if (alone_) {
    // The passes are the same in both plans, and delegates only add values.
    for (ir::ValueId value = 0; value < std::ssize(first.plan.graph.values); ++value) {
      pairs.push_back({value, value});
    }
  } else {
    verdict.matching = analysis::MatchGraphs(first.plan.graph, second.plan.graph);
    pairs = verdict.matching->values;
  }
  verdict.tensors = analysis::CompareRuns(first, second, pairs, /*step_by_step=*/alone_);
  if (alone_) {
    second.run(nullptr);
    verdict.end_to_end = analysis::CompareOutputs(first, second);
  }
  return verdict;
}

}  // namespace oarlock
