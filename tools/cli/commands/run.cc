#include <algorithm>
#include <cctype>
#include <ostream>
#include <set>

#include "lite/analysis/type_names.h"
#include "lite/api/intermediates.h"
#include "lite/ops/common/elements.h"
#include "tools/cli/commands/check_finite.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/commands/flag_values.h"
#include "tools/cli/commands/model_flags.h"
#include "tools/cli/io/files.h"
#include "tools/cli/io/inputs.h"
#include "tools/cli/io/npy.h"
#include "tools/cli/print/top_k.h"

namespace oarlock::cli {
namespace {

constexpr int kDefaultTopK = 5;
constexpr size_t kValuesShown = 8;

// Hands out each name once, also where the file system ignores case.
class FileNames {
 public:
  std::string Claim(std::string_view name) {
    for (int copy = 1;; ++copy) {
      std::string file = SafeFileName(name) + (copy == 1 ? "" : fmt::format("-{}", copy)) + ".npy";
      std::string key = file;
      for (char& c : key) c = static_cast<char>(std::tolower(c));
      if (taken_.insert(key).second) return file;
    }
  }

 private:
  std::set<std::string> taken_;
};

void PrintTensor(const NamedArray& tensor, const std::string& file, const Console& console) {
  const analysis::Array& array = tensor.array;
  console.Line(fmt::format("{}  {}{}{}", tensor.name, analysis::TypeOf(array.dtype, array.shape),
                           array.lod.empty() ? "" : "  lod " + analysis::FormatShape(array.lod),
                           file.empty() ? "" : "  -> " + file),
               Style::kBold);
  if (!file.empty() || array.bytes.empty()) return;
  const analysis::Statistics statistics = analysis::Measure(array);
  if (statistics.finite > 1) {
    console.Print("  min {:.6g}  max {:.6g}  mean {:.6g}", statistics.min, statistics.max,
                  statistics.mean);
  }
  if (!statistics.Faults().empty()) console.Line("  " + statistics.Faults(), Style::kRed);
  const std::vector<double> values = analysis::ToDoubles(array);
  std::string line;
  for (size_t i = 0; i < std::min(values.size(), kValuesShown); ++i) {
    line += fmt::format(" {:.{}g}", values[i], ops::IsReal(array.dtype) ? 6 : 17);
  }
  console.Print(" {}{}", line, values.size() > kValuesShown ? " ..." : "");
}

Json TensorToJson(const NamedArray& tensor, const std::string& file) {
  const analysis::Statistics statistics = analysis::Measure(tensor.array);
  Json json = Json::Object({{"name", tensor.name},
                            {"dtype", NameOf(tensor.array.dtype)},
                            {"shape", Json::Array(tensor.array.shape)},
                            {"lod", Json::Array(tensor.array.lod)},
                            {"nan", statistics.nans},
                            {"inf", statistics.infinities}});
  if (statistics.finite > 0) {
    json.Set("min", statistics.min);
    json.Set("max", statistics.max);
    json.Set("mean", statistics.mean);
  }
  if (!file.empty()) json.Set("file", file);
  return json;
}

void PrintClasses(const std::vector<std::vector<ScoredClass>>& rows,
                  std::span<const std::string> labels, const Console& console) {
  for (size_t row = 0; row < rows.size(); ++row) {
    console.Heading(rows.size() == 1 ? "Best classes" : fmt::format("Best classes of row {}", row));
    Table table({">class", ">score", labels.empty() ? "" : "label"});
    for (const auto& [index, score] : rows[row]) {
      table.Add({std::to_string(index), fmt::format("{:.4f}", score),
                 labels.empty() ? "" : labels[index]});
    }
    table.Print(console);
  }
}

Json ClassesToJson(const std::vector<std::vector<ScoredClass>>& rows,
                   std::span<const std::string> labels) {
  Json json = Json::Array();
  for (const std::vector<ScoredClass>& row : rows) {
    Json classes = Json::Array();
    for (const auto& [index, score] : row) {
      Json entry = Json::Object({{"class", index}, {"score", score}});
      if (!labels.empty()) entry.Set("label", labels[index]);
      classes.Add(std::move(entry));
    }
    json.Add(std::move(classes));
  }
  return json;
}

class Run {
 public:
  explicit Run(const Console& console) : console_(console) {}

