// Runs commands in this process, on files in a folder of the test's own.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lite/analysis/array.h"
#include "model_parser/program_builder.h"

namespace oarlock::cli::test {

inline const std::string kDigits = "models/digits/digits.pdmodel";
inline const std::string kDigitsNb = "models/digits/digits.nb";
inline const std::string kSample = "models/digits/sample.npy";

struct Result {
  // What a JSON pointer such as "/inputs/0/name" finds in `out`, as compact JSON, or "absent".
  std::string At(const std::string& pointer) const;
  double Number(const std::string& pointer) const { return std::stod(At(pointer)); }
  size_t Size(const std::string& pointer) const;

  int status;
  std::string out;
  std::string err;
};

Result Oarlock(const std::vector<std::string>& arguments, bool terminal = false);

class Folder {
 public:
  Folder();
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }
  // These return the file's path.
  std::string Write(std::string_view name, std::string_view bytes) const;
  std::string Write(std::string_view name, const analysis::Array& array) const;
  std::string Write(std::string_view name, const build::Program& program) const;  // As protobuf.

 private:
  std::string path_;
};

template <typename T>
analysis::Array ArrayOf(const Shape& shape, const std::vector<T>& values) {
  return {kDataTypeOf<T>, shape, values.data()};
}
analysis::Array LoadNpy(const std::string& path);

// `pixels` are interleaved.
std::string Png(int width, int height, const std::vector<uint8_t>& pixels);
std::string Jpeg(int width, int height, const std::vector<uint8_t>& pixels);

// y = x
build::Program Identity(DataType dtype, std::vector<int64_t> shape);
// Adds x to itself until a counter reaches 3, in the variable "sum" of a loop.
build::Program Loop();

// Three 3x3 convolutions of four channels, of which the last two are parallel and summed. The ops
// are numbered feed 0, conv2d 1, batch_norm 2, relu 3, conv2d 4, conv2d 5, elementwise_add 6.
// Every name but the input's starts with `prefix`.
build::Program Network(const std::string& prefix = "");
// Multiplies every element of a float weight by `factor`.
void Alter(build::Program& program, const std::string& weight, float factor);

}  // namespace oarlock::cli::test
