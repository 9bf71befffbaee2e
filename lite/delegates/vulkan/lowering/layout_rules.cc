// The ops that only move elements. Most of them give a view, and so cost nothing.
#include <algorithm>

#include "lite/delegates/vulkan/failure.h"
#include "lite/delegates/vulkan/lowering/lowering.h"
#include "lite/delegates/vulkan/lowering/rules.h"
#include "lite/ops/common/arguments.h"
#include "lite/ops/layers/shuffle.h"

namespace oarlock::vulkan {
namespace {

void LowerReshape(Lowering& lowering) {
  const ir::ValueId x = lowering.node().Input("X");
  if (lowering.Waiting(x) != nullptr) return lowering.Give(lowering.Take(x));
  lowering.Give(lowering.Read(x));
}

void LowerTranspose(Lowering& lowering) {
  Shape order(lowering.op().IntsAttr("axis"));
  for (int64_t& axis : order) axis = ops::NormalizeAxis(axis, order.rank());
  lowering.Give(lowering.Read("X").Permuted(order));
}

void LowerShuffle(Lowering& lowering) {
  const ops::Shuffle shuffle = ops::ShuffleOf(lowering.op(), lowering.InputShape("X"));
  lowering.Give(lowering.Reshape(lowering.Read("X"), shuffle.parts).Permuted(shuffle.order));
}

View Select(View view, const ops::Selection& selection) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    view = view.Sliced(axis, selection.starts[axis], selection.counts[axis], selection.steps[axis]);
  }
  return view;
}

void LowerSlice(Lowering& lowering) {
  const View x = lowering.Read("Input");
  lowering.Give(Select(x, ops::SliceSelection(lowering.op(), x.shape)));
}

void LowerParts(Lowering& lowering) {
  const View x = lowering.Read("X");
  for (int64_t index = 0; const ir::Operand& part : lowering.node().outputs) {
    lowering.Give(part.value, Select(x, ops::PartSelection(lowering.op(), x.shape, index++)));
  }
}

void LowerFlip(Lowering& lowering) {
  View x = lowering.Read("X");
  const ops::AxisSet axes = ops::NormalizeAxes(ops::IntsArgument(lowering.op(), "axis"), x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axes[axis]) x = x.Sliced(axis, x.shape[axis] - 1, x.shape[axis], -1);
  }
  lowering.Give(x);
}

void LowerExpand(Lowering& lowering) {
  lowering.Give(lowering.Read("X").Broadcast(lowering.result_shape()));
}

void LowerTile(Lowering& lowering) {
  const Shape& shape = lowering.result_shape();
  const Shape times = ops::TileRepeats(lowering.op(), lowering.InputShape("X"));
  Shape padded = lowering.InputShape("X");
  while (padded.rank() < shape.rank()) padded.Insert(0, 1);
  View x = lowering.Reshape(lowering.Read("X"), padded);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (times[axis] == 1) continue;
    if (x.rank() == kMaxRank) GiveUp("a tensor of rank {} cannot be tiled", kMaxRank);
    Shape tiled = x.shape;
    tiled[axis] = shape[axis];
    x.shape.Insert(axis, times[axis]);
    x.strides.Insert(axis, 0);
    x = lowering.Reshape(x, tiled);
  }
  lowering.Give(x);
}

// Has each work write its own stretch of one tensor, in the layout of the largest.
View Join(Builder& builder, std::vector<Work> parts, int axis) {
  std::erase_if(parts, [](const Work& part) { return part.shape.size() == 0; });
  const Work& largest =
      *std::ranges::max_element(parts, {}, [](const Work& part) { return part.shape.size(); });
  Shape shape = largest.shape;
  shape[axis] = 0;
  std::vector<std::pair<int64_t, Work*>> starts;
  for (Work& part : parts) {
    starts.emplace_back(shape[axis], &part);
    shape[axis] += part.shape[axis];
  }
  const View joined = builder.NewTensor(shape, largest.order);
  // They take turns, so the first to be ready goes first.
  std::ranges::stable_sort(starts, {},
                           [&](const auto& start) { return builder.LevelOf(*start.second); });
  for (const auto& [start, part] : starts) {
    const View place = joined.Sliced(axis, start, part->shape[axis]);
    builder.StoreIn(std::move(*part), place);
  }
  return joined;
}

View JoinViews(Builder& builder, std::initializer_list<View> views, int axis) {
  std::vector<Work> parts;
  for (const View& view : views) parts.push_back(Builder::Elementwise(view));
  return Join(builder, std::move(parts), axis);
}

