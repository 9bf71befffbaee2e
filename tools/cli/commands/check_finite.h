#pragma once

#include <span>

#include "oarlock/session.h"
#include "tools/cli/array.h"

namespace oarlock::cli {

// Runs `session`, whose inputs are `inputs`. The first op that yields NaN or Inf is an Error.
void RunCheckingFinite(Session& session, std::span<const Array> inputs);

}  // namespace oarlock::cli
