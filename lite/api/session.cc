#include "oarlock/session.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "lite/api/model_cache.h"
#include "lite/api/ports.h"
#include "lite/api/runner.h"
#include "lite/api/session_access.h"
#include "lite/api/shared_plans.h"
#include "lite/delegates/providers.h"
#include "lite/import/state.h"
#include "lite/runtime/delegate.h"
#include "model_parser/base/fail.h"
#include "model_parser/base/reserved.h"
#include "model_parser/platform/fork.h"

namespace oarlock {
namespace {

constexpr int kMaxThreads = 1024;

std::vector<Port> PortsOf(const ir::Graph& graph, std::span<const ir::ValueId> ids) {
  std::vector<Port> ports;
  for (const ir::ValueId id : ids) {
    const ir::Value& value = graph.values[id];
    Port& port = ports.emplace_back(Port{.name = value.name, .dtype = value.dtype});
    if (value.shape) port.shape.emplace(value.shape->begin(), value.shape->end());
  }
  return ports;
}

void CheckOptions(const SessionOptions& options) {
  if (options.num_threads < 0 || options.num_threads > kMaxThreads) {
    Fail(ErrorCode::kInvalidInput, "num_threads must be from 0 to {}, not {}", kMaxThreads,
         options.num_threads);
  }
  if (options.time_limit_ms < 0) {
    Fail(ErrorCode::kInvalidInput, "time_limit_ms must be 0 or more, not {}",
         options.time_limit_ms);
  }
}

PlannedModel PlanGraph(const Model& model, ir::Graph graph,
                       const runtime::PlanOptions& plan_options) {
  PlannedModel planned{.model = model,
                       .inputs = PortsOf(graph, graph.inputs),
                       .outputs = PortsOf(graph, graph.outputs),
                       .limits = plan_options.limits};
  planned.plan =
      std::make_shared<runtime::Plan>(runtime::BuildPlan(std::move(graph), plan_options));
  return planned;
}

PlannedModel PlanModel(const Model& model, const DelegateParams& params,
                       const runtime::PlanOptions& plan_options) {
  std::optional<ModelCache> cache;
  if (auto disk = delegates::CacheOf(params)) cache.emplace(disk, model, params, plan_options);
  std::optional<OptimizedModel> ready = cache ? cache->FindGraph() : std::nullopt;
  if (!ready) {
    ir::StatefulGraph imported = ir::ImportWithState(model);
    ready = {runtime::RunPasses(std::move(imported.graph), plan_options),
             std::move(imported.initial_state)};
    if (cache) cache->StoreGraph(*ready);
  }
  const ir::Graph& graph = ready->optimized.graph;
  PlannedModel planned{.model = model,
                       .inputs = PortsOf(graph, graph.inputs),
                       .outputs = PortsOf(graph, graph.outputs),
                       .initial_state = std::move(ready->initial_state),
                       .limits = plan_options.limits,
                       .weight_cache = cache ? cache->NewWeightCache() : nullptr};
  // The graph renames a variable that is written twice; callers know the file's names.
  std::ranges::copy(model.outputs(), planned.outputs.begin());
  const WeightCache::Scope scope(planned.weight_cache.get());
  planned.plan = std::make_shared<runtime::Plan>(
      runtime::BuildPlan(std::move(ready->optimized), plan_options));
  return planned;
}

std::shared_ptr<const PlannedModel> WithOptions(PlannedModel planned,
                                                const SessionOptions& options) {
  planned.num_threads = options.num_threads;
  planned.time_limit_ms = options.time_limit_ms;
  planned.seed = options.seed;
  return std::make_shared<const PlannedModel>(std::move(planned));
}

}  // namespace

struct Session::State {
  static constexpr int64_t kIdle = -1;

  explicit State(std::shared_ptr<const PlannedModel> shared)
      : planned(std::move(shared)), runner(std::make_unique<Runner>(*planned)) {}

  ~State() {
    if (IsBrokenByFork()) platform::Abandon(runner);
  }

  // True in a child whose parent had another thread inside Change(). The runner is then half way
  // through something, and only its inputs can be trusted.
  bool IsBrokenByFork() const {
    const int64_t generation = changing_in.load(std::memory_order_relaxed);
    return generation != kIdle && generation != platform::ForkGeneration();
  }

  // Every call that changes the runner goes through this.
  template <typename Work>
  void Change(const Work& work) {
    if (IsBrokenByFork()) {
      auto fresh = std::make_unique<Runner>(*planned);
      fresh->TakeInputsOf(*runner);
      platform::Abandon(runner);
      runner = std::move(fresh);
    }
    changing_in = platform::ForkGeneration();
    const auto finish = [](State* state) { state->changing_in = kIdle; };
    const std::unique_ptr<State, decltype(finish)> finisher(this);
    work(*runner);
  }

