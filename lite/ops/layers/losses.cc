// The losses and metrics that stay in a model which was exported with its labels.
#include <numeric>
#include <utility>

#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

constexpr int64_t kNoLabel = -100;  // The default of ignore_index.

// `loss(prediction, label)` for each pair of elements of two inputs of one shape.
template <typename Loss>
std::span<double> LossOfEach(OpContext& op, const Tensor& x, const Tensor& label, Loss loss) {
  const std::span<double> values = CopyOfValues(op, x);
  std::ranges::transform(values, Values(op, label), values.begin(), loss);
  return values;
}

template <typename Loss>
void MapLoss(OpContext& op, Name x_slot, Name label_slot, Name out_slot, Loss loss) {
  const Tensor& x = RealInput(op, x_slot);
  const Tensor& label = SizedInput(op, label_slot, x.size());
  Tensor& out = op.Output(out_slot, x.dtype, x.shape);
  if (op.computing()) Store(LossOfEach(op, x, label, loss), out);
}

void BinaryCrossEntropy(OpContext& op) {
  MapLoss(op, "X", "Label", "Out", [](double p, double label) {
    Require(p >= 0 && p <= 1, "a probability is {}", p);
    return (label - 1) * std::max(std::log(1 - p), -100.0) - label * std::max(std::log(p), -100.0);
  });
}

void LogLoss(OpContext& op) {
  const auto epsilon = op.Attr<double>("epsilon");
  MapLoss(op, "Predicted", "Labels", "Loss", [=](double p, double label) {
    return -label * std::log(p + epsilon) - (1 - label) * std::log(1 - p + epsilon);
  });
}

void HingeLoss(OpContext& op) {
  MapLoss(op, "Logits", "Labels", "Loss",
          [](double x, double label) { return std::max(1 - x * (2 * label - 1), 0.0); });
}

void HuberLoss(OpContext& op) {
  const auto delta = op.Attr<double>("delta");
  MapLoss(op, "X", "Y", "Residual", [](double x, double y) { return y - x; });
  MapLoss(op, "X", "Y", "Out", [=](double x, double y) {
    const double gap = std::abs(y - x);
    return gap <= delta ? gap * gap / 2 : delta * (gap - delta / 2);
  });
}

// pos_weight multiplies softplus(-x). Paddle 2.6 multiplies only its logarithm, and Paddle 3, whose
// nodes have weighs_whole_softplus, all of it.
void SigmoidCrossEntropy(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const Tensor& label = SizedInput(op, "Label", x.size());
  const Tensor* weight = op.OptionalInput("pos_weight");
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!op.computing()) return;
  const auto ignored = op.Attr<int64_t>("ignore_index", kNoLabel);
  const bool whole = op.Attr<bool>("weighs_whole_softplus", false);
  const Floats weights =
      weight != nullptr ? Values(op, BroadcastTo(op, *weight, x.shape)) : Floats();
  const Floats labels = Values(op, label);
  const std::span<double> losses = CopyOfValues(op, x);
  double counted = 0;
  for (size_t i = 0; i < losses.size(); ++i) {
    const double logit = std::exchange(losses[i], 0);
    if (Convert<int64_t>(labels[i]) == ignored) continue;
    const double factor = weights.empty() ? 1 : weights[i];
    losses[i] = (1 - labels[i]) * logit + (whole ? factor : 1) * std::max(-logit, 0.0) +
                factor * std::log1p(std::exp(-std::abs(logit)));
    ++counted;
  }
  if (op.Attr<bool>("normalize", false)) {
    for (double& loss : losses) loss /= std::max(counted, 1e-5);
  }
  Store(losses, out);
}

// Paddle's CPU kernel raises a logit that is more than 64 below the largest to that level.
void Softmax(const AroundAxis& around, std::span<double> values) {
  for (int64_t row = 0; row < around.rows(); ++row) {
    double* first = values.data() + around.RowStart(row);
    const int64_t end = around.length * around.inner;
    double peak = first[0];
    double total = 0;
    for (int64_t i = 0; i < end; i += around.inner) peak = std::max(peak, first[i]);
    for (int64_t i = 0; i < end; i += around.inner) {
      total += first[i] = std::exp(std::max(first[i] - peak, -64.0));
    }
    for (int64_t i = 0; i < end; i += around.inner) first[i] /= total;
  }
}

int64_t ClassOf(int64_t label, int64_t classes) {
  Require(label >= 0 && label < classes, "the label {} is not one of {} classes", label, classes);
  return label;
}

