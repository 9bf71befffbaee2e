#pragma once

#include "oarlock/session.h"

namespace oarlock::benchmark {

// A session of the float32 network that a quantised model stands for: it has the model's weights as
// floats, and rounds no activation. Most published int8 models come without such a twin.
Session UnquantizedSession(const Model& model, const SessionOptions& options);

}  // namespace oarlock::benchmark
