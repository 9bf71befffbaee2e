#pragma once

#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "lite/ops/registry.h"
#include "lite/passes/loop_analysis.h"
#include "lite/runtime/lease.h"
#include "lite/runtime/memory_planner.h"
#include "lite/runtime/plan.h"
#include "lite/runtime/workspace.h"

namespace oarlock::runtime {

// A result on its way out of a region. Without a lease, its memory is lent: it is a constant's, or
// came in with an input.
struct Handover {
  void Drop() {
    lease = {};
    tensor.members.clear();
  }

  Tensor tensor;
  Lease lease;
};

// The running state of one graph: the top one, or a region.
class Frame final : private KernelContext {
 public:
  Frame(const Plan& plan, Workspace& workspace) : Frame(plan, workspace, false, std::nullopt) {}
  Frame(const Plan& plan, Workspace& workspace, bool is_region, const ir::LoopInputs& loop);

  // These are for the top frame. An input's memory is the frame's, for the caller to fill.
  void* ResizeInput(size_t index, DataType dtype, const Shape& shape, std::span<const int64_t> lod);
  // The same without memory, for the caller to point the result at its own.
  Tensor& DeclareInput(size_t index, DataType dtype, const Shape& shape,
                       std::span<const int64_t> lod);
  void ForgetInput(size_t index) { tensor_table_[plan_.graph.inputs.at(index)].bytes = nullptr; }
  void Prepare();
  void Run();
  // Frees all the tensors but the inputs.
  void Shrink();

  const Tensor& input(size_t index) const { return tensor_table_[plan_.graph.inputs.at(index)]; }
  const Tensor& output(size_t index) const { return tensor_table_[plan_.graph.outputs.at(index)]; }
  bool IsPassedThrough(size_t output) const;
  const Tensor* Sized(ir::ValueId value) const;
  int64_t arena_bytes() const { return arena_bytes_; }

  // These are for a region. An input without a lease is lent until its `if` or `while` ends. One
  // that a loop does not change stays bound from turn to turn.
  void Bind(size_t index, const Tensor& source, Lease lease);
  void RunRegion();
  std::span<Handover> results() { return results_; }
  // Forgets what holds only for the turns of one loop.
  void LeaveLoop();

  // These are for the frame whose step is the `if` or `while`.
  const Lease& LeaseOf(const Tensor& input) const { return values_[IdOf(input)].lease; }
  void DropLastReads();
  // Makes `results` the step's outputs.
  void Adopt(std::span<Handover> results);

 private:
  // When a step, and so each of its outputs, is sized and computed.
  enum class Timing : uint8_t {
    kFolded,   // Both in Prepare(), as its values follow from the shapes. Also constants.
    kPlanned,  // Sized in Prepare(), and computed in each run. Also inputs.
    kDynamic,  // Both in each run.
  };

  // A folded value lies in `buffer`, and so does an input of the top frame unless the caller has
  // its memory. A planned one lies in the arena unless it `moves`. Any other has a lease or is
  // lent, or is a view of the top frame's input.
  struct ValueState {
    Timing timing = Timing::kDynamic;
    bool declared = false;
    bool is_input = false;
    bool moves = false;    // It is planned, but gets its address anew in each run.
    bool is_lent = false;  // Its memory outlasts this frame's run.
    bool is_kept = false;  // It is the same in each turn of a loop, and later turns read it.
    int last_read = -1;    // The step; past the end for an output and for what is kept.
    int block = -1;
    // Of a planned value: the input that it is a view of, the first in that chain of views, and the
    // input whose memory it may take over.
    ir::ValueId viewed = ir::kNoValue;
    ir::ValueId owner = ir::kNoValue;
    ir::ValueId updated = ir::kNoValue;
    Lease lease;
    Buffer buffer;
  };

  // How the shape of a region's input behaves.
  struct InputState {
    bool varies = false;  // The plan does not depend on it: what follows is sized during the run.
    int changes = 0;      // In the run `counted_in`.
    int64_t counted_in = -1;
  };

