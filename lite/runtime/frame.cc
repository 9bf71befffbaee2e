#include "lite/runtime/frame.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "lite/core/cancellation.h"
#include "lite/core/poison.h"
#include "lite/runtime/control_flow.h"
#include "lite/runtime/executor.h"
#include "model_parser/base/text.h"

namespace oarlock::runtime {
namespace {

// A variable may start undefined or hold a whole prompt, and then keep one shape. A region's input
// that gets more shapes than that in one run is not planned for.
constexpr int kMostShapesInRun = 2;

// A smaller table is read whole, which spares the runs all calls to the system.
constexpr int64_t kLeastBytesInParts = 1 << 20;

bool HasLayout(const Tensor& tensor, DataType dtype, const Shape& shape,
               std::span<const int64_t> lod) {
  return tensor.dtype == dtype && tensor.shape == shape && std::ranges::equal(tensor.lod, lod);
}

// A delegate's step is named after its first op, but the fault may lie with any that it replaces.
std::string DescribeStep(const Plan& plan, const Step& step) {
  std::vector<std::string> others;
  for (size_t i = 1; i < step.replaces.size(); ++i) {
    const ir::Node& node = plan.graph.nodes[step.replaces[i]];
    const std::string_view type = node.FileType();
    if (node.origin.op != step.node.origin.op && std::ranges::count(others, type) == 0) {
      others.emplace_back(type);
    }
  }
  return fmt::format("{}{}{}", ir::Describe(step.node, plan.graph.values),
                     others.empty() ? "" : ", run as one with ", Join(others));
}

}  // namespace

Frame::Frame(const Plan& plan, Workspace& workspace, bool is_region, const ir::LoopInputs& loop)
    : KernelContext(workspace.limits, workspace.pool),
      plan_(plan),
      workspace_(workspace),
      is_region_(is_region),
      values_(plan.graph.values.size()),
      inputs_(plan.graph.inputs.size()),
      steps_(plan.steps.size()),
      hidden_inputs_(plan.graph.inputs.size()) {
  tensor_table_.reserve(values_.size());
  while (tensor_table_.size() < values_.size()) tensor_table_.push_back(workspace.NewTensor());
  tensors_ = tensor_table_.data();
  while (is_region && results_.size() < plan.graph.outputs.size()) {
    results_.push_back({workspace.NewTensor()});
  }
  FindReads();
  std::vector<bool> is_invariant = ir::InvariantSources(plan.graph, loop);
  if (loop) FindInvariants(is_invariant);
  for (ir::ValueId id = 0; id < std::ssize(values_); ++id) {
    const int last = values_[id].last_read;
    if (last >= 0 && last < std::ssize(steps_) && plan.graph.ConstantOf(id) == nullptr) {
      steps_[last].last_reads.push_back(id);
    }
  }
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Step& step = plan.steps[index];
    for (const Plan& region : step.regions) {
      steps_[index].regions.push_back(std::make_unique<Frame>(
          region, workspace, true, ir::LoopInputsOf(step.node, loop, is_invariant)));
      regions_.push_back(steps_[index].regions.back().get());
    }
  }
}

void Frame::FindReads() {
  const int count = static_cast<int>(steps_.size());
  std::vector<bool> is_used(values_.size());
  for (int index = 0; index < count; ++index) {
    const Step& step = plan_.steps[index];
    StepState& state = steps_[index];
    if (step.kernel == nullptr && step.regions.empty()) {
      state.reference = ops::FindOp(step.node.type.value());
    }
    const ops::OpDef* op = state.reference;
    for (const auto [slot, value] : step.node.inputs) {
      // An `if` or a `while` is never planned, so it does not mind a new shape.
      if (step.regions.empty()) is_used[value] = true;
      const bool only_shape = op != nullptr && op->ReadsOnlyShapeOf(slot.value());
      BindConstant(value, only_shape || (op != nullptr && op->Has(ops::kReadsInParts) &&
                                         slot.value() == op->FirstInput()));
      if (only_shape) continue;
      state.reads.push_back(value);
      values_[value].last_read = index;
    }
    for (const ir::Operand& output : step.node.outputs) values_[output.value].last_read = index;
  }
  for (const ir::ValueId output : plan_.graph.outputs) {
    BindConstant(output, false);
    values_[output].last_read = count;
  }
  for (size_t index = 0; const ir::ValueId input : plan_.graph.inputs) {
    values_[input].timing = Timing::kPlanned;
    values_[input].is_input = values_[input].moves = true;
    inputs_[index++].varies = !is_used[input];
  }
}

