// `if` and `while`, as graph.h describes them.
#pragma once

#include <memory>
#include <span>

#include "lite/runtime/kernel.h"

namespace oarlock::runtime {

class Frame;
class Workspace;

bool IsControlFlow(const ir::Node& node);
// Refuses regions that do not take and give what their node does.
void CheckRegions(const ir::Node& node);
void RunControlFlow(KernelContext& op, std::span<const std::unique_ptr<Frame>> regions,
                    Workspace& workspace);

// `state` is that of an `if` or a `while`.
void ReleaseLoopVariables(KernelState* state, Workspace& workspace);

}  // namespace oarlock::runtime
