#include <algorithm>
#include <ostream>

#include "lite/api/model_diff.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/commands/flag_values.h"
#include "tools/cli/commands/model_flags.h"
#include "tools/cli/io/inputs.h"
#include "tools/cli/print/diff_report.h"

namespace oarlock::cli {
namespace {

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
    ModelDiff diff(model, alone ? nullptr : &other, session_.options);
    Json json = Json::Object();
    session_.ShowPlan(diff.second(), console_, as_json_ ? &json : nullptr);

    std::vector<Port> ports = diff.Inputs();
    if (!inputs_.has_files() && !inputs_.has_shapes()) ChoosePictureSizes(ports, console_);
    const analysis::Verdict verdict =
        diff.Run(inputs_.Make(model, ports, console_, session_.options.seed).arrays, tolerance_);
    const DiffReport report(model, other, verdict);
    if (as_json_) {
      report.AddTo(json);
      console_.out << json.Dump() << '\n';
    } else {
      report.Print(console_);
    }
    return verdict.FirstDifference() != nullptr ? kDifferent : kDone;
  }

 private:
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