  // The same for a call that may be cancelled.
  template <typename Work>
  void Run(const Cancellation::Poll* poll, const Work& work) {
    cancellation.Start(planned->time_limit_ms, poll);
    const Cancellation::Scope scope(&cancellation);
    Change(work);
    if (planned->weight_cache != nullptr) planned->weight_cache->Flush();
  }

  const std::shared_ptr<const PlannedModel> planned;
  std::unique_ptr<Runner> runner;
  Cancellation cancellation;
  std::atomic<int64_t> changing_in{kIdle};  // The ForkGeneration() of the call under way.
};

Session::Session(const Model& model, const SessionOptions& options) {
  RequireNothingReserved(options.reserved, "SessionOptions");
  const platform::ForkGuard guard;
  model.RequireWeights();
  CheckOptions(options);
  const runtime::PlanOptions plan_options = SessionAccess::PlanOptionsFor(model, options);
  // Another delegate may count on an instance for each session.
  const bool may_share = std::ranges::all_of(
      plan_options.delegates, [](const auto& delegate) { return delegate->name() == "simd"; });
  const auto shared = may_share ? FindSharedPlan(model, options.delegates) : nullptr;
  auto planned = WithOptions(
      shared != nullptr ? *shared : PlanModel(model, options.delegates, plan_options), options);
  if (may_share) OfferSharedPlan(planned, options.delegates);
  state_ = std::make_unique<State>(std::move(planned));
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

Session Session::Clone() const { return Session(std::make_unique<State>(state_->planned)); }

const Model& Session::model() const { return state_->planned->model; }

int Session::num_threads() const { return state_->runner->num_threads(); }

void Session::SetInput(std::string_view name, const TensorView& tensor) {
  SetInput(FindPort(state_->planned->callers_inputs(), "input", name), tensor);
}

void Session::SetInput(size_t index, const TensorView& tensor) {
  PortAt(state_->planned->callers_inputs(), "input", index);
  state_->Change([&](Runner& runner) { runner.SetInput(index, tensor); });
}

void Session::Run() { SessionAccess::Run(*this, nullptr); }

void Session::RunOn(std::span<const TensorView> inputs) { SessionAccess::RunOn(*this, inputs); }

void Session::Cancel() noexcept { state_->cancellation.Cancel(); }

TensorView Session::Output(std::string_view name) const {
  return Output(FindPort(state_->planned->callers_outputs(), "output", name));
}

TensorView Session::Output(size_t index) const {
  const Port& port = PortAt(state_->planned->callers_outputs(), "output", index);
  const TensorView* output = state_->runner->output(index);
  if (output == nullptr) {
    Fail(ErrorCode::kInvalidInput, "output '{}' has no value until a run has succeeded", port.name);
  }
  return *output;
}

void Session::ResetState() {
  state_->Change([](Runner& runner) { runner.ResetState(); });
}

void Session::Shrink() {
  state_->Change([](Runner& runner) { runner.Shrink(); });
}

Session SessionAccess::Make(const Model& model, ir::Graph graph,
                            const runtime::PlanOptions& plan_options,
                            const SessionOptions& options) {
  CheckOptions(options);
  model.RequireWeights();
  return Session(std::make_unique<Session::State>(
      WithOptions(PlanGraph(model, std::move(graph), plan_options), options)));
}

runtime::PlanOptions SessionAccess::PlanOptionsFor(const Model& model,
                                                   const SessionOptions& options) {
  return delegates::MakePlanOptions(options.delegates, model.limits());
}

const runtime::Plan& SessionAccess::PlanOf(const Session& session) {
  return *session.state_->planned->plan;
}

const runtime::Executor& SessionAccess::ExecutorOf(const Session& session) {
  return session.state_->runner->executor();
}

void SessionAccess::SetPictures(Session& session, size_t index,
                                std::span<const PictureView> pictures, const Preprocessing& how) {
  PortAt(session.state_->planned->callers_inputs(), "input", index);
  session.state_->Change([&](Runner& runner) { runner.SetPictures(index, pictures, how); });
}

ThreadPool& SessionAccess::PoolOf(Session& session) { return session.state_->runner->pool(); }

void SessionAccess::Prepare(Session& session) {
  session.state_->Change([](Runner& runner) { runner.Prepare(); });
}

void SessionAccess::Run(Session& session, runtime::Observer* observer,
                        const Cancellation::Poll* poll) {
  session.state_->Run(poll, [&](Runner& runner) { runner.Run(observer); });
}

void SessionAccess::RunOn(Session& session, std::span<const TensorView> inputs,
                          const Cancellation::Poll* poll) {
  session.state_->Run(poll, [&](Runner& runner) { runner.RunOn(inputs); });
}

SavedState SessionAccess::SaveState(Session& session) {
  SavedState state;
  session.state_->Change([&](const Runner& runner) { state = runner.SaveState(); });
  return state;
}

void SessionAccess::RestoreState(Session& session, const SavedState& state) {
  session.state_->Change([&](Runner& runner) { runner.RestoreState(state); });
}

}  // namespace oarlock
