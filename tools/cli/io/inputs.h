// From flags to the arrays that a model is run on.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lite/analysis/array.h"
#include "lite/api/arrays.h"
#include "oarlock/session.h"
#include "tools/cli/commands/flags.h"
#include "tools/cli/io/picture.h"

namespace oarlock::cli {

// It must outlive its flags.
class InputFlags {
 public:
  void AddFileFlags(std::vector<Flag>& flags);
  // Lets inputs without a file be random.
  void AddShapeFlags(std::vector<Flag>& flags);
  void AddLodFlag(std::vector<Flag>& flags);
  // The three above.
  void AddAllFlags(std::vector<Flag>& flags);

  bool has_files() const { return !files_.empty(); }
  bool has_shapes() const { return !shapes_.empty(); }
  // One array for each port. `seed` is for the random ones.
  std::vector<analysis::Array> Make(std::span<const Port> ports, const Limits& limits,
                                    int64_t seed = 0) const;

 private:
  std::vector<std::string> files_;  // Each is [NAME=]VALUE.
  std::vector<std::string> shapes_;
  std::vector<std::string> lods_;
  PictureOptions picture_;
  bool random_allowed_ = false;
};

}  // namespace oarlock::cli
