// Lets sessions of one model share a plan, and with it their packed weights, while any of them
// lives.
#pragma once

#include <memory>

#include "lite/api/runner.h"
#include "oarlock/delegate_params.h"

namespace oarlock {

// One that was offered for this model, or a copy of it, with the same parameters; or null.
std::shared_ptr<const PlannedModel> FindSharedPlan(const Model& model,
                                                   const DelegateParams& params);
void OfferSharedPlan(const std::shared_ptr<const PlannedModel>& planned,
                     const DelegateParams& params);

}  // namespace oarlock
