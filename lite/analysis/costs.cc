#include "lite/analysis/costs.h"

#include <algorithm>
#include <functional>

#include "lite/analysis/steps.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/registry.h"
#include "lite/runtime/executor.h"

namespace oarlock::analysis {
namespace {

// The same for a node in every copy of its graph.
std::string KeyOf(const ir::Graph& graph, const ir::Node& node) {
  return fmt::format("{} {} {}", OpNumber(node), node.type.value(),
                     node.outputs.empty() ? "" : graph.values[node.outputs[0].value].name);
}

// Keeps the nodes that reference kernels can compute, and makes outputs of what the others read.
ir::Graph RunnablePart(ir::Graph graph) {
  std::vector<bool> lost(graph.values.size());
  std::vector<ir::ValueId> outputs = graph.outputs;
  std::vector<ir::Node> kept;
  for (ir::Node& node : graph.nodes) {
    const bool known = !node.regions.empty() || ops::FindOp(node.type.value()) != nullptr;
    if (known && !node.refusal &&
        std::ranges::none_of(node.inputs, [&](ir::Operand in) { return lost[in.value]; })) {
      kept.push_back(std::move(node));
      continue;
    }
    for (const ir::Operand& input : node.inputs) outputs.push_back(input.value);
    for (const ir::Operand& output : node.outputs) lost[output.value] = true;
  }
  std::erase_if(outputs, [&](ir::ValueId value) { return lost[value]; });
  graph.nodes = std::move(kept);
  graph.outputs = std::move(outputs);
  return graph;
}

void Prepare(runtime::Executor& executor, std::span<const Array> inputs) {
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const Array& input = inputs[i];
    void* bytes = executor.ResizeInput(i, input.dtype, input.shape, input.lod);
    std::ranges::copy(input.bytes, static_cast<std::byte*>(bytes));
  }
  executor.Prepare();
}

class CostRecorder : public ResultObserver {
 public:
  void After(const runtime::Plan& plan, const runtime::Step& step,
             std::span<const Tensor> tensors) override {
    Record(plan.graph, step.node, [&](ir::ValueId value) { return &tensors[value]; });
  }

  // Returns false if a shape is unknown.
  bool Record(const ir::Graph& graph, const ir::Node& node,
              const std::function<const Tensor*(ir::ValueId)>& tensor_of) {
    const auto shape_of = [&](ir::ValueId value) -> const Shape* {
      if (const Constant* constant = graph.ConstantOf(value)) return &constant->shape();
      const Tensor* tensor = tensor_of(value);
      return tensor != nullptr ? &tensor->shape : nullptr;
    };
    const auto unknown = [&](ir::Operand operand) { return shape_of(operand.value) == nullptr; };
    if (std::ranges::any_of(node.inputs, unknown) || std::ranges::any_of(node.outputs, unknown)) {
      return false;
    }
    NodeCost& cost = nodes[KeyOf(graph, node)];
    cost.flops += ops::Flops(node, [&](ir::ValueId value) { return *shape_of(value); });
    cost.outputs.clear();
    for (const ir::Operand& output : node.outputs) {
      const Tensor& tensor = *tensor_of(output.value);
      cost.outputs.push_back({graph.values[output.value].name, tensor.dtype, tensor.shape});
    }
    return true;
  }

  std::map<std::string, NodeCost> nodes;
};

}  // namespace

Costs::Costs(const ir::Graph& graph, std::span<const Array> inputs, const Limits& limits,
             bool may_run) {
  const runtime::Plan plan =
      runtime::BuildPlan(RunnablePart(graph), {.limits = limits, .optimize = false});
  ThreadPool pool(1);
  runtime::Executor executor(plan, pool, limits);
  Prepare(executor, inputs);
  CostRecorder recorder;
  bool complete = true;
  for (const runtime::Step& step : plan.steps) {
    complete &= recorder.Record(plan.graph, step.node, [&](ir::ValueId value) {
      return executor.Sized(value);
    }) && step.regions.empty();
  }
  nodes_ = std::move(recorder.nodes);
  if (complete || !may_run) return;
  recorder.nodes.clear();
  executor.Run(&recorder);
  nodes_.merge(recorder.nodes);
}

const NodeCost* Costs::Find(const ir::Graph& graph, const ir::Node& node) const {
  const auto found = nodes_.find(KeyOf(graph, node));
  return found != nodes_.end() ? &found->second : nullptr;
}

int64_t ArenaBytes(ir::Graph graph, std::span<const Array> inputs,
                   const runtime::PlanOptions& options) {
  const runtime::Plan plan = runtime::BuildPlan(RunnablePart(std::move(graph)), options);
  ThreadPool pool(1);
  runtime::Executor executor(plan, pool, options.limits);
  Prepare(executor, inputs);
  return executor.arena_bytes();
}

void InventWeights(ir::Graph& graph) {
  for (ir::Value& value : graph.values) {
    if (value.constant == nullptr || !ops::IsReal(value.constant->dtype())) continue;
    const DataType dtype = value.constant->dtype();
    const Shape shape = value.constant->shape();
    value.constant = Constant::Lazy(dtype, shape, [real = value.constant](void* elements) {
      try {
        real->CopyTo(elements);  // The program itself holds some constants.
      } catch (const Error&) {
        VisitDataType(real->dtype(), [&]<typename T>() {
          std::fill_n(static_cast<T*>(elements), real->shape().size(), static_cast<T>(1.0F));
        });
      }
    });
  }
  for (ir::Node& node : graph.nodes) {
    for (ir::Graph& region : node.regions) InventWeights(region);
  }
}

}  // namespace oarlock::analysis
