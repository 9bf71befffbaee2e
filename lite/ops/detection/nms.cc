// Non-maximum suppression.
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <tuple>

#include "lite/core/cancellation.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/detection/box.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

template <typename T>
struct Detection {
  T score;
  int32_t label;
  int32_t box;  // Counted over the whole batch.
};

template <typename T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();

// The better score first, and then the order of the input. No score is NaN.
constexpr auto kBetter = [](const auto& a, const auto& b) {
  return std::tie(b.score, a.label, a.box) < std::tie(a.score, b.label, b.box);
};

// A negative count in an attribute sets no limit.
int64_t LimitAttr(const OpContext& op, Name name) {
  const auto value = op.Attr<int64_t>(name);
  return value < 0 ? INT32_MAX : std::min<int64_t>(value, INT32_MAX);
}

// The inputs and attributes that multiclass_nms and matrix_nms share. Either the classes share
// their boxes, with BBoxes [images, boxes, 4] and Scores [images, classes, boxes], or each has its
// own, with BBoxes [rows, classes, 4] and Scores [rows, classes].
struct NmsInputs {
  explicit NmsInputs(OpContext& op)
      : boxes(op.Input("BBoxes")),
        scores(op.Input("Scores")),
        shared_boxes(scores.rank() == 3),
        background(op.Attr<int64_t>("background_label", 0)),
        per_class(LimitAttr(op, "nms_top_k")),
        per_image(LimitAttr(op, "keep_top_k")),
        threshold(op.Attr<float>("score_threshold")),
        extra(op.Attr<bool>("normalized", true) ? 0 : 1) {
    RequireRank(boxes, 3, "BBoxes");
    Require(shared_boxes || scores.rank() == 2, "Scores must have rank 2 or 3");
    if (boxes.shape[2] > 4 && boxes.shape[2] % 8 == 0) Unsupported("polygons are not implemented");
    RequireShape(boxes, {scores.shape[0], scores.shape.back(), 4}, "BBoxes");
    RequireSize(std::max({scores.size(), scores.shape[0], scores.shape[1]}), 0, "Scores");
    classes = scores.shape[1];
    if (!shared_boxes) rows = BoxesByImage(op, boxes, op.OptionalInput("RoisNum"), "BBoxes");
    images = shared_boxes ? scores.shape[0] : rows->count();
  }

  // Appends the boxes of one class in one image whose scores are above `low` and not above `high`.
  template <typename T>
  Detection<T>* Candidates(int64_t image, int32_t label, T low, T high, Detection<T>* to) const {
    if (label == background) return to;
    const int64_t count = shared_boxes ? scores.shape[2] : rows->length(image);
    const int64_t step = shared_boxes ? 1 : classes;
    const int64_t first_box = shared_boxes ? image * count : rows->start(image) * classes + label;
    const T* values = scores.data<T>();
    const int64_t first = shared_boxes ? (image * classes + label) * count : first_box;
    for (int64_t i = 0; i < count; ++i) {
      const T score = values[first + i * step];
      if (score > low && score <= high)
        *to++ = {score, label, static_cast<int32_t>(first_box + i * step)};
    }
    return to;
  }

  const Tensor& boxes;
  const Tensor& scores;
  bool shared_boxes;
  int64_t background;
  int64_t per_class;
  int64_t per_image;
  float threshold;
  float extra;
  int64_t classes;
  int64_t images;
  std::optional<Sequences> rows;  // Unless the boxes are shared.
};

// Runs `select(image, first)`, which writes an image's detections from `first` and returns their
// end, and gives the outputs. Each row of Out is a label, a score and a box.
template <typename T, typename Select>
void Detect(OpContext& op, const NmsInputs& in, Name counts_slot, Select select) {
  const std::span<Detection<T>> found = op.Scratch<Detection<T>>(in.scores.size());
  const std::span<int64_t> offsets = op.Scratch<int64_t>(in.images + 1);
  offsets[0] = 0;
  for (int64_t i = 0; i < in.images; ++i) {
    offsets[i + 1] = in.scores.size() > 0 ? select(i, found.data() + offsets[i]) - found.data() : 0;
  }
  const int64_t total = offsets.back();
  if (total == 0 && op.Is("multiclass_nms")) {
    Tensor& out = op.Output("Out", in.scores.dtype, {1, 1});
    *out.data<T>() = -1;
    out.lod.assign({0, 1});
    return;
  }
  Tensor& out = op.Output("Out", in.scores.dtype, {total, 6});
  Tensor& index = op.Output("Index", DataType::kInt32, {total, 1});
  out.lod.assign(offsets.begin(), offsets.end());
  index.lod = out.lod;
  OutputCounts(op, counts_slot, offsets);
  T* row = out.data<T>();
  auto* indices = index.data<int32_t>();
  for (const Detection<T>& detection : found.first(total)) {
    *row++ = static_cast<T>(detection.label);
    *row++ = detection.score;
    row = Box<T>::At(in.boxes.data<T>(), detection.box).Store(row);
    *indices++ = detection.box;
  }
}

