#include "lite/runtime/executor.h"

#include <algorithm>

#include "lite/runtime/fallback.h"
#include "lite/runtime/frame.h"
#include "model_parser/platform/denormals.h"

namespace oarlock::runtime {

Executor::Executor(const Plan& plan, ThreadPool& pool, const Limits& limits)
    : plan_(plan),
      workspace_(std::make_unique<Workspace>(pool, limits)),
      frame_(std::make_unique<Frame>(plan, *workspace_)) {}

Executor::~Executor() = default;

void Executor::NoteShape(int index, const Shape& shape) {
  if (falls_back_ && frame_->input(index).shape != shape) falls_back_ = false;
}

void* Executor::ResizeInput(int index, DataType dtype, const Shape& shape,
                            std::span<const int64_t> lod) {
  NoteShape(index, shape);
  return frame_->ResizeInput(index, dtype, shape, lod);
}

void Executor::LendInput(int index, DataType dtype, const Shape& shape,
                         std::span<const int64_t> lod, const void* bytes) {
  NoteShape(index, shape);
  // Kernels get their inputs as const.
  frame_->DeclareInput(index, dtype, shape, lod).bytes = const_cast<void*>(bytes);
}

void Executor::ForgetInput(int index) { frame_->ForgetInput(index); }

void Executor::Seed(int64_t seed) { workspace_->Seed(seed); }
int64_t Executor::seed() const { return workspace_->seed(); }

void Executor::OnFrame(void (Frame::*work)()) {
  if (!falls_back_) {
    const int64_t first_seed = seed();
    try {
      return (*frame_.*work)();
    } catch (const DeviceFailure& failure) {
      if (plan_.fallback == nullptr) RefuseFallback(failure);
      const Plan& without_device = plan_.fallback->Take(failure);
      if (fallback_ == nullptr) fallback_ = std::make_unique<Frame>(without_device, *workspace_);
      falls_back_ = true;
      workspace_->loop_iterations = 0;
      Seed(first_seed);
    }
  }
  for (size_t index = 0; index < plan_.graph.inputs.size(); ++index) {
    const Tensor& input = frame_->input(index);
    fallback_->DeclareInput(index, input.dtype, input.shape, input.lod).bytes = input.bytes;
  }
  (*fallback_.*work)();
}

void Executor::Prepare() {
  workspace_->observer = nullptr;
  OnFrame(&Frame::Prepare);
}

void Executor::Run(Observer* observer) {
  const platform::FlushingDenormals flushing;
  const ThreadPool::Running running(workspace_->pool);
  workspace_->observer = observer;
  ++workspace_->runs;
  workspace_->loop_iterations = 0;
  workspace_->largest_request = 0;
  OnFrame(&Frame::Run);
}

void Executor::Shrink() {
  frame_->Shrink();
  if (fallback_ != nullptr) fallback_->Shrink();
  falls_back_ = false;
  workspace_->ReleaseIdle();
}

int64_t Executor::held_bytes() const { return workspace_->total_bytes(); }

int64_t Executor::LargestNeed() const {
  int64_t largest = std::max(workspace_->largest_request, arena_bytes());
  for (size_t i = 0; i < plan_.graph.inputs.size(); ++i)
    largest = std::max(largest, frame_->input(i).byte_size());
  return largest;
}

Overheads Executor::overheads() const { return workspace_->overheads; }

const Tensor& Executor::input(int index) const { return frame_->input(index); }
const Tensor& Executor::output(int index) const { return Active().output(index); }
bool Executor::IsPassedThrough(int output) const { return Active().IsPassedThrough(output); }
const Tensor* Executor::Sized(ir::ValueId value) const { return frame_->Sized(value); }
int64_t Executor::arena_bytes() const { return Active().arena_bytes(); }

}  // namespace oarlock::runtime
