#pragma once

#include <functional>
#include <string>

#include "lite/convert/convert.h"
#include "model_parser/program_builder.h"

namespace oarlock::convert {

// Adds the attribute that tells Paddle-Lite 2.14 which of its kernels runs `op`. If none does, that
// is an Error as for OpWriter.
void PickLiteKernel(build::Op& op, Target target,
                    const std::function<DataType(const std::string&)>& type_of);

// The same for an int8 kernel for ARM, whose alias says what it gives.
void NameInt8Kernel(build::Op& op, std::string_view alias);

}  // namespace oarlock::convert