// A box's fate depends only on better ones. So all classes are taken together, best first from a
// heap, and the work ends once the image has its keep_top_k: most candidates are never sorted.
// Of many scores, only a band at the top is gathered at first, and a wider one if that runs out.
template <typename T>
class GreedySelector {
 public:
  GreedySelector(OpContext& op, const NmsInputs& in)
      : in_(in),
        limit_{op.Attr<float>("nms_threshold", 0.3F), op.Attr<float>("nms_eta", 1)},
        candidates_(op.Scratch<Detection<T>>(in.scores.size()).data()),
        kept_(op.Scratch<Kept>(std::min(in.scores.size(), in.per_image)).data()),
        classes_(op.Scratch<Class>(in.scores.size() > 0 ? in.classes : 0)) {}

  Detection<T>* operator()(int64_t image, Detection<T>* found) {
    std::fill(classes_.begin(), classes_.end(), Class{limit_});
    const auto worse = [](const Detection<T>& a, const Detection<T>& b) { return kBetter(b, a); };
    int32_t count = 0;
    T high = kInfinity<T>;
    for (int64_t wanted = kFirstBand; count < in_.per_image && high > in_.threshold; wanted *= 16) {
      const T low = std::min(high, ScoreBelowBest(image, wanted));
      Detection<T>* end = candidates_;
      for (int32_t label = 0; label < in_.classes; ++label)
        end = in_.Candidates(image, label, low, high, end);
      std::make_heap(candidates_, end, worse);
      while (end != candidates_ && count < in_.per_image) {
        std::pop_heap(candidates_, end--, worse);
        if (Keep(*end, count)) found[count++] = *end;
      }
      high = low;
    }
    std::sort(found, found + count, [&](const Detection<T>& a, const Detection<T>& b) {
      if (a.label != b.label) return a.label < b.label;
      return in_.shared_boxes ? kBetter(a, b) : a.box < b.box;
    });
    return found + count;
  }

 private:
  static constexpr int64_t kFirstBand = 4096;

  // A score that about `wanted` of an image's exceed, by a sample of them. It is at least the
  // threshold.
  T ScoreBelowBest(int64_t image, int64_t wanted) const {
    constexpr int64_t kSampleStep = 127;
    const int64_t size = in_.scores.size() / in_.images;
    if (!in_.shared_boxes || wanted > size / 4) return in_.threshold;
    const T* scores = in_.scores.template data<T>() + image * size;
    Detection<T>* end = candidates_;
    for (int64_t i = 0; i < size; i += kSampleStep) {
      if (scores[i] > in_.threshold) *end++ = {scores[i]};
    }
    if (wanted / kSampleStep >= end - candidates_) return in_.threshold;
    std::nth_element(candidates_, candidates_ + wanted / kSampleStep, end, kBetter);
    return candidates_[wanted / kSampleStep].score;
  }

  // The kept boxes of a class form a list, from the latest.
  struct Kept {
    Box<T> box;
    int32_t previous;
  };
  struct Class {
    OverlapLimit<T> limit;
    int32_t seen = 0;
    int32_t latest = -1;
  };

  bool Keep(const Detection<T>& candidate, int32_t place) {
    Class& own = classes_[candidate.label];
    if (own.seen++ >= in_.per_class) return false;
    if (own.seen % 64 == 0) FailIfStopped();
    const auto box = Box<T>::At(in_.boxes.data<T>(), candidate.box);
    for (int32_t i = own.latest; i >= 0; i = kept_[i].previous) {
      if (!(box.Overlap(kept_[i].box, in_.extra) <= own.limit.value)) return false;
    }
    kept_[place] = {box, own.latest};
    own.latest = place;
    own.limit.Kept();
    return true;
  }

  const NmsInputs& in_;
  OverlapLimit<T> limit_;
  Detection<T>* candidates_;
  Kept* kept_;
  std::span<Class> classes_;
};

void MulticlassNms(OpContext& op) {
  const NmsInputs in(op);
  VisitReal(in.scores.dtype,
            [&]<typename T>() { Detect<T>(op, in, "NmsRoisNum", GreedySelector<T>(op, in)); });
}

// Sorts the best `count` of a range to its front, and returns their end.
template <typename T>
Detection<T>* SortBest(Detection<T>* first, Detection<T>* last, int64_t count) {
  Detection<T>* middle = first + std::min<int64_t>(count, last - first);
  std::partial_sort(first, middle, last, kBetter);
  return middle;
}

