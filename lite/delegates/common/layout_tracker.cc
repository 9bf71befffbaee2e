#include "lite/delegates/common/layout_tracker.h"

#include "lite/ops/common/broadcast.h"

namespace oarlock::delegates {

LayoutTracker::LayoutTracker(ir::Graph& graph, AddTranspose add_transpose)
    : graph_(graph), add_transpose_(std::move(add_transpose)), layouts_(graph.values.size()) {}

ir::ValueId LayoutTracker::Plain(ir::ValueId value) {
  if (!std::exchange(layouts_[value].has_plain, true)) add_transpose_(ImageOf(value), value);
  return value;
}

void LayoutTracker::GivePlainToOthers(const ClaimedNodes& nodes) {
  for (ir::ValueId value = 0; value < std::ssize(layouts_); ++value) {
    if (nodes.IsNeededOutside(value)) Plain(value);
  }
}

ir::ValueId LayoutTracker::AddImageResult(ir::ValueId value) {
  layouts_[value].made_as_image = true;
  layouts_[value].has_plain = false;
  return AddImageCopy(value);
}

ir::ValueId LayoutTracker::AddImageCopy(ir::ValueId value) {
  return layouts_[value].image = AddImage(graph_.values[value].name);
}

ir::ValueId LayoutTracker::AddConstantImage(ir::ValueId value, int64_t axis) {
  const ConstantPtr plain = graph_.values[value].constant;
  const Shape shape = plain->shape().rank() == 4
                          ? plain->shape()
                          : ops::BroadcastShapes({1, 1, 1, 1}, plain->shape(), axis).y;
  const ir::ValueId image = AddImage(graph_.values[value].name);
  graph_.values[image].constant =
      Constant::Lazy(DataType::kFloat32, ChannelsLast(shape), [plain, shape](void* out) {
        const Shape nhwc = ChannelsLast(shape);
        ops::CopyStrided(DataType::kFloat32, nhwc, plain->ToFloats().data(),
                         ChannelsLast(shape.Strides()), out, nhwc.Strides());
      });
  return image;
}

ir::ValueId LayoutTracker::AddImage(std::string name) {
  const ir::ValueId image = graph_.AddValue(std::move(name));
  graph_.values[image].channels_last = true;
  return image;
}

}  // namespace oarlock::delegates
