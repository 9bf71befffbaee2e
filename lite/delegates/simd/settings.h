#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "lite/delegates/simd/arithmetic.h"
#include "lite/delegates/simd/cache_budgets.h"

namespace oarlock::simd {

// What all the steps of one delegate share.
struct Settings {
  void Report(std::string_view variant) const {
    if (on_variant) on_variant(variant);
  }

  CacheBudgets budgets{QueryCacheSizes()};
  // If set, a step that computes calls it with a word for each variant that it runs, such as
  // "winograd4" or "streamed", on the thread that runs the session. Most variants depend on the
  // shapes and give the same results, so this is how a test knows which one it has tested.
  std::function<void(std::string_view)> on_variant;

  Precision precision = Precision::kFloat32;  // As it was asked for.
  std::optional<Arithmetic> floats;           // What products use in place of float32, if anything.
  // For levels. Without it the fastest is chosen, but only once a model needs it.
  std::optional<Arithmetic> integers;
};

}  // namespace oarlock::simd
