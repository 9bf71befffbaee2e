// Turns the claimed nodes into steps, in one pass over them. layout_tracker.h explains the two
// layouts of a value: plain and image. A value may also be a view, which has neither until a step
// asks for one.
#pragma once

#include <optional>
#include <vector>

#include "lite/delegates/common/layout_tracker.h"
#include "lite/delegates/simd/layers/matmul.h"
#include "lite/delegates/simd/layers/tensor_operators.h"
#include "lite/delegates/simd/lowering/pending_steps.h"
#include "lite/delegates/simd/lowering/pending_view.h"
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
           const Settings& settings, SharedWeights& shared_weights);
  Lowering(const Lowering&) = delete;
  Lowering& operator=(const Lowering&) = delete;

  // Starts on a node. False if it is not claimed, or an earlier step has fused it.
  bool Begin(int node) { return nodes_.Begin(node); }
  std::vector<runtime::Step> TakeSteps();

  ir::Graph& graph() { return graph_; }
  SharedWeights& shared_weights() { return shared_weights_; }
  const Settings& settings() const { return settings_; }
  Arithmetic IntegerArithmetic();

  // A view whose elements lie as those of an image do counts as having one.
  bool HasImage(ir::ValueId value) const;
  bool HasPlain(ir::ValueId value) const { return !views_[value] && !layouts_.IsOnlyImage(value); }
  bool IsOnlyImage(ir::ValueId value) const { return !HasPlain(value) && HasImage(value); }
  ImageFacts FactsOf(ir::ValueId value) const;
  // These return the layout, adding a step to make it if need be. `axis` is as for
  // MakeToChannelsLast.
  ir::ValueId Plain(ir::ValueId value);
  ir::ValueId Image(ir::ValueId value, int64_t axis = kWholeImage);
  // `node` with each input in its plain layout, or as an image if it is in `image_slot`.
  ir::Node WithPlainInputs(ir::Node node, std::string_view image_slot = "");
  // For a step that reads a value, or its image, wherever it lies. They append the step's inputs to
  // `reads`.
  Source Read(ir::ValueId value, std::vector<ir::ValueId>& reads);
  Source ReadImage(ir::ValueId value, int64_t axis, std::vector<ir::ValueId>& reads);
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

  // Whether the node that computes `value` comes after the one at hand.
  bool IsToCome(ir::ValueId value) const {
    return nodes_.IsWaiting(nodes_.uses().producer[value]) && !PostponedTerms(value);
  }
  // Whether layers make the image of `value` for the node `sum` alone, whose result stays float.
  bool IsChainFor(ir::ValueId value, const ir::Node& sum) const;
  // Leaves the node at hand for its only user to fuse. Its result is a formula of so many terms.
  void Postpone(ir::ValueId result, int terms);
  std::optional<int> PostponedTerms(ir::ValueId value) const { return postponed_terms_[value]; }
  // Fuses the node that computes `value` if it was postponed, and returns that or null.
  const ir::Node* TakePostponed(ir::ValueId value);

  // Each of these ends the node at hand. A null operator stands for the node's reference kernel.
  void AddStep(ir::Node node, OperatorPtr runs);
  // The step is called "simd." and then `name`. The second form gives Out.
  void AddStep(std::string_view name, ir::Node node, OperatorPtr runs);
  void AddStep(std::string_view name, const std::vector<ir::ValueId>& reads, ir::ValueId out,
               OperatorPtr runs);
  // The node's outputs become views, and there is no step.
  void AddView(const delegates::NodeView& view);
  void AddView(ir::ValueId value, PendingView view) { views_[value] = std::move(view); }
  // The layers give `result`. They fuse what follows, and join the chain before them.
  void AddLayers(NewLayers layers, ir::ValueId result, PostOpList post_ops = {});
  // If `first`, the node at hand, leads from `x` through maps of channels to a quantiser whose
  // levels a convolution reads, adds the layer that stores those as an image.
  bool TryAddQuantize(const ir::Node& first, ir::ValueId x);
  // The layer gives a new image, which is returned, and fuses nothing.
  ir::ValueId AddUnnamedLayer(LayerPtr layer, ir::ValueId input);
  // The mean pixel of `input`, as the image of `result` or, if that is kNoValue, of a new value.
  ir::ValueId AddMean(ir::ValueId input, ir::ValueId result, EmptyMean empty_mean);

  // Says that the layer which was just added only joins `images`, so that its users can read those.
  void OfferJoin(ir::ValueId value, std::vector<ConcatInput> images);
  bool IsJoin(ir::ValueId value) const { return !JoinedImages(value).empty(); }
  std::span<const ConcatInput> JoinedImages(ir::ValueId value) const;
  // The images of such a value. The last of its users to take them fuses the layer.
  std::vector<ConcatInput> TakeJoin(ir::ValueId value, std::vector<ir::ValueId>& reads);
  // What to concatenate for `value`. If only a resize for this node makes it, fuses that.
  ConcatInput TakeForConcat(ir::ValueId value, std::vector<ir::ValueId>& reads);

 private:
  // What is known about the image of one value.
  struct ImageInfo {
    ImageFacts facts;
    int chain = -1;            // The entry of pending_ whose output is the image.
    size_t excused_users = 0;  // Those that turned out not to need it.
    size_t join_takers = 0;
  };

  struct Quantization {
    int64_t channels;
    std::vector<const ir::Node*> nodes;
    ir::ValueId result;
    LevelStore levels;
  };

  int64_t ChannelsForReaders(ir::ValueId levels) const;
  std::optional<Quantization> FindQuantization(const ir::Node* first, ir::ValueId x,
                                               int64_t channels) const;
  ir::ValueId FuseQuantization(ir::ValueId value, PostOpList& post_ops, const NewLayers& layers);
  ir::ValueId FuseResidualLevels(ir::ValueId residual, PostOpList& post_ops, NewLayers& layers);
  ir::ValueId FuseSelfGate(ir::ValueId value, PostOpList& post_ops);
  ir::ValueId FuseResidual(ir::ValueId value, PostOpList& post_ops, NewLayers& layers);
  PendingSteps* SoleChain(ir::ValueId value);
  PendingSteps ContinueFrom(ir::ValueId input);
  void AddMeanBeforeLastLayer(ir::ValueId input, ir::ValueId mean);
  void AddHelperStep(ir::Node node, OperatorPtr runs);
  ir::Node StepNode(std::string_view name, const std::vector<ir::ValueId>& reads,
                    ir::ValueId out) const;
  PendingView ViewOf(ir::ValueId value) const;
  // Adds the step that stores a view, or its image, as `out`.
  void StoreView(const PendingView& view, bool as_image, ir::ValueId out);
  // The view's nodes that no step has counted as its own yet.
  std::vector<int> TakeNodes(const PendingView& view);

  ir::Graph& graph_;
  SharedWeights& shared_weights_;
  const Settings& settings_;
  std::optional<Arithmetic> integers_;
  delegates::ClaimedNodes nodes_;
  delegates::LayoutTracker layouts_;
  // By value.
  std::vector<ImageInfo> images_;
  std::vector<std::optional<PendingView>> views_;  // Until the plain layout is made.
  std::vector<std::optional<int>> postponed_terms_;

  std::vector<bool> is_counted_;   // For each node of a view.
  std::vector<int> read_through_;  // Such nodes, for the step at hand.
  std::vector<PendingSteps> pending_;
};

}  // namespace oarlock::simd
