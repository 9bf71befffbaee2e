#pragma once

#include <memory>

#include "lite/core/tensor.h"
#include "lite/runtime/plan.h"

namespace oarlock::runtime {

class Frame;
class Workspace;

// One kernel that a step has run on a device.
struct DeviceCall {
  Step step;  // Its type and the nodes that it replaces. It has no operands, and is never run.
  std::vector<Shape> inputs;
  Shape output;
  double milliseconds = 0;  // By the device's clock.
};

// Watches a run, in regions too. Steps that depend only on shapes are seen when the shapes change.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void Before(const Plan& plan, const Step& step) = 0;
  // `tensors` is indexed by ValueId. Only the step's outputs are sure to hold values; its inputs
  // have their types and shapes, but the step may have taken over their memory and members.
  virtual void After(const Plan& plan, const Step& step, std::span<const Tensor> tensors) = 0;
  // Comes between the two, from a step that has run on a device.
  virtual void OnDevice(std::span<const DeviceCall> /*calls*/) {}
};

// What an executor has done so far besides calling kernels, in regions too.
struct Overheads {
  int64_t plans = 0;         // How often a graph was sized and its memory laid out.
  int64_t copied_bytes = 0;  // For views, and for the results of loops and branches.
};

// The running state of one plan: shapes, the arena and the kernels' states. It is for one thread,
// and stays usable after an Error. The plan and the pool must outlive it. When the plan's device
// fails, its fallback does the runs until an input's shape changes.
class Executor {
 public:
  Executor(const Plan& plan, ThreadPool& pool, const Limits& limits);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  // Returns the input's memory, for the caller to fill. It keeps its content from run to run.
  void* ResizeInput(int index, DataType dtype, const Shape& shape,
                    std::span<const int64_t> lod = {});
  // Has runs read the input from `bytes`, which must be what Tensor::bytes asks for and are never
  // written. The loan lasts until the input is resized or forgotten.
  void LendInput(int index, DataType dtype, const Shape& shape, std::span<const int64_t> lod,
                 const void* bytes);
  // The input must then be set again before a run. The plan for its shape stays.
  void ForgetInput(int index);
  // Its `bytes` is null unless it is set.
  const Tensor& input(int index) const;

  // Starts the sequence of seeds for random ops that have none. With 0 there is no sequence.
  void Seed(int64_t seed);
  // What Seed() takes to go on from where the sequence is now.
  int64_t seed() const;

  // Infers shapes and plans memory if an input's shape has changed. Run() calls it.
  void Prepare();
  void Run(Observer* observer = nullptr);
  // Lasts until the next Prepare() or Run().
  const Tensor& output(int index) const;
  // Whether the output lies in an input's memory, and so changes with it.
  bool IsPassedThrough(int output) const;

  // After Prepare(): the value's type and shape, or null if only the run will tell.
  const Tensor* Sized(ir::ValueId value) const;
  int64_t arena_bytes() const;

  // Frees all the working memory but what the inputs fill, which may move. The outputs are lost.
  void Shrink();
  int64_t held_bytes() const;
  // The largest block among the inputs and what the last run needed: a measure of the runs' size.
  int64_t LargestNeed() const;
  Overheads overheads() const;

 private:
  void NoteShape(int index, const Shape& shape);
  void OnFrame(void (Frame::*work)());
  const Frame& Active() const { return falls_back_ ? *fallback_ : *frame_; }

  const Plan& plan_;
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<Frame> frame_;  // It holds the inputs, even while the fallback runs.
  std::unique_ptr<Frame> fallback_;
  bool falls_back_ = false;
};

}  // namespace oarlock::runtime