  struct StepState {
    const ops::OpDef* reference = nullptr;  // Null if the step has a kernel or regions.
    Timing timing = Timing::kDynamic;
    bool only_views = false;  // All its outputs lie in its inputs' memory, so no kernel is called.
    bool is_invariant = false;  // It gives the same results in each turn of a loop.
    ops::StepMemo memo;
    std::vector<ir::ValueId> reads;  // The inputs whose values, not just shapes, matter.
    std::vector<ir::ValueId> last_reads;
    std::unique_ptr<KernelState> kernel_state;
    std::vector<std::unique_ptr<Frame>> regions;
  };

  Tensor& Output(ops::Name slot, DataType dtype, const Shape& shape, int64_t index) override;
  Tensor& OutputView(ops::Name slot, const Tensor& source, const Shape& shape) override;
  Tensor& OutputOver(ops::Name slot, const Tensor& source, const Shape& shape) override;
  const void* InputPart(const Tensor& input, int64_t first, int64_t count) override;
  void* ScratchBytes(int64_t size) override;
  PerThread<std::byte> ThreadScratchBytes(int64_t size) override {
    return workspace_.ThreadScratch(size);
  }
  ConstantPtr NewMember(DataType dtype, const Shape& shape, const void* elements) override {
    return workspace_.NewMember(dtype, shape, elements);
  }
  std::optional<uint64_t> NextSeed() override { return workspace_.NextSeed(); }
  std::shared_ptr<void> AllocateWeights(int64_t size) override {
    return workspace_.AllocateWeights(size);
  }
  Observer* observer() const override { return workspace_.observer; }
  std::unique_ptr<KernelState>& SharedSlot(const void* key) override {
    return workspace_.shared_states[key];
  }

  // Construction.
  void FindReads();
  void FindInvariants(std::vector<bool>& is_invariant);
  void BindConstant(ir::ValueId value, bool in_parts);

  // Planning.
  void Size(int step);
  void PlaceTensors();
  void BindTensors();

  // Running.
  void RunSteps();
  void Compute(int step);
  void Call(int step, bool computing);
  ir::ValueId IdOf(const Tensor& tensor) const {
    return static_cast<ir::ValueId>(&tensor - tensor_table_.data());
  }
  // The device has an arena of its own, so such a value has only its type and shape here.
  bool IsOnDevice(ir::ValueId value) const {
    return value != ir::kNoValue && plan_.graph.values[value].space == ir::MemorySpace::kDevice;
  }
  ir::ValueId OutputId(ops::Name slot, int64_t index) const;
  Tensor& Declare(ir::ValueId value, DataType dtype, const Shape& shape);
  void Share(ir::ValueId view, ir::ValueId source);
  void CopyToLease(Handover& result);
  void Drop(ir::ValueId value);
  void ForgetInvariants();
  void DropAll();
  void Fence(const StepState& state, bool closed);
  [[noreturn]] void FailIn(const Step& step, const Error& error) const;

  const Plan& plan_;
  Workspace& workspace_;
  const bool is_region_;
  std::vector<Tensor> tensor_table_;
  std::vector<ValueState> values_;
  std::vector<InputState> inputs_;
  std::vector<StepState> steps_;
  std::vector<Frame*> regions_;  // Of all the steps.
  std::vector<ir::ValueId> kept_;
  std::vector<Handover> results_;
  bool prepared_ = false;
  bool has_invariants_ = false;         // An earlier turn has computed them.
  int step_ = 0;                        // The one at hand.
  size_t slack_ = 0;                    // How far the kernel at hand may read past a tensor's end.
  std::exception_ptr missing_weights_;  // Shapes can be inferred all the same.

  std::deque<Tensor> unwanted_outputs_;
  size_t unwanted_used_ = 0;

  MemoryPlanner planner_;
  std::vector<Block> blocks_;
  std::vector<void*> hidden_inputs_;     // Their addresses, during Prepare().
  std::vector<ir::ValueId> fixed_;       // In the arena, or views; owners before their views.
  const std::byte* bound_to_ = nullptr;  // Where the arena was when `fixed_` got their addresses.
  Buffer arena_;
  int64_t arena_bytes_ = 0;
};

}  // namespace oarlock::runtime
