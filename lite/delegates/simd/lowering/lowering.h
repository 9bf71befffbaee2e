// Turns the claimed nodes into steps, in one pass over them. layout_tracker.h explains the two
// layouts of a value: plain and image.
#pragma once

#include <optional>
#include <vector>

#include "lite/delegates/common/layout_tracker.h"
#include "lite/delegates/simd/layers/tensor_operators.h"
#include "lite/delegates/simd/lowering/pending_steps.h"
#include "lite/runtime/plan.h"

namespace oarlock::simd {

// What holds for an image in every run.
struct ImageFacts {
  int64_t channels = 0;              // 0 if unknown.
  ir::ValueId batch = ir::kNoValue;  // Images with the same one have the same batch size.
  bool is_pixel = false;             // Its height and width are 1.
};

struct NewLayers {
  std::vector<LayerPtr> layers;
  ir::ValueId input = ir::kNoValue;  // A value of the graph; none if the layers read whole tensors.
  std::vector<ir::ValueId> reads;    // What the layers read besides, in the layout that they read.
  ImageFacts facts;                  // Of the result.
};

class Lowering {
 public:
  Lowering(ir::Graph& graph, std::span<const runtime::Partition> partitions,
           const Settings& settings);
  Lowering(const Lowering&) = delete;
  Lowering& operator=(const Lowering&) = delete;

  // Starts on a node. False if it is not claimed, or an earlier step has fused it.
  bool Begin(int node) { return nodes_.Begin(node); }
  std::vector<runtime::Step> TakeSteps();

  ir::Graph& graph() { return graph_; }

  bool HasImage(ir::ValueId value) const { return layouts_.ImageOf(value) != ir::kNoValue; }
  bool IsOnlyImage(ir::ValueId value) const { return layouts_.IsOnlyImage(value); }
  ImageFacts FactsOf(ir::ValueId value) const;
  // These return the layout, adding a step to make it if need be. `axis` is as for
  // MakeToChannelsLast.
  ir::ValueId Plain(ir::ValueId value) { return layouts_.Plain(value); }
  ir::ValueId Image(ir::ValueId value, int64_t axis = kWholeImage);
  // A value with the plain layout's shape, whose elements must not be read.
  ir::ValueId ShapeOf(ir::ValueId value);
  // Declares that the step at hand gives `value` as an image, and returns that.
  ir::ValueId NewImage(ir::ValueId value, ImageFacts facts);

  // The only user of `value` if the step at hand may fuse it, or null.
  const ir::Node* Fusable(ir::ValueId value) const { return nodes_.Fusable(value); }
  // Returns the node's result.
  ir::ValueId Fuse(const ir::Node& node) { return nodes_.Fuse(node); }
  // Fuses the elementwise nodes after `value`, and returns their result.
  ir::ValueId FusePostOps(ir::ValueId value, PostOpList& post_ops);

  // Each of these ends the node at hand. A null operator stands for the node's reference kernel.
  void AddStep(ir::Node node, OperatorPtr runs);
  // The layers give `result`. They fuse what follows, and join the chain before them.
  void AddLayers(NewLayers layers, ir::ValueId result, PostOpList post_ops = {});
  // The layer gives a new image, which is returned, and fuses nothing.
  ir::ValueId AddUnnamedLayer(LayerPtr layer, ir::ValueId input);
  // The mean pixel of `input`, as the image of `result` or, if that is kNoValue, of a new value.
  ir::ValueId AddMean(ir::ValueId input, ir::ValueId result, EmptyMean empty_mean);

  // What to concatenate for `value`. If only a nearest resize for this node makes it, fuses that.
  ConcatInput TakeForConcat(ir::ValueId value, std::vector<ir::ValueId>& reads);
  // Lets TakeForConcat() fuse the layer that was just added.
  void OfferForConcat(ir::ValueId value, ConcatInput image);

 private:
  // What is known about the image of one value.
  struct ImageInfo {
    ImageFacts facts;
    int chain = -1;            // The entry of pending_ whose output is the image.
    size_t excused_users = 0;  // Those that transposed out not to need it.
  };

  ir::ValueId FuseSelfGate(ir::ValueId value, PostOpList& post_ops);
  ir::ValueId FuseResidual(ir::ValueId value, PostOpList& post_ops, NewLayers& layers);
  PendingSteps* SoleChain(ir::ValueId value);
  PendingSteps ContinueFrom(ir::ValueId input);
  void AddMeanBeforeLastLayer(ir::ValueId input, ir::ValueId mean);
  void AddHelperStep(ir::Node node, OperatorPtr runs);

  ir::Graph& graph_;
  const Settings& settings_;
  delegates::ClaimedNodes nodes_;
  delegates::LayoutTracker layouts_;
  std::vector<ImageInfo> images_;  // By value.
  std::vector<PendingSteps> pending_;
};

}  // namespace oarlock::simd
