#include "lite/runtime/frame.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "lite/core/cancellation.h"
#include "lite/core/poison.h"
#include "lite/runtime/control_flow.h"
#include "lite/runtime/executor.h"

namespace oarlock::runtime {
namespace {

// A delegate's step is named after its first op, but the fault may lie with any that it replaces.
std::string DescribeStep(const Plan& plan, const Step& step) {
  std::vector<std::string_view> others;
  for (size_t i = 1; i < step.replaces.size(); ++i) {
    const ir::Node& node = plan.graph.nodes[step.replaces[i]];
    const std::string_view type = node.FileType();
    if (node.origin.op != step.node.origin.op && std::ranges::count(others, type) == 0) {
      others.push_back(type);
    }
  }
  return fmt::format("{}{}{}", ir::Describe(step.node, plan.graph.values),
                     others.empty() ? "" : ", run as one with ", fmt::join(others, ", "));
}

}  // namespace

Frame::Frame(const Plan& plan, Workspace& workspace)
    : KernelContext(workspace.limits, workspace.pool),
      plan_(plan),
      workspace_(workspace),
      values_(plan.graph.values.size()),
      steps_(plan.steps.size()) {
  tensor_table_.reserve(values_.size());
  while (tensor_table_.size() < values_.size()) tensor_table_.push_back(workspace.NewTensor());
  tensors_ = tensor_table_.data();
  const int count = static_cast<int>(steps_.size());
  for (int index = 0; index < count; ++index) {
    const Step& step = plan.steps[index];
    StepState& state = steps_[index];
    for (const Plan& region : step.regions) {
      state.regions.push_back(std::make_unique<Frame>(region, workspace));
    }
    if (step.kernel == nullptr && step.regions.empty()) {
      state.reference = ops::FindOp(step.node.type.value());
    }
    for (const auto [slot, value] : step.node.inputs) {
      BindConstant(value);
      if (state.reference != nullptr && state.reference->ReadsOnlyShapeOf(slot.value())) continue;
      state.reads.push_back(value);
      values_[value].last_read = index;
    }
    for (const ir::Operand& output : step.node.outputs) values_[output.value].last_read = index;
  }
  for (const ir::ValueId output : plan.graph.outputs) {
    BindConstant(output);
    values_[output].last_read = count;
  }
  for (const ir::ValueId input : plan.graph.inputs) {
    values_[input].timing = Timing::kPlanned;
    values_[input].is_input = true;
  }
  for (const Step& step : plan.steps) {
    for (const ir::Operand& output : step.node.outputs) {
      const int last = values_[output.value].last_read;
      if (last < count) steps_[last].last_reads.push_back(output.value);
    }
  }
}

void Frame::BindConstant(ir::ValueId value) {
  const Constant* constant = plan_.graph.ConstantOf(value);
  if (constant == nullptr) return;
  Tensor& tensor = tensor_table_[value];
  tensor.dtype = constant->dtype();
  tensor.shape = constant->shape();
  values_[value].timing = Timing::kPlanned;
  try {
    ops::CheckTensorSize(tensor.dtype, tensor.shape, limits_);
    tensor.bytes = const_cast<void*>(constant->data());  // Kernels get their inputs as const.
    values_[value].timing = Timing::kFolded;
  } catch (const Error&) {
    missing_weights_ = std::current_exception();
  }
}

Tensor& Frame::DescribeInput(size_t index, DataType dtype, const Shape& shape,
                             std::span<const int64_t> lod) {
  Tensor& tensor = tensor_table_[plan_.graph.inputs.at(index)];
  if (tensor.dtype != dtype || tensor.shape != shape || !std::ranges::equal(tensor.lod, lod)) {
    prepared_ = false;
    tensor.bytes = nullptr;
    tensor.lod.assign(lod.begin(), lod.end());
    tensor.dtype = dtype;
    tensor.shape = shape;
  }
  return tensor;
}

void* Frame::ResizeInput(size_t index, DataType dtype, const Shape& shape,
                         std::span<const int64_t> lod) {
  const int64_t size = ops::CheckTensorSize(dtype, shape, limits_);
  if (!lod.empty() && (shape.rank() == 0 || lod.front() != 0 || lod.back() != shape[0] ||
                       !std::is_sorted(lod.begin(), lod.end()))) {
    Fail(ErrorCode::kInvalidInput,
         "the LoD of the input {} must rise from 0 to the first dimension of its shape {}",
         plan_.graph.values[plan_.graph.inputs.at(index)].name, shape);
  }
  Tensor& tensor = DescribeInput(index, dtype, shape, lod);
  Buffer& buffer = values_[plan_.graph.inputs[index]].buffer;
  workspace_.Grow(buffer, size);
  return tensor.bytes = buffer.data();
}

void Frame::BorrowInput(size_t index, const Tensor& source) {
  Tensor& tensor = DescribeInput(index, source.dtype, source.shape, source.lod);
  tensor.bytes = source.bytes;
  tensor.members = source.members;
  // It may be a tensor array, whose members change while its shape stays.
  values_[plan_.graph.inputs[index]].timing =
      source.shape == Shape{0} ? Timing::kDynamic : Timing::kPlanned;
}

void Frame::Prepare() {
  if (prepared_) return;
  // Shape rules must not see the inputs' values, which the next run will change.
  std::vector<void*> input_bytes(plan_.graph.inputs.size());
  for (const ir::ValueId input : plan_.graph.inputs) {
    if (tensor_table_[input].bytes == nullptr) {
      Fail(ErrorCode::kInvalidInput, "the input {} has not been set",
           plan_.graph.values[input].name);
    }
  }
  const auto swap_inputs = [&] {
    for (size_t i = 0; i < input_bytes.size(); ++i) {
      std::swap(tensor_table_[plan_.graph.inputs[i]].bytes, input_bytes[i]);
    }
  };
  swap_inputs();
  try {
    for (int step = 0; step < static_cast<int>(steps_.size()); ++step) Size(step);
  } catch (...) {
    swap_inputs();
    throw;
  }
  swap_inputs();
  PlaceTensors();
  ++workspace_.overheads.plans;
  prepared_ = true;
}

void Frame::Size(int step) {
  const ir::Node& node = plan_.steps[step].node;
  StepState& state = steps_[step];
  state.memo.Forget();
  const auto has = [&](ops::Trait trait) {
    return state.reference != nullptr && state.reference->Has(trait);
  };
  const auto set_timing = [&](Timing timing) {
    state.timing = timing;
    for (const ir::Operand& output : node.outputs) {
      values_[output.value].timing = timing;
      values_[output.value].owner = ir::kNoValue;
      tensor_table_[output.value].bytes = nullptr;
    }
  };
  const bool shapes_known =
      state.regions.empty() && std::ranges::none_of(node.inputs, [&](ir::Operand input) {
        return values_[input.value].timing == Timing::kDynamic;
      });
  const bool values_known =
      !has(ops::kRandom) && std::ranges::all_of(state.reads, [&](ir::ValueId value) {
        return values_[value].timing == Timing::kFolded;
      });

  if (!shapes_known || (has(ops::kSizedInRun) && !values_known)) {
    set_timing(Timing::kDynamic);
    return;
  }
  set_timing(values_known ? Timing::kFolded : Timing::kPlanned);
  try {
    if (!has(ops::kSizedInRun)) Call(step, false);
  } catch (const ops::ValuesUnknown&) {
    set_timing(Timing::kDynamic);
    return;
  }
  if (values_known) Compute(step);
}

void Frame::PlaceTensors() {
  blocks_.clear();
  planned_.clear();
  input_views_.clear();
  bound_to_ = nullptr;
  for (int step = 0; step < static_cast<int>(steps_.size()); ++step) {
    StepState& state = steps_[step];
    state.only_views = state.timing == Timing::kPlanned && state.reference != nullptr &&
                       !plan_.steps[step].node.outputs.empty();
    if (state.timing != Timing::kPlanned) continue;
    for (const ir::Operand& output : plan_.steps[step].node.outputs) {
      ValueState& value = values_[output.value];
      value.block = -1;
      if (value.owner == ir::kNoValue) {
        state.only_views = false;
        value.block = static_cast<int>(blocks_.size());
        blocks_.push_back({tensor_table_[output.value].byte_size(), step, value.last_read});
      } else if (const ValueState& owner = values_[value.owner];
                 owner.timing == Timing::kPlanned && owner.block >= 0) {
        blocks_[owner.block].last = std::max(blocks_[owner.block].last, value.last_read);
      }
      const bool of_input = value.owner != ir::kNoValue && values_[value.owner].is_input;
      (of_input ? input_views_ : planned_).push_back(output.value);
    }
  }
  arena_bytes_ = planner_.Place(blocks_);
}

void Frame::BindTensors() {
  workspace_.Grow(arena_, arena_bytes_);
  for (const ir::ValueId id : input_views_) {
    tensor_table_[id].bytes = tensor_table_[values_[id].owner].bytes;
  }
  if (std::exchange(bound_to_, arena_.data()) == arena_.data()) return;
  for (const ir::ValueId id : planned_) {
    const ValueState& value = values_[id];
    tensor_table_[id].bytes = value.block >= 0 ? arena_.data() + blocks_[value.block].offset
                                               : tensor_table_[value.owner].bytes;
  }
}

void Frame::Run() {
  if (missing_weights_) std::rethrow_exception(missing_weights_);
  Prepare();
  BindTensors();
  for (int step = 0; step < static_cast<int>(steps_.size()); ++step) {
    const StepState& state = steps_[step];
    const bool idle = state.only_views && workspace_.observer == nullptr;
    if (state.timing != Timing::kFolded && !idle) Compute(step);
    for (const ir::ValueId id : state.last_reads) {
      if (values_[id].timing == Timing::kDynamic) workspace_.GiveBack(values_[id].buffer);
    }
  }
}

void Frame::Compute(int step) {
  Observer* observer = workspace_.observer;
  if (observer != nullptr) observer->Before(plan_, plan_.steps[step]);
  Call(step, true);
  FailIfStopped();
  if (observer != nullptr) observer->After(plan_, plan_.steps[step], tensor_table_);
}

void Frame::Call(int index, bool computing) {
  const Step& step = plan_.steps[index];
  StepState& state = steps_[index];
  node_ = memo_node_ = &step.node;
  memo_ = &state.memo;
  memo_->Rewind();
  state_ = &state.kernel_state;
  computing_ = computing;
  unwanted_used_ = 0;
  workspace_.ResetScratch();
  for (const ir::Operand& output : step.node.outputs) values_[output.value].declared = false;
  slack_ = state.reference != nullptr ? 0 : Buffer::kSlack;
  const auto open = [&](const StepState* closed) {
    node_ = &step.node;  // An Error inside AsNode() leaves another.
    Fence(*closed, false);
  };
  const bool fenced = kCanPoison && computing;
  const std::unique_ptr<const StepState, decltype(open)> fence(fenced ? &state : nullptr, open);
  if (fenced) Fence(state, true);
  try {
    if (step.kernel != nullptr) {
      step.kernel->Run(*this);
    } else if (state.reference != nullptr) {
      state.reference->kernel(*this);
    } else {
      RunControlFlow(*this, state.regions, workspace_);
    }
    for (const auto [slot, value] : step.node.outputs) {
      if (!values_[value].declared) {
        Fail(ErrorCode::kInvalidModel, "it has more {} outputs than it makes", slot.value());
      }
    }
  } catch (const Error& error) {
    FailIn(step, error);
  }
}

// While the fence is closed, the sanitizer reports a kernel that strays from its operands.
void Frame::Fence(const StepState& state, bool closed) {
  SetPoisoned(arena_, closed);
  for (const ir::Operand& output : node_->outputs)
    SetPoisoned(values_[output.value].buffer, closed);
  for (const ir::ValueId value : state.reads) SetPoisoned(values_[value].buffer, closed);
  for (const ir::ValueId value : state.reads) {
    const Tensor& tensor = tensor_table_[value];
    SetPoisoned(tensor.bytes, tensor.byte_size() + slack_, false);
  }
}

void* Frame::ScratchBytes(int64_t size) {
  auto* bytes = static_cast<std::byte*>(workspace_.Scratch(size));
  SetPoisoned(bytes + size + slack_, Buffer::kSlack - slack_, true);
  return bytes;
}

void Frame::FailIn(const Step& step, const Error& error) const {
  constexpr size_t kMostShown = 6;
  std::string inputs;
  for (size_t i = 0; i < std::min(step.node.inputs.size(), kMostShown); ++i) {
    const auto [slot, value] = step.node.inputs[i];
    Shape shape = tensor_table_[value].shape;
    if (plan_.graph.values[value].channels_last) shape = ChannelsFirst(shape);
    inputs += fmt::format("{} {} {} {}", i == 0 ? "; it was given" : ",", slot.value(),
                          tensor_table_[value].dtype, shape);
  }
  Fail(error.code(), "{}: {}{}", DescribeStep(plan_, step), error.what(),
       step.regions.empty() ? inputs : "");
}

Tensor& Frame::Declare(ir::ValueId value, DataType dtype, const Shape& shape) {
  if (value == ir::kNoValue && unwanted_used_ == unwanted_outputs_.size()) {
    unwanted_outputs_.push_back(workspace_.NewTensor());
  }
  Tensor& tensor =
      value == ir::kNoValue ? unwanted_outputs_[unwanted_used_++] : tensor_table_[value];
  if (value != ir::kNoValue) values_[value].declared = true;
  tensor.dtype = dtype;
  tensor.shape = shape;
  tensor.members.clear();
  tensor.lod.clear();
  for (const ir::Operand& input : node_->inputs) {
    const auto& lod = tensor_table_[input.value].lod;
    if (!lod.empty() && shape.rank() > 0 && lod.back() == shape[0]) {
      tensor.lod = lod;
      break;
    }
  }
  return tensor;
}

Tensor& Frame::Output(ops::Name slot, DataType dtype, const Shape& shape, int64_t index) {
  const auto operands = OutputOperands(slot);
  const ir::ValueId value = index < std::ssize(operands) ? operands[index].value : ir::kNoValue;
  if (computing_ && value != ir::kNoValue && values_[value].timing == Timing::kPlanned) {
    // The arena was laid out for the shape that the kernel gave then, which has been checked.
    const Tensor& planned = tensor_table_[value];
    if (planned.dtype != dtype || planned.shape != shape) {
      Fail(ErrorCode::kUnsupported, "an output was planned as {} but is {}", planned.shape, shape);
    }
    if (kCanPoison) SetPoisoned(planned.bytes, planned.byte_size() + slack_, false);
    return Declare(value, dtype, shape);
  }
  const int64_t size = ops::CheckTensorSize(dtype, shape, limits_);
  Tensor& tensor = Declare(value, dtype, shape);
  if (!computing_) {
    tensor.bytes = nullptr;
  } else if (value == ir::kNoValue) {
    tensor.bytes = ScratchBytes(size);
  } else {
    ValueState& state = values_[value];
    if (state.timing == Timing::kDynamic) workspace_.Borrow(state.buffer, size);
    workspace_.Grow(state.buffer, size);
    tensor.bytes = state.buffer.data();
    SetPoisoned(state.buffer, true);
  }
  if (computing_) SetPoisoned(tensor.bytes, size + slack_, false);
  return tensor;
}

Tensor& Frame::OutputView(ops::Name slot, const Tensor& source, const Shape& shape) {
  ops::Require(ops::CheckTensorSize(source.dtype, shape, limits_) == source.byte_size(),
               "the shape {} cannot become {}", source.shape, shape);
  Tensor& tensor = Output(slot, source.dtype, shape, 0);
  const auto operands = OutputOperands(slot);
  const ir::ValueId value = operands.empty() ? ir::kNoValue : operands[0].value;
  if (computing_) {
    if (tensor.bytes != source.bytes) std::memcpy(tensor.bytes, source.bytes, source.byte_size());
  } else if (value != ir::kNoValue && values_[value].timing == Timing::kPlanned) {
    const auto id = static_cast<ir::ValueId>(&source - tensor_table_.data());
    values_[value].owner = values_[id].owner != ir::kNoValue ? values_[id].owner : id;
  }
  return tensor;
}

void Frame::Shrink() {
  prepared_ = false;
  arena_bytes_ = 0;
  workspace_.Release(arena_);
  for (size_t id = 0; id < values_.size(); ++id) {
    Tensor& tensor = tensor_table_[id];
    Buffer& buffer = values_[id].buffer;
    tensor.members.clear();
    if (!values_[id].is_input) {
      workspace_.Release(buffer);
    } else if (tensor.bytes != nullptr && tensor.bytes == buffer.data()) {
      workspace_.Fit(buffer, tensor.byte_size());
      tensor.bytes = buffer.data();
    }
  }
  for (StepState& state : steps_) {
    for (const std::unique_ptr<Frame>& region : state.regions) region->Shrink();
    if (!state.regions.empty()) ReleaseLoopVariables(state.kernel_state.get(), workspace_);
  }
}

bool Frame::IsPassedThrough(size_t output) const {
  const ValueState& value = values_[plan_.graph.outputs.at(output)];
  return value.is_input || (value.owner != ir::kNoValue && values_[value.owner].is_input);
}

const Tensor* Frame::Sized(ir::ValueId value) const {
  return values_.at(value).timing == Timing::kDynamic ? nullptr : &tensor_table_[value];
}

}  // namespace oarlock::runtime
