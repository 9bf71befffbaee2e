#include "lite/convert/value_types.h"

#include <algorithm>

#include "lite/runtime/executor.h"

namespace oarlock::convert {
namespace {

using runtime::Plan;
using PlanTypes = std::vector<std::optional<ValueType>>;

// What to put for the inputs' open dimensions.
struct Size {
  int64_t first_dim;
  int64_t other_dims;
  int64_t sequences;  // In each input that has a LoD.
};

// Multiples of 32 suit nearly all image models. A batch of 1 comes last, since it hides which
// dimensions follow the batch.
constexpr Size kBatched[] = {{2, 32, 1}, {3, 64, 2}, {2, 224, 2}, {3, 640, 1}, {3, 224, 3}};
constexpr Size kSingle[] = {{1, 32, 1}, {1, 224, 1}, {1, 640, 1}};

void AddStaticTypes(const Plan& plan, ValueTypes& types) {
  PlanTypes& own = types[&plan];
  for (const ir::Value& value : plan.graph.values) {
    const ir::Type& type = value.type;
    std::optional<ValueType>& declared = own.emplace_back();
    if (!type.dtype) continue;
    declared = {*type.dtype, Shape::Filled(type.rank.value_or(1), type.length.value_or(-1)), 0,
                type.rank.has_value()};
  }
  for (const runtime::Step& step : plan.steps) {
    for (const Plan& region : step.regions) AddStaticTypes(region, types);
  }
}

void SetInputs(runtime::Executor& executor, std::span<const ValueType> inputs, Size size) {
  for (int index = 0; const ValueType& input : inputs) {
    Shape shape = input.shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] < 0) shape[axis] = axis == 0 ? size.first_dim : size.other_dims;
    }
    std::vector<int64_t> lod;
    for (int64_t i = 0; input.lod_level > 0 && shape.rank() > 0 && i <= size.sequences; ++i) {
      lod.push_back(CheckedMul(shape[0], i) / size.sequences);
    }
    executor.ResizeInput(index++, input.dtype, shape, lod);
  }
}

// Opens the dimensions of `seen` in which `tensor` differs.
void Merge(const Tensor& tensor, std::optional<ValueType>& seen) {
  if (!seen) seen = {tensor.dtype, tensor.shape, tensor.lod.empty() ? 0 : 1};
  Shape& shape = seen->shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape.rank() != tensor.rank() || shape[axis] != tensor.shape[axis]) shape[axis] = -1;
  }
}

// Adds the shapes at each of `sizes` that the model takes, and returns how many it takes.
int AddShapes(const Plan& plan, std::span<const ValueType> inputs, std::span<const Size> sizes,
              const Limits& limits, PlanTypes& seen) {
  const bool is_closed = std::ranges::none_of(inputs, [](const ValueType& input) {
    return input.lod_level > 0 || std::ranges::count(input.shape, -1) > 0;
  });
  ThreadPool pool(1);
  runtime::Executor executor(plan, pool, limits);
  int taken = 0;
  for (const Size size : sizes) {
    try {
      SetInputs(executor, inputs, size);
      executor.Prepare();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kUnsupported) throw;
      if (!is_closed) continue;
      Fail(ErrorCode::kInvalidInput,
           "the model does not take these shapes, so give others with --input_shape: {}",
           error.what());
    }
    ++taken;
    for (const runtime::Step& step : plan.steps) {
      for (const ir::Operand& output : step.node.outputs) {
        if (const Tensor* tensor = executor.Sized(output.value)) Merge(*tensor, seen[output.value]);
      }
    }
  }
  return taken;
}

}  // namespace

ValueTypes FindValueTypes(const Plan& plan, std::span<const ValueType> inputs,
                          const Limits& limits) {
  ValueTypes types;
  AddStaticTypes(plan, types);
  PlanTypes seen(plan.graph.values.size());
  int taken = AddShapes(plan, inputs, kBatched, limits, seen);
  if (taken == 0) taken = AddShapes(plan, inputs, kSingle, limits, seen);
  for (size_t value = 0; value < seen.size(); ++value) {
    if (!seen[value]) continue;
    // One size alone cannot tell the fixed dimensions from the open ones.
    if (taken == 1) std::ranges::fill(seen[value]->shape, -1);
    types[&plan][value] = seen[value];
  }
  return types;
}

}  // namespace oarlock::convert
