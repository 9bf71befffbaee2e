#pragma once

#include <span>
#include <vector>

#include "lite/delegates/common/layout_tracker.h"
#include "lite/delegates/xnnpack/kernels.h"

namespace oarlock::xnnpack {

// Collects the steps for the delegate's nodes. layout_tracker.h explains a value's two layouts.
class Builder {
 public:
  Builder(ir::Graph& source, std::span<const runtime::Partition> partitions);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  // Starts on a node. False if it was fused into an earlier one.
  bool Begin(int index);
  // Adds the steps that give other nodes their plain values.
  std::vector<runtime::Step> TakeSteps() &&;

  // Whether the value was made as NHWC.
  bool IsChannelsLast(ir::ValueId value) const { return layouts_.WasMadeAsImage(value); }
  ir::ValueId Input(ir::ValueId value, bool channels_last);
  // The value in which to write the node's result, or that of the node fused into it.
  ir::ValueId Output(bool channels_last);
  ir::ValueId Temporary();
  ir::ValueId Constant(ConstantPtr constant);
  ir::ValueId ConstantImage(ir::ValueId value, int64_t axis) {
    return layouts_.AddConstantImage(value, axis);
  }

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
  void ChangeLayout(bool to_channels_last, ir::ValueId from, ir::ValueId to);

  delegates::ClaimedNodes nodes_;
  delegates::LayoutTracker layouts_;
  std::vector<runtime::Step> steps_;
  ir::ValueId result_ = ir::kNoValue;  // Of the node at hand.
};

}  // namespace oarlock::xnnpack