// softmax_with_cross_entropy, and cross_entropy, which is given probabilities.
void CrossEntropy(OpContext& op) {
  const bool from_logits = op.Is("softmax_with_cross_entropy");
  const Tensor& x = RealInput(op, from_logits ? "Logits" : "X");
  const AroundAxis around(x.shape, op.Attr<int>("axis", -1));
  Require(x.rank() > 0 && around.length > 0, "there are no classes");
  const bool soft = op.Attr<bool>("soft_label", false);
  const Tensor& label = SizedInput(op, "Label", soft ? x.size() : around.rows());
  Tensor& loss = op.Output(from_logits ? "Loss" : "Y", x.dtype,
                           DropAxes(x.shape, AxisSet().set(around.axis), true));
  Tensor* softmax = from_logits ? &op.Output("Softmax", x.dtype, x.shape) : nullptr;
  if (!MustFill(op, loss)) return;
  const std::span<double> p = CopyOfValues(op, x);
  if (from_logits && op.Attr<bool>("use_softmax", true)) Softmax(around, p);
  if (from_logits) Store(p, *softmax);

  const auto ignored = op.Attr<int64_t>("ignore_index", kNoLabel);
  // Paddle holds an infinite logarithm at this bound.
  const auto surprise = [&](int64_t at) { return std::min(-std::log(p[at]), 1e20); };
  const Floats labels = Values(op, label);
  const std::span<double> losses = Zeros(op, loss.size());
  for (int64_t row = 0; row < around.rows(); ++row) {
    const int64_t start = around.RowStart(row);
    if (soft) {
      for (int64_t i = 0, at = start; i < around.length; ++i, at += around.inner) {
        losses[row] += labels[at] * surprise(at);
      }
    } else if (const auto id = Convert<int64_t>(labels[row]); id != ignored) {
      losses[row] = surprise(start + ClassOf(id, around.length) * around.inner);
    }
  }
  Store(losses, loss);
}

// The attribute `reduction`, which is "none" or one of the ways to make one number.
std::string_view ReductionOf(const OpContext& op) {
  const std::string_view name = op.Attr<std::string>("reduction", "mean");
  Require(name == "none" || name == "mean" || name == "sum" || name == "batchmean",
          "the reduction {} is not known", name);
  return name;
}

void StoreReduced(Floats losses, std::string_view reduction, double divisor, Tensor& out) {
  if (reduction == "none") return Store(losses, out);
  const double total = std::accumulate(losses.begin(), losses.end(), 0.0);
  StoreScalar(reduction == "sum" || divisor == 0 ? total : total / divisor, out);
}

void KlDivergence(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const Tensor& target = SizedInput(op, "Target", x.size());
  const std::string_view reduction = ReductionOf(op);
  Tensor& out = op.Output("Loss", x.dtype, reduction == "none" ? x.shape : ResultShape(op, {}));
  if (!op.computing()) return;
  const bool logarithms = op.Attr<bool>("log_target", false);
  const Floats losses = LossOfEach(op, x, target, [=](double log_q, double p) {
    if (logarithms) return std::exp(p) * (p - log_q);
    return p <= 0 ? 0 : p * (std::log(p) - log_q);
  });
  const int64_t count = reduction == "mean" ? x.size() : AtLeastVector(x.shape)[0];
  StoreReduced(losses, reduction, static_cast<double>(count), out);
}

// X holds the logarithms of probabilities, with the classes on axis 1.
void NegativeLogLikelihood(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  Require(x.rank() >= 2, "X must have an axis of classes");
  const AroundAxis around(x.shape, 1);
  const Tensor& label = SizedInput(op, "Label", around.rows());
  const Tensor* weight = OptionalSizedInput(op, "Weight", around.length);
  const std::string_view reduction = ReductionOf(op);
  const Shape one = ResultShape(op, {});
  Tensor& out =
      op.Output("Out", x.dtype, reduction == "none" ? DropAxes(x.shape, AxisSet().set(1)) : one);
  Tensor& total_weight = op.Output("Total_weight", x.dtype, one);
  if (!op.computing()) return;
  const auto ignored = op.Attr<int64_t>("ignore_index", kNoLabel);
  const Floats values = Values(op, x);
  const Floats weights = weight != nullptr ? Values(op, *weight) : Floats();
  const Ints labels = Indices(op, label);
  const std::span<double> losses = Zeros(op, around.rows());
  double total = 0;
  for (int64_t row = 0; row < around.rows(); ++row) {
    if (labels[row] == ignored) continue;
    const int64_t id = ClassOf(labels[row], around.length);
    const double factor = weights.empty() ? 1 : weights[id];
    losses[row] = -factor * values[around.RowStart(row) + id * around.inner];
    total += factor;
  }
  StoreReduced(losses, reduction, total, out);
  StoreScalar(reduction == "none" ? 0 : total, total_weight);
}

