#pragma once

#include "lite/convert/op_writer.h"

namespace oarlock::convert {

// Writes a graph op, as several of the target's where the graph's form is wider than the target's.
void Lower(Draft op, OpWriter& writer);

}  // namespace oarlock::convert
