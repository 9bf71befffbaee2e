// The region proposals of two-stage detectors, and their routing through a feature pyramid.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "lite/ops/common/layout.h"
#include "lite/ops/detection/box.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

template <typename T>
struct Proposal {
  T score;
  int64_t order;  // Breaks ties.
  int64_t image;
  Box<T> box;
};

// A NaN counts as the worst score.
template <typename T>
bool Better(const Proposal<T>& a, const Proposal<T>& b) {
  const auto key = [](const Proposal<T>& p) {
    return std::tuple(std::isnan(p.score), std::isnan(p.score) ? 0 : -p.score, p.order);
  };
  return key(a) < key(b);
}

// Sorts the best `count` to the front and returns them.
template <typename T>
std::span<Proposal<T>> Best(std::span<Proposal<T>> all, int64_t count) {
  const auto best = all.first(std::min<int64_t>(count, std::ssize(all)));
  std::partial_sort(all.begin(), best.end(), all.end(), Better<T>);
  return best;
}

// Gives the boxes of proposals, which are ordered by image, and how many each image has.
template <typename T>
Tensor& OutputProposals(OpContext& op, Name slot, Name counts_slot,
                        std::span<const Proposal<T>> proposals, int64_t images, int64_t index = 0) {
  Tensor& out = op.Output(slot, kDataTypeOf<T>, {std::ssize(proposals), 4}, index);
  out.lod.assign(images + 1, 0);
  T* to = out.data<T>();
  for (const Proposal<T>& proposal : proposals) {
    to = proposal.box.Store(to);
    ++out.lod[proposal.image + 1];
  }
  for (int64_t i = 0; i < images; ++i) out.lod[i + 1] += out.lod[i];
  OutputCounts(op, counts_slot, out.lod, index);
  return out;
}

// Scores are [images, anchors, height, width] and BboxDeltas have four times the channels, while
// Anchors are [height, width, anchors, 4]. In the first version of the op each image also has a
// scale.
struct ProposalInputs {
  explicit ProposalInputs(const OpContext& op)
      : scaled(op.Is("generate_proposals")),
        scores(op.Input("Scores")),
        deltas(op.Input("BboxDeltas")),
        image_sizes(op.Input(scaled ? "ImInfo" : "ImShape")),
        anchors(op.Input("Anchors")),
        variances(SizedInput(op, "Variances", anchors.size())),
        before_nms(op.Attr<int64_t>("pre_nms_topN")),
        after_nms(op.Attr<int64_t>("post_nms_topN")),
        overlap(op.Attr<float>("nms_thresh")),
        eta(op.Attr<float>("eta")),
        min_size(std::max(op.Attr<float>("min_size"), 1.0F)),
        pixel_offset(op.Attr<bool>("pixel_offset", true)) {
    RequireRank(scores, 4, "Scores");
    const Shape& shape = scores.shape;
    count = CheckedSize(shape.Product(1, 4), 1, "the number of anchors");
    RequireShape(deltas, {shape[0], 4 * shape[1], shape[2], shape[3]}, "BboxDeltas");
    RequireInputSize(op, "Anchors", 4 * count);
    Require(image_sizes.rank() == 2 && image_sizes.shape[0] == shape[0] &&
                image_sizes.shape[1] >= (scaled ? 3 : 2),
            "the image sizes {} do not fit {} images", image_sizes.shape, shape[0]);
    if (before_nms <= 0) before_nms = count;
    if (after_nms <= 0 || overlap <= 0) after_nms = count;
  }

  bool scaled;
  const Tensor& scores;
  const Tensor& deltas;
  const Tensor& image_sizes;
  const Tensor& anchors;
  const Tensor& variances;
  int64_t before_nms;
  int64_t after_nms;
  float overlap;
  float eta;
  float min_size;
  bool pixel_offset;
  int64_t count;  // For each image.
};

