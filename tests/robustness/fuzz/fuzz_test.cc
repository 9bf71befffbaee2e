// A short, seeded round of what the fuzzers do. OARLOCK_MUTATIONS sets how many each case gets.
#include <cstdlib>

#include "tests/robustness/fuzz/exercise.h"
#include "tests/robustness/fuzz/mutate.h"
#include "tests/support/catch.h"
#include "tests/support/pack.h"

namespace oarlock::fuzz {
namespace {

TEST_CASE("a model with changed attributes, shapes or wiring runs or gives an Error") {
  const char* wanted = std::getenv("OARLOCK_MUTATIONS");
  const unsigned rounds = wanted != nullptr ? std::stoul(wanted) : 2;
  unsigned seed = 0;
  unsigned finished = 0;
  for (const testing::RecordedCase& recorded : testing::ReadPacks(testing::kRecordedFolder)) {
    const std::vector<std::byte> joined = Join(recorded.program, recorded.weights);
    for (unsigned round = 0; round < rounds; ++round) {
      INFO(recorded.name << " with seed " << ++seed);
      Outcome outcome;
      CHECK_NOTHROW(outcome = Exercise(Mutate(joined, seed)));
      CHECK(outcome.overlooked == "");
      finished += outcome.finished;
    }
  }
  // Otherwise the changes are too harsh, or too mild, to test the kernels.
  CHECK(finished > seed / 10);
  CHECK(finished < seed * 9 / 10);
}

}  // namespace
}  // namespace oarlock::fuzz
