#pragma once

#include <span>

#include "lite/analysis/array.h"
#include "oarlock/session.h"

namespace oarlock::cli {

// Runs `session`, whose inputs are `inputs`. The first op that yields NaN or Inf is an Error.
void RunCheckingFinite(Session& session, std::span<const analysis::Array> inputs);

}  // namespace oarlock::cli
