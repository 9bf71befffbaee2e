#include "lite/delegates/vulkan/steps.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "lite/delegates/vulkan/device/recording.h"
#include "lite/delegates/vulkan/lowering/lowering.h"
#include "lite/delegates/vulkan/lowering/rules.h"
#include "lite/ops/common/elements.h"
#include "lite/runtime/executor.h"

namespace oarlock::vulkan {
namespace {

// What the steps of a partition share with those of all other sessions.
struct Piece {
  explicit Piece(const Settings& given) : settings(given), weights(given.pipelines->device()) {}

  Settings settings;
  // The partition alone. Its first inputs are uploaded, and its first outputs downloaded. Of the
  // others the host knows the elements, or only the shapes matter.
  ir::Graph graph;
  size_t uploads = 0;
  size_t downloads = 0;
  std::vector<int> nodes;  // Their indices in the plan's graph.
  mutable WeightStore weights;
};

// What they share in one session.
struct PieceState : runtime::KernelState {
  // Memory is taken only for a run, so that sizing a model needs no device.
  Recording& RecordingFor(const Piece& piece) {
    piece.settings.pipelines->device().RequireUsable();
    if (!recording) recording.emplace(*piece.settings.pipelines);
    return *recording;
  }

  std::optional<ShapeTrace> trace;
  std::optional<Recording> recording;
  // The names of the kernels in a profile. A graph's own names may not be added to during a run.
  ir::Context names;
};

int64_t StagedBytes(const Tensor& tensor) {
  return Aligned(tensor.size() * int64_t{sizeof(float)});
}

Tensor& OutputLike(runtime::KernelContext& op, const Tensor& model, int64_t index) {
  Tensor& out = op.Output("Out", model.dtype, model.shape, index);
  out.lod.assign(model.lod.begin(), model.lod.end());
  return out;
}

// One core cannot copy as fast as the bus to the device takes the bytes.
void Convert(runtime::KernelContext& op, DataType from, const void* source, DataType to,
             void* destination, int64_t count) {
  constexpr int64_t kTaskElements = 64 << 10;
  op.pool().For(DivideUp(count, kTaskElements), [&](int64_t task, int /*thread*/) {
    const int64_t first = task * kTaskElements;
    ops::ConvertElements(from, static_cast<const std::byte*>(source) + first * SizeOf(from), to,
                         static_cast<std::byte*>(destination) + first * SizeOf(to),
                         std::min(kTaskElements, count - first));
  });
}

void Upload(runtime::KernelContext& op, const Piece& piece, PieceState& state) {
  int64_t size = 0;
  for (int64_t index = 0; const Tensor& input : op.Inputs("X")) {
    size += StagedBytes(OutputLike(op, input, index++));
  }
  if (!op.computing()) return;
  std::byte* staged = state.RecordingFor(piece).StageInputs(size);
  for (const Tensor& input : op.Inputs("X")) {
    Convert(op, input.dtype, input.bytes, DataType::kFloat32, staged, input.size());
    staged += StagedBytes(input);
  }
}

void Download(runtime::KernelContext& op, const Piece& piece, PieceState& state) {
  int64_t staged = 0;
  for (int64_t index = 0; const Tensor& result : op.Inputs("X")) {
    const Tensor& out = OutputLike(op, result, index++);
    if (!op.computing() || out.size() == 0) continue;
    Convert(op, DataType::kFloat32, state.RecordingFor(piece).outputs() + staged, out.dtype,
            out.bytes, out.size());
    staged += StagedBytes(out);
  }
}

void Report(runtime::Observer& observer, const Piece& piece, PieceState& state) {
  const std::vector<double> times = state.recording->Milliseconds();
  std::vector<runtime::DeviceCall> calls;
  for (const Dispatch& dispatch : state.recording->dispatches()) {
    runtime::Step step{.delegate = "vulkan"};
    step.node.type = state.names.Str(fmt::format("vulkan.{}", dispatch.name));
    for (const int node : dispatch.nodes) step.replaces.push_back(piece.nodes[node]);
    calls.push_back({std::move(step), dispatch.input_shapes, dispatch.shape, times[calls.size()]});
  }
  observer.OnDevice(calls);
}

void Submit(runtime::KernelContext& op, const Piece& piece, PieceState& state) {
  if (!state.trace || !state.trace->Holds(op.Inputs("X"))) {
    if (state.recording) state.recording->Forget();
    state.trace.emplace(piece.graph, op.Inputs("X"), op.limits());
  }
  ShapeTrace& trace = *state.trace;
  for (size_t index = 0; index < piece.graph.outputs.size(); ++index) {
    const Tensor& traced = trace[piece.graph.outputs[index]];
    const Tensor& out = OutputLike(op, traced, static_cast<int64_t>(index));
    if (op.computing() && index >= piece.downloads) {
      std::memcpy(out.bytes, traced.bytes, out.byte_size());
    }
  }
  if (!op.computing() || piece.downloads == 0) return;

  Recording& recording = state.RecordingFor(piece);
  const bool is_timed = op.observer() != nullptr;
  if (!recording.IsRecorded(is_timed)) {
    const Pipelines& pipelines = *piece.settings.pipelines;
    Target target{pipelines.halves(), pipelines.device().adapter().units, pipelines.tiles()};
    if (piece.settings.adjust_target) piece.settings.adjust_target(target);
    Program program = Lower(piece.graph, piece.uploads, piece.downloads, trace, target);
    if (piece.settings.on_program) piece.settings.on_program(program);
    recording.Record(std::move(program), piece.weights, op.limits().max_arena_bytes, is_timed);
  }
  recording.Run();
  if (is_timed) Report(*op.observer(), piece, state);
}

class PieceKernel final : public runtime::Kernel {
 public:
  using Function = void (*)(runtime::KernelContext&, const Piece&, PieceState&);

