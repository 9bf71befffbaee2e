#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/cli/commands/flags.h"
#include "tools/cli/io/samples.h"
#include "tools/cli/print/console.h"
#include "tools/cli/results/findings.h"

namespace oarlock::cli {

// A run's outputs, with what is known of the picture that `reader` made its input from.
Outputs OutputsOf(std::span<const analysis::Array> arrays, const SampleReader& reader,
                  const std::optional<GivenPicture>& picture);

// The flags that say what to make of a model's outputs. It must outlive them.
class ResultFlags {
 public:
  void AddTo(std::vector<Flag>& flags);

  const std::string& picture_path() const { return picture_path_; }
  // Whether the user asked for any result, and so must get it or an Error.
  bool asks_for_result() const;
  // Lays the flags over what the model's file says.
  Decoding Apply(Decoding decoding, const Outputs& outputs, bool has_picture,
                 const Console& console);

 private:
  Task ChooseTask(Task told, const Outputs& outputs, bool has_picture);
  const std::vector<std::string>& Lines();

  std::string labels_path_;
  std::optional<std::vector<std::string>> lines_;
  std::string picture_path_;
  std::optional<double> threshold_;
  int top_k_ = 0;
  bool has_warned_ = false;
};

}  // namespace oarlock::cli
