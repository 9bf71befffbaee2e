// A session without its names and options: the plan that clones share, and what each has for
// itself.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lite/api/session_access.h"
#include "lite/core/buffer.h"
#include "lite/core/weight_cache.h"
#include "lite/runtime/executor.h"
#include "lite/runtime/plan.h"
#include "lite/runtime/shrink_timer.h"
#include "oarlock/model.h"
#include "oarlock/tensor_view.h"

namespace oarlock {

struct PlannedModel {
  Model model;
  // Each list has the caller's ports and then one for each state variable: a persistable variable
  // that the model writes. What a run gives there, the next one takes.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<ConstantPtr> initial_state;
  Limits limits;
  int num_threads;
  int64_t time_limit_ms;
  int64_t seed;
  std::shared_ptr<const runtime::Plan> plan;
  std::shared_ptr<WeightCache> weight_cache;  // Null without cache_dir.

  std::span<const Port> callers_inputs() const {
    return std::span(inputs).first(inputs.size() - initial_state.size());
  }
  std::span<const Port> callers_outputs() const {
    return std::span(outputs).first(outputs.size() - initial_state.size());
  }
};

// Holds one session's threads, memory, inputs, state and outputs. `planned` must outlive it.
class Runner {
 public:
  explicit Runner(const PlannedModel& planned);

  // Takes the inputs and the state of one that a fork has caught in the middle of a call.
  void TakeInputsOf(const Runner& broken);

  void SetInput(size_t index, const TensorView& tensor);
  void SetPictures(size_t index, std::span<const PictureView> pictures, const Preprocessing& how);
  void Prepare();
  void Run(runtime::Observer* observer);
  // See Session::RunOn().
  void RunOn(std::span<const TensorView> inputs);
  // Null until a run has succeeded.
  const TensorView* output(size_t index) const;

  void ResetState();
  SavedState SaveState() const;
  void RestoreState(const SavedState& state);
  // Keeps only the state.
  void Shrink();

  int num_threads() const { return pool_.size(); }
  ThreadPool& pool() { return pool_; }
  const runtime::Executor& executor() const { return executor_; }

 private:
  // An output must last until the next run, even if it is only an input passed through and that
  // input is set again.
  struct KeptOutput {
    std::optional<TensorView> view;
    std::vector<int64_t> lod;
    Buffer copy;
  };

  void TakeInput(size_t index, const TensorView& tensor, bool in_place);
  void RequireSet(size_t index) const;
  template <typename Work>
  void WithInputs(const Work& work);
  std::string DescribeInputs() const;
  void KeepOutputs();
  void CarryState();
  void ReleaseWorkingMemory();

  const PlannedModel& planned_;
  ThreadPool pool_;
  runtime::Executor executor_;
  runtime::ShrinkTimer shrink_timer_;
  std::vector<const void*> input_bytes_;  // Null for an input that is not set.
  std::vector<KeptOutput> outputs_;
  bool is_borrowing_ = false;  // The caller's inputs may lie in the caller's memory.
  bool has_outputs_ = false;
  bool has_state_ = false;  // Otherwise the next run starts from the initial state.
};

}  // namespace oarlock
