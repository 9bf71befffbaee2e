#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <vector>

#include "lite/ops/registry.h"
#include "lite/runtime/memory_planner.h"
#include "lite/runtime/plan.h"
#include "lite/runtime/workspace.h"

namespace oarlock::runtime {

// The running state of one graph: the top one, or a region.
class Frame final : private KernelContext {
 public:
  Frame(const Plan& plan, Workspace& workspace);

  // An input's memory is either the frame's, for the caller to fill, or borrowed until Run() ends.
  void* ResizeInput(size_t index, DataType dtype, const Shape& shape, std::span<const int64_t> lod);
  void BorrowInput(size_t index, const Tensor& source);

  void Prepare();
  void Run();
  // Frees all the tensors but the inputs.
  void Shrink();

  const Tensor& input(size_t index) const { return tensor_table_[plan_.graph.inputs.at(index)]; }
  const Tensor& output(size_t index) const { return tensor_table_[plan_.graph.outputs.at(index)]; }
  bool IsPassedThrough(size_t output) const;
  const Tensor* Sized(ir::ValueId value) const;
  int64_t arena_bytes() const { return arena_bytes_; }

 private:
  // When a step, and so each of its outputs, is computed.
  enum class Timing : uint8_t {
    kFolded,   // In Prepare(), as its values follow from the shapes. Also constants.
    kPlanned,  // In each run, into the arena. Also inputs.
    kDynamic,  // In each run, into borrowed buffers.
  };

  struct ValueState {
    Timing timing = Timing::kDynamic;
    int last_read = -1;                // The step; past the end for an output.
    ir::ValueId owner = ir::kNoValue;  // Whose memory a planned value uses, if it is a view.
    int block = -1;
    bool declared = false;
    bool is_input = false;
    Buffer buffer;
  };

  struct StepState {
    const ops::OpDef* reference = nullptr;  // Null if the step has a kernel or regions.
    Timing timing = Timing::kDynamic;
    bool only_views = false;  // All its outputs lie in its inputs' memory, so a run skips it.
    ops::StepMemo memo;
    std::vector<ir::ValueId> reads;  // The inputs whose values, not just shapes, matter.
    std::vector<ir::ValueId> last_reads;
    std::unique_ptr<KernelState> kernel_state;
    std::vector<std::unique_ptr<Frame>> regions;
  };

  Tensor& Output(ops::Name slot, DataType dtype, const Shape& shape, int64_t index) override;
  Tensor& OutputView(ops::Name slot, const Tensor& source, const Shape& shape) override;
  void* ScratchBytes(int64_t size) override;
  ConstantPtr NewMember(DataType dtype, const Shape& shape, const void* elements) override {
    return workspace_.NewMember(dtype, shape, elements);
  }
  std::optional<uint64_t> NextSeed() override { return workspace_.NextSeed(); }
  std::shared_ptr<void> AllocateWeights(int64_t size) override {
    return workspace_.AllocateWeights(size);
  }

  void BindConstant(ir::ValueId value);
  Tensor& DescribeInput(size_t index, DataType dtype, const Shape& shape,
                        std::span<const int64_t> lod);
  Tensor& Declare(ir::ValueId value, DataType dtype, const Shape& shape);
  void Size(int step);
  void PlaceTensors();
  void BindTensors();
  void Compute(int step);
  void Call(int step, bool computing);
  void Fence(const StepState& state, bool closed);
  [[noreturn]] void FailIn(const Step& step, const Error& error) const;

  const Plan& plan_;
  Workspace& workspace_;
  std::vector<Tensor> tensor_table_;
  std::vector<ValueState> values_;
  std::vector<StepState> steps_;
  bool prepared_ = false;
  size_t slack_ = 0;                    // How far the kernel at hand may read past a tensor's end.
  std::exception_ptr missing_weights_;  // Shapes can be inferred all the same.

  std::deque<Tensor> unwanted_outputs_;
  size_t unwanted_used_ = 0;

  MemoryPlanner planner_;
  std::vector<Block> blocks_;
  std::vector<ir::ValueId> planned_;      // In the arena, or views; owners before their views.
  std::vector<ir::ValueId> input_views_;  // An input's memory may move from run to run.
  const std::byte* bound_to_ = nullptr;  // Where the arena was when `planned_` got their addresses.
  Buffer arena_;
  int64_t arena_bytes_ = 0;
};

}  // namespace oarlock::runtime
