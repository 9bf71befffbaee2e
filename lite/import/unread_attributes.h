// Decides what becomes of an attribute that neither an import rule nor a kernel reads. It is
// dropped if it is known to be harmless. Any other may change what the op means, so the op is
// refused.
#pragma once

#include <string_view>

#include "lite/ir/graph.h"

namespace oarlock::ir {

// Whether an attribute of this name, on any op, only says where the op came from, how it was
// trained or calibrated, or which library or device should run it.
bool IsAnnotation(std::string_view name);

// Refuses (kUnsupported) the attribute of an op of this type unless it is harmless.
void RequireHarmless(std::string_view type, std::string_view name, Attribute value);

// The attributes of `node` that its kernel reads. The others must be harmless. A node without a
// kernel is for a delegate, which gets all its attributes unless one turns on a fusion.
DictionaryAttribute AttributesInUse(const Node& node, Context& context);

}  // namespace oarlock::ir