void Frame::FindInvariants(std::vector<bool>& is_invariant) {
  const auto keep = [&](ir::ValueId id) {
    ValueState& value = values_[id];
    if (!is_invariant[id] || value.is_kept || plan_.graph.ConstantOf(id) != nullptr) return;
    value.is_kept = true;
    value.last_read = static_cast<int>(steps_.size());
    kept_.push_back(id);
  };
  const auto is_deterministic = [&](int node) {
    return ir::IsDeterministic(plan_.graph.nodes[node]);
  };
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Step& step = plan_.steps[index];
    StepState& state = steps_[index];
    state.is_invariant = std::ranges::all_of(step.replaces, is_deterministic) &&
                         ir::SpreadInvariance(step.node, is_invariant);
    if (!state.is_invariant) std::ranges::for_each(state.reads, keep);
  }
  // A new plan in mid-loop computes everything again, from the inputs.
  std::ranges::for_each(plan_.graph.inputs, keep);
  std::ranges::for_each(plan_.graph.outputs, keep);
}

void Frame::BindConstant(ir::ValueId value, bool in_parts) {
  const Constant* constant = plan_.graph.ConstantOf(value);
  if (constant == nullptr) return;
  Tensor& tensor = tensor_table_[value];
  tensor.dtype = constant->dtype();
  tensor.shape = constant->shape();
  values_[value].timing = Timing::kPlanned;
  values_[value].is_lent = true;
  try {
    const int64_t size = ops::CheckTensorSize(tensor.dtype, tensor.shape, limits_);
    if (!in_parts || size < kLeastBytesInParts || !constant->has_cheap_parts()) {
      tensor.bytes = const_cast<void*>(constant->data());  // Kernels get their inputs as const.
    }
    values_[value].timing = Timing::kFolded;
  } catch (const Error&) {
    missing_weights_ = std::current_exception();
  }
}

const void* Frame::InputPart(const Tensor& input, int64_t first, int64_t count) {
  if (input.bytes != nullptr) return OpContext::InputPart(input, first, count);
  const auto size = static_cast<int64_t>(SizeOf(input.dtype));
  return plan_.graph.ConstantOf(IdOf(input))->Part(first * size, count * size);
}

