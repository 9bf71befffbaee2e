#include "lite/runtime/control_flow.h"

#include <utility>

#include "lite/core/cancellation.h"
#include "lite/runtime/frame.h"

namespace oarlock::runtime {
namespace {

bool IsTrue(KernelContext& op, const Tensor& condition) { return op.FloatValue(condition) != 0; }

// Binds the step's inputs X to those of `region` from `first` on. The outer frame then lets go of
// the values that it needs no more, so that the region may overwrite them.
void Enter(KernelContext& op, Frame& outer, Frame& region, size_t first) {
  for (const Tensor& input : op.Inputs("X")) region.Bind(first++, input, outer.LeaseOf(input));
  outer.DropLastReads();
}

void RunIf(KernelContext& op, Frame& outer, std::span<const std::unique_ptr<Frame>> regions) {
  Frame& branch = *regions[IsTrue(op, op.Input("Cond")) ? 0 : 1];
  Enter(op, outer, branch, 0);
  branch.RunRegion();
  outer.Adopt(branch.results());
}

void RunWhile(KernelContext& op, Frame& outer, Frame& body, Workspace& workspace) {
  bool again = IsTrue(op, op.Input("Cond"));
  // Between two turns, the variables are the body's results.
  Handover& condition = body.results()[0];
  const std::span<Handover> variables = body.results().subspan(1);
  for (size_t i = 0; const Tensor& initial : op.Inputs("Loop")) {
    variables[i].tensor = initial;
    variables[i++].lease = outer.LeaseOf(initial);
  }
  Enter(op, outer, body, variables.size());
  while (again) {
    if (++workspace.loop_iterations > op.limits().max_loop_iterations) {
      Fail(ErrorCode::kLimit, "the loop goes past max_loop_iterations, which is {}",
           op.limits().max_loop_iterations);
    }
    FailIfStopped();
    for (size_t i = 0; i < variables.size(); ++i) {
      body.Bind(i, variables[i].tensor, std::move(variables[i].lease));
      variables[i].Drop();
    }
    body.RunRegion();
    workspace.ResetScratch();
    again = IsTrue(op, condition.tensor);
    condition.Drop();
  }
  body.LeaveLoop();
  outer.Adopt(variables);
}

}  // namespace

bool IsControlFlow(const ir::Node& node) { return node.Is("if") || node.Is("while"); }

void CheckRegions(const ir::Node& node) {
  if (!ir::RegionsFit(node)) {
    Fail(ErrorCode::kInvalidModel, "the blocks of {} do not match its inputs and outputs",
         node.type.value());
  }
}

void RunControlFlow(KernelContext& op, Frame& outer,
                    std::span<const std::unique_ptr<Frame>> regions, Workspace& workspace) {
  if (op.Is("if")) {
    RunIf(op, outer, regions);
  } else {
    RunWhile(op, outer, *regions[0], workspace);
  }
}

}  // namespace oarlock::runtime
