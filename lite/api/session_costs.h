#pragma once

#include "lite/analysis/costs.h"
#include "lite/core/cancellation.h"
#include "oarlock/session.h"

namespace oarlock {

// The costs of the nodes of a session that has run, on the inputs and the state that it holds.
// Where shapes depend on values, this runs the model with the reference kernels.
analysis::Costs CostsOf(const Session& session, const Cancellation::Poll* poll = nullptr);

}  // namespace oarlock
