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
// `op` is the step that `outer` is running.
void RunControlFlow(KernelContext& op, Frame& outer,
                    std::span<const std::unique_ptr<Frame>> regions, Workspace& workspace);

}  // namespace oarlock::runtime
