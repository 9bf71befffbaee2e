#pragma once

#include "lite/convert/op_writer.h"

namespace oarlock::convert {

// Sets the attributes that Paddle 2.6 wants in another form than the graph may have them, or that
// only repeat what the op's outputs say.
void RespellAttributes(Draft& op, const OpWriter& writer);

}  // namespace oarlock::convert
