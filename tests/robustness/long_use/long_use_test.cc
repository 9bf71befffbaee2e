// What an app that keeps sessions for long, on many threads or with little memory, relies on.
#include <optional>
#include <random>
#include <thread>

#include "tests/robustness/long_use/engines.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

// For work that keeps nothing when it ends.
template <typename Work>
void CheckNothingLeaks(const Work& work) {
  work();  // Fills the tables that are made once for a process.
  const int64_t live = LiveAllocations();
  const int64_t failures = FailEachAllocation(work, [] {});
  const int64_t leaked = LiveAllocations() - live;
  CHECK(failures > 0);
  CHECK(leaked == 0);
}

TEST_CASE("a repeated run allocates nothing") {
  for (const int num_threads : {1, 3}) {
    // Buffers that are sized during the run are kept too, so with the same values this holds for
    // both networks.
    ForEachSetUp(num_threads, [](const Model& model, const SessionOptions& options) {
      Session session(model, options);
      const Image image(12, 20);
      RunOn(session, image);
      RunOn(session, image);
      const int64_t before = AllocationCount();
      session.SetInput("x", image.view());
      session.Run();
      const size_t size = session.Output(model.outputs()[0].name).values<float>().size();
      const int64_t allocations = AllocationCount() - before;
      CHECK(allocations == 0);
      CHECK(size % (12 * 20) == 0);
    });
  }
}

TEST_CASE("a result does not depend on what the session ran before") {
  ForEachSetUp(2, [](const Model& model, const SessionOptions& options) {
    Session session(model, options);
    const Image image(10, 14);
    const Bits first = RunOn(session, image);
    for (const Image& other : {Image(30, 22, 2), Image(2, 2), Image(14, 10)}) {
      Session fresh = session.Clone();
      CHECK((RunOn(session, other) == RunOn(fresh, other)));
      CHECK((RunOn(session, image) == first));
    }
  });
}

TEST_CASE("a session works after a failed run") {
  for (const DelegateParams& engine : Engines()) {
    Session session(ToModel(ConvProgram()), {.delegates = engine});
    const Bits first = RunOn(session, Image(8, 8));
    // Twice, since the second time the shape has not changed.
    CHECK_ERROR(RunOn(session, Image(7, 9)), kInvalidInput, "[1, 3, 7, 9]");
    CHECK_ERROR(session.Run(), kInvalidInput, "[1, 3, 7, 9]");
    CHECK((RunOn(session, Image(8, 8)) == first));
  }
}

TEST_CASE("an error names the op at fault, even if a delegate has fused it") {
  for (const DelegateParams& engine : Engines()) {
    Session session(ToModel(ConvProgram()), {.delegates = engine});
    CHECK_ERROR(RunOn(session, Image(7, 9)), kInvalidInput, "elementwise_add");
  }
}

TEST_CASE("sessions on eight threads give what they give alone") {
  ForEachSetUp(GENERATE(1, 2), [](const Model& model, const SessionOptions& options) {
    constexpr int kThreads = 8;
    std::vector<Image> images;
    std::vector<Bits> expected;
    Session alone(model, options);
    for (int i = 0; i < kThreads; ++i) {
      images.emplace_back(4 + 2 * i, 20 - 2 * i, 1 + i % 2);
      expected.push_back(RunOn(alone, images.back()));
    }
    // It has not run, so its clones race to pack the weights.
    Session original(model, options);
    std::vector<int> matches(kThreads);
    {
      std::vector<std::jthread> threads;
      for (int i = 0; i < kThreads; ++i) {
        threads.emplace_back([&, i] {
          // Half share the plan, and half only the model.
          Session session = i % 2 == 0 ? original.Clone() : Session(model, options);
          for (int turn = i; turn < i + kThreads; ++turn) {
            matches[i] += RunOn(session, images[turn % kThreads]) == expected[turn % kThreads];
          }
        });
      }
      CHECK((RunOn(original, images[0]) == expected[0]));
    }
    CHECK(matches == std::vector<int>(kThreads, kThreads));
  });
}

TEST_CASE("a failed allocation during loading leaks nothing") {
  for (const ModelFormat format : kAllFormats) {
    CAPTURE(NameOf(format));
    const Sample sample = TinySample(format);
    CheckNothingLeaks([&] { Model::FromBytes(sample.program, sample.weights); });
  }
  const Folder folder;
  const Sample sample = TinySample(ModelFormat::kPb);
  folder.Write("tiny.pdmodel", sample.program);
  folder.Write("tiny.pdiparams", sample.weights);
  for (const std::string& path :
       {folder.Path("tiny.pdmodel"), folder.Path("tiny"), folder.Path()}) {
    CAPTURE(path);
    CheckNothingLeaks([&] { Model::Load(path).RequireWeights(); });
    CheckNothingLeaks([&] { Model::Load(path, {.copy = true}).RequireWeights(); });
  }
}

TEST_CASE("a failed allocation during planning leaks nothing") {
  ForEachSetUp(1, [](const Model& model, const SessionOptions& options) {
    CheckNothingLeaks([&] { Session(model, options); });
  });
  const Session threaded(ToModel(ConvProgram()), {.num_threads = 3});
  CheckNothingLeaks([&] { threaded.Clone(); });
}

TEST_CASE("a session works after a failed allocation during a run") {
  ForEachSetUp(1, [](const Model& model, const SessionOptions& options) {
    Session original(model, options);
    const Image small(2, 4);
    const Image large(8, 6);
    const Bits expected = RunOn(original, large);
    std::optional<Session> session;
    int64_t wrong = 0;
    const int64_t live = LiveAllocations();
    const int64_t failures = FailEachAllocation(
        [&] {
          session.reset();
          session = original.Clone();
          RunOn(*session, small);
          RunOn(*session, large);
        },
        [&] { wrong += session && RunOn(*session, large) != expected; });
    session.reset();
    const int64_t leaked = LiveAllocations() - live;
    CHECK(failures > 0);
    CHECK(wrong == 0);
    CHECK(leaked == 0);
  });
}

// Too slow for every build. Run it with: build/tests/long_use_test "[soak]"
TEST_CASE("memory is flat over 10,000 runs at random sizes", "[.][soak]") {
  ForEachSetUp(2, [](const Model& model, const SessionOptions& options) {
    constexpr int64_t kLargest = 64;
    const Image largest(kLargest, kLargest, 2);
    std::minstd_rand random(1);
    const auto dim = [&] { return 2 * static_cast<int64_t>(1 + random() % (kLargest / 2)); };
    Session session(model, options);
    const auto run = [&](int count) {
      for (int i = 0; i < count; ++i) {
        session.SetInput("x", TensorView(largest.pixels.data(), {1 + i % 2, 3, dim(), dim()}));
        session.Run();
      }
      RunOn(session, largest);
      return std::pair(LiveAllocations(), ResidentBytes());
    };
    const auto [warm_blocks, warm_bytes] = run(1'000);
    const auto [blocks, bytes] = run(10'000);
    WARN("resident bytes went from " << warm_bytes << " to " << bytes);
    CHECK(warm_bytes > 0);
    CHECK(blocks <= warm_blocks);
    // About 100 bytes a run.
    CHECK(bytes - warm_bytes < 1 << 20);
  });
}

}  // namespace
}  // namespace oarlock::testing
