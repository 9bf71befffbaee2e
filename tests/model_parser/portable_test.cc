// The parts of the platform layer that stand in for a compiler's or a library's own.
#include <cmath>
#include <memory>
#include <thread>

#include "model_parser/platform/compiler.h"
#include "model_parser/platform/per_thread.h"
#include "model_parser/platform/reals.h"
#include "tests/support/catch.h"

namespace oarlock::platform {
namespace {

TEST_CASE("overflow is found without the compiler's help as with it") {
  constexpr int64_t kRoot = 3'037'000'499;  // The largest number whose square fits.
  constexpr int64_t kWord = int64_t{1} << 32;
  constexpr int64_t kEdges[] = {
      INT64_MIN, INT64_MIN + 1, -kWord,    -kRoot - 1, -kRoot,        -2,       -1, 0, 1, 2,
      kWord / 2, kRoot,         kRoot + 1, kWord,      INT64_MAX - 1, INT64_MAX};
  for (const int64_t a : kEdges) {
    for (const int64_t b : kEdges) {
      CAPTURE(a, b);
      int64_t plain = 0;
      int64_t helped = 0;
      const bool sum_overflows = AddOverflows(a, b, helped);
      CHECK(PlainAddOverflows(a, b, plain) == sum_overflows);
      if (!sum_overflows) CHECK(plain == helped);
      const bool product_overflows = MulOverflows(a, b, helped);
      CHECK(PlainMulOverflows(a, b, plain) == product_overflows);
      if (!product_overflows) CHECK(plain == helped);
    }
  }
}

TEST_CASE("a real number must be the whole text") {
  CHECK(ParseReal("-1.5e-3") == -0.0015);
  CHECK(ParseReal("-inf") == -HUGE_VAL);
  CHECK(std::isnan(ParseReal("nan").value_or(0)));
  for (const char* text : {"", " 1", "1 ", "+1", "1,5", "0x10", "1e999"}) {
    CAPTURE(text);
    CHECK(!ParseReal(text));
  }
}

TEST_CASE("a thread's own object ends with the thread") {
  struct Holder {
    std::shared_ptr<int> held;
  };
  const auto shared = std::make_shared<int>();
  PerThread<Holder>().held = shared;
  std::thread([&] { PerThread<Holder>().held = shared; }).join();
  CHECK(shared.use_count() == 2);
}

}  // namespace
}  // namespace oarlock::platform
