// Giving memory back.
#include "lite/api/session_access.h"
#include "lite/runtime/shrink_timer.h"
#include "tests/robustness/long_use/engines.h"
#include "tests/support/allocations.h"

namespace oarlock::testing {
namespace {

constexpr int kSmallRuns = runtime::ShrinkTimer::kSmallRuns;
constexpr int64_t kLargeImageBytes = 512 * 512 * 3 * sizeof(float);

int64_t HeldBytes(const Session& session) {
  return SessionAccess::ExecutorOf(session).held_bytes();
}

TEST_CASE("shrinking returns all the working memory, and the session runs on") {
  const Image large(512, 512);
  const Image small(8, 12);
  ForEachSetUp(2, [&](const Model& model, const SessionOptions& options) {
    Session session(model, options);
    session.Shrink();
    const Bits expected = RunOn(session, small);
    session.SetInput("x", large.view());
    session.Run();
    const int64_t resident = ResidentBytes();
    session.Shrink();
    CHECK(HeldBytes(session) == 0);
    CHECK(resident - ResidentBytes() > 2 * kLargeImageBytes);
    CHECK_ERROR(session.Output(0), kInvalidInput, "has no value");
    CHECK_ERROR(session.Run(), kInvalidInput, "was never set");
    CHECK((RunOn(session, small) == expected));
    session.Shrink();
    CHECK((RunOn(session, small) == expected));
  });
}

TEST_CASE("a stretch of small runs shrinks a session unasked, and keeps its inputs") {
  const Image large(512, 512);
  const Image small(8, 12);
  ForEachSetUp(1, [&](const Model& model, const SessionOptions& options) {
    Session session(model, options);
    const Bits expected = RunOn(session, small);
    const int64_t needed = HeldBytes(session);
    session.SetInput("x", large.view());
    session.Run();
    session.SetInput("x", small.view());
    for (int run = 0; run < kSmallRuns; ++run) session.Run();
    CHECK(HeldBytes(session) > 2 * kLargeImageBytes);
    session.Run();
    CHECK(HeldBytes(session) <= needed);
    CHECK((OutputBits(session) == expected));
  });
}

TEST_CASE("steady runs and a mix of sizes never shrink a session") {
  const Image large(512, 512);
  const Image small(8, 12);
  Session session(ToModel(ConvProgram()));
  RunOn(session, large);
  const int64_t held = HeldBytes(session);
  REQUIRE(held > runtime::ShrinkTimer::kLeastHeldBytes);
  const int64_t before = AllocationCount();
  for (int run = 0; run < 2 * kSmallRuns; ++run) session.Run();
  const int64_t allocations = AllocationCount() - before;
  CHECK(allocations == 0);
  for (int run = 1; run < 3 * kSmallRuns; ++run) {
    RunOn(session, run % (kSmallRuns / 2) == 0 ? large : small);
    REQUIRE(HeldBytes(session) >= held);
  }
}

}  // namespace
}  // namespace oarlock::testing