Tensor& Frame::DeclareInput(size_t index, DataType dtype, const Shape& shape,
                            std::span<const int64_t> lod) {
  ops::CheckTensorSize(dtype, shape, limits_);
  if (!lod.empty() && (shape.rank() == 0 || lod.front() != 0 || lod.back() != shape[0] ||
                       !std::is_sorted(lod.begin(), lod.end()))) {
    Fail(ErrorCode::kInvalidInput,
         "the LoD of the input {} must rise from 0 to the first dimension of its shape {}",
         plan_.graph.values[plan_.graph.inputs.at(index)].name, shape);
  }
  Tensor& tensor = tensor_table_[plan_.graph.inputs.at(index)];
  if (!HasLayout(tensor, dtype, shape, lod)) {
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
  Tensor& tensor = DeclareInput(index, dtype, shape, lod);
  Buffer& buffer = values_[plan_.graph.inputs[index]].buffer;
  workspace_.Grow(buffer, tensor.byte_size());
  return tensor.bytes = buffer.data();
}

void Frame::Bind(size_t index, const Tensor& source, Lease lease) {
  const ir::ValueId id = plan_.graph.inputs[index];
  Tensor& tensor = tensor_table_[id];
  InputState& input = inputs_[index];
  if (!input.varies && !HasLayout(tensor, source.dtype, source.shape, source.lod)) {
    prepared_ = false;
    if (std::exchange(input.counted_in, workspace_.runs) != workspace_.runs) input.changes = 0;
    input.varies = ++input.changes > kMostShapesInRun;
  }
  tensor = source;
  ValueState& value = values_[id];
  // It may be a tensor array, whose members change while its shape stays.
  const bool may_be_array = source.rank() == 1 && source.shape[0] == 0;
  value.timing = input.varies || may_be_array ? Timing::kDynamic : Timing::kPlanned;
  value.is_lent = !lease;
  value.lease = std::move(lease);
  if (value.last_read < 0) Drop(id);
}

void Frame::Prepare() {
  if (prepared_) return;
  for (const ir::ValueId input : plan_.graph.inputs) {
    if (tensor_table_[input].bytes == nullptr) {
      Fail(ErrorCode::kInvalidInput, "the input {} has not been set",
           plan_.graph.values[input].name);
    }
  }
  ForgetInvariants();
  // Shape rules must not see the inputs' values, which the next run will change.
  const auto swap_inputs = [&] {
    for (size_t i = 0; i < hidden_inputs_.size(); ++i) {
      std::swap(tensor_table_[plan_.graph.inputs[i]].bytes, hidden_inputs_[i]);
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
      ValueState& value = values_[output.value];
      value.timing = timing;
      value.moves = value.is_lent = false;
      value.viewed = value.owner = value.updated = ir::kNoValue;
      value.lease = {};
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
  fixed_.clear();
  bound_to_ = nullptr;
  // What outlasts a region's run cannot lie in its arena.
  const auto take_out = [&](ir::ValueId id) {
    ValueState& value = values_[values_[id].owner != ir::kNoValue ? values_[id].owner : id];
    if (value.timing == Timing::kPlanned) value.moves = true;
  };
  if (is_region_) std::ranges::for_each(plan_.graph.outputs, take_out);
  std::ranges::for_each(kept_, take_out);
  for (int step = 0; step < static_cast<int>(steps_.size()); ++step) {
    StepState& state = steps_[step];
    state.only_views = state.timing == Timing::kPlanned && state.reference != nullptr &&
                       !plan_.steps[step].node.outputs.empty();
    if (state.timing != Timing::kPlanned) continue;
    for (const ir::Operand& output : plan_.steps[step].node.outputs) {
      ValueState& value = values_[output.value];
      value.block = -1;
      if (value.owner == ir::kNoValue) state.only_views = false;
      const ir::ValueId source = value.viewed != ir::kNoValue ? value.viewed : value.updated;
      if (source != ir::kNoValue && values_[source].moves) value.moves = true;
      if (value.moves || IsOnDevice(output.value)) continue;
      if (value.owner == ir::kNoValue) {
        value.block = static_cast<int>(blocks_.size());
        blocks_.push_back({tensor_table_[output.value].byte_size(), step, value.last_read});
      } else if (const ValueState& owner = values_[value.owner];
                 owner.timing == Timing::kPlanned && owner.block >= 0) {
        blocks_[owner.block].last = std::max(blocks_[owner.block].last, value.last_read);
      }
      fixed_.push_back(output.value);
    }
  }
  arena_bytes_ = planner_.Place(blocks_);
}

void Frame::BindTensors() {
  workspace_.Grow(arena_, arena_bytes_);
  if (std::exchange(bound_to_, arena_.data()) == arena_.data()) return;
  for (const ir::ValueId id : fixed_) {
    const ValueState& value = values_[id];
    tensor_table_[id].bytes = value.block >= 0 ? arena_.data() + blocks_[value.block].offset
                                               : tensor_table_[value.owner].bytes;
  }
}

void Frame::Run() {
  for (const ir::ValueId output : plan_.graph.outputs) Drop(output);
  try {
    RunSteps();
  } catch (...) {
    DropAll();
    throw;
  }
}

void Frame::RunRegion() {
  RunSteps();
  has_invariants_ = true;
  for (size_t index = 0; const ir::ValueId id : plan_.graph.outputs) {
    Handover& result = results_[index++];
    result.tensor = tensor_table_[id];
    result.lease = values_[id].lease;
    if (!result.lease && !values_[id].is_lent) CopyToLease(result);
  }
  for (const ir::ValueId id : plan_.graph.outputs) {
    if (!values_[id].is_kept) Drop(id);
  }
}

void Frame::RunSteps() {
  if (missing_weights_) std::rethrow_exception(missing_weights_);
  Prepare();
  BindTensors();
  for (step_ = 0; step_ < static_cast<int>(steps_.size()); ++step_) {
    const StepState& state = steps_[step_];
    if (state.timing == Timing::kFolded || (state.is_invariant && has_invariants_)) continue;
    if (!state.only_views || workspace_.observer != nullptr) {
      Compute(step_);
    } else {
      for (const auto [slot, id] : plan_.steps[step_].node.outputs) {
        if (values_[id].moves) Share(id, values_[id].viewed);
      }
    }
    DropLastReads();
  }
}

void Frame::Share(ir::ValueId view, ir::ValueId source) {
  tensor_table_[view].bytes = tensor_table_[source].bytes;
  values_[view].lease = values_[source].lease;
  values_[view].is_lent = values_[source].is_lent;
}

void Frame::CopyToLease(Handover& result) {
  const int64_t size = result.tensor.byte_size();
  result.lease = workspace_.Borrow(size);
  result.tensor.bytes = std::memcpy(result.lease.buffer().data(), result.tensor.bytes, size);
  workspace_.overheads.copied_bytes += size;
}

void Frame::Adopt(std::span<Handover> results) {
  for (size_t index = 0; const auto [slot, id] : OutputOperands("Out")) {
    Handover& result = results[index++];
    // Memory that the region was lent may be this frame's arena, which later steps will overwrite.
    const auto is_lent_here_too = [&](ir::Operand input) {
      return values_[input.value].is_lent &&
             tensor_table_[input.value].bytes == result.tensor.bytes;
    };
    if (!result.lease && !(is_region_ && std::ranges::any_of(node_->inputs, is_lent_here_too))) {
      CopyToLease(result);
    }
    ValueState& value = values_[id];
    tensor_table_[id] = result.tensor;
    value.declared = true;
    value.is_lent = !result.lease;
    value.lease = result.lease;
    result.Drop();
  }
}

void Frame::Drop(ir::ValueId value) {
  if (values_[value].timing == Timing::kFolded) return;
  values_[value].lease = {};
  tensor_table_[value].members.clear();
}

void Frame::DropLastReads() {
  for (const ir::ValueId id : steps_[step_].last_reads) Drop(id);
}

void Frame::ForgetInvariants() {
  has_invariants_ = false;
  for (const ir::ValueId id : kept_) {
    if (!values_[id].is_input) Drop(id);
  }
  for (Frame* region : regions_) region->LeaveLoop();
}

void Frame::LeaveLoop() {
  ForgetInvariants();
  for (const ir::ValueId input : plan_.graph.inputs) Drop(input);
}

void Frame::DropAll() {
  has_invariants_ = false;
  for (ir::ValueId id = 0; id < std::ssize(values_); ++id) Drop(id);
  for (Handover& result : results_) result.Drop();
  for (Frame* region : regions_) region->DropAll();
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
      RunControlFlow(*this, *this, state.regions, workspace_);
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
  const auto fence = [&](ir::ValueId id) {
    const ValueState& value = values_[id];
    SetPoisoned(value.lease ? value.lease.buffer() : value.buffer, closed);
  };
  for (const ir::Operand& output : node_->outputs) fence(output.value);
  std::ranges::for_each(state.reads, fence);
  for (const ir::ValueId value : state.reads) {
    const Tensor& tensor = tensor_table_[value];
    // An input that was handed on may have no memory any more.
    const bool is_gone = !closed && !values_[value].lease;
    if (tensor.bytes == nullptr || is_gone) continue;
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
  InheritLod(tensor);
  return tensor;
}

ir::ValueId Frame::OutputId(ops::Name slot, int64_t index) const {
  const auto operands = OutputOperands(slot);
  return index < std::ssize(operands) ? operands[index].value : ir::kNoValue;
}

Tensor& Frame::Output(ops::Name slot, DataType dtype, const Shape& shape, int64_t index) {
  const ir::ValueId value = OutputId(slot, index);
  if (IsOnDevice(value)) return Declare(value, dtype, shape);
  const bool is_planned =
      computing_ && value != ir::kNoValue && values_[value].timing == Timing::kPlanned;
  if (is_planned) {
    // The plan was made for the shape that the kernel gave then, which has been checked.
    const Tensor& planned = tensor_table_[value];
    if (planned.dtype != dtype || planned.shape != shape) {
      Fail(ErrorCode::kUnsupported, "an output was planned as {} but is {}", planned.shape, shape);
    }
    if (!values_[value].moves) {
      if (kCanPoison) SetPoisoned(planned.bytes, planned.byte_size() + slack_, false);
      return Declare(value, dtype, shape);
    }
  }
  const int64_t size =
      is_planned ? tensor_table_[value].byte_size() : ops::CheckTensorSize(dtype, shape, limits_);
  Tensor& tensor = Declare(value, dtype, shape);
  if (!computing_) {
    tensor.bytes = nullptr;
  } else if (value == ir::kNoValue) {
    tensor.bytes = ScratchBytes(size);
  } else {
    ValueState& state = values_[value];
    if (state.timing == Timing::kFolded) {
      workspace_.Grow(state.buffer, size);
    } else if (!state.lease.MayWrite(size)) {
      state.lease = workspace_.Borrow(size);
    }
    state.is_lent = false;
    const Buffer& buffer = state.lease ? state.lease.buffer() : state.buffer;
    tensor.bytes = buffer.data();
    SetPoisoned(buffer, true);
  }
  if (computing_) SetPoisoned(tensor.bytes, size + slack_, false);
  return tensor;
}

Tensor& Frame::OutputView(ops::Name slot, const Tensor& source, const Shape& shape) {
  const int64_t size = ops::CheckTensorSize(source.dtype, shape, limits_);
  ops::Require(size == source.byte_size(), "the shape {} cannot become {}", source.shape, shape);
  const ir::ValueId id = OutputId(slot, 0);
  if (id == ir::kNoValue) return Output(slot, source.dtype, shape, 0);
  ValueState& value = values_[id];
  const ValueState& viewed = values_[IdOf(source)];
  // No plan says how long a dynamic view needs its memory, so that must be leased or lent.
  const bool shares = value.timing == Timing::kDynamic
                          ? viewed.lease || (is_region_ && viewed.is_lent)
                          : value.moves;
  if (computing_ && shares) {
    Share(id, IdOf(source));
    return Declare(id, source.dtype, shape);
  }
  Tensor& tensor = Output(slot, source.dtype, shape, 0);
  if (computing_ && tensor.bytes != source.bytes) {
    std::memcpy(tensor.bytes, source.bytes, size);
    workspace_.overheads.copied_bytes += size;
  } else if (!computing_ && value.timing == Timing::kPlanned) {
    value.viewed = IdOf(source);
    value.owner = viewed.owner != ir::kNoValue ? viewed.owner : value.viewed;
  }
  return tensor;
}

Tensor& Frame::OutputOver(ops::Name slot, const Tensor& source, const Shape& shape) {
  const ir::ValueId id = OutputId(slot, 0);
  if (id == ir::kNoValue || values_[id].timing == Timing::kFolded) {
    return OpContext::OutputOver(slot, source, shape);
  }
  ValueState& value = values_[id];
  const ir::ValueId old = IdOf(source);
  if (!computing_ && is_region_) value.updated = old;
  const bool ends_here = computing_ && values_[old].last_read == step_ &&
                         std::ranges::count(steps_[step_].reads, old) == 1;
  if (ends_here && (value.moves || value.timing == Timing::kDynamic)) {
    const int64_t size = ByteSize(source.dtype, shape);
    workspace_.largest_request = std::max(workspace_.largest_request, size);
    if (values_[old].lease.MayWrite(size)) value.lease = std::move(values_[old].lease);
  }
  Tensor& tensor = OpContext::OutputOver(slot, source, shape);
  if (ends_here && values_[old].timing != Timing::kFolded) tensor_table_[old].members.clear();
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
    values_[id].lease = {};
    if (values_[id].is_input && tensor.bytes != nullptr && tensor.bytes == buffer.data()) {
      workspace_.Fit(buffer, tensor.byte_size());
      tensor.bytes = buffer.data();
    } else {
      workspace_.Release(buffer);
    }
  }
  for (Frame* region : regions_) region->Shrink();
}

bool Frame::IsPassedThrough(size_t output) const {
  const ValueState& value = values_[plan_.graph.outputs.at(output)];
  return value.is_input || (value.owner != ir::kNoValue && values_[value.owner].is_input);
}

const Tensor* Frame::Sized(ir::ValueId value) const {
  return values_.at(value).timing == Timing::kDynamic ? nullptr : &tensor_table_[value];
}

}  // namespace oarlock::runtime
