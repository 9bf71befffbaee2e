// Replays PaddlePaddle's results. OARLOCK_CASES may name another folder of packs.
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <deque>
#include <optional>
#include <set>
#include <thread>

#include "lite/api/session_access.h"
#include "lite/import/import.h"
#include "lite/ops/registry.h"
#include "model_parser/snapshot.h"
#include "oarlock/oarlock.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"
#include "tests/support/pack.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

void CopyAndRun(Session& session, const RecordedRun& run) {
  for (const RecordedTensor& input : run.inputs) session.SetInput(input.name, input.view());
  session.Run();
}

// A read-only copy of a tensor, which ends as near to a forbidden page as a kernel may stray.
class GuardedCopy {
 public:
  explicit GuardedCopy(const RecordedTensor& tensor) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t needed = tensor.bytes.size() + Buffer::kSlack;
    const size_t readable = (needed + page - 1) / page * page;
    size_ = readable + page;
    pages_ = static_cast<std::byte*>(
        mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::fill_n(pages_, readable, std::byte{0xFF});  // NaN, which must not reach a result.
    bytes = pages_ + readable - needed;
    std::ranges::copy(tensor.bytes, bytes);
    mprotect(pages_, readable, PROT_READ);
    mprotect(pages_ + readable, page, PROT_NONE);
  }
  GuardedCopy(const GuardedCopy&) = delete;
  GuardedCopy& operator=(const GuardedCopy&) = delete;
  ~GuardedCopy() { munmap(pages_, size_); }

  std::byte* bytes;

 private:
  std::byte* pages_;
  size_t size_;
};

// The inputs are unmapped before the outputs are read.
void LendAndRun(Session& session, const RecordedRun& run) {
  std::deque<GuardedCopy> copies;
  std::vector<TensorView> views;
  for (const Port& port : session.model().inputs()) {
    const auto input = std::ranges::find(run.inputs, port.name, &RecordedTensor::name);
    REQUIRE(input != run.inputs.end());
    views.emplace_back(input->dtype, copies.emplace_back(*input).bytes, input->shape, input->lod);
  }
  session.RunOn(views);
}

std::string FirstDifference(Session& session, const RecordedCase& recorded,
                            decltype(CopyAndRun)* start = CopyAndRun) {
  for (const RecordedRun& run : recorded.runs) {
    if (session.model().outputs().size() != run.outputs.size())
      return "the outputs differ in number";
    start(session, run);
    for (size_t i = 0; i < run.outputs.size(); ++i) {
      const std::string difference =
          Difference(session.Output(i), run.outputs[i].view(), recorded.rtol, recorded.atol);
      if (!difference.empty()) return fmt::format("output {}: {}", i, difference);
    }
  }
  return "";
}

// The second round meets the memory and the shapes that the first left behind.
std::string Replay(const RecordedCase& recorded, const SessionOptions& options) try {
  Session session(Model::FromBytes(recorded.program, recorded.weights), options);
  std::string first = FirstDifference(session, recorded);
  if (!first.empty()) return first;
  const std::string second = FirstDifference(session, recorded);
  return second.empty() ? "" : "in the second round, " + second;
} catch (const Error& error) {
  return error.what();
}

void CollectTypes(const ir::Graph& graph, std::set<std::string, std::less<>>& types) {
  for (const ir::Node& node : graph.nodes) {
    types.emplace(node.type.value());
    for (const ir::Graph& region : node.regions) CollectTypes(region, types);
  }
}

TEST_CASE("results are those of PaddlePaddle", "[replay]") {
  const char* folder = std::getenv("OARLOCK_CASES");
  const std::vector<RecordedCase> cases = ReadPacks(folder != nullptr ? folder : kRecordedFolder);
  REQUIRE_FALSE(cases.empty());
  SessionOptions reference;
  reference.delegates.Set("use_simd", false);
  int passed = 0;
  for (const RecordedCase& recorded : cases) {
    std::string fault = Replay(recorded, reference);
    const char* kernels = fault.empty() ? "default" : "reference";
    if (fault.empty()) fault = Replay(recorded, {});
    if (fault.empty()) {
      ++passed;
    } else {
      FAIL_CHECK(fmt::format("{}\nwith the {} kernels: {}", recorded.name, kernels, fault));
    }
  }
  fmt::print("{} of {} cases agree with PaddlePaddle\n", passed, cases.size());
}

TEST_CASE("no op writes to an input that is lent, or keeps it") {
  for (const RecordedCase& recorded : ReadPacks(kRecordedFolder)) {
    const Model model = Model::FromBytes(recorded.program, recorded.weights);
    for (const bool use_simd : {false, true}) {
      CAPTURE(recorded.name, use_simd);
      Session session(model, {.delegates = DelegateParams().Set("use_simd", use_simd)});
      CHECK(FirstDifference(session, recorded, LendAndRun) == "");
      if (!model.inputs().empty()) CHECK_ERROR(session.Run(), kInvalidInput, "was never set");
    }
  }
}

