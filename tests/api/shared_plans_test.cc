#include <optional>

#include "lite/api/session_access.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

Model TinyModel() {
  const Sample sample = TinySample(ModelFormat::kPb);
  return Model::FromBytes(sample.program, sample.weights);
}

bool SharePlan(const Session& a, const Session& b) {
  return &SessionAccess::PlanOf(a) == &SessionAccess::PlanOf(b);
}

TEST_CASE("sessions of one model share a plan while any of them lives") {
  const Model model = TinyModel();
  std::optional<Session> first(model);
  const Session second(Model(model), {.num_threads = 2, .seed = 3});
  CHECK(SharePlan(*first, second));
  CHECK(SessionAccess::ExecutorOf(second).seed() != SessionAccess::ExecutorOf(*first).seed());
  first.reset();
  CHECK(SharePlan(Session(model), second));

  CHECK(!SharePlan(Session(TinyModel()), second));
  CHECK(!SharePlan(Session(model, {.delegates = DelegateParams().Set("use_simd", false)}), second));
  CHECK_ERROR(Session(model, {.num_threads = -1}), kInvalidInput, "num_threads must be");
}

}  // namespace
}  // namespace oarlock::testing