void SmoothLabels(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const int64_t classes = AtLeastVector(x.shape).back();
  const Tensor* prior = OptionalSizedInput(op, "PriorDist", classes);
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!op.computing()) return;
  const auto share = op.Attr<double>("epsilon", 0);
  const Floats priors = prior != nullptr ? Values(op, *prior) : Floats();
  const std::span<double> values = CopyOfValues(op, x);
  for (int64_t i = 0; i < out.size(); ++i) {
    const double other = priors.empty() ? 1 / static_cast<double>(classes) : priors[i % classes];
    values[i] = (1 - share) * values[i] + share * other;
  }
  Store(values, out);
}

// The share of rows whose label is among their Indices.
void Accuracy(OpContext& op) {
  const Tensor& indices = op.Input("Indices");
  RequireRank(indices, 2, "Indices");
  const int64_t rows = indices.shape[0];
  const Tensor& label = SizedInput(op, "Label", rows);
  Tensor& accuracy = op.Output("Accuracy", DataType::kFloat32, ResultShape(op, {}));
  Tensor& correct = op.Output("Correct", DataType::kInt32, accuracy.shape);
  Tensor& total = op.Output("Total", DataType::kInt32, accuracy.shape);
  if (!op.computing()) return;
  const Ints guesses = Indices(op, indices);
  double hits = 0;
  for (int64_t row = 0; const int64_t id : Indices(op, label)) {
    const Ints own = guesses.subspan(row++ * indices.shape[1], indices.shape[1]);
    hits += std::ranges::count(own, id) > 0 ? 1 : 0;
  }
  StoreScalar(rows == 0 ? 0 : hits / static_cast<double>(rows), accuracy);
  StoreScalar(hits, correct);
  StoreScalar(static_cast<double>(rows), total);
}

void ReducedTypes(TypeContext& op) {
  const ir::Type x = op.main();
  op.AllOutputs(op.Result(x.dtype, 0));
  if (op.Attr<std::string>("reduction", "mean") != "none") return;
  op.Output("Loss", {x.dtype, x.rank});
  op.Output("Out", {x.dtype, RankPlus(x.rank, -1)});
}

void AccuracyTypes(TypeContext& op) {
  op.AllOutputs(op.Result(DataType::kInt32, 0));
  op.Output("Accuracy", op.Result(DataType::kFloat32, 0));
}

}  // namespace

std::span<const OpDef> LossOps() {
  static constexpr OpDef kOps[] = {
      {"accuracy", "Indices Label Out#", "Accuracy Correct Total", Accuracy, AccuracyTypes,
       PerElement, kCanGiveScalar},
      {"bce_loss", "X Label", "Out", BinaryCrossEntropy, SameShape, PerElement},
      {"cross_entropy", "X Label; soft_label ignore_index", "Y", CrossEntropy, SameRank,
       PerElement},
      {"hinge_loss", "Logits Labels", "Loss", HingeLoss, SameShape, PerElement},
      {"huber_loss", "X Y; delta", "Out Residual", HuberLoss, SameShape, PerElement},
      {"kldiv_loss", "X Target; reduction log_target", "Loss", KlDivergence, ReducedTypes,
       PerElement, kCanGiveScalar},
      {"label_smooth", "X PriorDist; epsilon", "Out", SmoothLabels, SameShape, PerElement},
      {"log_loss", "Predicted Labels; epsilon", "Loss", LogLoss, SameShape, PerElement},
      {"nll_loss", "X Label Weight; ignore_index reduction", "Out Total_weight",
       NegativeLogLikelihood, ReducedTypes, PerElement, kCanGiveScalar},
      {"sigmoid_cross_entropy_with_logits",
       "X Label pos_weight; normalize ignore_index weighs_whole_softplus", "Out",
       SigmoidCrossEntropy, SameShape, PerElement},
      {"softmax_with_cross_entropy", "Logits Label; soft_label use_softmax ignore_index axis",
       "Softmax Loss", CrossEntropy, SameRank, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