TEST_CASE("a model's snapshot gives its results") {
  for (const RecordedCase& recorded : ReadPacks(kRecordedFolder)) {
    CAPTURE(recorded.name);
    const auto snapshot = WriteSnapshot(Model::FromBytes(recorded.program, recorded.weights));
    Session session(Model(ReadSnapshot(snapshot, {})));
    CHECK(FirstDifference(session, recorded) == "");
  }
}

TEST_CASE("a cached graph and cached weights give the results") {
  for (const RecordedCase& recorded : ReadPacks(kRecordedFolder)) {
    CAPTURE(recorded.name);
    const Folder folder;
    const SessionOptions options{.delegates = DelegateParams().Set("cache_dir", folder.Path())};
    CHECK(Replay(recorded, options) == "");
    CHECK(Replay(recorded, options) == "");
  }
}

TEST_CASE("every op gives its result in clones that run at once", "[threads]") {
  for (const RecordedCase& recorded : ReadPacks(kRecordedFolder)) {
    const Session original(Model::FromBytes(recorded.program, recorded.weights));
    std::vector<std::string> faults(3, "it did not run");
    std::vector<std::jthread> threads;
    threads.reserve(faults.size());
    for (std::string& fault : faults) {
      threads.emplace_back([&] {
        Session clone = original.Clone();
        fault = FirstDifference(clone, recorded);
      });
    }
    threads.clear();
    CAPTURE(recorded.name);
    CHECK(faults == std::vector<std::string>(faults.size()));
  }
}

// Too slow for every build. Run it with: build/tests/conformance_test "[allocations]"
TEST_CASE("no failed allocation leaks, whatever the ops", "[.][allocations]") {
  int64_t failures = 0;
  for (const RecordedCase& recorded : ReadPacks(kRecordedFolder)) {
    CAPTURE(recorded.name);
    const auto open = [&] { return Model::FromBytes(recorded.program, recorded.weights); };
    const Model model = open();
    for (const bool use_simd : {false, true}) {
      const SessionOptions options = {.delegates = DelegateParams().Set("use_simd", use_simd)};
      REQUIRE(Replay(recorded, options) == "");  // Also fills the tables of the process.
      std::optional<Session> session;
      int64_t wrong = 0;
      const int64_t live = LiveAllocations();
      failures += FailEachAllocation(
          [&] {
            session.reset();
            session.emplace(use_simd ? model : open(), options);
            wrong += !FirstDifference(*session, recorded).empty();
          },
          [&] { wrong += session && !FirstDifference(*session, recorded).empty(); });
      session.reset();
      const int64_t leaked = LiveAllocations() - live;
      CHECK(leaked == 0);
      CHECK(wrong == 0);
    }
  }
  fmt::print("{} allocations were failed\n", failures);
  CHECK(failures > 0);
}

TEST_CASE("attention is found in each form that Paddle writes") {
  int forms = 0;
  for (const RecordedCase& recorded : ReadPacks(kRecordedFolder)) {
    if (recorded.name.find("attention: ") == std::string::npos) continue;
    CAPTURE(recorded.name);
    const Session session(Model::FromBytes(recorded.program, recorded.weights));
    std::set<std::string, std::less<>> types;
    CollectTypes(SessionAccess::PlanOf(session).graph, types);
    CHECK((types.contains("scaled_attention") && !types.contains("softmax")));
    ++forms;
  }
  CHECK(forms == 12);
}

TEST_CASE("every op has a recorded case") {
  std::set<std::string, std::less<>> covered;
  for (const RecordedCase& recorded : ReadPacks(kRecordedFolder)) {
    CollectTypes(ir::Import(Model::FromBytes(recorded.program, recorded.weights)), covered);
  }
  std::string uncovered;
  for (const ops::OpDef& op : ops::AllOps()) {
    if (!covered.contains(op.type)) uncovered += fmt::format("{} ", op.type);
  }
  CHECK(uncovered == "");
}

TEST_CASE("the comparison notices each kind of difference") {
  const float reals[] = {1, 2, 2.001F, NAN, INFINITY};
  const int64_t wholes[] = {int64_t{1} << 60, (int64_t{1} << 60) + 1};
  const int64_t lod[] = {0, 1};
  const auto differ = [](const TensorView& a, const TensorView& b) {
    return !Difference(a, b, 1e-4, 1e-5).empty();
  };
  for (const float& a : reals) {
    for (const float& b : reals) CHECK(differ({&a, {1}}, {&b, {1}}) == (&a != &b));
  }
  CHECK(differ({wholes, {1}}, {wholes + 1, {1}}));
  CHECK(differ({reals, {1}}, {wholes, {1}}));
  CHECK(differ({reals, {2}}, {reals, {1, 2}}));
  CHECK(differ({reals, {1}}, {reals, {1}, lod}));
}

}  // namespace
}  // namespace oarlock::testing
