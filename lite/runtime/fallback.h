#pragma once

#include <mutex>
#include <optional>

#include "lite/runtime/plan.h"

namespace oarlock::runtime {

// What users are told when a device fails: a warning, or an Error if full delegation is required.
void WarnOfFallback(const DeviceFailure& failure);
[[noreturn]] void RefuseFallback(const DeviceFailure& failure);

// The plan that a model has without its device. It costs nothing but a copy of the graph until the
// device first fails. Any thread may call it.
class Fallback {
 public:
  Fallback(ir::Graph graph, PlanOptions options);

  // The first call builds the plan, and warns of the failure.
  const Plan& Take(const DeviceFailure& failure) const;

 private:
  ir::Graph graph_;
  PlanOptions options_;
  mutable std::mutex mutex_;
  mutable std::optional<Plan> plan_;
};

}  // namespace oarlock::runtime
