#include "tests/cli/harness.h"

#include <stb_image_write.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>
#include <sstream>

#include "tools/cli/commands/commands.h"
#include "tools/cli/io/files.h"
#include "tools/cli/io/npy.h"

namespace oarlock::cli::test {
namespace {

using Ints = std::vector<int32_t>;

std::string_view TextOf(const std::vector<std::byte>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void Append(void* file, void* bytes, int size) {
  static_cast<std::string*>(file)->append(static_cast<char*>(bytes), static_cast<size_t>(size));
}

}  // namespace

std::string Result::At(const std::string& pointer) const {
  const nlohmann::json json = nlohmann::json::parse(out);
  const nlohmann::json::json_pointer path(pointer);
  return json.contains(path) ? json[path].dump() : "absent";
}

size_t Result::Size(const std::string& pointer) const {
  return nlohmann::json::parse(At(pointer)).size();
}

Result Oarlock(const std::vector<std::string>& arguments, bool terminal) {
  std::ostringstream out;
  std::ostringstream err;
  const int status = Main(arguments, {out, err, terminal, terminal});
  return {status, out.str(), err.str()};
}

Folder::Folder() : path_(std::filesystem::temp_directory_path() / "oarlock-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Folder::Write(std::string_view name, std::string_view bytes) const {
  WriteFile(*this / name, std::string(bytes));
  return *this / name;
}

std::string Folder::Write(std::string_view name, const analysis::Array& array) const {
  WriteFile(*this / name, EncodeNpy(array));
  return *this / name;
}

std::string Folder::Write(std::string_view name, const build::Program& program) const {
  if (!program.weights.empty()) {
    Write(std::string(name) + ".pdiparams", TextOf(build::WriteProtoWeights(program)));
  }
  return Write(std::string(name) + ".pdmodel", TextOf(build::WriteProto(program)));
}

analysis::Array LoadNpy(const std::string& path) { return ParseNpy(ReadFile(path)); }

std::string Png(int width, int height, const std::vector<uint8_t>& pixels) {
  std::string file;
  const int channels = static_cast<int>(pixels.size()) / width / height;
  stbi_write_png_to_func(Append, &file, width, height, channels, pixels.data(), 0);
  return file;
}

std::string Jpeg(int width, int height, const std::vector<uint8_t>& pixels) {
  std::string file;
  const int channels = static_cast<int>(pixels.size()) / width / height;
  stbi_write_jpg_to_func(Append, &file, width, height, channels, pixels.data(), 100);
  return file;
}

build::Program Identity(DataType dtype, std::vector<int64_t> shape) {
  build::Program program;
  program.AddInput("x", dtype, std::move(shape));
  program.AddOp({"assign", {{"X", {"x"}}}, {{"Out", {"y"}}}});
  program.AddOutput("y");
  return program;
}

build::Program Loop() {
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {2});
  program.AddWeight<int64_t>("zero", {1}, {0});
  program.AddWeight<int64_t>("three", {1}, {3});
  const build::Op test = {"less_than", {{"X", {"i"}}, {"Y", {"three"}}}, {{"Out", {"go"}}}};
  program.AddOp({"assign", {{"X", {"zero"}}}, {{"Out", {"i"}}}});
  program.AddOp({"assign", {{"X", {"x"}}}, {{"Out", {"y"}}}});
  program.AddOp(test);
  const int32_t body = program.AddBlock();
  program.AddOp({"elementwise_add", {{"X", {"y"}}, {"Y", {"x"}}}, {{"Out", {"sum"}}}}, body);
  program.AddOp({"assign", {{"X", {"sum"}}}, {{"Out", {"y"}}}}, body);
  program.AddOp({"increment", {{"X", {"i"}}}, {{"Out", {"i"}}}, {{"step", 1.0F}}}, body);
  program.AddOp(test, body);
  program.AddOp({"while",
                 {{"Condition", {"go"}}, {"X", {"i", "three", "x", "y"}}},
                 {{"Out", {"go", "i", "y"}}},
                 {{"sub_block", build::BlockIndex{body}}}});
  program.AddOutput("y");
  return program;
}

build::Program Network(const std::string& prefix) {
  build::Program program;
  std::mt19937 random(1);
  const auto weight = [&](const std::string& name, const std::vector<int64_t>& shape, float least) {
    std::vector<float> values(static_cast<size_t>(Shape(shape).size()));
    for (float& value : values) value = least + static_cast<float>(random() % 1000) / 1000;
    program.AddWeight(prefix + name, shape, values);
    return std::vector<std::string>{prefix + name};
  };
  const auto conv = [&](const std::string& input, const std::string& name) {
    program.AddOp({"conv2d",
                   {{"Input", {input}}, {"Filter", weight(name + ".w", {4, 4, 3, 3}, -0.5F)}},
                   {{"Output", {prefix + name}}},
                   {{"strides", Ints{1, 1}}, {"paddings", Ints{1, 1}}}});
  };
  program.AddInput("x", DataType::kFloat32, {-1, 4, 6, 5});
  conv("x", "stem");
  program.AddOp({"batch_norm",
                 {{"X", {prefix + "stem"}},
                  {"Scale", weight("gamma", {4}, 0.5F)},
                  {"Bias", weight("beta", {4}, 0)},
                  {"Mean", weight("mean", {4}, -0.5F)},
                  {"Variance", weight("variance", {4}, 0.5F)}},
                 {{"Y", {prefix + "normal"}}}});
  program.AddOp({"relu", {{"X", {prefix + "normal"}}}, {{"Out", {prefix + "active"}}}});
  conv(prefix + "active", "left");
  conv(prefix + "active", "right");
  program.AddOp({"elementwise_add",
                 {{"X", {prefix + "left"}}, {"Y", {prefix + "right"}}},
                 {{"Out", {prefix + "y"}}}});
  program.AddOutput(prefix + "y");
  return program;
}

void Alter(build::Program& program, const std::string& weight, float factor) {
  build::Weight& stored = program.weights.at(weight);
  analysis::Array array(stored.dtype, Shape(stored.shape), stored.bytes.data());
  for (float& value : array.values<float>()) value *= factor;
  stored.bytes = array.bytes;
}

}  // namespace oarlock::cli::test
