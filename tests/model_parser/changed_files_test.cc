// Files that change while their model is open.
#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <numeric>
#include <thread>

#include "model_parser/base/checks.h"
#include "model_parser/platform/file.h"
#include "tests/support/catch.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

namespace fs = std::filesystem;
using Values = std::vector<int32_t>;

Values CountFrom(int32_t first) {
  Values values(20'000);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// The file that holds the weights "a" and "b", in a format that has one.
Blob WeightsFile(ModelFormat format, const Values& a, const Values& b, Blob* program = nullptr) {
  build::Program both;
  both.AddWeight("a", {std::ssize(a)}, a);
  both.AddWeight("b", {std::ssize(b)}, b);
  Sample sample = Encode(both, format);
  if (sample.weights.empty()) return sample.program;
  if (program != nullptr) *program = sample.program;
  return sample.weights;
}

Values Copied(const ParamDesc& param) {
  Values values(param.byte_size() / sizeof(int32_t));
  param.CopyTo(values.data());
  return values;
}

Values Viewed(const ParamDesc& param) { return parser::ToNumbers<int32_t>(param.bytes()); }

TEST_CASE("a weight has its old values or is an Error, whatever happens to its file") {
  const ModelFormat format = GENERATE(ModelFormat::kPb, ModelFormat::kNb0Dir, ModelFormat::kNb0,
                                      ModelFormat::kNb1, ModelFormat::kNb2);
  const bool copy = GENERATE(false, true);
  CAPTURE(NameOf(format), copy);
  const Values a = CountFrom(1);
  const Values b = CountFrom(-50'000);
  const Folder folder;
  Blob program;
  const std::string path = folder.Write("weights", WeightsFile(format, a, b, &program));
  WaitUntilSettled(path);
  const ModelFile model = program.empty() ? ModelFile::Open(path, {.copy = copy})
                                          : ModelFile::Open(folder.Write("program", program),
                                                            {.weights_path = path, .copy = copy});
  const std::span<const std::byte> seen = model.FindParam("a")->bytes();
  const fs::file_time_type written = fs::last_write_time(path);

  bool is_lost = !copy;
  SECTION("overwritten") { folder.Write("weights", WeightsFile(format, b, a)); }
  SECTION("truncated") { fs::resize_file(path, 0); }
  SECTION("overwritten in one number, with its old time") {
    Values nearly_b = b;
    ++nearly_b[b.size() / 2];
    folder.Write("weights", WeightsFile(format, a, nearly_b));
    fs::last_write_time(path, written);
  }
  SECTION("overwritten, with its old time, and renamed") {
    folder.Write("weights", WeightsFile(format, b, a));
    fs::last_write_time(path, written);
    fs::rename(path, folder.Path("moved"));
  }
  SECTION("replaced by renaming") {
    fs::rename(folder.Write("new", WeightsFile(format, b, a)), path);
    is_lost = false;
  }
  SECTION("moved aside") {
    fs::rename(path, folder.Path("old"));
    folder.Write("weights", WeightsFile(format, b, a));
    is_lost = false;
  }
  SECTION("made read-only and deleted") {
    fs::permissions(path, fs::perms::owner_read);
    CHECK((Copied(*model.FindParam("b")) == b));
    fs::remove(path);
    is_lost = false;
  }

  CHECK((parser::ToNumbers<int32_t>(seen) == a));
  CHECK((Copied(*model.FindParam("a")) == a));
  for (const auto read : {Copied, Viewed}) {
    if (is_lost) {
      CHECK_ERROR(read(*model.FindParam("b")), kIo, "weights: the file has changed");
    } else {
      CHECK((read(*model.FindParam("b")) == b));
    }
  }
}

TEST_CASE("many open models leave the app most of its descriptors") {
  const Folder folder;
  const Values values = CountFrom(1);
  const std::string path = folder.Write("m.nb", WeightsFile(ModelFormat::kNb2, values, values));
  WaitUntilSettled(path);
  std::vector<ModelFile> models;
  while (models.size() < 400) models.push_back(ModelFile::Open(path));
  const int lowest_free = open(path.c_str(), O_RDONLY);
  close(lowest_free);
  CHECK((lowest_free > 0 && lowest_free < 300));
  CHECK((Copied(models.back().params()[1]) == values));
}

}  // namespace
}  // namespace oarlock::testing
