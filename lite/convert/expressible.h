#pragma once

#include "lite/convert/op_writer.h"

namespace oarlock::convert {

// Refuses (kUnsupported) an op with an attribute that only the graph has, where the op of
// PaddlePaddle 2.6 would compute something else and no few ops can stand in.
void RequireExpressible(const Draft& op, const OpWriter& writer);

}  // namespace oarlock::convert
