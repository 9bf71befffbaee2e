#include "lite/ops/registry.h"

#include <algorithm>

#include "lite/ops/families.h"
#include "model_parser/base/name_order.h"
#include "model_parser/base/text.h"

namespace oarlock::ops {
namespace {

std::vector<OpDef> CollectOps() {
  const std::initializer_list<std::span<const OpDef>> families = {
      // Arithmetic and the handling of tensors.
      IndexOps(),
      SortOps(),
      EinsumOps(),
      ReshapeOps(),
      RearrangeOps(),
      JoinOps(),
      SliceOps(),
      FillOps(),
      ReduceOps(),
      TensorArrayOps(),
      UnaryOps(),
      ElementwiseOps(),
      MatmulOps(),
      DrawOps(),
      MatrixOps(),
      PairwiseOps(),
      ProductOps(),
      SolverOps(),
      SpecialOps(),
      SpectrumOps(),
      StatisticsOps(),

      // Network layers.
      EmbeddingOps(),
      QuantizationOps(),
      PadOps(),
      AttentionOps(),
      SamplingOps(),
      ShuffleOps(),
      ConvOps(),
      NormalizationOps(),
      PoolOps(),
      ResizeOps(),
      RnnOps(),
      FractionalPoolOps(),
      LossOps(),
      RecommendationOps(),
      SegmentOps(),

      // Sequences, detection and control flow.
      AnchorOps(),
      BoxCodingOps(),
      DecodingOps(),
      NmsOps(),
      ProposalOps(),
      RoiOps(),
      SequenceOps(),
      AlignmentOps(),

      // Signals.
      FftOps(),
      FrameOps(),

      // What import makes up.
      UndefinedOps(),
  };
  std::vector<OpDef> all;
  for (const auto family : families) all.insert(all.end(), family.begin(), family.end());
  std::ranges::sort(all, kNameOrder, &OpDef::type);
  return all;
}

// The word of `slots` that names `slot`, with its mark; empty if there is none.
std::string_view FindSlot(std::string_view slots, std::string_view slot) {
  return FindWord(slots,
                  [&](std::string_view word) { return word.substr(0, word.find('#')) == slot; });
}

}  // namespace

bool OpDef::HasInput(std::string_view slot) const { return !FindSlot(inputs, slot).empty(); }
bool OpDef::HasAttribute(std::string_view name) const {
  return !FindSlot(attributes, name).empty() || (Has(kCanGiveScalar) && name == "scalar_as_vector");
}
bool OpDef::HasOutput(std::string_view slot) const { return !FindSlot(outputs, slot).empty(); }

bool OpDef::ReadsOnlyShapeOf(std::string_view slot) const {
  return FindSlot(inputs, slot).ends_with('#');
}

const std::vector<OpDef>& AllOps() {
  static const std::vector<OpDef> all = CollectOps();
  return all;
}

const OpDef* FindOp(std::string_view type) {
  const std::vector<OpDef>& all = AllOps();
  const auto found = std::partition_point(
      all.begin(), all.end(), [&](const OpDef& op) { return kNameOrder(op.type, type); });
  return found != all.end() && found->type == type ? &*found : nullptr;
}

bool HasTrait(const ir::Node& node, Trait trait) {
  const OpDef* op = FindOp(node.type.value());
  return op != nullptr && op->Has(trait);
}

double Flops(const ir::Node& node, const std::function<Shape(ir::ValueId)>& shape_of) {
  const OpDef* op = FindOp(node.type.value());
  return op != nullptr ? op->cost({node, op->FirstInput(), shape_of}) : 0;
}

}  // namespace oarlock::ops
