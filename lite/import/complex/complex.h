// The graph has no complex type, so each complex value of a model becomes two real ones.
//
// An op that only moves or adds elements is applied to both parts, and the others are written out
// in real arithmetic. Any further op on a complex value is refused, as is a complex value that
// leaves the model or enters or leaves a branch or a loop.
#pragma once

#include <cstdint>
#include <vector>

#include "lite/import/import.h"
#include "lite/ir/graph.h"

namespace oarlock::ir {

// Paddle's codes for the two types, as in a `dtype` attribute.
inline constexpr int64_t kPaddleComplex64 = 23;
inline constexpr int64_t kPaddleComplex128 = 24;

// Takes a graph whose nodes may still be Paddle's ops on complex values.
void SplitComplexValues(Graph& graph);

// For formats that declare the type of each input: one without a DataType, such as a complex one,
// cannot be fed, so the ops that read it are refused.
void RefuseUntypedInputs(Graph& graph);

// The ops that exist only for complex values.
std::vector<ImportedOp> ImportedComplexOps();

}  // namespace oarlock::ir
