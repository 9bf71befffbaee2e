// One tiny model in every format, and a folder to put files in.
#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "model_parser/program_builder.h"
#include "oarlock/model_file.h"

namespace oarlock::testing {

using Blob = std::vector<std::byte>;

Blob ToBlob(std::string_view text);

struct Sample {
  ModelFormat format;
  Blob program;
  Blob weights;

  ModelFile Open(const Limits& limits = {}) const {
    return ModelFile::FromBytes(program, weights, Ownership::kCopy, limits);
  }
};

inline constexpr std::array kAllFormats = {ModelFormat::kNb0Dir, ModelFormat::kNb0,
                                           ModelFormat::kNb1,    ModelFormat::kNb2,
                                           ModelFormat::kPb,     ModelFormat::kPir};

// y = x * w + b, with x of [-1, 2], w = {{1, 2, 3}, {4, 5, 6}} and b = {7, 8, 9}.
build::Program TinyProgram();
// In any format but kPir.
Sample Encode(const build::Program& program, ModelFormat format);
Sample TinySample(ModelFormat format);

// What a NAME.nb file holds.
Blob NaiveWeight(const std::string& name, const build::Weight& weight);

// A JSON program with these ops. In them ' stands for ", and TENSOR for the type float32 [3].
std::string PirProgram(std::string ops, int version = 1);

// Reads every part of a model, and returns a number that depends on them.
size_t ReadEverything(const ModelFile& model);

// A file that was written a moment ago is read whole, and not as its parts are needed.
void WaitUntilSettled(const std::string& path);

class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::string Path(const std::string& name = "") const { return path_ / name; }
  // Makes the folders in `name` too, and returns the path.
  std::string Write(const std::string& name, const Blob& bytes) const;
  Blob Read(const std::string& name) const;

 private:
  std::filesystem::path path_;
};

}  // namespace oarlock::testing
