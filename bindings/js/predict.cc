#include "bindings/js/predict.h"

#include <algorithm>
#include <chrono>
#include <sstream>

#include "tools/cli/commands/result_flags.h"
#include "tools/cli/io/fitting_size.h"
#include "tools/cli/io/inputs.h"
#include "tools/cli/pictures/picture.h"
#include "tools/cli/print/findings_report.h"
#include "tools/cli/results/drawing.h"

namespace oarlock::js {
namespace {

using cli::Task;

void SetFlags(std::span<const FlagValue> values, cli::InputFlags& inputs,
              cli::ResultFlags& results) {
  std::vector<cli::Flag> flags;
  inputs.AddFileFlags(flags);
  results.AddTo(flags);
  for (const auto& [name, value] : values) {
    const auto flag = std::ranges::find(flags, name, &cli::Flag::name);
    if (flag == flags.end()) Fail(ErrorCode::kInvalidInput, "there is no flag {}", name);
    flag->set(value);
  }
}

double MillisecondsToRun(Session& session, const cli::Inputs& inputs) {
  const auto start = std::chrono::steady_clock::now();
  SetInputs(session, inputs.arrays);
  try {
    session.Run();
  } catch (const Error& error) {
    cli::FailWithFittingSize(error, session, inputs.arrays, /*is_picture=*/true);
  }
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

Prediction Predict(Session& session, std::span<const FlagValue> values) {
  cli::InputFlags input_flags;
  cli::ResultFlags result_flags;
  SetFlags(values, input_flags, result_flags);
  const cli::Feed feed = input_flags.Open(session.model(), InputsOf(session));
  const cli::Inputs inputs = input_flags.Make(feed);
  if (!inputs.picture) Fail(ErrorCode::kInvalidInput, "the file is not a picture");
  const double milliseconds = MillisecondsToRun(session, inputs);

  std::vector<analysis::Array> arrays;
  while (arrays.size() < session.model().outputs().size()) {
    arrays.push_back(OutputOf(session, arrays.size()));
  }
  const cli::Outputs outputs = cli::OutputsOf(arrays, feed.reader, inputs.picture);
  cli::Decoding told = feed.reader.recipe()->decoding;
  if (told.task == Task::kUntold && !result_flags.asks_for_result()) {
    const Task drawable = cli::GuessDrawableTask(outputs);
    told.task = drawable != Task::kUntold ? drawable : Task::kClasses;
  }
  std::ostringstream notes;
  const cli::Decoding decoding =
      result_flags.Apply(told, outputs, /*has_picture=*/true, {notes, notes});
  cli::Findings findings = cli::Decode(outputs, decoding);

  Prediction prediction = {cli::Json::Object({{"steps", cli::Describe(*feed.reader.recipe())},
                                              {"milliseconds", milliseconds},
                                              {"notes", notes.str()}})};
  cli::AddFindings(findings, decoding, prediction.findings);
  if (decoding.task == Task::kMask) {
    findings.picture = cli::DecodePicture(inputs.picture->file, 3, feed.reader.limits());
    cli::Draw(findings, decoding.labels, findings.picture);
  }
  prediction.drawing = std::move(findings.picture);
  return prediction;
}

}  // namespace oarlock::js
