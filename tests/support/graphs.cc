#include "tests/support/graphs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "lite/delegates/providers.h"
#include "lite/ops/registry.h"

namespace oarlock::testing {
namespace {

void Fill(std::span<float> values, std::mt19937& random, float least, float most) {
  for (float& value : values) value = std::uniform_real_distribution(least, most)(random);
}

int interpreter_objects = 0;

struct Counted {
  Counted() { ++interpreter_objects; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --interpreter_objects; }
};

struct Instance : Counted {
  std::map<std::string, std::string> options;
};

struct Kernel : Counted {
  bool fails = false;
};

struct State : Counted {
  std::map<int32_t, std::vector<float>> values;
};

template <typename T>
void Delete(void* object) {
  delete static_cast<T*>(object);
}

const char* Create(const oarlock_delegate_option* options, size_t count, void** self) {
  auto* instance = new Instance;
  for (const auto [key, value] : std::span(options, count)) instance->options[key] = value;
  *self = instance;
  return nullptr;
}

const char* Decline(void* self, const oarlock_delegate_node* node) {
  const std::string& ops = static_cast<Instance*>(self)->options["ops"];
  return ops.find(node->type) != std::string::npos ? nullptr : "not in its list";
}

const char* Prepare(void* self, const oarlock_delegate_partition* partition, void** made) {
  const std::string& fail = static_cast<Instance*>(self)->options["fail"];
  // Only on a single node, so that a test can have other partitions succeed first.
  if (fail == "prepare" && partition->node_count == 1) return "the device is busy";
  auto* kernel = new Kernel;
  kernel->fails = fail == "run";
  *made = kernel;
  return nullptr;
}

void Interpret(const oarlock_delegate_node& node, State& state) {
  std::vector<float> result = state.values.at(node.inputs[0].id);
  const std::string_view type = node.type;
  for (size_t i = 0; i < result.size(); ++i) {
    if (type == "relu") result[i] = std::max(result[i], 0.0F);
    if (type == "scale") result[i] *= static_cast<float>(node.attributes[0].reals[0]);
    if (type == "elementwise_add") result[i] += state.values.at(node.inputs[1].id)[i];
  }
  state.values[node.outputs[0].id] = result;
}

const char* Run(void* kernel, oarlock_delegate_call* call) {
  if (static_cast<Kernel*>(kernel)->fails) return "the device is lost";
  const oarlock_delegate_partition& partition = *call->partition;
  const oarlock_tensor& first = call->inputs[0];
  std::vector<void*> outputs;
  for (size_t i = 0; i < partition.output_count; ++i) {
    outputs.push_back(call->output(call, i, first.dtype, first.rank, first.shape));
  }
  if (std::ranges::count(outputs, nullptr) > 0) return nullptr;

  if (call->state == nullptr) call->state = new State;
  State& state = *static_cast<State*>(call->state);
  for (size_t i = 0; i < partition.input_count; ++i) {
    const auto* data = static_cast<const float*>(call->inputs[i].data);
    state.values[partition.inputs[i].id].assign(data, data + first.byte_size / sizeof(float));
  }
  for (const auto& node : std::span(partition.nodes, partition.node_count)) Interpret(node, state);
  for (size_t i = 0; i < outputs.size(); ++i) {
    std::ranges::copy(state.values.at(partition.outputs[i].id), static_cast<float*>(outputs[i]));
  }
  return nullptr;
}

}  // namespace

Net::Net(int rank, unsigned seed)
    : graph{.context = std::make_shared<ir::Context>()},
      c(*graph.context),
      x(graph.AddValue("x")),
      random(seed) {
  graph.values[x].dtype = DataType::kFloat32;
  graph.values[x].shape = Shape::Filled(rank, -1);
  graph.inputs = {x};
}

ir::ValueId Net::Weights(const Shape& shape, float least, float most) {
  std::vector<float> values(shape.size());
  Fill(values, random, least, most);
  return graph.AddValue(fmt::format("w{}", graph.values.size()), Constant::Of(shape, values));
}

ir::ValueId Net::Op(std::string_view type, ir::Graph::Operands inputs, Attrs attrs) {
  const ops::OpDef* op = ops::FindOp(type);
  const std::string_view slot = op != nullptr ? op->FirstOutput() : "Out";
  const ir::ValueId out = graph.AddValue(fmt::format("v{}", graph.nodes.size()));
  graph.nodes.push_back(graph.MakeNode(type, inputs, {{slot, out}}, c.Dictionary(attrs)));
  graph.outputs = {out};
  return out;
}

ir::Graph RandomGraph(unsigned seed, int node_count) {
  Net net(4, seed);
  ir::Context& c = net.c;
  std::vector<ir::ValueId> values = {net.x};
  const auto any = [&] {
    const int last = static_cast<int>(values.size()) - 1;
    return values[net.Pick(std::max(last - 6, 0), last)];
  };
  const auto add_node = [&](ir::ValueId x) {
    switch (net.Pick(0, 8)) {
      case 0:
        return net.Op("relu", {{"X", x}});
      case 1:
        return net.Op("scale", {{"X", x}}, {{"scale", c.Float(-0.5)}});
      case 2:
        return net.Op("sin", {{"X", x}});
      case 3:
        return net.Op("conv2d", {{"Input", x}, {"Filter", net.Weights({4, 4, 3, 3}, -0.2F, 0.2F)}},
                      {{"paddings", c.Ints({1, 1})}});
      case 4:
        return net.Op("pool2d", {{"X", x}},
                      {{"ksize", c.Ints({3, 3})}, {"paddings", c.Ints({1, 1})}});
      case 5:
        return net.Op("elementwise_mul", {{"X", x}, {"Y", net.Weights({4, 1, 1})}});
      default:
        return net.Op("elementwise_add", {{"X", x}, {"Y", any()}});
    }
  };
  while (std::ssize(values) <= node_count) values.push_back(add_node(any()));
  const ir::Uses uses(net.graph);
  net.graph.outputs.clear();
  for (const ir::ValueId value : values) {
    if (uses.users[value].empty() || net.Pick(0, 9) == 0) net.graph.outputs.push_back(value);
  }
  return net.graph;
}

runtime::PlanOptions OptionsFor(const DelegateParams& params) {
  runtime::PlanOptions options =
      delegates::MakePlanOptions(DelegateParams().Set("use_simd", false).Merge(params), {});
  options.optimize = false;
  return options;
}

Runner::Runner(const ir::Graph& graph, const runtime::PlanOptions& options, int threads)
    : plan(runtime::BuildPlan(graph, options)),
      pool_(threads),
      executor_(plan, pool_, options.limits) {
  pool_.set_eager(true);
}

std::vector<Output> Runner::Run(const Shape& shape, unsigned seed) {
  std::mt19937 random(seed);
  auto* input = static_cast<float*>(executor_.ResizeInput(0, DataType::kFloat32, shape));
  Fill(std::span(input, shape.size()), random, -2, 2);
  executor_.Run();
  std::vector<Output> outputs;
  for (int index = 0; index < std::ssize(plan.graph.outputs); ++index) {
    const Tensor& tensor = executor_.output(index);
    const std::span<const float> values = tensor.values<float>();
    outputs.push_back({tensor.shape, {values.begin(), values.end()}});
  }
  return outputs;
}

double Difference(const std::vector<Output>& actual, const std::vector<Output>& expected) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (!std::ranges::equal(actual, expected, {}, &Output::shape, &Output::shape)) return kInfinity;
  double most = 0;
  for (size_t index = 0; index < actual.size(); ++index) {
    for (size_t i = 0; i < actual[index].values.size(); ++i) {
      const double value = actual[index].values[i];
      const double wanted = expected[index].values[i];
      if (value == wanted || (std::isnan(value) && std::isnan(wanted))) continue;
      const double error = std::abs(value - wanted) / std::max(std::abs(wanted), 1.0);
      most = std::max(most, std::isnan(error) ? kInfinity : error);
    }
  }
  return most;
}

std::string Runners(const runtime::Plan& plan) {
  std::string text;
  for (const auto& [delegate, partition, declined] : plan.assignments) {
    if (!text.empty()) text += ' ';
    text += delegate.empty() ? "-" : delegate + std::to_string(partition);
  }
  return text;
}

oarlock_delegate Interpreter(const char* name) {
  return {.version = OARLOCK_DELEGATE_VERSION,
          .name = name,
          .create = Create,
          .destroy = Delete<Instance>,
          .decline = Decline,
          .prepare = Prepare,
          .destroy_kernel = Delete<Kernel>,
          .run = Run,
          .destroy_state = Delete<State>};
}

int InterpreterObjects() { return interpreter_objects; }

}  // namespace oarlock::testing
