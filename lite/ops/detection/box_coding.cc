// From a detector's raw outputs to boxes.
#include <cmath>

#include "lite/ops/common/layout.h"
#include "lite/ops/detection/box.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

template <typename T>
Box<T> Encode(const Box<T>& prior, const Box<T>& target, const T* variance, T extra) {
  const T width = prior.Width(extra);
  const T height = prior.Height(extra);
  return {(target.CenterX(0) - prior.CenterX(extra)) / width / variance[0],
          (target.CenterY(0) - prior.CenterY(extra)) / height / variance[1],
          std::log(std::abs(target.Width(extra) / width)) / variance[2],
          std::log(std::abs(target.Height(extra) / height)) / variance[3]};
}

// The variances of each prior: from the input, else from the attribute, else ones.
template <typename T>
class Variances {
 public:
  Variances(const Tensor* tensor, Floats shared) : rows_(DataOrNull<T>(tensor)) {
    std::copy(shared.begin(), shared.end(), shared_);
  }
  const T* operator[](int64_t prior) const {
    return rows_ != nullptr ? rows_ + 4 * prior : shared_;
  }

 private:
  const T* rows_;
  T shared_[4] = {1, 1, 1, 1};
};

void BoxCoder(OpContext& op) {
  const Tensor& priors = op.Input("PriorBox");
  const Tensor& targets = op.Input("TargetBox");
  RequireBoxList(priors, "PriorBox");
  const Tensor* variance_rows = OptionalSizedInput(op, "PriorBoxVar", priors.size());
  const Floats shared = op.FloatsAttr("variance");
  Require(shared.empty() || shared.size() == 4, "variance must hold 4 values");
  const std::string_view type = op.Attr<std::string>("code_type", "encode_center_size");
  const bool encode = type == "encode_center_size";
  if (!encode && type != "decode_center_size") Unsupported("the code_type {} is not known", type);
  const int64_t axis = encode ? 0 : op.Attr<int64_t>("axis", 0);
  Require(axis == 0 || axis == 1, "axis must be 0 or 1, not {}", axis);
  Shape shape = targets.shape;
  if (encode) {
    RequireBoxList(targets, "TargetBox");
    shape.Insert(1, priors.shape[0]);
  }
  Require(shape.rank() == 3 && shape[2] == 4 && shape[1 - axis] == priors.shape[0],
          "TargetBox {} does not match {} priors", targets.shape, priors.shape[0]);
  Tensor& out = op.Output("OutputBox", targets.dtype, shape);
  if (!MustFill(op, out)) return;
  VisitReal(out.dtype, [&]<typename T>() {
    const T extra = op.Attr<bool>("box_normalized", true) ? 0 : 1;
    const Variances<T> variances(variance_rows, shared);
    const T* prior_values = priors.data<T>();
    const T* values = targets.data<T>();
    T* to = out.data<T>();
    for (int64_t i = 0; i < shape[0]; ++i) {
      for (int64_t j = 0; j < shape[1]; ++j) {
        const int64_t p = axis == 0 ? j : i;
        const auto prior = Box<T>::At(prior_values, p);
        const Box<T> box = encode
                               ? Encode(prior, Box<T>::At(values, i), variances[p], extra)
                               : prior.Moved(values + (i * shape[1] + j) * 4, variances[p], extra);
        to = box.Store(to);
      }
    }
  });
}

