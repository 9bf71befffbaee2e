// A notation for the calls of one_op.h, in which a test can change one word at a time:
//
//   lookup_table W:5,3 Ids:3,1=4,2,0@0,1,3 padding_idx=2 >Out
//
// After the type come inputs, attributes and outputs. An input is SLOT:SHAPE, then perhaps =VALUES,
// which make it int64, and @LOD. Without values it is float32 and holds ones. An attribute is a
// word or numbers, which are real if one has a point.
#pragma once

#include <cstdint>
#include <string>

namespace oarlock::testing {

// Each word of `changes` replaces the first input or attribute of its name, or else is added.
// A bare name removes one.
std::string Changed(const std::string& op, const std::string& changes);

// Runs the reference kernel twice, within a few megabytes. Returns how often the second run
// allocated.
int64_t RunWrittenOp(const std::string& op);

}  // namespace oarlock::testing