void LowerJoin(Lowering& lowering) {
  const bool stacks = lowering.node().Is("stack");
  const int rank = lowering.result_shape().rank();
  const int axis =
      ops::NormalizeAxis(ops::IntArgument(lowering.op(), "AxisTensor", "axis", 0), rank);
  std::vector<Work> parts;
  for (const auto [slot, value] : lowering.node().Inputs("X")) {
    const int64_t size = lowering.ShapeOf(value).size();
    if (size == 0) continue;
    Shape shape = lowering.result_shape();
    shape[axis] = 1;
    if (!stacks) shape[axis] = size / shape.size();
    parts.push_back(lowering.ShapeOf(value) == shape
                        ? lowering.Take(value)
                        : Builder::Elementwise(lowering.Reshape(lowering.Read(value), shape)));
  }
  lowering.Give(Join(lowering, std::move(parts), axis));
}

// What lies before and after the input along one axis. Either may be empty.
std::pair<View, View> Margins(Lowering& lowering, const View& x, const ops::Padding& padding,
                              int axis) {
  const int64_t before = std::max<int64_t>(padding.before[axis], 0);
  const int64_t after = std::max<int64_t>(padding.after[axis], 0);
  const int64_t dim = x.shape[axis];
  switch (padding.mode) {
    case ops::Padding::kConstant: {
      const View number =
          lowering.AddTable({}, {static_cast<float>(padding.value)}).Broadcast(x.shape);
      return {number.Sliced(axis, 0, before), number.Sliced(axis, 0, after)};
    }
    case ops::Padding::kReflect:
      return {x.Sliced(axis, before, before, -1), x.Sliced(axis, dim - 2, after, -1)};
    case ops::Padding::kEdge:
      return {x.Sliced(axis, 0, before, 0), x.Sliced(axis, dim - 1, after, 0)};
    default:
      if (std::max(before, after) > dim) GiveUp("a circular padding goes round more than once");
      return {x.Sliced(axis, dim - before, before), x.Sliced(axis, 0, after)};
  }
}

void LowerPad(Lowering& lowering) {
  View x = lowering.Read("X");
  const ops::Padding padding = ops::PaddingOf(lowering.op(), x.shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (padding.before[axis] > 0 || padding.after[axis] > 0) {
      const auto [before, after] = Margins(lowering, x, padding, axis);
      x = JoinViews(lowering, {before, x, after}, axis);
    }
    x = x.Sliced(axis, std::max<int64_t>(-padding.before[axis], 0), padding.out[axis]);
  }
  lowering.Give(x);
}

std::string DeclineRoll(const NodeView& view) {
  const bool along_axes =
      !view.Attr<std::vector<int64_t>>("axis", {}).empty() && view.TypeOf("X").rank > 0;
  return along_axes ? "" : "it rolls the tensor as one vector";
}

void LowerRoll(Lowering& lowering) {
  View x = lowering.Read("X");
  const Shape moves = ops::RollMoves(lowering.op(), x.shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (moves[axis] == 0) continue;
    const int64_t stays = x.shape[axis] - moves[axis];
    x = JoinViews(lowering, {x.Sliced(axis, stays, moves[axis]), x.Sliced(axis, 0, stays)}, axis);
  }
  lowering.Give(x);
}

}  // namespace

std::span<const Rule> LayoutRules() {
  constexpr delegates::Signature kGivesY{.inputs = "X", .output = "Y"};
  static constexpr Rule kRules[] = {
      {"assign", {"X"}, LowerReshape},
      {"cast", {"X"}, LowerReshape},
      {"reshape2", {"X"}, LowerReshape},
      {"squeeze2", {"X"}, LowerReshape},
      {"unsqueeze2", {"X"}, LowerReshape},
      {"flatten2", {"X"}, LowerReshape},
      {"flatten_contiguous_range", {"X"}, LowerReshape},
      {"transpose2", {"X"}, LowerTranspose},
      {"channel_shuffle", {"X"}, LowerShuffle},
      {"pixel_shuffle", {"X"}, LowerShuffle},
      {"pixel_unshuffle", {"X"}, LowerShuffle},
      {"slice", {"Input"}, LowerSlice},
      {"strided_slice", {"Input"}, LowerSlice},
      {"split", {"X"}, LowerParts},
      {"unstack", kGivesY, LowerParts},
      {"unbind", {"X"}, LowerParts},
      {"flip", {"X"}, LowerFlip},
      {"expand_v2", {"X"}, LowerExpand},
      {"expand_as_v2", {"X"}, LowerExpand},
      {"tile", {"X"}, LowerTile},
      {"concat", {"X"}, LowerJoin},
      {"stack", kGivesY, LowerJoin},
      {"pad", {"X"}, LowerPad},
      {"pad2d", {"X"}, LowerPad},
      {"pad3d", {"X"}, LowerPad},
      {"roll", {"X"}, LowerRoll, DeclineRoll},
  };
  return kRules;
}

}  // namespace oarlock::vulkan
