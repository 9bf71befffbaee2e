#include <algorithm>
#include <filesystem>
#include <ostream>
#include <set>
#include <utility>

#include "lite/api/intermediates.h"
#include "model_parser/file_tree.h"
#include "model_parser/platform/path.h"
#include "tools/cli/commands/check_finite.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/commands/flag_values.h"
#include "tools/cli/commands/model_flags.h"
#include "tools/cli/commands/result_flags.h"
#include "tools/cli/io/files.h"
#include "tools/cli/io/fitting_size.h"
#include "tools/cli/io/inputs.h"
#include "tools/cli/io/npy.h"
#include "tools/cli/pictures/picture.h"
#include "tools/cli/print/findings_report.h"
#include "tools/cli/print/tensor_report.h"
#include "tools/cli/results/drawing.h"

namespace oarlock::cli {
namespace {

namespace fs = std::filesystem;

// Hands out each name once, also where the file system ignores case.
class FileNames {
 public:
  std::string Claim(const std::string& name) {
    for (int copy = 1;; ++copy) {
      std::string file = name + (copy == 1 ? "" : fmt::format("-{}", copy));
      if (taken_.insert(parser::Lower(file)).second) return file;
    }
  }

 private:
  std::set<std::string> taken_;
};

// Where the files of one run go; empty for those that are not wanted.
struct Destinations {
  std::string arrays;  // A folder.
  std::string picture;
};

bool HasFaults(const analysis::Array& array) { return !analysis::Measure(array).Faults().empty(); }

class Run {
 public:
  explicit Run(const Console& console) : console_(console) {}

  std::vector<Flag> Flags() {
    std::vector<Flag> flags = {
        {"--output_dir", "DIR", "Write output_0.npy, output_1.npy... here", Into(output_dir_)},
        {"--dump", "NAME,...", "Also give these tensors; * matches any text", IntoList(dump_)},
        {"--check_finite", "", "Stop at the first op that yields NaN or Inf", Into(check_finite_)},
        JsonFlag(as_json_)};
    inputs_.AddFileFlags(flags);
    inputs_.AddLodFlag(flags);
    results_.AddTo(flags);
    model_.AddTo(flags);
    inputs_.AddSeriesFlag(flags);
    session_.AddTo(flags);
    return flags;
  }

  ExitStatus Execute() {
    Session session(model_.Load(session_.options.delegates), session_.options);
    Json json = Json::Object();
    session_.ShowPlan(session, console_, as_json_ ? &json : nullptr);
    ExitStatus status = kDone;
    if (!session_.print_plan || inputs_.has_files()) {
      Feed feed = inputs_.Open(session.model(), InputsOf(session));
      if (feed.series.empty()) {
        RunOne(session, feed, json);
      } else {
        status = RunSeries(session, feed, json);
      }
    }
    if (as_json_) console_.out << json.Dump() << '\n';
    return status;
  }

 private:
  void RunOne(Session& session, const Feed& feed, Json& json) {
    const std::string& drawn = results_.picture_path();
    if (!drawn.empty() && !CanEncodePicture(drawn)) {
      Fail(ErrorCode::kInvalidInput, "--output_picture: {} must end in .png, .jpg or .bmp", drawn);
    }
    const Inputs inputs = inputs_.Make(feed);
    if (inputs.picture) RequireApart({&inputs.picture->path, 1}, {&drawn, 1});
    NoteSteps(feed);
    Report(session, feed, inputs, {output_dir_, drawn}, json);
  }