  PieceKernel(std::shared_ptr<const Piece> piece, Function function)
      : piece_(std::move(piece)), function_(function) {}

  void Run(runtime::KernelContext& op) const override {
    function_(op, *piece_, op.SharedState<PieceState>(piece_.get()));
  }

 private:
  std::shared_ptr<const Piece> piece_;
  Function function_;
};

// Copies the nodes into a graph that has only their values.
ir::Graph Extract(const ir::Graph& graph, const runtime::Partition& partition) {
  ir::Graph piece{graph.context};
  std::unordered_map<ir::ValueId, ir::ValueId> ids;
  const auto renumbered = [&](ir::ValueId id) {
    const auto [found, is_new] = ids.try_emplace(id, std::ssize(piece.values));
    if (is_new) piece.values.push_back(graph.values[id]);
    return found->second;
  };
  for (const int index : partition.nodes) {
    ir::Node& node = piece.nodes.emplace_back(graph.nodes[index]);
    for (ir::Operand& input : node.inputs) input.value = renumbered(input.value);
    for (ir::Operand& output : node.outputs) output.value = renumbered(output.value);
  }
  for (const ir::ValueId id : partition.inputs) piece.inputs.push_back(renumbered(id));
  for (const ir::ValueId id : partition.outputs) piece.outputs.push_back(renumbered(id));
  return piece;
}

// Moves the values that pass the test to the front, and returns how many they are.
template <typename Test>
size_t MoveToFront(std::vector<ir::ValueId>& values, const Test& test) {
  return std::ranges::stable_partition(values, test).begin() - values.begin();
}

}  // namespace

void AddSteps(ir::Graph& graph, const runtime::Partition& partition, const Settings& settings,
              std::vector<runtime::Step>& steps) {
  std::vector<bool> is_read(graph.values.size());
  for (const int index : partition.nodes) {
    for (const ir::Operand& input : graph.nodes[index].inputs) {
      if (ReadsElements(graph.nodes[index], input)) is_read[input.value] = true;
    }
  }
  const auto is_computed = [&](ir::ValueId id) { return !IsKnown(graph.values[id]); };
  const auto piece = std::make_shared<Piece>(settings);
  runtime::Partition sorted = partition;
  std::erase_if(sorted.inputs, [&](ir::ValueId id) { return graph.ConstantOf(id) != nullptr; });
  piece->uploads =
      MoveToFront(sorted.inputs, [&](ir::ValueId id) { return is_read[id] && is_computed(id); });
  piece->downloads = MoveToFront(sorted.outputs, is_computed);
  piece->graph = Extract(graph, sorted);
  piece->nodes = partition.nodes;

  const auto make_step = [&](std::string_view type, PieceKernel::Function function) {
    runtime::Step step{.kernel = std::make_shared<PieceKernel>(piece, function)};
    step.node.type = graph.context->Str(type);
    return step;
  };
  runtime::Step upload = make_step("vulkan.upload", Upload);
  runtime::Step submit = make_step("vulkan.submit", Submit);
  runtime::Step download = make_step("vulkan.download", Download);
  submit.replaces = partition.nodes;
  const ir::StrAttribute x = graph.context->Str("X");
  const ir::StrAttribute out = graph.context->Str("Out");
  const auto on_device = [&](ir::ValueId id) {
    const ir::ValueId copy = graph.AddValue(graph.values[id].name);
    graph.values[copy].type = graph.values[id].type;
    graph.values[copy].space = ir::MemorySpace::kDevice;
    return copy;
  };
  for (size_t index = 0; ir::ValueId id : sorted.inputs) {
    if (index++ < piece->uploads) {
      upload.node.inputs.push_back({x, id});
      upload.node.outputs.push_back({out, id = on_device(id)});
    }
    submit.node.inputs.push_back({x, id});
  }
  for (size_t index = 0; ir::ValueId id : sorted.outputs) {
    if (index++ < piece->downloads) {
      download.node.outputs.push_back({out, id});
      download.node.inputs.push_back({x, id = on_device(id)});
    }
    submit.node.outputs.push_back({out, id});
  }
  if (piece->uploads > 0) steps.push_back(std::move(upload));
  steps.push_back(std::move(submit));
  if (piece->downloads > 0) steps.push_back(std::move(download));
}

}  // namespace oarlock::vulkan