// Each row of ImInfo is an image's height, width and scale.
void BoxClip(OpContext& op) {
  const Tensor& x = op.Input("Input");
  Require(x.rank() >= 2 && x.shape.back() == 4, "Input must hold boxes, but its shape is {}",
          x.shape);
  const Sequences images(x, "Input");
  const Tensor& info = SizedInput(op, "ImInfo", 3 * images.count());
  Tensor& out = op.Output("Output", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  const int64_t per_row = x.shape.Product(1, x.rank() - 1);
  VisitReal(x.dtype, [&]<typename T>() {
    T* to = out.data<T>();
    for (int64_t image = 0; image < images.count(); ++image) {
      const T* size = info.data<T>() + 3 * image;
      for (int64_t i = images.start(image) * per_row; i < images.end(image) * per_row; ++i) {
        to = Box<T>::At(x.data<T>(), i)
                 .Clipped(std::round(size[1] / size[2]) - 1, std::round(size[0] / size[2]) - 1)
                 .Store(to);
      }
    }
  });
}

struct YoloAttrs {
  explicit YoloAttrs(const OpContext& op)
      : anchors(op.IntsAttr("anchors")),
        classes(SizeAttr(op, "class_num", 1, 1)),
        downsample(SizeAttr(op, "downsample_ratio", 1, 32)),
        threshold(op.Attr<float>("conf_thresh", 0.01F)),
        scale(op.Attr<float>("scale_x_y", 1)),
        iou_factor(op.Attr<float>("iou_aware_factor", 0.5)),
        iou_aware(op.Attr<bool>("iou_aware", false)),
        clip(op.Attr<bool>("clip_bbox", true)) {
    Require(!anchors.empty() && anchors.size() % 2 == 0, "anchors must hold pairs of sides");
  }
  int64_t anchor_count() const { return std::ssize(anchors) / 2; }
  // An IoU-aware head starts with one channel for each anchor. Then each anchor has x, y, width,
  // height, objectness and the classes.
  int64_t FirstChannel(int64_t anchor) const {
    return (iou_aware ? anchor_count() : 0) + anchor * (5 + classes);
  }

  Ints anchors;
  int64_t classes;
  int64_t downsample;
  float threshold;
  float scale;
  float iou_factor;
  bool iou_aware;
  bool clip;
};

// Leaves the boxes and scores below the threshold as they are.
template <typename T>
void DecodeYoloImage(const YoloAttrs& attrs, const Shape& shape, const T* x, Ints image_size,
                     T* boxes, T* scores) {
  const int64_t plane = shape[2] * shape[3];
  const T cell_width = static_cast<T>(image_size[1]) / static_cast<T>(shape[3]);
  const T cell_height = static_cast<T>(image_size[0]) / static_cast<T>(shape[2]);
  for (int64_t anchor = 0, i = 0; anchor < attrs.anchor_count(); ++anchor) {
    for (int64_t cell = 0; cell < plane; ++cell, ++i) {
      const T* raw = x + attrs.FirstChannel(anchor) * plane + cell;
      T confidence = Sigmoid(raw[4 * plane]);
      if (attrs.iou_aware) {
        confidence = std::pow(confidence, 1 - attrs.iou_factor) *
                     std::pow(Sigmoid(x[anchor * plane + cell]), attrs.iou_factor);
      }
      if (confidence < attrs.threshold) continue;
      const auto center = [&](int64_t axis, int64_t index) {
        return static_cast<T>(index) + Sigmoid(raw[axis * plane]) * attrs.scale -
               (attrs.scale - 1) / 2;
      };
      const auto side = [&](int64_t axis) {
        return std::exp(raw[(2 + axis) * plane]) *
               static_cast<T>(attrs.anchors[2 * anchor + axis]) / static_cast<T>(attrs.downsample);
      };
      auto box = Box<T>::Around(center(0, cell % shape[3]) * cell_width,
                                center(1, cell / shape[3]) * cell_height, side(0) * cell_width,
                                side(1) * cell_height);
      if (attrs.clip) {
        box = {std::max(T{0}, box.x1), std::max(T{0}, box.y1),
               std::min(static_cast<T>(image_size[1]) - 1, box.x2),
               std::min(static_cast<T>(image_size[0]) - 1, box.y2)};
      }
      box.Store(boxes + 4 * i);
      for (int64_t c = 0; c < attrs.classes; ++c) {
        scores[i * attrs.classes + c] = confidence * Sigmoid(raw[(5 + c) * plane]);
      }
    }
  }
}

void YoloBox(OpContext& op) {
  const YoloAttrs attrs(op);
  const Tensor& x = op.Input("X");
  RequireRank(x, 4, "X");
  const int64_t channels = attrs.FirstChannel(attrs.anchor_count());
  Require(x.shape[1] == channels, "X has {} channels, but the anchors and classes need {}",
          x.shape[1], channels);
  const int64_t batch = x.shape[0];
  const Tensor& image_sizes = op.Input("ImgSize");
  RequireShape(image_sizes, {batch, 2}, "ImgSize");
  const int64_t count = attrs.anchor_count() * x.shape[2] * x.shape[3];
  Tensor& boxes = op.Output("Boxes", x.dtype, {batch, count, 4});
  Tensor& scores = op.Output("Scores", x.dtype, {batch, count, attrs.classes});
  if (!MustFill(op, boxes)) return;
  const Ints sizes = op.IntValues(image_sizes);
  VisitReal(x.dtype, [&]<typename T>() {
    std::fill_n(boxes.data<T>(), boxes.size(), T{0});
    std::fill_n(scores.data<T>(), scores.size(), T{0});
    for (int64_t i = 0; i < batch; ++i) {
      DecodeYoloImage(attrs, x.shape, x.data<T>() + i * x.shape.Product(1, 4),
                      sizes.subspan(2 * i, 2), boxes.data<T>() + i * count * 4,
                      scores.data<T>() + i * count * attrs.classes);
    }
  });
}

// EAST's offsets from each cell, of four pixels, to corners: x in even channels and y in odd ones.
void PolygonBoxTransform(OpContext& op) {
  const Tensor& x = op.Input("Input");
  RequireRank(x, 4, "Input");
  Require(x.shape[1] % 2 == 0, "Input must have an even number of channels, not {}", x.shape[1]);
  Tensor& out = op.Output("Output", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* from, T* to) {
    for (int64_t row = 0; row < x.shape.Product(0, 3); ++row) {
      const bool vertical = row / x.shape[2] % 2 == 1;
      for (int64_t column = 0; column < x.shape[3]; ++column) {
        *to++ = static_cast<T>(4 * (vertical ? row % x.shape[2] : column)) - *from++;
      }
    }
  });
}

void BoxCoderTypes(TypeContext& op) { op.AllOutputs({op.Input("TargetBox").dtype, 3}); }

}  // namespace

std::span<const OpDef> BoxCodingOps() {
  static constexpr OpDef kOps[] = {
      {"box_clip", "Input ImInfo", "Output", BoxClip, SameShape, PerElement},
      {"box_coder", "PriorBox PriorBoxVar TargetBox; code_type box_normalized axis variance",
       "OutputBox", BoxCoder, BoxCoderTypes, PerElement},
      {"polygon_box_transform", "Input", "Output", PolygonBoxTransform, SameShape, PerElement},
      {"yolo_box",
       "X ImgSize; anchors class_num conf_thresh downsample_ratio clip_bbox scale_x_y iou_aware "
       "iou_aware_factor",
       "Boxes Scores", YoloBox, OfRank<3>, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
