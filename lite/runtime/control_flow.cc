#include "lite/runtime/control_flow.h"

#include <array>
#include <cstring>

#include "lite/core/cancellation.h"
#include "lite/runtime/frame.h"

namespace oarlock::runtime {
namespace {

struct LoopState : KernelState {
  struct Variable {
    Tensor tensor;
    Buffer buffer;
  };
  // An iteration reads one set and fills the other, since a result may be a view of any input.
  std::array<std::vector<Variable>, 2> sets;
};

bool IsTrue(KernelContext& op, const Tensor& condition) { return op.FloatValue(condition) != 0; }

void CopyContent(const Tensor& from, Tensor& to) {
  to.lod = from.lod;
  to.members = from.members;
  std::memcpy(to.bytes, from.bytes, from.byte_size());
}

void RunIf(KernelContext& op, std::span<const std::unique_ptr<Frame>> regions) {
  Frame& branch = *regions[IsTrue(op, op.Input("Cond")) ? 0 : 1];
  for (size_t i = 0; const Tensor& input : op.Inputs("X")) branch.BorrowInput(i++, input);
  branch.Run();
  for (int64_t i = 0; i < op.OutputCount("Out"); ++i) {
    const Tensor& result = branch.output(i);
    CopyContent(result, op.Output("Out", result.dtype, result.shape, i));
  }
}

void RunWhile(KernelContext& op, Frame& body, Workspace& workspace) {
  const ops::TensorList initial = op.Inputs("Loop");
  for (int64_t i = 0; i < initial.size(); ++i) body.BorrowInput(i, initial[i]);
  for (size_t i = initial.size(); const Tensor& input : op.Inputs("X"))
    body.BorrowInput(i++, input);

  auto& state = op.State<LoopState>();
  bool again = IsTrue(op, op.Input("Cond"));
  for (size_t turn = 0; again; turn ^= 1) {
    if (++workspace.loop_iterations > op.limits().max_loop_iterations) {
      Fail(ErrorCode::kLimit, "the loop goes past max_loop_iterations, which is {}",
           op.limits().max_loop_iterations);
    }
    FailIfStopped();
    body.Run();
    again = IsTrue(op, body.output(0));
    std::vector<LoopState::Variable>& next = state.sets[turn];
    while (std::ssize(next) < initial.size()) next.push_back({workspace.NewTensor()});
    for (size_t i = 0; i < next.size(); ++i) {
      const Tensor& result = body.output(i + 1);
      workspace.Grow(next[i].buffer, result.byte_size());
      next[i].tensor.dtype = result.dtype;
      next[i].tensor.shape = result.shape;
      next[i].tensor.bytes = next[i].buffer.data();
      CopyContent(result, next[i].tensor);
    }
    for (size_t i = 0; i < next.size(); ++i) body.BorrowInput(i, next[i].tensor);
  }
  for (int64_t i = 0; i < initial.size(); ++i) {
    const Tensor& last = body.input(i);
    CopyContent(last, op.Output("Out", last.dtype, last.shape, i));
  }
}

}  // namespace

bool IsControlFlow(const ir::Node& node) { return node.Is("if") || node.Is("while"); }

void CheckRegions(const ir::Node& node) {
  if (!ir::RegionsFit(node)) {
    Fail(ErrorCode::kInvalidModel, "the blocks of {} do not match its inputs and outputs",
         node.type.value());
  }
}

void ReleaseLoopVariables(KernelState* state, Workspace& workspace) {
  if (state == nullptr) return;
  for (std::vector<LoopState::Variable>& set : static_cast<LoopState*>(state)->sets) {
    for (LoopState::Variable& variable : set) workspace.Release(variable.buffer);
    set.clear();
  }
}

void RunControlFlow(KernelContext& op, std::span<const std::unique_ptr<Frame>> regions,
                    Workspace& workspace) {
  if (op.Is("if")) {
    RunIf(op, regions);
  } else {
    RunWhile(op, *regions[0], workspace);
  }
}

}  // namespace oarlock::runtime
