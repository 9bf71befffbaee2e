#include "lite/delegates/simd/lowering/pending_view.h"

#include <algorithm>

namespace oarlock::simd {

void PendingView::Append(const delegates::NodeView& view, int64_t output) {
  source.Append(view.node, output);
  if (!contiguous_axis) return;
  if (view.node.Is("transpose2")) {
    const ops::Ints order = view.Attr<std::vector<int64_t>>("axis", {});
    const int last = static_cast<int>(order.size()) - 1;
    const int before = *contiguous_axis == kLastAxis ? last : *contiguous_axis;
    const auto axis = static_cast<int>(std::ranges::find(order, before) - order.begin());
    contiguous_axis = axis >= last ? kLastAxis : axis;
    return;
  }
  // As a rule a reshape keeps the channels in the second place, and the last axis last.
  const bool keeps_rank = view.graph.TypeOf(view.node.outputs[output].value).rank ==
                          view.TypeOf(Source::DataSlot(view.node)).rank;
  if (!keeps_rank && contiguous_axis != 1 && contiguous_axis != kLastAxis) contiguous_axis.reset();
}

}  // namespace oarlock::simd
