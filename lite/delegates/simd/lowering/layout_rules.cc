// The ops that only move elements, and those that read only a shape.
#include <algorithm>

#include "lite/delegates/simd/lowering/lowering.h"
#include "lite/delegates/simd/lowering/rules.h"
#include "lite/ops/registry.h"

namespace oarlock::simd {
namespace {

// The shape rule of each part goes over all the others.
constexpr size_t kMostParts = 64;

std::string DeclineView(const NodeView& view) {
  if (view.TypeOf(Source::DataSlot(view.node)).members) return "its input may be a tensor array";
  return view.node.outputs.size() <= kMostParts ? "" : "it has very many outputs";
}

std::string DeclineTranspose(const NodeView& view) {
  Shape sorted(view.Attr<std::vector<int64_t>>("axis", {}));
  std::ranges::sort(sorted);
  for (int i = 0; i < sorted.rank(); ++i) {
    if (sorted[i] != i) return "its axes are not a plain permutation";
  }
  return "";
}

std::string DeclineRepeat(const NodeView& view) {
  const ops::Ints times = view.Attr<std::vector<int64_t>>("Repeats", {});
  const bool even = !view.Has("RepeatsTensor") && times.size() == 1 && times[0] >= 0;
  return even ? "" : "it does not repeat each element equally often";
}

void LowerView(Lowering& lowering, const NodeView& view) { lowering.AddView(view); }

// The reference kernel of a reshape copies nothing, and is not even called in a run.
void LowerReshape(Lowering& lowering, const NodeView& view) {
  if (!lowering.HasPlain(view.Input("X"))) return lowering.AddView(view);
  lowering.AddStep(lowering.WithPlainInputs(view.node), nullptr);
}

bool AnyIsOnlyImage(const Lowering& lowering, const ir::Node& node) {
  return std::ranges::any_of(node.Inputs("X"),
                             [&](ir::Operand input) { return lowering.IsOnlyImage(input.value); });
}

// The axis of a concat or a stack whose parts have a known rank.
int JoinAxis(const NodeView& view) {
  const int rank = view.TypeOf("X").rank.value() + (view.node.Is("stack") ? 1 : 0);
  return ops::NormalizeAxis(view.Attr<int64_t>("axis", 0), rank);
}

std::string DeclineJoin(const NodeView& view) {
  if (view.Has("AxisTensor")) return "its axis is a tensor";
  for (const ir::Operand& part : view.node.inputs) {
    const ir::Type type = view.graph.TypeOf(part.value);
    if (type.members || type.rank < 2 || type.rank != view.TypeOf("X").rank) {
      return "its parts are not known to have one rank above 1";
    }
  }
  // A bad axis must decline its own node. Found while lowering, it would undo the whole delegate.
  JoinAxis(view);
  return "";
}

void LowerJoinedImages(Lowering& lowering, const NodeView& view) {
  NewLayers made;
  made.facts.batch = lowering.FactsOf(view.Input("X")).batch;
  std::vector<ConcatInput> images;
  bool channels_known = true;
  for (const ir::Operand& input : view.node.inputs) {
    channels_known &= lowering.FactsOf(input.value).channels > 0;
    made.facts.channels += lowering.FactsOf(input.value).channels;
    images.push_back(lowering.TakeForConcat(input.value, made.reads));
    images.back().channels = lowering.FactsOf(input.value).channels;
  }
  if (!channels_known || made.facts.channels > INT32_MAX) made.facts.channels = 0;
  made.layers = {MakeConcat(images)};
  lowering.AddLayers(std::move(made), view.result());
  lowering.OfferJoin(view.result(), std::move(images));
}

void LowerJoin(Lowering& lowering, const NodeView& view) {
  const bool stacks = view.node.Is("stack");
  const bool of_images = !stacks && AnyIsOnlyImage(lowering, view.node);
  const int axis = JoinAxis(view);
  if (of_images && axis == 1) return LowerJoinedImages(lowering, view);
  // The reference kernel joins the sequences too.
  if (!stacks && !of_images && axis == 0)
    return lowering.AddStep(lowering.WithPlainInputs(view.node), nullptr);
  std::vector<ir::ValueId> reads;
  std::vector<Source> parts;
  for (const ir::Operand& part : view.node.inputs)
    parts.push_back(lowering.Read(part.value, reads));
  lowering.AddStep(view.node.type.value(), reads,
                   of_images ? lowering.NewImage(view.result(), {}) : view.result(),
                   MakeJoin(std::move(parts), axis, stacks, of_images));
}

// For an operator that writes its result in the layout that its input has.
template <OperatorPtr (*kMake)(ir::Node, Source, bool)>
void LowerInSameLayout(Lowering& lowering, const NodeView& view) {
  const bool as_image = lowering.IsOnlyImage(view.Input("X"));
  std::vector<ir::ValueId> reads;
  Source source = lowering.Read(view.Input("X"), reads);
  for (const auto [slot, value] : view.node.inputs) {
    if (slot.value() != "X") reads.push_back(lowering.Plain(value));
  }
  lowering.AddStep(view.node.type.value(), reads,
                   as_image ? lowering.NewImage(view.result(), {}) : view.result(),
                   kMake(view.node, std::move(source), as_image));
}

std::string DeclineRoll(const NodeView& view) {
  const bool along_axes =
      !view.Attr<std::vector<int64_t>>("axis", {}).empty() && view.TypeOf("X").rank > 0;
  return along_axes ? "" : "it rolls the tensor as one vector";
}

std::string DeclineGather(const NodeView& view) {
  return view.graph.ConstantOf(view.Input("X")) != nullptr ? "it reads a constant table" : "";
}

void LowerGather(Lowering& lowering, const NodeView& view) {
  lowering.AddStep("gather", lowering.WithPlainInputs(view.node), MakeGather(view.node));
}

// The op runs its reference kernel, so one float32 tensor among inputs of any types is enough.
std::string DeclineShapeReader(const NodeView& view) {
  const auto is_float = [&](ir::Operand input) { return view.graph.TypeOf(input.value).IsFloat(); };
  if (std::ranges::any_of(view.node.inputs, is_float)) return "";
  return delegates::CheckFloat("its input", view.graph.TypeOf(view.node.inputs[0].value));
}

// Saves storing a value for an op that never looks at its elements.
void LowerShapeReader(Lowering& lowering, const NodeView& view) {
  ir::Node node = view.node;
  for (auto& [slot, value] : node.inputs) {
    const bool only_shape = ops::FindOp(node.type.value())->ReadsOnlyShapeOf(slot.value());
    value = only_shape ? lowering.ShapeOf(value) : lowering.Plain(value);
  }
  lowering.AddStep(std::move(node), nullptr);
}

}  // namespace

const Rule kShapeReaderRule{"", {.output = ""}, DeclineShapeReader, LowerShapeReader, true};

std::span<const Rule> LayoutRules() {
  constexpr Signature kGivesY{.inputs = "X", .output = "Y"};
  static constexpr Rule kRules[] = {
      {"reshape2", {"X"}, nullptr, LowerReshape},
      {"squeeze2", {"X"}, nullptr, LowerReshape},
      {"unsqueeze2", {"X"}, nullptr, LowerReshape},
      {"flatten2", {"X"}, nullptr, LowerReshape},
      {"flatten_contiguous_range", {"X"}, nullptr, LowerReshape},
      {"transpose2", {"X"}, DeclineTranspose, LowerView},
      {"channel_shuffle", {"X"}, nullptr, LowerView},
      {"pixel_shuffle", {"X"}, nullptr, LowerView},
      {"pixel_unshuffle", {"X"}, nullptr, LowerView},
      {"slice", {"Input"}, DeclineView, LowerView},
      {"strided_slice", {"Input"}, DeclineView, LowerView},
      {"split", {"X"}, DeclineView, LowerView, true},
      {"unstack", kGivesY, DeclineView, LowerView, true},
      {"unbind", {"X"}, DeclineView, LowerView, true},
      {"expand_v2", {"X"}, nullptr, LowerView},
      {"tile", {"X"}, nullptr, LowerView},
      {"repeat_interleave", {"X"}, DeclineRepeat, LowerView},
      {"concat", {"X"}, DeclineJoin, LowerJoin},
      {"stack", kGivesY, DeclineJoin, LowerJoin},
      {"pad", {"X"}, nullptr, LowerInSameLayout<MakePad>},
      {"pad2d", {"X"}, nullptr, LowerInSameLayout<MakePad>},
      {"pad3d", {"X"}, nullptr, LowerInSameLayout<MakePad>},
      {"roll", {"X"}, DeclineRoll, LowerInSameLayout<MakeRoll>},
      {"gather", {"X"}, DeclineGather, LowerGather},
      {"index_select", {"X"}, DeclineGather, LowerGather},
  };
  return kRules;
}

}  // namespace oarlock::simd
