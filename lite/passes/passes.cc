#include "lite/passes/passes.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "lite/ir/data_layout.h"
#include "lite/passes/channel_affine.h"

namespace oarlock::ir {
namespace {

// Visits the nodes in order. `replace(node, renamed)` returns true to drop the node, having set
// renamed[output] to the value that stands for each of its outputs.
template <typename Replace>
void ReplaceNodes(Graph& graph, Replace replace) {
  std::vector<ValueId> renamed(graph.values.size());
  std::iota(renamed.begin(), renamed.end(), 0);
  std::vector<bool> dropped;
  for (Node& node : graph.nodes) {
    for (Operand& input : node.inputs) input.value = renamed[input.value];
    dropped.push_back(!node.refusal && replace(node, renamed));
  }
  for (ValueId& output : graph.outputs) output = renamed[output];
  graph.EraseNodes(dropped);
}

bool IsIdentity(const Node& node) {
  if (node.inputs.size() != 1 || node.outputs.size() != 1) return false;
  if (node.Is("scale")) {
    return node.attrs.GetAttr<double>("scale", 1) == 1 &&
           node.attrs.GetAttr<double>("bias", 0) == 0;
  }
  return node.Is("assign");
}

bool Asserts(const Node& node) {
  return node.Is("assert") || std::ranges::any_of(node.regions, [](const Graph& region) {
           return std::ranges::any_of(region.nodes, Asserts);
         });
}

struct NodeHash {
  size_t operator()(const Node* node) const {
    size_t hash = node->type.hash() ^ node->attrs.hash();
    for (const Operand& input : node->inputs) hash = hash * 1000003 + input.value;
    return hash;
  }
};

struct SameWork {
  bool operator()(const Node* a, const Node* b) const {
    return a->type == b->type && a->attrs == b->attrs && a->inputs == b->inputs &&
           std::ranges::equal(a->outputs, b->outputs, {}, &Operand::slot, &Operand::slot);
  }
};

// Multiplies each output channel's weights when they are read.
ConstantPtr ScaleFilter(const ConstantPtr& filter, bool transposed, int64_t groups,
                        std::vector<float> factors) {
  if (!transposed || groups == 1)
    return Constant::Scaled(filter, transposed ? 1 : 0, std::move(factors));
  // A transposed filter is [in, out / groups, h, w].
  const Shape shape = filter->shape();
  std::vector<float> by_plane(shape[0] * shape[1]);
  for (int64_t i = 0; i < std::ssize(by_plane); ++i)
    by_plane[i] = factors[i / (std::ssize(by_plane) / groups) * shape[1] + i % shape[1]];
  const ConstantPtr planes = Constant::Reshape(filter, {std::ssize(by_plane), shape[2] * shape[3]});
  return Constant::Reshape(Constant::Scaled(planes, 0, std::move(by_plane)), shape);
}

void FoldAfterConvolution(Graph& graph, const Uses& uses, Node& conv, std::vector<bool>& folded) {
  const bool transposed = conv.Is("conv2d_transpose");
  const Constant* filter = graph.ConstantOf(conv.Input("Filter"));
  const int64_t groups = conv.attrs.GetAttr<int64_t>("groups", 1);
  if (filter == nullptr || filter->dtype() != DataType::kFloat32 || filter->shape().rank() != 4 ||
      filter->byte_size() == 0 || groups < 1 || filter->shape()[0] % groups != 0 ||
      conv.outputs.size() != 1 ||
      LayoutOf(conv.attrs, "data_format") != DataLayout::kChannelsFirst) {
    return;
  }
  const int64_t channels = transposed ? filter->shape()[1] * groups : filter->shape()[0];
  ChannelAffine total{std::vector<float>(channels, 1), std::vector<float>(channels, 0)};
  if (conv.Input("Bias") != kNoValue) {
    const Constant* bias = graph.ConstantOf(conv.Input("Bias"));
    if (bias == nullptr || bias->shape().size() != channels) return;
    total.offsets = bias->ToFloats();
  }

  ValueId result = conv.outputs[0].value;
  for (int user = uses.SoleUser(result); user >= 0; user = uses.SoleUser(result)) {
    const std::optional<ChannelAffine> next = AsChannelAffine(graph, graph.nodes[user], result);
    if (!next) break;
    const bool broadcasts = next->size() == 1 && !graph.nodes[user].Is("batch_norm");
    if (!broadcasts && next->size() != channels) break;
    total.Append(*next);
    folded[user] = true;
    result = graph.nodes[user].outputs[0].value;
  }
  if (result == conv.outputs[0].value) return;

  conv.outputs[0].value = result;
  const Value old_filter = graph.values[conv.Input("Filter")];
  std::erase_if(conv.inputs, [](Operand input) { return input.slot.value() == "Bias"; });
  const ValueId bias =
      graph.AddValue(old_filter.name + "/bias", Constant::Of({channels}, total.offsets));
  conv.inputs.push_back({graph.context->Str("Bias"), bias});
  if (std::ranges::all_of(total.factors, [](float factor) { return factor == 1; })) return;
  for (Operand& input : conv.inputs) {
    if (input.slot.value() != "Filter") continue;
    input.value =
        graph.AddValue(old_filter.name + "/scaled",
                       ScaleFilter(old_filter.constant, transposed, groups, total.factors));
  }
}

}  // namespace

void RemoveDeadNodes(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (const ValueId output : graph.outputs) needed[output] = true;
  std::vector<bool> dead(graph.nodes.size());
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    dead[i] = !Asserts(node) &&
              std::ranges::none_of(node.outputs, [&](Operand out) { return needed[out.value]; });
    if (dead[i]) continue;
    for (const Operand& input : node.inputs) needed[input.value] = true;
  }
  graph.EraseNodes(dead);
  for (size_t i = 0; i < needed.size(); ++i) {
    if (!needed[i]) graph.values[i].constant = nullptr;
  }
}

void RemoveIdentities(Graph& graph) {
  ReplaceNodes(graph, [](const Node& node, std::vector<ValueId>& renamed) {
    if (!IsIdentity(node)) return false;
    renamed[node.outputs[0].value] = node.inputs[0].value;
    return true;
  });
}

void MergeDuplicateNodes(Graph& graph, const std::function<bool(const Node&)>& repeatable) {
  std::unordered_set<const Node*, NodeHash, SameWork> seen;
  ReplaceNodes(graph, [&](const Node& node, std::vector<ValueId>& renamed) {
    if (!node.regions.empty() || !repeatable(node)) return false;
    const auto [twin, is_first] = seen.insert(&node);
    if (is_first) return false;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      renamed[node.outputs[i].value] = (*twin)->outputs[i].value;
    }
    return true;
  });
}

void FoldIntoConvolutions(Graph& graph) {
  const Uses uses(graph);
  std::vector<bool> folded(graph.nodes.size());
  for (Node& node : graph.nodes) {
    if (!node.refusal && (node.Is("conv2d") || node.Is("conv2d_transpose"))) {
      FoldAfterConvolution(graph, uses, node, folded);
    }
  }
  graph.EraseNodes(folded);
}

}  // namespace oarlock::ir
