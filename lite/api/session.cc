#include "oarlock/session.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "lite/api/ports.h"
#include "lite/api/session_access.h"
#include "lite/core/buffer.h"
#include "lite/delegates/providers.h"
#include "lite/import/import.h"
#include "model_parser/base/fail.h"
#include "model_parser/base/reserved.h"

namespace oarlock {
namespace {

constexpr int kMaxThreads = 1024;

// What a session shares with its clones.
struct PlannedModel {
  Model model;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Limits limits;
  int num_threads;
  runtime::Plan plan;
};

// An output must last until the next run, even if it is only an input passed through and that
// input is set again.
struct KeptOutput {
  std::optional<TensorView> view;
  std::vector<int64_t> lod;
  Buffer copy;
};

std::vector<Port> PortsOf(const ir::Graph& graph, std::span<const ir::ValueId> ids) {
  std::vector<Port> ports;
  for (const ir::ValueId id : ids) {
    const ir::Value& value = graph.values[id];
    Port& port = ports.emplace_back(Port{.name = value.name, .dtype = value.dtype});
    if (value.shape) port.shape.emplace(value.shape->begin(), value.shape->end());
  }
  return ports;
}

std::shared_ptr<PlannedModel> PlanModel(const Model& model, ir::Graph graph,
                                        const runtime::PlanOptions& options, int num_threads) {
  if (num_threads < 1 || num_threads > kMaxThreads) {
    Fail(ErrorCode::kInvalidInput, "num_threads must be from 1 to {}, not {}", kMaxThreads,
         num_threads);
  }
  model.RequireWeights();
  std::vector<Port> inputs = PortsOf(graph, graph.inputs);
  std::vector<Port> outputs = PortsOf(graph, graph.outputs);
  return std::make_shared<PlannedModel>(
      PlannedModel{model, std::move(inputs), std::move(outputs), options.limits, num_threads,
                   runtime::BuildPlan(std::move(graph), options)});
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

void CopyElements(const TensorView& tensor, void* target) {
  const std::span<const std::byte> bytes = tensor.bytes();
  if (tensor.dtype() == DataType::kBool) {
    // Callers in C and Python can pass any byte for true.
    std::transform(bytes.begin(), bytes.end(), static_cast<bool*>(target),
                   [](std::byte byte) { return byte != std::byte{0}; });
  } else if (!bytes.empty()) {
    std::memcpy(target, bytes.data(), bytes.size());
  }
}

}  // namespace

struct Session::State {
  explicit State(std::shared_ptr<const PlannedModel> shared)
      : planned(std::move(shared)),
        pool(planned->num_threads),
        executor(planned->plan, pool, planned->limits),
        is_set(planned->inputs.size()),
        outputs(planned->outputs.size()) {}

  // Calls `work` once all inputs are set, and adds their shapes to its Error, since a dimension
  // that an op cannot take shows only deep in the model.
  template <typename Work>
  void WithInputs(const Work& work) {
    has_outputs = false;
    for (size_t index = 0; index < is_set.size(); ++index) {
      if (!is_set[index]) {
        Fail(ErrorCode::kInvalidInput, "input {} was never set", Describe(planned->inputs[index]));
      }
    }
    try {
      work();
    } catch (const Error& error) {
      Fail(error.code(), "{}{}", error.what(), DescribeInputs());
    }
  }

  std::string DescribeInputs() const {
    std::string text;
    for (size_t index = 0; index < is_set.size(); ++index) {
      const Port& port = planned->inputs[index];
      const Tensor& tensor = executor.input(static_cast<int>(index));
      text += fmt::format("; input '{}' was {} {}", port.name, tensor.dtype, tensor.shape);
      if (port.shape && Shape(*port.shape) != tensor.shape) {
        text += fmt::format(" and is declared as {}", Shape(*port.shape));
      }
    }
    return text;
  }

  void KeepOutputs() {
    for (size_t index = 0; index < outputs.size(); ++index) {
      const Tensor& tensor = executor.output(static_cast<int>(index));
      KeptOutput& kept = outputs[index];
      const void* bytes = tensor.bytes;
      if (executor.IsPassedThrough(static_cast<int>(index))) {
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
    has_outputs = true;
  }

  const std::shared_ptr<const PlannedModel> planned;
  ThreadPool pool;
  runtime::Executor executor;
  std::vector<bool> is_set;
  std::vector<KeptOutput> outputs;
  bool has_outputs = false;
};

Session::Session(const Model& model, const SessionOptions& options) {
  model.RequireWeights();
  auto planned = PlanModel(model, ir::Import(model), SessionAccess::PlanOptionsFor(model, options),
                           options.num_threads);
  // The graph renames a variable that is written twice; callers know the file's names.
  planned->outputs.assign(model.outputs().begin(), model.outputs().end());
  state_ = std::make_unique<State>(std::move(planned));
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

Session Session::Clone() const { return Session(std::make_unique<State>(state_->planned)); }

const Model& Session::model() const { return state_->planned->model; }

void Session::SetInput(std::string_view name, const TensorView& tensor) {
  SetInput(FindPort(state_->planned->inputs, "input", name), tensor);
}

void Session::SetInput(size_t index, const TensorView& tensor) {
  const Port& port = PortAt(state_->planned->inputs, "input", index);
  CheckFits(port, tensor);
  state_->is_set[index] = false;
  try {
    CopyElements(tensor, state_->executor.ResizeInput(static_cast<int>(index), tensor.dtype(),
                                                      Shape(tensor.shape()), tensor.lod()));
  } catch (const Error& error) {
    Fail(error.code(), "input '{}': {}", port.name, error.what());
  }
  state_->is_set[index] = true;
}

void Session::Run() { SessionAccess::Run(*this, nullptr); }

TensorView Session::Output(std::string_view name) const {
  return Output(FindPort(state_->planned->outputs, "output", name));
}

TensorView Session::Output(size_t index) const {
  const Port& port = PortAt(state_->planned->outputs, "output", index);
  if (!state_->has_outputs) {
    Fail(ErrorCode::kInvalidInput, "output '{}' has no value until a run has succeeded", port.name);
  }
  return state_->outputs[index].view.value();
}

Session SessionAccess::Make(const Model& model, ir::Graph graph,
                            const runtime::PlanOptions& options, int num_threads) {
  return Session(
      std::make_unique<Session::State>(PlanModel(model, std::move(graph), options, num_threads)));
}

runtime::PlanOptions SessionAccess::PlanOptionsFor(const Model& model,
                                                   const SessionOptions& options) {
  RequireNothingReserved(options.reserved, "SessionOptions");
  return delegates::MakePlanOptions(options.delegates, model.limits());
}

const runtime::Plan& SessionAccess::PlanOf(const Session& session) {
  return session.state_->planned->plan;
}

const runtime::Executor& SessionAccess::ExecutorOf(const Session& session) {
  return session.state_->executor;
}

void SessionAccess::Prepare(Session& session) {
  Session::State& state = *session.state_;
  state.WithInputs([&] { state.executor.Prepare(); });
}

void SessionAccess::Run(Session& session, runtime::Observer* observer) {
  Session::State& state = *session.state_;
  state.WithInputs([&] { state.executor.Run(observer); });
  state.KeepOutputs();
}

}  // namespace oarlock