// Lowers each score by the box's overlaps with better ones, instead of dropping boxes.
void MatrixNms(OpContext& op) {
  RequireRank(op.Input("Scores"), 3, "Scores");
  const NmsInputs in(op);
  const auto least = op.Attr<float>("post_threshold", 0);
  const bool gaussian = op.Attr<bool>("use_gaussian", false);
  const auto sigma = op.Attr<float>("gaussian_sigma", 2);
  VisitReal(in.scores.dtype, [&]<typename T>() {
    const T* boxes = in.boxes.data<T>();
    const int64_t count = std::min(in.scores.shape[2], in.scores.size());
    Detection<T>* best = op.Scratch<Detection<T>>(count).data();
    T* most_overlap = op.Scratch<T>(count).data();
    Detect<T>(op, in, "RoisNum", [&](int64_t image, Detection<T>* found) {
      Detection<T>* end = found;
      for (int32_t label = 0; label < in.classes; ++label) {
        const int64_t size =
            SortBest(best, in.Candidates<T>(image, label, in.threshold, kInfinity<T>, best),
                     in.per_class) -
            best;
        for (int64_t i = 0; i < size; ++i) {
          const auto box = Box<T>::At(boxes, best[i].box);
          FailIfStopped();
          T decay = 1;
          most_overlap[i] = 0;
          for (int64_t j = 0; j < i; ++j) {
            const T overlap = box.Overlap(Box<T>::At(boxes, best[j].box), in.extra);
            const T most = most_overlap[j];
            most_overlap[i] = std::max(most_overlap[i], overlap);
            decay = std::min(decay, gaussian ? std::exp((most * most - overlap * overlap) * sigma)
                                             : (1 - overlap) / (1 - most));
          }
          const T score = decay * best[i].score;
          if (score > least) *end++ = {score, label, best[i].box};
        }
      }
      return SortBest(found, end, in.per_image);
    });
  });
}

// The boxes come best first.
void Nms(OpContext& op) {
  const Tensor& x = op.Input("Boxes");
  RequireBoxList(x, "Boxes");
  const auto limit = op.Attr<float>("iou_threshold", 1);
  int64_t* kept = op.Scratch<int64_t>(x.shape[0]).data();
  int64_t count = 0;
  VisitReal(x.dtype, [&]<typename T>() {
    const T* boxes = x.data<T>();
    for (int64_t i = 0; i < x.shape[0]; ++i) {
      const auto box = Box<T>::At(boxes, i);
      const auto hides = [&](int64_t j) { return box.Overlap(Box<T>::At(boxes, j), 0) > limit; };
      if (std::none_of(kept, kept + count, hides)) kept[count++] = i;
    }
  });
  std::copy_n(kept, count, op.Output("KeepBoxesIdxs", DataType::kInt64, {count}).data<int64_t>());
}

void DetectionTypes(TypeContext& op) {
  op.AllOutputs({DataType::kInt32, 1});  // The counts for each image.
  op.Output("Out", {op.Input("Scores").dtype, 2});
  op.Output("Index", {DataType::kInt32, 2});
}

void NmsTypes(TypeContext& op) { op.AllOutputs({DataType::kInt64, 1}); }

}  // namespace

std::span<const OpDef> NmsOps() {
  static constexpr OpDef kOps[] = {
      {"matrix_nms",
       "BBoxes Scores; score_threshold nms_top_k keep_top_k post_threshold use_gaussian "
       "gaussian_sigma background_label normalized",
       "Out Index RoisNum", MatrixNms, DetectionTypes, PerElement, kSizedInRun},
      {"multiclass_nms",
       "BBoxes Scores; background_label score_threshold nms_top_k nms_threshold nms_eta keep_top_k "
       "normalized",
       "Out", MulticlassNms, DetectionTypes, PerElement, kSizedInRun},
      {"multiclass_nms2",
       "BBoxes Scores; background_label score_threshold nms_top_k nms_threshold nms_eta keep_top_k "
       "normalized",
       "Out Index", MulticlassNms, DetectionTypes, PerElement, kSizedInRun},
      {"multiclass_nms3",
       "BBoxes Scores RoisNum; score_threshold nms_top_k keep_top_k nms_threshold normalized "
       "nms_eta background_label",
       "Out Index NmsRoisNum", MulticlassNms, DetectionTypes, PerElement, kSizedInRun},
      {"nms", "Boxes; iou_threshold", "KeepBoxesIdxs", Nms, NmsTypes, PerElement, kSizedInRun},
  };
  return kOps;
}

}  // namespace oarlock::ops
