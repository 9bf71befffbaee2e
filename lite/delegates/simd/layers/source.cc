#include "lite/delegates/simd/layers/source.h"

#include <algorithm>

#include "lite/ops/common/layout.h"
#include "lite/ops/layers/shuffle.h"

namespace oarlock::simd {
namespace {

void RepeatEach(runtime::KernelContext& op, View& view) {
  const ops::AroundAxis around(view.shape, op.Attr<int>("dim", 0));
  const int64_t times = op.IntsAttr("Repeats")[0];
  Shape shape = ops::AtLeastVector(view.shape);
  shape[around.axis] = CheckedMul(around.length, times);
  view.Reshape({around.outer * around.length, 1, around.inner});
  view.Tile(op, {1, times, 1});
  view.Reshape(shape);
}

}  // namespace

Source::Source(ir::ValueId stored, bool is_image) : stored_(stored) {
  if (is_image) AppendPermutation({0, 3, 1, 2});
}

std::optional<Source::Move::Kind> Source::KindOf(const ir::Node& node) {
  static constexpr std::pair<std::string_view, Move::Kind> kKinds[] = {
      {"transpose2", Move::kPermute},
      {"reshape2", Move::kReshape},
      {"squeeze2", Move::kReshape},
      {"unsqueeze2", Move::kReshape},
      {"flatten2", Move::kReshape},
      {"flatten_contiguous_range", Move::kReshape},
      {"channel_shuffle", Move::kShuffle},
      {"pixel_shuffle", Move::kShuffle},
      {"pixel_unshuffle", Move::kShuffle},
      {"slice", Move::kSlice},
      {"strided_slice", Move::kSlice},
      {"split", Move::kPart},
      {"unstack", Move::kPart},
      {"unbind", Move::kPart},
      {"expand_v2", Move::kExpand},
      {"tile", Move::kTile},
      {"repeat_interleave", Move::kRepeat}};
  for (const auto& [type, kind] : kKinds) {
    if (node.Is(type)) return kind;
  }
  return std::nullopt;
}

void Source::Append(const ir::Node& node, int64_t output) {
  if (node.Is("transpose2")) {
    return AppendPermutation(Shape(node.attrs.GetAttr<std::vector<int64_t>>("axis", {})));
  }
  moves_.push_back({.kind = KindOf(node).value(), .node = node, .output = output});
}

void Source::AppendPermutation(const Shape& order) {
  if (moves_.empty() || moves_.back().kind != Move::kPermute ||
      moves_.back().order.rank() != order.rank()) {
    return moves_.push_back({Move::kPermute, order});
  }
  const Shape first = moves_.back().order;
  for (int i = 0; i < order.rank(); ++i) moves_.back().order[i] = first[order[i]];
}

View Source::Read(runtime::KernelContext& op) const {
  View view(op.tensor(stored_));
  for (const Move& move : moves_) {
    if (move.kind == Move::kPermute) {
      view.Permute(op, move.order);
      continue;
    }
    op.AsNode(move.node, [&] {
      Apply(op, move, view);
      return true;
    });
    ops::CheckTensorSize(DataType::kFloat32, view.shape, op.limits());
  }
  return view;
}

void Source::Apply(runtime::KernelContext& op, const Move& move, View& view) {
  switch (move.kind) {
    case Move::kReshape:
      return view.Reshape(ops::ReshapedShape(op, view.shape));
    case Move::kSlice:
      return view.Select(op, ops::SliceSelection(op, view.shape));
    case Move::kPart:
      return view.Select(op, ops::PartSelection(op, view.shape, move.output));
    case Move::kExpand:
      return view.BroadcastTo(op, ops::ExpandedShape(op, view.shape));
    case Move::kTile:
      return view.Tile(op, ops::TileRepeats(op, view.shape));
    case Move::kRepeat:
      return RepeatEach(op, view);
    default: {
      const ops::Shuffle shuffle = ops::ShuffleOf(op, view.shape);
      view.Reshape(shuffle.parts);
      view.Permute(op, shuffle.order);
      view.Reshape(shuffle.out);
    }
  }
}

std::vector<ir::ValueId> Source::reads() const {
  std::vector<ir::ValueId> values = {stored_};
  for (const Move& move : moves_) {
    for (const auto [slot, value] : move.node.inputs) {
      if (slot.value() != DataSlot(move.node)) values.push_back(value);
    }
  }
  return values;
}

bool Source::KeepsSize() const {
  return std::ranges::all_of(moves_, [](const Move& move) { return move.kind <= Move::kShuffle; });
}

}  // namespace oarlock::simd
