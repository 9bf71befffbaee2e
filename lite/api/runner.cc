#include "lite/api/runner.h"

#include <algorithm>
#include <cstring>

#include "lite/api/arrays.h"
#include "lite/api/ports.h"
#include "lite/pictures/batch.h"
#include "model_parser/base/fail.h"
#include "model_parser/platform/fork.h"
#include "model_parser/platform/memory.h"
#include "model_parser/platform/threads.h"

namespace oarlock {
namespace {

// More threads than cores would only take turns, and wait for each other.
int ThreadsFor(int wanted) {
  if (wanted == 1) return 1;
  const int allowed = platform::AllowedCores();
  return wanted == 0 ? allowed : std::min(wanted, allowed);
}

void CheckFits(const Port& port, const TensorView& tensor) {
  if (port.dtype && *port.dtype != tensor.dtype()) {
    Fail(ErrorCode::kInvalidInput, "input '{}' must be {}, not {}", port.name, *port.dtype,
         tensor.dtype());
  }
  // Old writers also leave a shape empty where they do not know it.
  if (port.shape && !port.shape->empty() && port.shape->size() != tensor.shape().size()) {
    Fail(ErrorCode::kInvalidInput, "input '{}' must have rank {}, as in the shape {}, not {}",
         port.name, port.shape->size(), Shape(*port.shape), Shape(tensor.shape()));
  }
}

void CopyElements(const TensorView& tensor, void* target, ThreadPool& pool) {
  constexpr int64_t kLeastBytesForThread = 256 << 10;
  const std::span<const std::byte> bytes = tensor.bytes();
  if (tensor.dtype() == DataType::kBool) {
    // Callers in C and Python can pass any byte for true.
    std::transform(bytes.begin(), bytes.end(), static_cast<bool*>(target),
                   [](std::byte byte) { return byte != std::byte{0}; });
  } else if (!bytes.empty()) {
    const int64_t size = std::ssize(bytes);
    const int64_t parts = std::clamp<int64_t>(size / kLeastBytesForThread, 1, pool.size());
    pool.For(parts, [&](int64_t part, int /*thread*/) {
      const int64_t first = size * part / parts;
      std::memcpy(static_cast<std::byte*>(target) + first, bytes.data() + first,
                  size * (part + 1) / parts - first);
    });
  }
}

// Whether kernels can read the tensor where it lies.
bool CanBeBorrowed(const TensorView& tensor) {
  // A bool must be 0 or 1. Wide integers are indices and sizes, which a kernel checks and then
  // trusts, so another thread must not be able to change them.
  const DataType dtype = tensor.dtype();
  if (dtype == DataType::kBool || dtype == DataType::kInt32 || dtype == DataType::kInt64) {
    return false;
  }
  // Kernels read past a tensor's end, and only the rest of its last page is sure to be mapped.
  constexpr uintptr_t kSmallestPage = 4096;
  const std::span<const std::byte> bytes = tensor.bytes();
  const auto start = reinterpret_cast<uintptr_t>(bytes.data());
  const uintptr_t last = start + bytes.size() - 1;
  return !bytes.empty() && start % SizeOf(dtype) == 0 &&
         last % kSmallestPage + Buffer::kSlack < kSmallestPage;
}

}  // namespace

Runner::Runner(const PlannedModel& planned)
    : planned_(planned),
      pool_(ThreadsFor(planned.num_threads)),
      executor_(*planned.plan, pool_, planned.limits),
      input_bytes_(planned.inputs.size()),
      outputs_(planned.outputs.size()) {
  executor_.Seed(planned.seed);
}

void Runner::TakeInputsOf(const Runner& broken) {
  // What another thread had lent may be gone with that thread.
  const size_t first = broken.is_borrowing_ ? planned_.callers_inputs().size() : 0;
  for (size_t index = first; index < input_bytes_.size(); ++index) {
    if (broken.input_bytes_[index] == nullptr) continue;
    const Tensor& input = broken.executor_.input(static_cast<int>(index));
    SetInput(index, {input.dtype, broken.input_bytes_[index], input.shape.dims(), input.lod});
  }
  has_state_ = broken.has_state_;
}

void Runner::SetInput(size_t index, const TensorView& tensor) { TakeInput(index, tensor, false); }

void Runner::TakeInput(size_t index, const TensorView& tensor, bool in_place) {
  const Port& port = planned_.inputs[index];
  CheckFits(port, tensor);
  input_bytes_[index] = nullptr;
  try {
    const auto slot = static_cast<int>(index);
    const Shape shape(tensor.shape());
    if (in_place) {
      executor_.LendInput(slot, tensor.dtype(), shape, tensor.lod(), tensor.bytes().data());
    } else {
      CopyElements(tensor, executor_.ResizeInput(slot, tensor.dtype(), shape, tensor.lod()), pool_);
    }
    input_bytes_[index] = executor_.input(slot).bytes;
  } catch (const Error& error) {
    Fail(error.code(), "input '{}': {}", port.name, error.what());
  }
}

void Runner::SetPictures(size_t index, std::span<const PictureView> pictures,
                         const Preprocessing& how) {
  const Port& port = planned_.inputs[index];
  try {
    const auto batch = pictures::Batch::For(port, pictures, how);
    input_bytes_[index] = nullptr;
    void* elements = executor_.ResizeInput(static_cast<int>(index), batch.dtype(), batch.shape());
    batch.Write(elements, &pool_);
    input_bytes_[index] = elements;
  } catch (const Error& error) {
    Fail(error.code(), "input '{}': {}", port.name, error.what());
  }
}

void Runner::RequireSet(size_t index) const {
  if (input_bytes_[index] != nullptr) return;
  Fail(ErrorCode::kInvalidInput,
       index < planned_.callers_inputs().size()
           ? "input {} was never set"
           : "the last run could not store the state {}, so it must be reset",
       Describe(planned_.inputs[index]));
}

// Calls `work` once all inputs are set, and adds their shapes to its Error, since a dimension that
// an op cannot take shows only deep in the model.
template <typename Work>
void Runner::WithInputs(const Work& work) {
  has_outputs_ = false;
  const size_t first_state = planned_.callers_inputs().size();
  for (size_t i = 0; !has_state_ && i < planned_.initial_state.size(); ++i) {
    const Constant& initial = *planned_.initial_state[i];
    SetInput(first_state + i, {initial.dtype(), initial.data(), initial.shape().dims()});
  }
  has_state_ = true;
  for (size_t index = 0; index < input_bytes_.size(); ++index) RequireSet(index);
  try {
    work();
  } catch (const Error& error) {
    Fail(error.code(), "{}{}", error.what(), DescribeInputs());
  }
}

std::string Runner::DescribeInputs() const {
  std::string text;
  for (int index = 0; const Port& port : planned_.callers_inputs()) {
    const Tensor& tensor = executor_.input(index++);
    text += fmt::format("; input '{}' was {} {}", port.name, tensor.dtype, tensor.shape);
    if (port.shape && Shape(*port.shape) != tensor.shape) {
      text += fmt::format(" and is declared as {}", Shape(*port.shape));
    }
  }
  return text;
}

void Runner::Prepare() {
  WithInputs([&] { executor_.Prepare(); });
}

void Runner::Run(runtime::Observer* observer) {
  WithInputs([&] {
    if (shrink_timer_.IsDue(executor_.LargestNeed(), executor_.held_bytes())) {
      ReleaseWorkingMemory();
    }
    executor_.Run(observer);
  });
  KeepOutputs();
  if (!planned_.initial_state.empty()) CarryState();
  has_outputs_ = true;
}

void Runner::RunOn(std::span<const TensorView> inputs) {
  const size_t count = planned_.callers_inputs().size();
  if (inputs.size() != count) {
    Fail(ErrorCode::kInvalidInput, "the model takes {} inputs, not {}", count, inputs.size());
  }
  const auto give_back = [count](Runner* runner) {
    for (size_t index = 0; index < count; ++index) {
      runner->input_bytes_[index] = nullptr;
      runner->executor_.ForgetInput(static_cast<int>(index));
    }
    runner->is_borrowing_ = false;
  };
  is_borrowing_ = true;
  const std::unique_ptr<Runner, decltype(give_back)> loan(this, give_back);
  for (size_t i = 0; i < count; ++i) TakeInput(i, inputs[i], CanBeBorrowed(inputs[i]));
  Run(nullptr);
}

void Runner::KeepOutputs() {
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Tensor& tensor = executor_.output(static_cast<int>(index));
    KeptOutput& kept = outputs_[index];
    const void* bytes = tensor.bytes;
    if (executor_.IsPassedThrough(static_cast<int>(index))) {
      kept.copy.Reserve(tensor.byte_size());
      bytes = std::memcpy(kept.copy.data(), bytes, tensor.byte_size());
    }
    kept.lod.assign(tensor.lod.begin(), tensor.lod.end());
    // Some ops hand on a LoD that no longer describes axis 0.
    if (!kept.lod.empty() && (tensor.rank() == 0 || kept.lod.back() != tensor.shape[0])) {
      kept.lod.clear();
    }
    kept.view.emplace(tensor.dtype, bytes, tensor.shape.dims(), kept.lod);
  }
}

