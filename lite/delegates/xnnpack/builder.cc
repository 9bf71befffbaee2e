#include "lite/delegates/xnnpack/builder.h"

#include <algorithm>

namespace oarlock::xnnpack {

Builder::Builder(ir::Graph& source, std::span<const runtime::Partition> partitions)
    : graph(source),
      uses_(source),
      is_ours_(source.nodes.size()),
      is_fused_(source.nodes.size()),
      forms_(source.values.size()) {
  for (const runtime::Partition& partition : partitions) {
    for (const int node : partition.nodes) is_ours_[node] = true;
  }
}

bool Builder::Begin(int index) {
  replaces_ = {index};
  result_ = graph.nodes[index].outputs.front().value;
  return !is_fused_[index];
}

std::vector<runtime::Step> Builder::TakeSteps() && {
  for (ir::ValueId value = 0; value < std::ssize(forms_); ++value) {
    if (!forms_[value].has_plain && IsNeededOutside(value)) Input(value, /*channels_last=*/false);
  }
  return std::move(steps_);
}

ir::ValueId Builder::Input(ir::ValueId value, bool channels_last) {
  Forms& forms = forms_[value];
  if (channels_last && forms.channels_last == ir::kNoValue) {
    ChangeLayout(true, value, AddChannelsLast(value));
  } else if (!channels_last && !forms.has_plain) {
    ChangeLayout(false, forms.channels_last, value);
    forms.has_plain = true;
  }
  return channels_last ? forms.channels_last : value;
}

ir::ValueId Builder::Output(bool channels_last) {
  if (!channels_last) return result_;
  forms_[result_].made_channels_last = true;
  forms_[result_].has_plain = false;
  return AddChannelsLast(result_);
}

ir::ValueId Builder::Temporary() { return Constant(nullptr); }

ir::ValueId Builder::Constant(ConstantPtr constant) {
  return graph.AddValue(fmt::format("xnnpack#{}", graph.values.size()), std::move(constant));
}

OperatorOptions Builder::Fuse() {
  OperatorOptions options;
  if (const int user = uses_.SoleUser(result_); user >= 0 && is_ours_[user]) {
    const std::optional<ops::Unary> unary = ops::ParseUnary(graph.nodes[user]);
    if (const std::optional<OperatorOptions> bounds = unary ? BoundsOf(*unary) : std::nullopt) {
      options = *bounds;
      is_fused_[user] = true;
      replaces_.push_back(user);
      result_ = graph.nodes[user].outputs.front().value;
    }
  }
  options.flags = flags();
  return options;
}

// Where other kernels follow, XNNPACK's workers must not spin on the cores that those need.
uint32_t Builder::flags() const { return IsNeededOutside(result_) ? XNN_FLAG_YIELD_WORKERS : 0; }

void Builder::Add(KernelPtr kernel, std::vector<ir::Operand> inputs, ir::ValueId out,
                  ir::DictionaryAttribute attrs) {
  const ir::Node& source = graph.nodes[replaces_.front()];
  ir::Node node{.type = source.type,
                .inputs = std::move(inputs),
                .outputs = {Slot("Out", out)},
                .attrs = attrs,
                .origin = source.origin};
  steps_.push_back({.node = std::move(node), .kernel = std::move(kernel), .replaces = replaces_});
}

ir::ValueId Builder::AddChannelsLast(ir::ValueId value) {
  const ir::ValueId added = graph.AddValue(graph.values[value].name);
  graph.values[added].channels_last = true;
  return forms_[value].channels_last = added;
}

void Builder::ChangeLayout(bool to_channels_last, ir::ValueId from, ir::ValueId to) {
  ir::Node node =
      graph.MakeNode(to_channels_last ? "to_nhwc" : "to_nchw", {{"X", from}}, {{"Out", to}});
  // An input of the wrong rank is found here first, and the message should name the user's op.
  if (to_channels_last) node.origin = graph.nodes[replaces_.front()].origin;
  steps_.push_back(
      {.node = std::move(node), .kernel = to_channels_last ? ToChannelsLast() : ToChannelsFirst()});
}

bool Builder::IsNeededOutside(ir::ValueId value) const {
  return uses_.is_output[value] ||
         std::ranges::any_of(uses_.users[value], [&](int user) { return !is_ours_[user]; });
}

}  // namespace oarlock::xnnpack
