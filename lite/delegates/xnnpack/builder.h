#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lite/delegates/xnnpack/kernels.h"
#include "lite/runtime/delegate.h"

namespace oarlock::xnnpack {

// Collects the steps for the delegate's nodes. A value of the graph has a plain form, under its own
// id, and an image may have an NHWC form too. Each is made from the other when it is first needed.
class Builder {
 public:
  Builder(ir::Graph& source, std::span<const runtime::Partition> partitions);

  // Starts on a node. False if it was fused into an earlier one.
  bool Begin(int index);
  // Adds the steps that give other nodes their plain values.
  std::vector<runtime::Step> TakeSteps() &&;

  // Whether the value was made as NHWC.
  bool IsChannelsLast(ir::ValueId value) const { return forms_[value].made_channels_last; }
  ir::ValueId Input(ir::ValueId value, bool channels_last);
  // The form in which to write the node's result, or that of the node fused into it.
  ir::ValueId Output(bool channels_last);
  ir::ValueId Temporary();
  ir::ValueId Constant(ConstantPtr constant);

  // Fuses a relu or clip that is the only user of the node's result, and returns its bounds.
  OperatorOptions Fuse();
  uint32_t flags() const;

  // `inputs` is X and whatever else the kernel reads.
  void Add(KernelPtr kernel, std::vector<ir::Operand> inputs, ir::ValueId out,
           ir::DictionaryAttribute attrs = {});
  ir::Operand Slot(std::string_view slot, ir::ValueId value) const {
    return {graph.context->Str(slot), value};
  }

  ir::Graph& graph;

 private:
  struct Forms {
    ir::ValueId channels_last = ir::kNoValue;
    bool made_channels_last = false;
    bool has_plain = true;
  };

  ir::ValueId AddChannelsLast(ir::ValueId value);
  void ChangeLayout(bool to_channels_last, ir::ValueId from, ir::ValueId to);
  bool IsNeededOutside(ir::ValueId value) const;

  const ir::Uses uses_;
  std::vector<bool> is_ours_;  // By node.
  std::vector<bool> is_fused_;
  std::vector<Forms> forms_;
  std::vector<runtime::Step> steps_;
  // Of the node at hand.
  std::vector<int> replaces_;
  ir::ValueId result_ = ir::kNoValue;
};

}  // namespace oarlock::xnnpack
