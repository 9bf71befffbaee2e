// From a picture's file to what the model finds in it, in the way of `oarlock run`.
#pragma once

#include <span>
#include <string>
#include <utility>

#include "oarlock/session.h"
#include "tools/cli/pictures/raster.h"
#include "tools/cli/print/json.h"

namespace oarlock::js {

// A flag of `oarlock run` about its input or its result, such as {"--mean", "0.5"}.
using FlagValue = std::pair<std::string, std::string>;

struct Prediction {
  cli::Json findings;
  cli::Picture drawing;  // RGB. It is empty unless the result is a mask or a picture.
};

Prediction Predict(Session& session, std::span<const FlagValue> values);

}  // namespace oarlock::js
