#include "lite/runtime/executor.h"

#include <algorithm>

#include "lite/runtime/frame.h"
#include "model_parser/platform/denormals.h"

namespace oarlock::runtime {

Executor::Executor(const Plan& plan, ThreadPool& pool, const Limits& limits)
    : input_count_(plan.graph.inputs.size()),
      workspace_(std::make_unique<Workspace>(pool, limits)),
      frame_(std::make_unique<Frame>(plan, *workspace_)) {}

Executor::~Executor() = default;

void* Executor::ResizeInput(int index, DataType dtype, const Shape& shape,
                            std::span<const int64_t> lod) {
  return frame_->ResizeInput(index, dtype, shape, lod);
}

void Executor::LendInput(int index, DataType dtype, const Shape& shape,
                         std::span<const int64_t> lod, const void* bytes) {
  // Kernels get their inputs as const.
  frame_->DeclareInput(index, dtype, shape, lod).bytes = const_cast<void*>(bytes);
}

void Executor::ForgetInput(int index) { frame_->ForgetInput(index); }

void Executor::Seed(int64_t seed) { workspace_->Seed(seed); }
int64_t Executor::seed() const { return workspace_->seed(); }

void Executor::Prepare() {
  workspace_->observer = nullptr;
  frame_->Prepare();
}

void Executor::Run(Observer* observer) {
  const platform::FlushingDenormals flushing;
  workspace_->observer = observer;
  ++workspace_->runs;
  workspace_->loop_iterations = 0;
  workspace_->largest_request = 0;
  frame_->Run();
}

void Executor::Shrink() {
  frame_->Shrink();
  workspace_->ReleaseIdle();
}

int64_t Executor::held_bytes() const { return workspace_->total_bytes(); }

int64_t Executor::LargestNeed() const {
  int64_t largest = std::max(workspace_->largest_request, arena_bytes());
  for (size_t i = 0; i < input_count_; ++i)
    largest = std::max(largest, frame_->input(i).byte_size());
  return largest;
}

Overheads Executor::overheads() const { return workspace_->overheads; }

const Tensor& Executor::input(int index) const { return frame_->input(index); }
const Tensor& Executor::output(int index) const { return frame_->output(index); }
bool Executor::IsPassedThrough(int output) const { return frame_->IsPassedThrough(output); }
const Tensor* Executor::Sized(ir::ValueId value) const { return frame_->Sized(value); }
int64_t Executor::arena_bytes() const { return frame_->arena_bytes(); }

}  // namespace oarlock::runtime
