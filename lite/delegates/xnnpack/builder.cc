#include "lite/delegates/xnnpack/builder.h"

namespace oarlock::xnnpack {

Builder::Builder(ir::Graph& source, std::span<const runtime::Partition> partitions)
    : graph(source),
      nodes_(source, partitions),
      layouts_(source, [this](ir::ValueId image, ir::ValueId plain) {
        ChangeLayout(false, image, plain);
      }) {}

bool Builder::Begin(int index) {
  result_ = graph.nodes[index].outputs.front().value;
  return nodes_.Begin(index);
}

std::vector<runtime::Step> Builder::TakeSteps() && {
  layouts_.GivePlainToOthers(nodes_);
  return std::move(steps_);
}

ir::ValueId Builder::Input(ir::ValueId value, bool channels_last) {
  if (!channels_last) return layouts_.Plain(value);
  if (layouts_.ImageOf(value) == ir::kNoValue)
    ChangeLayout(true, value, layouts_.AddImageCopy(value));
  return layouts_.ImageOf(value);
}

ir::ValueId Builder::Output(bool channels_last) {
  return channels_last ? layouts_.AddImageResult(result_) : result_;
}

ir::ValueId Builder::Temporary() { return Constant(nullptr); }

ir::ValueId Builder::Constant(ConstantPtr constant) {
  return graph.AddValue(fmt::format("xnnpack#{}", graph.values.size()), std::move(constant));
}

OperatorOptions Builder::Fuse() {
  OperatorOptions options;
  if (const ir::Node* user = nodes_.Fusable(result_)) {
    const std::optional<ops::Unary> unary = ops::ParseUnary(*user);
    if (const std::optional<OperatorOptions> bounds = unary ? BoundsOf(*unary) : std::nullopt) {
      options = *bounds;
      result_ = nodes_.Fuse(*user);
    }
  }
  options.flags = flags();
  return options;
}

// Where other kernels follow, XNNPACK's workers must not spin on the cores that those need.
uint32_t Builder::flags() const {
  return nodes_.IsNeededOutside(result_) ? XNN_FLAG_YIELD_WORKERS : 0;
}

void Builder::Add(KernelPtr kernel, std::vector<ir::Operand> inputs, ir::ValueId out,
                  ir::DictionaryAttribute attrs) {
  const ir::Node& source = graph.nodes[nodes_.current().front()];
  ir::Node node{.type = source.type,
                .inputs = std::move(inputs),
                .outputs = {Slot("Out", out)},
                .attrs = attrs,
                .origin = source.origin};
  steps_.push_back(
      {.node = std::move(node), .kernel = std::move(kernel), .replaces = nodes_.current()});
}

void Builder::ChangeLayout(bool to_channels_last, ir::ValueId from, ir::ValueId to) {
  ir::Node node =
      graph.MakeNode(to_channels_last ? "to_nhwc" : "to_nchw", {{"X", from}}, {{"Out", to}});
  // An input of the wrong rank is found here first, and the message should name the user's op.
  if (to_channels_last) node.origin = graph.nodes[nodes_.current().front()].origin;
  steps_.push_back(
      {.node = std::move(node), .kernel = to_channels_last ? ToChannelsLast() : ToChannelsFirst()});
}

}  // namespace oarlock::xnnpack
