// make_seeds FOLDER: fills FOLDER/nb, pb, pir, graph and commands from the project's own models.
#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "model_parser/base/bytes.h"
#include "tests/robustness/fuzz/exercise.h"
#include "tests/robustness/fuzz/unpack.h"
#include "tests/support/pack.h"
#include "tests/support/samples.h"

namespace oarlock::fuzz {
namespace {

class Seeds {
 public:
  explicit Seeds(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void Add(const testing::Blob& program, const testing::Blob& weights) {
    const ModelFormat format = ModelFile::FromBytes(program, weights).format();
    const testing::Blob joined = Join(program, weights);
    const std::string_view name = NameOf(format);
    Write(name.starts_with("nb") ? "nb" : name, joined);
    Write("graph", joined);
    Write("commands", joined);
  }

 private:
  void Write(std::string_view target, parser::ByteSpan bytes) {
    std::filesystem::create_directories(folder_ / target);
    std::ofstream(folder_ / target / fmt::format("seed-{}", ++count_), std::ios::binary)
        << parser::AsText(bytes);
  }

  std::filesystem::path folder_;
  int count_ = 0;
};

void MakeSeeds(const char* folder) {
  Seeds seeds(folder);
  for (const ModelFormat format : testing::kAllFormats) {
    const testing::Sample sample = testing::TinySample(format);
    seeds.Add(sample.program, sample.weights);
  }
  seeds.Add(WriteNb(Unpack(ModelFile::Open("models/digits/digits.nb"))), {});
  for (const testing::RecordedCase& recorded : testing::ReadPacks(testing::kRecordedFolder)) {
    seeds.Add(recorded.program, recorded.weights);
  }
}

}  // namespace
}  // namespace oarlock::fuzz

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  oarlock::fuzz::MakeSeeds(argv[1]);
}
