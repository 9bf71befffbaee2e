// A short, seeded round of what the fuzzers do. OARLOCK_MUTATIONS sets how many each case gets.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "oarlock/delegate_provider.h"
#include "tests/robustness/fuzz/exercise.h"
#include "tests/robustness/fuzz/judge.h"
#include "tests/robustness/fuzz/mutate.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"
#include "tests/support/pack.h"

namespace oarlock::fuzz {
namespace {

std::string fault;  // What is wrong with the delegate below.

float FaultyRelu(float x) {
  const float y = std::max(x, 0.0F);
  if (fault == "last bit") return std::nextafter(y, -1.0F);
  if (fault == "one in a thousand") return y * 1.001F;
  if (fault == "NaN") return y > 1 ? NAN : y;
  if (fault == "extremes") return x < -1e30F ? 1 : y;
  return y;
}

const char* RunFaulty(void* /*kernel*/, oarlock_delegate_call* call) {
  if (fault == (call->computing != 0 ? "fails" : "fails on shapes")) return "it broke";
  const oarlock_tensor& x = call->inputs[0];
  const auto count = static_cast<int64_t>(x.byte_size / sizeof(float));
  void* out = fault == "flat" ? call->output(call, 0, x.dtype, 1, &count)
                              : call->output(call, 0, x.dtype, x.rank, x.shape);
  if (out == nullptr) return nullptr;
  const std::span values(static_cast<const float*>(x.data), count);
  std::ranges::transform(values, static_cast<float*>(out), FaultyRelu);
  return nullptr;
}

const char* DeclineAllButRelu(void* /*self*/, const oarlock_delegate_node* node) {
  return std::string_view(node->type).ends_with("relu") ? nullptr : "it is no ReLU";
}

SessionOptions WithFaultyDelegate() {
  static const oarlock_delegate kTable = {.version = OARLOCK_DELEGATE_VERSION,
                                          .name = "faulty",
                                          .node_by_node = 1,
                                          .decline = DeclineAllButRelu,
                                          .run = RunFaulty};
  static const SessionOptions kOptions = [] {
    RegisterDelegateProvider(
        {"faulty", {{"use_faulty", false, ""}}, [](const DelegateParams& params) {
           return ProvidedDelegate{params.GetBool("use_faulty") ? &kTable : nullptr};
         }});
    return SessionOptions{.delegates = DelegateParams().Set("use_faulty", true)};
  }();
  return kOptions;
}

// Judges a model in which `first` turns the input x into r, and `rest` then give y.
std::string Verdict(const std::string& what_is_wrong, const std::vector<build::Op>& rest,
                    const std::string& first = "relu", size_t seed = 1) {
  fault = what_is_wrong;
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {-1, 100});
  program.AddOp({first, {{"X", {"x"}}}, {{"Out", {rest.empty() ? "y" : "r"}}}});
  for (const build::Op& op : rest) program.AddOp(op);
  program.AddOutput("y");
  return Judge(testing::ToModel(program), seed).Examine(WithFaultyDelegate());
}

bool Says(const std::string& verdict, std::string_view part) {
  UNSCOPED_INFO(verdict);
  return verdict.find(part) != std::string::npos;
}

const build::Op kFloor = {"floor", {{"X", {"r"}}}, {{"Out", {"y"}}}};

TEST_CASE("each way of departing from the reference is a finding") {
  CHECK(Verdict("nothing", {}) == "");
  for (const char* failure : {"fails", "fails on shapes"}) {
    CHECK(Says(Verdict(failure, {}), "the reference runs and the tuned path fails"));
  }
  CHECK(
      Says(Verdict("nothing", {}, "unknown_relu"), "the tuned path runs and the reference fails"));
  CHECK(Says(Verdict("flat", {}), "differs in type, shape or LoD"));
  CHECK(Says(Verdict("one in a thousand", {}), "differs in element"));
  CHECK(Says(Verdict("NaN", {}), "it is nan"));
  // A jump excuses only the elements that lie on its edge.
  CHECK(Says(Verdict("NaN", {kFloor}), "it is nan"));

  // Few inputs have a huge negative number, but neither NaN nor an infinity.
  int noticed = 0;
  for (size_t seed = 0; seed < 64; ++seed)
    noticed += !Verdict("extremes", {}, "relu", seed).empty();
  CHECK(noticed > 0);
}

TEST_CASE("what rounding explains is no finding") {
  const build::Op cancel = {"elementwise_sub", {{"X", {"r"}}, {"Y", {"x"}}}, {{"Out", {"d"}}}};
  const build::Op magnify = {"scale", {{"X", {"d"}}}, {{"Out", {"y"}}}, {{"scale", 1e7F}}};
  const build::Op tie = {"equal", {{"X", {"r"}}, {"Y", {"x"}}}, {{"Out", {"y"}}}};
  const build::Op ones = {"greater_equal", {{"X", {"r"}}, {"Y", {"x"}}}, {{"Out", {"b"}}}};
  const build::Op places = {"where_index", {{"Condition", {"b"}}}, {{"Out", {"y"}}}};
  const build::Op draw = {"sampling_id", {{"X", {"r"}}}, {{"Out", {"y"}}}};
  const std::vector<build::Op> endings[] = {{},    {kFloor},       {cancel, magnify},
                                            {tie}, {ones, places}, {draw}};
  for (const std::vector<build::Op>& ending : endings) {
    for (size_t seed = 0; seed < 8; ++seed) {
      CAPTURE(&ending - endings, seed);
      CHECK(Verdict("last bit", ending, "relu", seed) == "");
      // Otherwise the model does not run, and so cannot differ.
      CHECK(Says(Verdict("fails on shapes", ending, "relu", seed), "the tuned path fails"));
    }
  }
}

TEST_CASE("a model with changed attributes, shapes or wiring fares alike on every path") {
  const char* wanted = std::getenv("OARLOCK_MUTATIONS");
  const unsigned rounds = wanted != nullptr ? std::stoul(wanted) : 2;
  unsigned seed = 0;
  unsigned finished = 0;
  for (const testing::RecordedCase& recorded : testing::ReadPacks(testing::kRecordedFolder)) {
    const std::vector<std::byte> joined = Join(recorded.program, recorded.weights);
    for (unsigned round = 0; round < rounds; ++round) {
      INFO(recorded.name << " with seed " << ++seed);
      CHECK_NOTHROW(finished += Exercise(Mutate(joined, seed)));
    }
  }
  // Otherwise the changes are too harsh, or too mild, to test the kernels.
  CHECK(finished > seed / 10);
  CHECK(finished < seed * 9 / 10);
}

}  // namespace
}  // namespace oarlock::fuzz