  std::vector<Flag> Flags() {
    std::vector<Flag> flags = {
        {"--output_dir", "DIR", "Write output_0.npy, output_1.npy... here", Into(output_dir_)},
        {"--top_k", "N", "Print the first output's best classes [5 with --labels]",
         Into(top_k_, 1)},
        {"--labels", "FILE", "The classes' names, one a line", Into(labels_path_)},
        {"--dump", "NAME,...", "Also give these tensors; * matches any text", IntoList(dump_)},
        {"--check_finite", "", "Stop at the first op that yields NaN or Inf", Into(check_finite_)},
        JsonFlag(as_json_)};
    inputs_.AddFileFlags(flags);
    inputs_.AddLodFlag(flags);
    model_.AddTo(flags);
    session_.AddTo(flags);
    return flags;
  }

  void Execute() {
    Session session(model_.Load(), session_.options);
    session_.ShowPlan(session, console_, as_json_ ? &json_ : nullptr);
    if (!session_.print_plan || inputs_.has_files()) Compute(session);
    if (as_json_) console_.out << json_.Dump() << '\n';
  }

 private:
  void Compute(Session& session) {
    const Model& model = session.model();
    const std::vector<analysis::Array> inputs = inputs_.Make(InputsOf(session), model.limits());
    SetInputs(session, inputs);
    if (check_finite_) {
      RunCheckingFinite(session, inputs);
    } else {
      session.Run();
    }
    std::vector<NamedArray> outputs;
    for (const Port& port : model.outputs()) {
      outputs.push_back({port.name, OutputOf(session, outputs.size())});
    }
    // In a run of their own, so that looking does not change the outputs.
    std::vector<NamedArray> dumped;
    if (!dump_.empty()) dumped = DumpTensors(model, session_.options, inputs, dump_);

    const std::vector<std::string> files = Save(outputs, dumped);
    json_.Set("outputs", Report(outputs, files));
    if (!dump_.empty())
      json_.Set("dumped", Report(dumped, std::span(files).subspan(outputs.size())));
    if (top_k_ > 0 || !labels_path_.empty()) ReportClasses(outputs);
  }

  // Returns the path of each output and then of each dumped tensor, or "" without --output_dir.
  std::vector<std::string> Save(std::span<const NamedArray> outputs,
                                std::span<const NamedArray> dumped) const {
    if (output_dir_.empty()) return std::vector<std::string>(outputs.size() + dumped.size());
    FileNames names;
    std::vector<std::string> paths;
    std::vector<NewFile> files;
    const auto add = [&](std::string_view name, const analysis::Array& array) {
      paths.push_back(output_dir_ + (output_dir_.ends_with('/') ? "" : "/") + names.Claim(name));
      files.push_back({paths.back(), EncodeNpy(array)});
    };
    for (size_t i = 0; i < outputs.size(); ++i) add(fmt::format("output_{}", i), outputs[i].array);
    for (const NamedArray& tensor : dumped) add(tensor.name, tensor.array);
    MakeFolder(output_dir_);
    WriteFiles(files);
    return paths;
  }

  Json Report(std::span<const NamedArray> tensors, std::span<const std::string> files) const {
    Json list = Json::Array();
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (as_json_) {
        list.Add(TensorToJson(tensors[i], files[i]));
      } else {
        PrintTensor(tensors[i], files[i], console_);
      }
    }
    return list;
  }

  void ReportClasses(std::span<const NamedArray> outputs) {
    if (outputs.empty()) Fail(ErrorCode::kInvalidInput, "--top_k: the model has no output");
    const analysis::Array& scores = outputs[0].array;
    std::vector<std::string> labels;
    if (!labels_path_.empty()) labels = ReadLabels(labels_path_, ClassCount(scores.shape));
    const auto rows = TopK(scores, top_k_ > 0 ? top_k_ : kDefaultTopK);
    if (as_json_) {
      json_.Set("top_k", ClassesToJson(rows, labels));
    } else {
      PrintClasses(rows, labels, console_);
    }
  }

  const Console& console_;
  ModelFlags model_;
  SessionFlags session_;
  InputFlags inputs_;
  std::string output_dir_;
  std::string labels_path_;
  std::vector<std::string> dump_;
  int top_k_ = 0;
  bool check_finite_ = false;
  bool as_json_ = false;

  Json json_ = Json::Object();
};

}  // namespace

ExitStatus RunCommand(const Invocation& call) {
  Run run(call.console);
  if (call.Parse(run.Flags())) run.Execute();
  return kDone;
}

}  // namespace oarlock::cli