// If this fails half way, the variables that it has not reached are unset, so that no run mixes two
// states.
void Runner::CarryState() {
  const platform::ForkGuard guard;
  const size_t first_input = planned_.callers_inputs().size();
  const size_t first_output = planned_.callers_outputs().size();
  std::ranges::fill(std::span(input_bytes_).subspan(first_input), nullptr);
  for (size_t i = 0; i < planned_.initial_state.size(); ++i) {
    SetInput(first_input + i, outputs_[first_output + i].view.value());
  }
}

const TensorView* Runner::output(size_t index) const {
  return has_outputs_ ? &outputs_[index].view.value() : nullptr;
}

void Runner::ResetState() {
  has_state_ = false;
  executor_.Seed(planned_.seed);
}

SavedState Runner::SaveState() const {
  SavedState state{.seed = executor_.seed()};
  if (!has_state_) return state;
  for (size_t index = planned_.callers_inputs().size(); index < input_bytes_.size(); ++index) {
    RequireSet(index);
    state.variables.push_back(analysis::Capture(executor_.input(static_cast<int>(index)), false));
  }
  return state;
}

void Runner::RestoreState(const SavedState& state) {
  ResetState();
  if (!state.variables.empty() && state.variables.size() != planned_.initial_state.size()) {
    Fail(ErrorCode::kInvalidInput, "the state has {} variables, but the model has {}",
         state.variables.size(), planned_.initial_state.size());
  }
  for (size_t index = planned_.callers_inputs().size(); const auto& variable : state.variables) {
    SetInput(index++, ViewOf(variable));
  }
  has_state_ = !state.variables.empty();
  executor_.Seed(state.seed);
}

void Runner::Shrink() {
  has_outputs_ = false;
  shrink_timer_ = {};
  for (size_t index = 0; index < planned_.callers_inputs().size(); ++index) {
    input_bytes_[index] = nullptr;
    executor_.ResizeInput(static_cast<int>(index), DataType::kFloat32, {0});
  }
  ReleaseWorkingMemory();
}

void Runner::ReleaseWorkingMemory() {
  const platform::ForkGuard guard;
  for (KeptOutput& kept : outputs_) kept = {};
  executor_.Shrink();
  for (size_t index = 0; index < input_bytes_.size(); ++index) {
    if (input_bytes_[index] == nullptr) continue;
    input_bytes_[index] = executor_.input(static_cast<int>(index)).bytes;
  }
  platform::TrimHeap();
}

}  // namespace oarlock
