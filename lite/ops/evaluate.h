// Running the reference kernel of a node on constants, one for each of its inputs. Both functions
// give one result for each output, and let the kernel's Errors pass through.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "lite/ir/graph.h"
#include "oarlock/limits.h"

namespace oarlock::ops {

// Empty if a result has a LoD or is a tensor array, which a constant cannot hold. The inputs that
// the kernel reads keep their elements afterwards, as after Constant::data().
std::vector<ConstantPtr> Evaluate(const ir::Node& node, std::span<const ConstantPtr> inputs,
                                  const Limits& limits);

// Only sizes the results, each of which runs the kernel whenever it is read, and keeps nothing.
// Empty if their shapes depend on the values of a large input. `context` is the node's.
std::vector<ConstantPtr> EvaluateLazily(const std::shared_ptr<ir::Context>& context,
                                        const ir::Node& node, std::span<const ConstantPtr> inputs,
                                        const Limits& limits);

}  // namespace oarlock::ops
