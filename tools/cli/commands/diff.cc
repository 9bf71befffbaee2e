#include <algorithm>
#include <ostream>

#include "lite/api/session_access.h"
#include "lite/import/import.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/commands/flag_values.h"
#include "tools/cli/commands/model_flags.h"
#include "tools/cli/io/element_types.h"
#include "tools/cli/io/inputs.h"
#include "tools/cli/print/diff_report.h"

namespace oarlock::cli {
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

// Any size serves to compare, and nearly every model of pictures takes this one.
void ChoosePictureSizes(std::span<Port> ports, const Console& console) {
  constexpr int64_t kSide = 224;
  for (Port& port : ports) {
    if (!port.shape || port.shape->size() != 4 || (*port.shape)[1] < 0) continue;
    const std::span<int64_t> dims = std::span(*port.shape).subspan(2);
    if (dims[0] >= 0 && dims[1] >= 0) continue;
    std::ranges::replace_if(dims, [](int64_t dim) { return dim < 0; }, kSide);
    console.Note(fmt::format("input {} is taken as {}x{}; --input_shape changes that", port.name,
                             dims[0], dims[1]));
  }
}

void RequireAsMany(std::string_view what, size_t first, size_t second) {
  if (first == second) return;
  Fail(ErrorCode::kInvalidInput, "the models cannot be compared: one has {}, and the other {}",
       Counted(static_cast<int64_t>(first), what), second);
}

analysis::Subject SubjectOf(Session& session) {
  return {SessionAccess::PlanOf(session), SessionAccess::ExecutorOf(session),
          [&session](runtime::Observer* observer) { SessionAccess::Run(session, observer); }};
}

class Diff {
 public:
  explicit Diff(const Console& console) : console_(console) {}

  std::vector<Flag> Flags() {
    const Setter set_tolerance = [this](const std::string& text) {
      tolerance_ = ParseReal(text);
      if (*tolerance_ < 0) Fail(ErrorCode::kInvalidInput, "{} is negative", text);
    };
    std::vector<Flag> flags = {
        {"--tolerance", "X",
         "On the largest relative error [0.001], or with int8 the mean [0.01; 0.1 for two models]",
         set_tolerance},
        JsonFlag(as_json_)};
    inputs_.AddAllFlags(flags);
    model_.AddTo(flags);
    flags.push_back({"OTHER", "",
                     "Without it, the delegates are compared with the reference kernels",
                     Into(other_path_)});
    flags.push_back(
        {"--other_param_file", "PATH", "The weights of OTHER", Into(other_weights_path_), "Model"});
    session_.AddTo(flags);
    return flags;
  }

  ExitStatus Execute() {
    const Model model = model_.Load();
    const bool alone = other_path_.empty();
    if (alone && !other_weights_path_.empty()) {
      Fail(ErrorCode::kInvalidInput, "--other_param_file needs a second model");
    }
    LoadOptions other_options = model_.options;
    other_options.weights_path = other_weights_path_;
    const Model other = alone ? model : Model::Load(other_path_, other_options);
    RequireAsMany("input", model.inputs().size(), other.inputs().size());
    RequireAsMany("output", model.outputs().size(), other.outputs().size());

    // A comparison may run a model several times, and each must be a first run, without state.
    const auto make = [&](const Model& of, bool with_delegates) {
      const SessionOptions& options = session_.options;
      runtime::PlanOptions plan = with_delegates ? SessionAccess::PlanOptionsFor(of, options)
                                                 : runtime::PlanOptions{of.limits()};
      plan.fuse = alone;  // Two models are matched layer by layer.
      return SessionAccess::Make(of, ir::Import(of), plan, options);
    };
    Session second = make(other, true);
    Session first = make(model, !alone);
    const runtime::Plan& first_plan = SessionAccess::PlanOf(first);
    const runtime::Plan& second_plan = SessionAccess::PlanOf(second);
    Json json = Json::Object();
    session_.ShowPlan(second, console_, as_json_ ? &json : nullptr);
    SetBothInputs(first, second);

    std::optional<analysis::Matching> matching;
    std::vector<analysis::ValuePair> pairs;
    if (alone) {
      // The passes are the same in both plans, and delegates only add values.
      for (ir::ValueId value = 0; value < std::ssize(first_plan.graph.values); ++value) {
        pairs.push_back({value, value});
      }
    } else {
      matching = analysis::MatchGraphs(first_plan.graph, second_plan.graph);
      pairs = matching->values;
    }
    const bool int8 = analysis::QuantizesActivations(first_plan.graph) ||
                      analysis::QuantizesActivations(second_plan.graph) ||
                      HasInt8Weights(model) != HasInt8Weights(other);
    const double usual = !int8 ? kFloatTolerance : alone ? kInt8StepTolerance : kInt8Tolerance;
    DiffReport report(
        first, second, std::move(matching),
        analysis::CompareRuns(SubjectOf(first), SubjectOf(second), pairs, /*step_by_step=*/alone),
        {tolerance_.value_or(usual), int8});
    if (alone) {
      second.Run();
      report.SetEndToEnd(analysis::CompareOutputs(SubjectOf(first), SubjectOf(second)));
    }
    if (as_json_) {
      report.AddTo(json);
      console_.out << json.Dump() << '\n';
    } else {
      report.Print(console_);
    }
    return report.differs() ? kDifferent : kDone;
  }

 private:
  void SetBothInputs(Session& first, Session& second) const {
    std::vector<Port> ports = InputsOf(first);
    const std::vector<Port> other_ports = InputsOf(second);
    const std::vector<size_t> order = InputOrder(ports, other_ports);
    for (size_t i = 0; i < order.size(); ++i) Complete(ports[order[i]], other_ports[i]);
    if (!inputs_.has_files() && !inputs_.has_shapes()) ChoosePictureSizes(ports, console_);
    const std::vector<analysis::Array> inputs =
        inputs_.Make(ports, first.model().limits(), session_.options.seed);
    SetInputs(first, inputs);
    std::vector<analysis::Array> other_inputs;
    for (size_t i = 0; i < order.size(); ++i) {
      const analysis::Array& input = inputs[order[i]];
      try {
        other_inputs.push_back(Convert(input, other_ports[i].dtype.value_or(input.dtype)));
      } catch (const Error& error) {
        Fail(error.code(), "the other model's input {}: {}", other_ports[i].name, error.what());
      }
    }
    SetInputs(second, other_inputs);
  }

  const Console& console_;
  ModelFlags model_;
  std::string other_path_;
  std::string other_weights_path_;
  SessionFlags session_;
  InputFlags inputs_;
  std::optional<double> tolerance_;
  bool as_json_ = false;
};

}  // namespace

ExitStatus DiffCommand(const Invocation& call) {
  Diff diff(call.console);
  return call.Parse(diff.Flags()) ? diff.Execute() : kDone;
}

}  // namespace oarlock::cli
