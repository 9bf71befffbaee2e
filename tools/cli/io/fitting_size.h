#pragma once

#include <span>

#include "lite/analysis/array.h"
#include "oarlock/error.h"
#include "oarlock/session.h"

namespace oarlock::cli {

// Throws `error`, which came from running the session on `inputs`. If the height and width of an
// input are the cause, the message also names the nearest round size that the network takes.
[[noreturn]] void FailWithFittingSize(const Error& error, const Session& session,
                                      std::span<const analysis::Array> inputs, bool is_picture);

}  // namespace oarlock::cli
