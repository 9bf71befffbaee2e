#include "lite/core/poison.h"

#ifdef OARLOCK_ASAN

#include "tests/support/catch.h"
#include "tests/support/graphs.h"

namespace oarlock::runtime {
namespace {

// Its output has 1024 bytes. It notes how many from there on the sanitizer lets it touch.
struct Probe : Kernel {
  void Run(KernelContext& op) const override {
    char* out = static_cast<char*>(op.Output("Out", DataType::kFloat32, {256}).bytes);
    if (!op.computing()) return;
    const auto* poisoned = static_cast<char*>(__asan_region_is_poisoned(out, 1 << 20));
    open_bytes = poisoned - out;
  }
  mutable ptrdiff_t open_bytes = 0;
};

TEST_CASE("the sanitizer sees the end of a tensor inside the arena") {
  testing::Net net(1);
  net.Op("tanh", {{"X", net.Op("relu", {{"X", net.x}})}});
  Plan plan = BuildPlan(net.graph, testing::OptionsFor());
  const auto probe = std::make_shared<Probe>();
  plan.steps[0].kernel = probe;
  ThreadPool pool(1);
  Executor executor(plan, pool, {});
  executor.ResizeInput(0, DataType::kFloat32, {256});
  executor.Run();
  CHECK(executor.arena_bytes() == 2048);
  CHECK(probe->open_bytes == 1024 + Buffer::kSlack);
}

}  // namespace
}  // namespace oarlock::runtime

#endif
