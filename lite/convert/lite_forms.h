#pragma once

#include <functional>
#include <string>

#include "lite/convert/value_types.h"
#include "model_parser/program_builder.h"

namespace oarlock::convert {

// Refuses, with an Error as for OpWriter, the forms of an op that Paddle-Lite 2.14 would load and
// then crash on or compute wrongly.
void CheckLiteForm(const build::Op& op,
                   const std::function<std::optional<ValueType>(const std::string&)>& find_type);

}  // namespace oarlock::convert
