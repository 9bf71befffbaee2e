#include "lite/delegates/vulkan/vulkan_delegate.h"

#include "lite/delegates/vulkan/lowering/rules.h"
#include "lite/delegates/vulkan/lowering/shape_trace.h"

namespace oarlock::vulkan {
namespace {

// A trip to a GPU and back takes some 50 microseconds, before any byte has moved. The shapes are
// not known yet, but a convolution works on every pixel, while a product may have a single row. In
// that time the processor gets through about one small convolution, or a million weights.
constexpr int64_t kWorthATrip = 1 << 20;

int64_t WorkOf(const NodeView& view) {
  if (IsKnown(view.graph.values[view.result()])) return 0;
  if (view.Has("Filter") || view.node.Is("scaled_attention")) return kWorthATrip / 2;
  if (!view.node.Is("matmul_v2") && !view.node.Is("mul")) return 0;
  const Constant* weights = view.Weights("Y");
  return weights != nullptr ? weights->shape().size() : kWorthATrip / 4;
}

class VulkanDelegate final : public runtime::Delegate {
 public:
  explicit VulkanDelegate(Settings settings) : settings_(std::move(settings)) {}

  std::string_view name() const override { return "vulkan"; }
  bool TakesFusedOps() const override { return true; }
  bool RunsOnDevice() const override { return true; }

  std::string Remark() const override {
    const Pipelines& pipelines = *settings_.pipelines;
    const AdapterSummary& adapter = pipelines.device().adapter().summary;
    const std::string_view arithmetic =
        !pipelines.halves()        ? "in float32"
        : adapter.has_matrix_units ? "storing float16 and multiplying with cooperative matrices"
                                   : "storing float16";
    return fmt::format("on {}, {}", adapter.name, arithmetic);
  }

  std::string ReasonToDecline(const ir::Graph& graph, const ir::Node& node) const override {
    return vulkan::ReasonToDecline({graph, node});
  }

  std::string ReasonToLeave(const ir::Graph& graph,
                            const runtime::Partition& partition) const override {
    int64_t work = 0;
    for (const int node : partition.nodes) work += WorkOf({graph, graph.nodes[node]});
    return work >= kWorthATrip ? "" : "its partition is too small to pay for its transfers";
  }

  std::vector<runtime::Step> Compile(
      ir::Graph& graph, std::span<const runtime::Partition> partitions) const override {
    std::vector<runtime::Step> steps;
    for (const runtime::Partition& partition : partitions)
      AddSteps(graph, partition, settings_, steps);
    return steps;
  }

 private:
  Settings settings_;
};

}  // namespace

std::shared_ptr<const runtime::Delegate> MakeVulkanDelegate(Settings settings) {
  return std::make_shared<VulkanDelegate>(std::move(settings));
}

std::shared_ptr<const runtime::Delegate> OpenVulkanDelegate(const Request& request) {
  const Adapter& adapter = ChooseAdapter(request.adapter);
  return MakeVulkanDelegate({Pipelines::Shared(
      adapter, request.halves && adapter.summary.has_halves, request.cache.get())});
}

}  // namespace oarlock::vulkan
