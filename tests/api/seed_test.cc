#include <algorithm>

#include "oarlock/c_api.h"
#include "oarlock/session.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

using Draws = std::vector<std::vector<int64_t>>;

// Two permutations and some draws, from ops that have no seed.
build::Program RandomProgram() {
  build::Program program;
  program.AddWeight<float>("weights", {50}, std::vector<float>(50, 1));
  for (const char* name : {"a", "b"}) {
    program.AddOp({"randperm", {}, {{"Out", {name}}}, {{"n", 50}}});
  }
  program.AddOp({"multinomial", {{"X", {"weights"}}}, {{"Out", {"c"}}}, {{"num_samples", 30}}});
  for (const char* name : {"a", "b", "c"}) program.AddOutput(name);
  return program;
}

Draws Draw(Session& session) {
  session.Run();
  Draws draws;
  for (size_t i = 0; i < 3; ++i) draws.push_back(ToVector(session.Output(i).values<int64_t>()));
  return draws;
}

TEST_CASE("sessions with one seed draw the same numbers, run for run") {
  const Model model = ToModel(RandomProgram(), ModelFormat::kPb);
  Session session(model, {.seed = 7});
  const Draws first = Draw(session);
  const Draws second = Draw(session);
  CHECK(first[0] != first[1]);
  for (size_t i = 0; i < first.size(); ++i) CHECK(first[i] != second[i]);

  Session twin(model, {.num_threads = 2, .seed = 7});
  CHECK(Draw(twin) == first);
  twin.Shrink();
  CHECK(Draw(twin) == second);
  Session clone = session.Clone();
  CHECK(Draw(clone) == first);
  session.ResetState();
  CHECK(Draw(session) == first);

  Session other(model, {.seed = 8});
  CHECK(Draw(other) != first);
  Session unseeded(model);
  Session also_unseeded(model);
  CHECK(Draw(unseeded) != Draw(also_unseeded));
}

TEST_CASE("C: the option seed is the session's seed") {
  const Sample sample = Encode(RandomProgram(), ModelFormat::kPb);
  oarlock_options* options = nullptr;
  oarlock_model* model = nullptr;
  oarlock_session* session = nullptr;
  oarlock_options_create(&options);
  CHECK(oarlock_options_set(options, "seed", "seven") == OARLOCK_STATUS_INVALID_INPUT);
  CHECK(oarlock_options_set(options, "seed", "7") == OARLOCK_STATUS_OK);
  oarlock_model_from_bytes(sample.program.data(), sample.program.size(), sample.weights.data(),
                           sample.weights.size(), options, &model);
  REQUIRE(oarlock_session_create(model, options, &session) == OARLOCK_STATUS_OK);
  REQUIRE(oarlock_session_run(session) == OARLOCK_STATUS_OK);
  oarlock_tensor drawn;
  REQUIRE(oarlock_session_output(session, "a", &drawn) == OARLOCK_STATUS_OK);
  Session twin(ToModel(RandomProgram(), ModelFormat::kPb), {.seed = 7});
  CHECK(std::ranges::equal(std::span(static_cast<const int64_t*>(drawn.data), 50), Draw(twin)[0]));
  oarlock_session_destroy(session);
  oarlock_model_destroy(model);
  oarlock_options_destroy(options);
}

}  // namespace
}  // namespace oarlock::testing