  // A picture that fails does not stop the others.
  ExitStatus RunSeries(Session& session, Feed& feed, Json& json) {
    const std::vector<Destinations> destinations = DestinationsOf(feed.series);
    feed.reader.LoadRecipe();
    NoteSteps(feed);
    Json list = Json::Array();
    int failures = 0;
    for (size_t i = 0; i < feed.series.size(); ++i) {
      const std::string& path = feed.series[i];
      Json entry = Json::Object({{"picture", path}});
      if (!as_json_) {
        if (i > 0) console_.Line();
        console_.Line(path, Style::kCyan);
        console_.out.flush();
      }
      console_.Progress(fmt::format("picture {} of {}", i + 1, feed.series.size()));
      try {
        feed.files[feed.series_port] = path;
        session.ResetState();
        Report(session, feed, inputs_.Make(feed), destinations[i], entry);
      } catch (const Error& error) {
        const bool is_named = std::string_view(error.what()).find(path) != std::string_view::npos;
        console_.Note(fmt::format("error: {}{}", is_named ? "" : path + ": ", error.what()));
        entry.Set("error", error.what());
        ++failures;
      }
      if (as_json_) list.Add(std::move(entry));
    }
    json.Set("pictures", std::move(list));
    if (failures == 0) return kDone;
    console_.Note(fmt::format("error: {} of {} failed", failures,
                              Counted(std::ssize(feed.series), "picture")));
    return kBadInput;
  }

  // Each picture's are named after it.
  std::vector<Destinations> DestinationsOf(std::span<const std::string> pictures) const {
    const std::string& drawn = results_.picture_path();
    if (CanEncodePicture(drawn)) {
      Fail(ErrorCode::kInvalidInput,
           "--output_picture: for several pictures, name a folder and not {}", drawn);
    }
    FileNames names;
    std::vector<Destinations> all;
    std::vector<std::string> drawings;
    for (const std::string& picture : pictures) {
      // The stem of "...png" would lead out of the folder.
      std::string stem = platform::Path(picture).stem();
      if (stem.starts_with('.') || EscapeText(stem) != stem) stem = SafeFileName(stem);
      const std::string name = names.Claim(stem);
      drawings.push_back(drawn.empty() ? "" : platform::Path(drawn) / (name + ".png"));
      all.push_back(
          {output_dir_.empty() ? "" : platform::Path(output_dir_) / name, drawings.back()});
    }
    RequireApart(pictures, drawings);
    return all;
  }

  static void RequireApart(std::span<const std::string> pictures,
                           std::span<const std::string> drawings) {
    std::error_code absent;
    std::set<platform::Path> read;
    for (const std::string& picture : pictures)
      read.insert(fs::canonical(platform::Path(picture), absent));
    for (const std::string& drawing : drawings) {
      const platform::Path written = fs::canonical(platform::Path(drawing), absent);
      if (absent || !read.contains(written)) continue;
      Fail(ErrorCode::kInvalidInput, "--output_picture would replace the input {}", drawing);
    }
  }

  void NoteSteps(const Feed& feed) const {
    if (const std::string steps = feed.reader.DescribeSteps(); !steps.empty()) console_.Note(steps);
  }

  std::vector<analysis::Array> Compute(Session& session, const Inputs& inputs) const {
    SetInputs(session, inputs.arrays);
    try {
      if (check_finite_) {
        RunCheckingFinite(session, inputs.arrays);
      } else {
        session.Run();
      }
    } catch (const Error& error) {
      FailWithFittingSize(error, session, inputs.arrays, inputs.picture.has_value());
    }
    std::vector<analysis::Array> outputs;
    while (outputs.size() < session.model().outputs().size()) {
      outputs.push_back(OutputOf(session, outputs.size()));
    }
    return outputs;
  }

