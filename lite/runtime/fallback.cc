#include "lite/runtime/fallback.h"

#include "lite/core/log.h"
#include "lite/runtime/delegate.h"
#include "model_parser/platform/fork.h"

namespace oarlock::runtime {

void WarnOfFallback(const DeviceFailure& failure) {
  Log(LogLevel::kWarning, fmt::format("{}, so the model runs on the CPU", failure.what()));
}

void RefuseFallback(const DeviceFailure& failure) {
  Fail(ErrorCode::kUnsupported, "require_full_delegation is set, but {}", failure.what());
}

Fallback::Fallback(ir::Graph graph, PlanOptions options)
    : graph_(std::move(graph)), options_(std::move(options)) {
  std::erase_if(options_.delegates, [](const auto& delegate) { return delegate->RunsOnDevice(); });
}

const Plan& Fallback::Take(const DeviceFailure& failure) const {
  const platform::ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  if (!plan_) {
    plan_ = BuildPlan(graph_, options_);
    WarnOfFallback(failure);
  }
  return *plan_;
}

}  // namespace oarlock::runtime
