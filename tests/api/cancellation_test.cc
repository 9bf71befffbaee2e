#include <thread>

#include "lite/api/session_access.h"
#include "oarlock/c_api.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

using Ints = std::vector<int32_t>;

// Counts from 0 to the input "end", and never gets to a large one, since it counts in float32.
build::Program CountingProgram() {
  build::Program program;
  program.AddInput("end", DataType::kFloat32, {1});
  program.AddWeight<float>("zero", {1}, {0});
  const build::Op compare{"less_than", {{"X", {"count"}}, {"Y", {"end"}}}, {{"Out", {"again"}}}};
  program.AddOp({"assign", {{"X", {"zero"}}}, {{"Out", {"count"}}}});
  program.AddOp(compare);
  const int32_t body = program.AddBlock();
  program.AddOp({"scale", {{"X", {"count"}}}, {{"Out", {"count"}}}, {{"bias", 1.0F}}}, body);
  program.AddOp(compare, body);
  program.AddOp({"while",
                 {{"Condition", {"again"}}, {"X", {"count", "end"}}},
                 {{"Out", {"count", "again"}}},
                 {{"sub_block", build::BlockIndex{body}}}});
  program.AddOutput("count");
  return program;
}

constexpr float kNever = 1e30F;

Model CountingModel() {
  return ToModel(CountingProgram(), ModelFormat::kPb, {.max_loop_iterations = INT64_MAX});
}

float CountTo(Session& session, float end) {
  session.SetInput("end", TensorView(&end, {1}));
  session.Run();
  return session.Output(0).values<float>()[0];
}

// Calls `cancel` until it is destroyed, since a call before the run has no effect.
template <typename Cancel>
std::jthread KeepCancelling(Cancel cancel) {
  return std::jthread([cancel](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::yield()) cancel();
  });
}

TEST_CASE("another thread can cancel a run, and only the one under way") {
  Session session(CountingModel());
  {
    const std::jthread canceller = KeepCancelling([&] { session.Cancel(); });
    CHECK_ERROR(CountTo(session, kNever), kCancelled, "the run was cancelled");
  }
  CHECK_ERROR(session.Output(0), kInvalidInput, "has no value");
  session.Cancel();
  CHECK(CountTo(session, 5) == 5);
}

TEST_CASE("the time limit holds for each run anew, and for clones") {
  Session session(CountingModel(), {.time_limit_ms = 200});
  CHECK_ERROR(CountTo(session, kNever), kCancelled, "time_limit_ms, which is 200");
  CHECK(CountTo(session, 5) == 5);
  Session clone = session.Clone();
  CHECK_ERROR(CountTo(clone, kNever), kCancelled, "time_limit_ms");
  Session unlimited(CountingModel(), {.time_limit_ms = INT64_MAX});
  CHECK(CountTo(unlimited, 5) == 5);
  CHECK_ERROR(Session(CountingModel(), {.time_limit_ms = -1}), kInvalidInput, "time_limit_ms");
}

// Left to finish, each of these steps would take seconds or minutes.
TEST_CASE("a run stops inside a long step") {
  build::Program program;
  const bool is_conv = GENERATE(false, true);
  const std::vector<int64_t> shape =
      is_conv ? std::vector<int64_t>{1, 16, 512, 512} : std::vector<int64_t>{4096, 4096};
  program.AddInput("x", DataType::kFloat32, shape);
  if (is_conv) {
    program.AddWeight("w", {32, 16, 31, 31}, std::vector<float>(32 * 16 * 31 * 31, 1));
    program.AddOp({"conv2d",
                   {{"Input", {"x"}}, {"Filter", {"w"}}},
                   {{"Output", {"y"}}},
                   {{"strides", Ints{1, 1}}, {"paddings", Ints{15, 15}}}});
  } else {
    program.AddOp({"matmul_v2", {{"X", {"x"}}, {"Y", {"x"}}}, {{"Out", {"y"}}}});
  }
  program.AddOutput("y");
  const bool use_simd = GENERATE(false, true);
  const int num_threads = GENERATE(1, 2);
  CAPTURE(is_conv, use_simd, num_threads);
  Session session(ToModel(program), {.num_threads = num_threads,
                                     .delegates = DelegateParams().Set("use_simd", use_simd)});
  const std::vector<float> ones(4096 * 4096, 1);
  session.SetInput("x", TensorView(ones.data(), shape));

  // Polls are 50 ms apart, so only checks inside the step reach a fourth.
  int polls = 0;
  const Cancellation::Poll poll = [&] { return ++polls == 4; };
  CHECK_ERROR(SessionAccess::Run(session, nullptr, &poll), kCancelled, "was cancelled");
}

TEST_CASE("C: a run is cancelled or timed out, and the session lives on") {
  const Sample sample = Encode(CountingProgram(), ModelFormat::kPb);
  const bool by_limit = GENERATE(false, true);
  oarlock_options* options = nullptr;
  oarlock_model* model = nullptr;
  oarlock_session* session = nullptr;
  oarlock_options_create(&options);
  oarlock_options_set(options, "max_loop_iterations", "9000000000000000000");
  oarlock_options_set(options, "time_limit_ms", by_limit ? "200" : "0");
  oarlock_model_from_bytes(sample.program.data(), sample.program.size(), sample.weights.data(),
                           sample.weights.size(), options, &model);
  REQUIRE(oarlock_session_create(model, options, &session) == OARLOCK_STATUS_OK);
  const auto count_to = [&](float end) {
    const int64_t one = 1;
    const oarlock_tensor tensor = {OARLOCK_DTYPE_FLOAT32, 1, &one, &end, sizeof(end)};
    oarlock_session_set_input(session, "end", &tensor);
    return oarlock_session_run(session);
  };
  {
    const std::jthread canceller =
        by_limit ? std::jthread() : KeepCancelling([&] { oarlock_session_cancel(session); });
    CHECK(count_to(kNever) == OARLOCK_STATUS_CANCELLED);
  }
  CHECK(count_to(3) == OARLOCK_STATUS_OK);
  CHECK(oarlock_session_shrink(session) == OARLOCK_STATUS_OK);
  CHECK(oarlock_session_run(session) == OARLOCK_STATUS_INVALID_INPUT);
  CHECK(oarlock_session_num_threads(session) == 1);
  oarlock_session_cancel(nullptr);
  oarlock_session_destroy(session);
  oarlock_model_destroy(model);
  oarlock_options_destroy(options);
}

}  // namespace
}  // namespace oarlock::testing
