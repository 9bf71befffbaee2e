// Decides about an attribute that neither an import rule nor a kernel reads. Unless it is known to
// be harmless it may change what the op means, so the op is refused.
#pragma once

#include <string_view>

#include "lite/ir/graph.h"

namespace oarlock::ir {

// Whether an attribute of this name, on any op, only says where the op came from, how it was
// trained or calibrated, or which library or device should run it.
bool IsAnnotation(std::string_view name);

// Refuses (kUnsupported) the attribute of an op of this type unless it is harmless.
void RequireHarmless(std::string_view type, std::string_view name, Attribute value);

// The attributes of `node` without the annotations. Those that its kernel does not read must be
// harmless, and stay because a converted file may need them. A node without a kernel is for a
// delegate, and is refused only if an attribute turns on a fusion.
DictionaryAttribute CheckedAttributes(const Node& node, Context& context);

}  // namespace oarlock::ir