// Leaves an image's proposals at the front of `work`, which has room for every anchor, and
// returns their number.
template <typename T>
int64_t Propose(const ProposalInputs& in, int64_t image, std::span<Proposal<T>> work) {
  const int64_t per_cell = in.scores.shape[1];
  const int64_t plane = in.count / per_cell;
  const T* scores = in.scores.data<T>() + image * in.count;
  const T* deltas = in.deltas.data<T>() + image * in.count * 4;
  const T* size = in.image_sizes.data<T>() + image * in.image_sizes.shape[1];
  const T scale = in.scaled ? size[2] : 1;
  const T extra = in.pixel_offset ? 1 : 0;
  const T most_growth = std::log(T{1000} / 16);
  for (int64_t i = 0; i < in.count; ++i)
    work[i] = {scores[i % per_cell * plane + i / per_cell], i, image};
  OverlapLimit<T> limit{in.overlap, in.eta};
  int64_t kept = 0;
  for (Proposal<T> proposal : Best(work, in.before_nms)) {
    const int64_t i = proposal.order;
    const T* first = deltas + i % per_cell * 4 * plane + i / per_cell;
    const T delta[] = {first[0], first[plane], first[2 * plane], first[3 * plane]};
    const Box<T> box = Box<T>::At(in.anchors.data<T>(), i)
                           .Moved(delta, in.variances.data<T>() + 4 * i, extra, most_growth)
                           .Clipped(size[1] - extra, size[0] - extra);
    const bool large =
        box.Width(0) / scale + extra >= in.min_size && box.Height(0) / scale + extra >= in.min_size;
    const auto apart = [&](const Proposal<T>& other) {
      return in.overlap <= 0 || box.Overlap(other.box, extra) <= limit.value;
    };
    if (!large || !std::all_of(work.begin(), work.begin() + kept, apart)) continue;
    proposal.box = box;
    work[kept++] = proposal;
    limit.Kept();
    if (kept == in.after_nms) break;
  }
  // Paddle gives an image without proposals one of zeros.
  if (kept == 0) work[kept++] = {.image = image};
  return kept;
}

void GenerateProposals(OpContext& op) {
  const ProposalInputs in(op);
  VisitReal(in.scores.dtype, [&]<typename T>() {
    const std::span<Proposal<T>> all = op.Scratch<Proposal<T>>(in.scores.size());
    const int64_t images = in.scores.shape[0];
    int64_t total = 0;
    for (int64_t i = 0; i < images; ++i) total += Propose(in, i, all.subspan(total, in.count));
    const Tensor& rois = OutputProposals<T>(op, "RpnRois", "RpnRoisNum", all.first(total), images);
    Tensor& scores = op.Output("RpnRoiProbs", in.scores.dtype, {total, 1});
    scores.lod = rois.lod;
    for (int64_t i = 0; i < total; ++i) scores.data<T>()[i] = all[i].score;
  });
}

// Sends each box to the level that suits its size. RestoreIndex says where each box is among the
// levels' boxes, one level after another.
void DistributeFpnProposals(OpContext& op) {
  const Tensor& rois = op.Input("FpnRois");
  RequireBoxList(rois, "FpnRois");
  const Sequences images = BoxesByImage(op, rois, op.OptionalInput("RoisNum"), "FpnRois");
  const int64_t lowest = SizeAttr(op, "min_level", 0);
  const int64_t levels = SizeAttr(op, "max_level", lowest) - lowest + 1;
  const int64_t reference_level = SizeAttr(op, "refer_level", 0) - lowest;
  const int64_t reference_side = SizeAttr(op, "refer_scale", 1);
  Require(op.OutputCount("MultiFpnRois") == levels && op.OutputCount("MultiLevelRoIsNum") <= levels,
          "the outputs do not match {} levels", levels);
  VisitReal(rois.dtype, [&]<typename T>() {
    const T extra = op.Attr<bool>("pixel_offset", true) ? 1 : 0;
    const auto level_of = [&](const Box<T>& box) {
      const T ratio = std::sqrt(box.Area(extra)) / static_cast<T>(reference_side) + T(1e-6);
      const T level = std::floor(std::log2(ratio) + static_cast<T>(reference_level));
      return std::clamp<int64_t>(Convert<int32_t>(level), 0, levels - 1);
    };
    auto* places = op.Output("RestoreIndex", DataType::kInt32, {rois.shape[0], 1}).data<int32_t>();
    const std::span<Proposal<T>> chosen = op.Scratch<Proposal<T>>(rois.shape[0]);
    int32_t place = 0;
    for (int64_t level = 0; level < levels; ++level) {
      int64_t count = 0;
      for (int64_t image = 0; image < images.count(); ++image) {
        for (int64_t i = images.start(image); i < images.end(image); ++i) {
          const auto box = Box<T>::At(rois.data<T>(), i);
          if (level_of(box) != level) continue;
          chosen[count++] = {.image = image, .box = box};
          places[i] = place++;
        }
      }
      OutputProposals<T>(op, "MultiFpnRois", "MultiLevelRoIsNum", chosen.first(count),
                         images.count(), level);
    }
  });
}