  void Report(Session& session, const Feed& feed, const Inputs& inputs, const Destinations& to,
              Json& json) {
    const Model& model = session.model();
    const std::vector<analysis::Array> outputs = Compute(session, inputs);
    // In a run of their own, so that looking does not change the outputs.
    std::vector<NamedArray> dumped;
    if (!dump_.empty()) dumped = DumpTensors(model, session_.options, inputs.arrays, dump_);
    console_.Progress("");

    const Decoding untold;
    const Decoding& told = inputs.picture ? feed.reader.recipe()->decoding : untold;
    const std::vector<std::string> files = Save(outputs, dumped, to.arrays);
    // Where the result can be shown, the numbers behind it would only be in the way.
    const bool shows_outputs = as_json_ || told.task == Task::kUntold || !to.arrays.empty() ||
                               std::ranges::any_of(outputs, HasFaults);
    Json list = Json::Array();
    for (size_t i = 0; i < outputs.size() && shows_outputs; ++i) {
      ReportTensor(model.outputs()[i].name, outputs[i], files[i], list);
    }
    json.Set("outputs", std::exchange(list, Json::Array()));
    for (size_t i = 0; i < dumped.size(); ++i) {
      ReportTensor(dumped[i].name, dumped[i].array, files[outputs.size() + i], list);
    }
    if (!dump_.empty()) json.Set("dumped", std::move(list));
    if (told.task == Task::kUntold && !results_.asks_for_result()) return;
    try {
      ReportResult(outputs, told, feed.reader, inputs.picture, to.picture, json);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported || results_.asks_for_result()) throw;
      if (to.arrays.empty())
        Fail(error.code(), "{}; --output_dir writes the outputs as they are", error.what());
      console_.Note(fmt::format("Only the arrays are written: {}", error.what()));
    }
  }

  // Returns the path of each output and then of each dumped tensor, or "" without a folder.
  static std::vector<std::string> Save(std::span<const analysis::Array> outputs,
                                       std::span<const NamedArray> dumped,
                                       const std::string& folder) {
    if (folder.empty()) return std::vector<std::string>(outputs.size() + dumped.size());
    FileNames names;
    std::vector<std::string> paths;
    std::vector<NewFile> files;
    const auto add = [&](std::string_view name, const analysis::Array& array) {
      paths.push_back(platform::Path(folder) / (names.Claim(SafeFileName(name)) + ".npy"));
      files.push_back({paths.back(), EncodeNpy(array)});
    };
    for (size_t i = 0; i < outputs.size(); ++i) add(fmt::format("output_{}", i), outputs[i]);
    for (const NamedArray& tensor : dumped) add(tensor.name, tensor.array);
    MakeFolder(folder);
    WriteFiles(files);
    return paths;
  }

  void ReportTensor(const std::string& name, const analysis::Array& array, const std::string& file,
                    Json& list) const {
    if (as_json_) {
      list.Add(TensorToJson(name, array, file));
    } else {
      PrintTensor(name, array, file, console_);
    }
  }

  void ReportResult(std::span<const analysis::Array> arrays, const Decoding& told,
                    const SampleReader& reader, const std::optional<GivenPicture>& picture,
                    const std::string& drawing_path, Json& json) {
    const Outputs outputs = OutputsOf(arrays, reader, picture);
    const Decoding decoding = results_.Apply(told, outputs, picture.has_value(), console_);
    Findings findings = Decode(outputs, decoding);
    if (as_json_) {
      AddFindings(findings, decoding, json);
    } else {
      PrintFindings(findings, decoding, console_);
    }
    if (drawing_path.empty() || !picture) return;
    if (decoding.task != Task::kPicture) {
      findings.picture = DecodePicture(picture->file, 3, reader.limits());
      Draw(findings, decoding.labels, findings.picture);
    }
    if (const platform::Path folder = platform::Path(drawing_path).parent_path(); !folder.empty())
      MakeFolder(folder);
    WriteFile(drawing_path, EncodePicture(findings.picture, drawing_path));
    json.Set("output_picture", drawing_path);
    if (!as_json_) console_.Print("  -> {}", drawing_path);
  }

  const Console& console_;
  ModelFlags model_;
  SessionFlags session_;
  InputFlags inputs_;
  ResultFlags results_;
  std::string output_dir_;
  std::vector<std::string> dump_;
  bool check_finite_ = false;
  bool as_json_ = false;
};

}  // namespace

ExitStatus RunCommand(const Invocation& call) {
  Run run(call.console);
  return call.Parse(run.Flags()) ? run.Execute() : kDone;
}

}  // namespace oarlock::cli
