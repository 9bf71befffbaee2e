#include "lite/convert/value_types.h"

#include <algorithm>
#include <cstring>

#include "lite/runtime/executor.h"

namespace oarlock::convert {
namespace {

using runtime::Executor;
using runtime::Plan;

// What to put for the inputs' open dimensions.
struct Trial {
  int64_t first_dim;
  int64_t other_dims;
  int64_t sequences;  // In each input that has a LoD.
};

// Multiples of 32 suit nearly all image models. The rest are for those that take one size only.
std::vector<Trial> Trials(bool large, int most_sequences) {
  std::vector<Trial> trials;
  for (const auto& [step, count] : {std::pair(32, 20), std::pair(1, 512)}) {
    for (const int64_t batch : {large ? 3 : 2, 1, 0}) {
      for (int i = 0; i < count; ++i) {
        const int64_t dim = int64_t{step} * (large ? count - i : i + 1);
        for (int j = 0; j < most_sequences; ++j) {
          trials.push_back({batch > 0 ? batch : dim, dim, large ? most_sequences - j : j + 1});
        }
      }
    }
  }
  return trials;
}

Shape Close(Shape shape, Trial trial) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] < 0) shape[axis] = axis == 0 ? trial.first_dim : trial.other_dims;
  }
  return shape;
}

void SetInput(Executor& executor, int index, const ValueType& input, Trial trial) {
  const Shape shape = Close(input.shape, trial);
  std::vector<int64_t> lod;
  for (int64_t i = 0; input.lod_level > 0 && shape.rank() > 0 && i <= trial.sequences; ++i) {
    lod.push_back(CheckedMul(shape[0], i) / trial.sequences);
  }
  executor.ResizeInput(index, input.dtype, shape, lod);
}

// Sizes the executor for the first of the trials that the model takes.
void Prepare(Executor& executor, std::span<const ValueType> inputs, bool large) {
  constexpr int kMostSequences = 4;
  const bool has_lod = std::ranges::any_of(inputs, [](auto& input) { return input.lod_level > 0; });
  const bool is_open =
      std::ranges::any_of(inputs, [](auto& input) { return std::ranges::count(input.shape, -1); });
  std::vector<Trial> trials = Trials(large, has_lod ? kMostSequences : 1);
  if (!is_open) trials.resize(has_lod ? kMostSequences : 1);
  std::string first_failure;
  for (const Trial trial : trials) {
    try {
      for (int i = 0; i < std::ssize(inputs); ++i) SetInput(executor, i, inputs[i], trial);
      executor.Prepare();
      return;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnsupported) throw;
      if (first_failure.empty()) first_failure = error.what();
    }
  }
  Fail(ErrorCode::kInvalidInput,
       "no shapes were found that the model takes, so give them with --input_shape; at first, {}",
       first_failure);
}

// Notes the types of the values that only a run sizes. None of their dimensions is certain.
class Recorder : public runtime::Observer {
 public:
  Recorder(ValueTypes& types, ThreadPool& pool, const Limits& limits)
      : types_(types), pool_(pool), limits_(limits) {}

  // What a failed run did not reach stays unknown, and is refused only where its type matters.
  void Watch(Executor& executor) {
    try {
      executor.Run(this);
    } catch (const Error&) {
      return;
    }
  }

  void Before(const Plan& /*plan*/, const runtime::Step& /*step*/) override {}

  void After(const Plan& plan, const runtime::Step& step,
             std::span<const Tensor> tensors) override {
    for (const auto [slot, value] : step.node.outputs) {
      const Tensor& tensor = tensors[value];
      std::optional<ValueType>& type = types_.at(&plan)[value];
      if (!type) type = {tensor.dtype, Shape::Filled(tensor.rank(), -1)};
    }
    for (const Plan& region : step.regions) {
      if (std::ranges::count(visited_, &region) == 0) Visit(region, step.node, tensors);
    }
  }

 private:
  // Runs a region by itself, since the run may not have entered it.
  void Visit(const Plan& region, const ir::Node& node, std::span<const Tensor> tensors) {
    visited_.push_back(&region);
    Executor executor(region, pool_, limits_);
    int index = 0;
    for (const std::string_view slot : {"Loop", "X"}) {
      for (const ir::Operand& operand : node.Inputs(slot)) {
        const Tensor& source = tensors[operand.value];
        void* copy = executor.ResizeInput(index++, source.dtype, source.shape, source.lod);
        if (source.byte_size() > 0) std::memcpy(copy, source.bytes, source.byte_size());
      }
    }
    Watch(executor);
  }

  ValueTypes& types_;
  ThreadPool& pool_;
  Limits limits_;
  std::vector<const Plan*> visited_;
};

void AddPlan(const Plan& plan, ValueTypes& types) {
  types[&plan].resize(plan.graph.values.size());
  for (const runtime::Step& step : plan.steps) {
    for (const Plan& region : step.regions) AddPlan(region, types);
  }
}

Shape CommonDims(Shape a, const Shape& b) {
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.rank() != b.rank() || a[axis] != b[axis]) a[axis] = -1;
  }
  return a;
}

// Ones are valid as indices, sizes and divisors alike.
void FillInputs(Executor& executor, size_t count) {
  for (int i = 0; i < static_cast<int>(count); ++i) {
    const Tensor& input = executor.input(i);
    VisitDataType(input.dtype, [&]<typename T>() {
      std::fill_n(static_cast<T*>(input.bytes), input.size(), static_cast<T>(1));
    });
  }
}

}  // namespace

ValueTypes FindValueTypes(const Plan& plan, std::span<const ValueType> inputs,
                          const Limits& limits) {
  ValueTypes types;
  AddPlan(plan, types);
  ThreadPool pool(1);
  Executor small(plan, pool, limits);
  Executor large(plan, pool, limits);
  Prepare(small, inputs, false);
  Prepare(large, inputs, true);
  bool needs_run = false;
  for (const runtime::Step& step : plan.steps) {
    for (const auto [slot, value] : step.node.outputs) {
      const Tensor* a = small.Sized(value);
      const Tensor* b = large.Sized(value);
      if (a == nullptr || b == nullptr) {
        needs_run = true;
      } else {
        types[&plan][value] = {b->dtype, CommonDims(b->shape, a->shape), b->lod.empty() ? 0 : 1};
      }
    }
  }
  if (needs_run) {
    FillInputs(small, inputs.size());
    Recorder(types, pool, limits).Watch(small);
  }
  return types;
}

}  // namespace oarlock::convert
