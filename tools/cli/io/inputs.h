// From flags to the arrays that a model is run on.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lite/analysis/array.h"
#include "lite/api/arrays.h"
#include "oarlock/session.h"
#include "tools/cli/commands/flags.h"
#include "tools/cli/io/samples.h"
#include "tools/cli/print/console.h"

namespace oarlock::cli {

// --size, --mean, --std, --bgr and --config. `options` must outlive them.
void AddPictureFlags(std::vector<Flag>& flags, PictureOptions& options);

// The files that the flags give to a model's inputs.
struct Feed {
  SampleReader reader;
  PortFiles files;
  // If several pictures or a folder were given: those that take turns as the file of one input.
  std::vector<std::string> series;
  size_t series_port = 0;
};

struct Inputs {
  std::vector<analysis::Array> arrays;  // One for each port.
  std::optional<GivenPicture> picture;
};

// It must outlive its flags.
class InputFlags {
 public:
  void AddFileFlags(std::vector<Flag>& flags);
  // Lets inputs without a file be random.
  void AddShapeFlags(std::vector<Flag>& flags);
  void AddLodFlag(std::vector<Flag>& flags);
  // The three above.
  void AddAllFlags(std::vector<Flag>& flags);
  // Lets there be several pictures, also after the model and without a flag.
  void AddSeriesFlag(std::vector<Flag>& flags);

  bool has_files() const { return !files_.empty(); }
  bool has_shapes() const { return !shapes_.empty(); }
  Feed Open(const ModelFile& model, std::span<const Port> ports) const;
  // `seed` is for the random ones.
  Inputs Make(const Feed& feed, int64_t seed = 0) const;
  // Both of those. It tells the user how pictures are prepared.
  Inputs Make(const ModelFile& model, std::span<const Port> ports, const Console& console,
              int64_t seed = 0) const;

 private:
  std::vector<std::string> files_;  // Each is [NAME=]VALUE.
  std::vector<std::string> shapes_;
  std::vector<std::string> lods_;
  PictureOptions picture_;
  bool random_allowed_ = false;
  bool series_allowed_ = false;
};

}  // namespace oarlock::cli
