#include "tools/cli/commands/result_flags.h"

#include <algorithm>
#include <utility>

#include "tools/cli/commands/flag_values.h"

namespace oarlock::cli {
namespace {

bool IsDrawable(Task task) {
  return task == Task::kTextRegions || task == Task::kBoxes || task == Task::kMask ||
         task == Task::kTable || task == Task::kPicture;
}

bool HasThreshold(Task task) {
  return task == Task::kTextRegions || task == Task::kBoxes || task == Task::kMask ||
         task == Task::kLabelsAbove;
}

}  // namespace

Outputs OutputsOf(std::span<const analysis::Array> arrays, const SampleReader& reader,
                  const std::optional<GivenPicture>& picture) {
  if (arrays.empty()) Fail(ErrorCode::kInvalidInput, "the model has no output");
  return {arrays, picture ? picture->placement : Placement(), picture && reader.recipe()->bgr,
          std::ranges::any_of(reader.ports(), DescribesPlacement), reader.limits()};
}

void ResultFlags::AddTo(std::vector<Flag>& flags) {
  flags.insert(
      flags.end(),
      {{"--top_k", "N", "Print the first output's best classes [5 with --labels]", Into(top_k_, 1),
        "Results"},
       {"--labels", "FILE", "The classes' names or a recogniser's characters, one a line",
        Into(labels_path_), "Results"},
       {"--threshold", "X", "Leave out boxes and labels with a lower score [the model's, or 0.5]",
        [this](const std::string& text) { threshold_ = ParseReal(text); }, "Results"},
       {"--output_picture", "PATH", "Draw the boxes or the mask; a folder for several pictures",
        Into(picture_path_), "Results"}});
}

bool ResultFlags::asks_for_result() const {
  return top_k_ > 0 || threshold_ || !labels_path_.empty() || !picture_path_.empty();
}

Decoding ResultFlags::Apply(Decoding decoding, const Outputs& outputs, bool has_picture,
                            const Console& console) {
  const Task task = ChooseTask(decoding.task, outputs, has_picture);
  if (task != decoding.task && decoding.task != Task::kLabelsAbove) decoding.labels.clear();
  decoding.task = task;
  if (task == Task::kUnknown) return decoding;
  if (!picture_path_.empty() && !IsDrawable(task)) {
    Fail(ErrorCode::kInvalidInput, "--output_picture: {}",
         has_picture ? "the result holds no boxes, mask or picture to draw"
                     : "no --input is a picture");
  }
  if (threshold_ && !HasThreshold(task)) {
    Fail(ErrorCode::kInvalidInput, "--threshold: the result holds no boxes, mask or set of labels");
  }
  if (top_k_ > 0) decoding.top_k = top_k_;
  if (threshold_) {
    decoding.threshold = *threshold_;
    decoding.class_thresholds.clear();
  }
  const bool has_classes = task == Task::kClasses || task == Task::kLabelsAbove;
  const int64_t classes = ClassCount(outputs.arrays[0].shape);
  if (!labels_path_.empty()) {
    decoding.labels =
        has_classes ? AsLabels(Lines(), labels_path_, classes) : AsDictionary(Lines());
  } else if (has_classes && !decoding.labels.empty() && std::ssize(decoding.labels) != classes) {
    if (!std::exchange(has_warned_, true)) {
      console.Note(
          fmt::format("The model has {} classes but {}, so those are left out; see --labels",
                      classes, Counted(std::ssize(decoding.labels), "label")));
    }
    decoding.labels.clear();
  }
  return decoding;
}

Task ResultFlags::ChooseTask(Task told, const Outputs& outputs, bool has_picture) {
  if (top_k_ > 0) return Task::kClasses;
  const Shape& scores = outputs.arrays[0].shape;
  const bool names_every_class = !labels_path_.empty() && std::ssize(Lines()) == ClassCount(scores);
  if (names_every_class &&
      (told == Task::kText || told == Task::kFeatures || told == Task::kUnknown)) {
    return Task::kClasses;
  }
  if (told != Task::kUntold || !asks_for_result()) return told;
  const Task drawable = has_picture ? GuessDrawableTask(outputs) : Task::kUntold;
  if (labels_path_.empty() || threshold_ || !picture_path_.empty()) return drawable;
  if (has_picture && outputs.knows_placement) return Task::kBoxes;
  const bool is_text = !names_every_class && FitsDictionary(scores, AsDictionary(Lines()).size());
  return is_text ? Task::kText : Task::kClasses;
}

const std::vector<std::string>& ResultFlags::Lines() {
  if (!lines_) lines_ = ReadLines(labels_path_);
  return *lines_;
}

}  // namespace oarlock::cli