// Keeps the best boxes of all levels and images together.
void CollectFpnProposals(OpContext& op) {
  const DataType dtype = op.Input("MultiLevelRois").dtype;
  const TensorList rois = op.Inputs("MultiLevelRois");
  const TensorList scores = op.Inputs("MultiLevelScores");
  const TensorList counts = op.Inputs("MultiLevelRoIsNum");
  Require(scores.size() == rois.size() && (counts.empty() || counts.size() == rois.size()),
          "the inputs differ in their number of levels");
  int64_t total = 0;
  for (int64_t level = 0; level < rois.size(); ++level) {
    RequireBoxList(rois[level], "MultiLevelRois");
    RequireShape(scores[level], {rois[level].shape[0], 1}, "MultiLevelScores");
    total += rois[level].shape[0];
  }
  VisitReal(dtype, [&]<typename T>() {
    const std::span<Proposal<T>> all = op.Scratch<Proposal<T>>(total);
    int64_t image_count = 0;
    for (int64_t level = 0, order = 0; level < rois.size(); ++level) {
      const Sequences images = BoxesByImage(
          op, scores[level], counts.empty() ? nullptr : &counts[level], "MultiLevelScores");
      image_count = std::max(image_count, images.count());
      for (int64_t image = 0; image < images.count(); ++image) {
        for (int64_t i = images.start(image); i < images.end(image); ++i, ++order) {
          all[order] = {scores[level].data<T>()[i], order, image,
                        Box<T>::At(rois[level].data<T>(), i)};
        }
      }
    }
    const auto best = Best(all, SizeAttr(op, "post_nms_topN", 0));
    std::sort(best.begin(), best.end(), [](const Proposal<T>& a, const Proposal<T>& b) {
      return a.image != b.image ? a.image < b.image : Better(a, b);
    });
    OutputProposals<T>(op, "FpnRois", "RoisNum", best, image_count);
  });
}

void ProposalTypes(TypeContext& op) {
  op.AllOutputs({DataType::kInt32, 1});  // The counts for each image.
  for (const std::string_view slot : {"FpnRois", "MultiFpnRois", "RpnRois", "RpnRoiProbs"}) {
    op.Output(slot, {op.main().dtype, 2});
  }
  op.Output("RestoreIndex", {DataType::kInt32, 2});
}

}  // namespace

std::span<const OpDef> ProposalOps() {
  static constexpr OpDef kOps[] = {
      {"collect_fpn_proposals", "MultiLevelRois MultiLevelScores MultiLevelRoIsNum; post_nms_topN",
       "FpnRois RoisNum", CollectFpnProposals, ProposalTypes, PerElement, kSizedInRun},
      {"distribute_fpn_proposals",
       "FpnRois RoisNum; min_level max_level refer_level refer_scale pixel_offset",
       "MultiFpnRois RestoreIndex MultiLevelRoIsNum", DistributeFpnProposals, ProposalTypes,
       PerElement, kSizedInRun},
      {"generate_proposals",
       "Scores BboxDeltas ImInfo Anchors Variances; pre_nms_topN post_nms_topN nms_thresh min_size "
       "eta",
       "RpnRois RpnRoiProbs RpnRoisNum", GenerateProposals, ProposalTypes, PerElement, kSizedInRun},
      {"generate_proposals_v2",
       "Scores BboxDeltas ImShape Anchors Variances; pre_nms_topN post_nms_topN nms_thresh "
       "min_size eta pixel_offset",
       "RpnRois RpnRoiProbs RpnRoisNum", GenerateProposals, ProposalTypes, PerElement, kSizedInRun},
  };
  return kOps;
}

}  // namespace oarlock::ops
