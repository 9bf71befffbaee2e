// The part of Lowering that keeps values as views, and stores them when a step needs that.
#include "lite/delegates/simd/lowering/lowering.h"

namespace oarlock::simd {

bool Lowering::HasImage(ir::ValueId value) const {
  return layouts_.ImageOf(value) != ir::kNoValue ||
         (views_[value] && views_[value]->ResemblesImage() && graph_.TypeOf(value).rank == 4);
}

PendingView Lowering::ViewOf(ir::ValueId value) const {
  if (views_[value]) return *views_[value];
  if (HasPlain(value)) return {Source(value)};
  return {.source = Source(layouts_.ImageOf(value), /*is_image=*/true),
          .from_image = true,
          .contiguous_axis = 1};
}

std::vector<int> Lowering::TakeNodes(const PendingView& view) {
  std::vector<int> taken;
  for (const int node : view.nodes) {
    if (!is_counted_[node]) taken.push_back(node);
    is_counted_[node] = true;
  }
  return taken;
}

void Lowering::AddView(const delegates::NodeView& view) {
  // Each reader of a view goes through all its moves.
  constexpr size_t kMostMoves = 8;
  const std::string_view data_slot = Source::DataSlot(view.node);
  const ir::ValueId x = view.Input(data_slot);
  for (const auto [slot, value] : view.node.inputs) {
    if (slot.value() != data_slot ||
        (views_[value] && views_[value]->source.move_count() >= kMostMoves))
      Plain(value);
  }
  const int node = nodes_.TakeCurrent().at(0);
  for (int64_t output = 0; output < std::ssize(view.node.outputs); ++output) {
    PendingView moved = ViewOf(x);
    moved.Append(view, output);
    moved.nodes.push_back(node);
    AddView(view.node.outputs[output].value, std::move(moved));
  }
}

void Lowering::StoreView(const PendingView& view, bool as_image, ir::ValueId out) {
  Source source = view.source;
  if (as_image) source.AppendPermutation({0, 2, 3, 1});
  ir::Node node = StepNode("move", source.reads(), out);
  AddHelperStep(std::move(node), MakeCopy(std::move(source)));
  pending_.back().step->replaces = TakeNodes(view);
}

ir::ValueId Lowering::Plain(ir::ValueId value) {
  if (const auto view = std::exchange(views_[value], std::nullopt))
    StoreView(*view, /*as_image=*/false, value);
  return layouts_.Plain(value);
}

Source Lowering::Read(ir::ValueId value, std::vector<ir::ValueId>& reads) {
  PendingView view = ViewOf(value);
  std::ranges::copy(view.source.reads(), std::back_inserter(reads));
  std::ranges::copy(TakeNodes(view), std::back_inserter(read_through_));
  return std::move(view.source);
}

Source Lowering::ReadImage(ir::ValueId value, int64_t axis, std::vector<ir::ValueId>& reads) {
  if (layouts_.ImageOf(value) != ir::kNoValue || !HasImage(value))
    return Source(reads.emplace_back(Image(value, axis)));
  Source source = Read(value, reads);
  source.AppendPermutation({0, 2, 3, 1});
  return source;
}

ir::ValueId Lowering::ShapeOf(ir::ValueId value) {
  Source source = ViewOf(value).source;
  if (HasPlain(value) || !source.KeepsSize()) return Plain(value);
  const ir::ValueId shaped = graph_.AddValue("");
  ir::Node node = StepNode("shape_view", source.reads(), shaped);
  AddHelperStep(std::move(node), MakeShapeView(std::move(source)));
  return shaped;
}

}  // namespace oarlock::simd
