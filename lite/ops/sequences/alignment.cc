// Ops that score how well two sequences align.
#include <numeric>
#include <utility>

#include "lite/core/cancellation.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// A batch of sequences of ids: rows that are padded to one width, or else those of a LoD.
class IdSequences {
 public:
  IdSequences(OpContext& op, Name slot, Name lengths_slot) : ids_(op.Input(slot)) {
    if (op.OptionalInput(lengths_slot) == nullptr) {
      Require(!ids_.lod.empty(), "{} needs a LoD or {}", slot, lengths_slot);
      count_ = std::ssize(ids_.lod) - 1;
      return;
    }
    RequireRank(ids_, 2, slot);
    count_ = ids_.shape[0];
    lengths_ = &SizedInput(op, lengths_slot, count_);
  }

  int64_t count() const { return count_; }

  // Only when computing.
  std::span<const Ints> Read(OpContext& op) const {
    const Ints all = Indices(op, ids_);
    const Ints lengths = lengths_ != nullptr ? Indices(op, *lengths_) : Ints();
    const std::span<Ints> sequences = op.Scratch<Ints>(count_);
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t start = lengths.empty() ? ids_.lod[i] : i * ids_.shape[1];
      const int64_t length = lengths.empty() ? ids_.lod[i + 1] - start : lengths[i];
      const int64_t room = lengths.empty() ? std::ssize(all) - start : ids_.shape[1];
      Require(length >= 0 && length <= room, "a length of {} does not fit {} ids", length, room);
      sequences[i] = all.subspan(start, length);
    }
    return sequences;
  }

 private:
  const Tensor& ids_;
  const Tensor* lengths_ = nullptr;
  int64_t count_;
};

// Levenshtein's distance of each hypothesis from its reference.
void EditDistance(OpContext& op) {
  const IdSequences hypotheses(op, "Hyps", "HypsLength");
  const IdSequences references(op, "Refs", "RefsLength");
  Require(hypotheses.count() == references.count(), "Hyps and Refs must hold as many sequences");
  Tensor& out = op.Output("Out", DataType::kFloat32, {references.count(), 1});
  Tensor& count = op.Output("SequenceNum", DataType::kInt64, {1});
  out.lod.clear();
  count.lod.clear();
  if (!op.computing()) return;
  *count.data<int64_t>() = references.count();
  const bool normalized = op.Attr<bool>("normalized", false);
  const std::span<const Ints> wanted = references.Read(op);
  const std::span<int64_t> costs = op.Scratch<int64_t>(op.Input("Refs").size() + 1);
  for (int64_t i = 0; const Ints hypothesis : hypotheses.Read(op)) {
    const Ints reference = wanted[i];
    Require(!normalized || !reference.empty(), "an empty reference cannot normalise a distance");
    std::iota(costs.begin(), costs.begin() + std::ssize(reference) + 1, 0);
    for (const int64_t id : hypothesis) {
      FailIfStopped();
      int64_t diagonal = costs[0]++;
      for (size_t k = 1; k <= reference.size(); ++k) {
        const int64_t replaced =
            std::exchange(diagonal, costs[k]) + (id != reference[k - 1] ? 1 : 0);
        costs[k] = std::min({replaced, costs[k] + 1, costs[k - 1] + 1});
      }
    }
    out.data<float>()[i++] = static_cast<float>(costs[reference.size()]) /
                             static_cast<float>(normalized ? reference.size() : 1);
  }
}

double LogSumExp(Floats values) {
  const double peak = std::ranges::max(values);
  if (std::isinf(peak)) return peak;
  double total = 0;
  for (const double value : values) total += std::exp(value - peak);
  return peak + std::log(total);
}

// Connectionist temporal classification: minus the logarithm of the probability of all the paths
// that spell a label. Logits are [step, batch, class]. As in Paddle, a label that is too long for
// its steps has the loss 0.
void CtcLoss(OpContext& op) {
  constexpr double kNever = -std::numeric_limits<double>::infinity();
  const Tensor& logits = RealInput(op, "Logits");
  if (op.OptionalInput("LogitsLength") == nullptr) Unsupported("it needs LogitsLength, not a LoD");
  RequireRank(logits, 3, "Logits");
  const int64_t batch = logits.shape[1], classes = logits.shape[2];
  const Tensor& lengths = SizedInput(op, "LogitsLength", batch);
  const IdSequences labels(op, "Label", "LabelLength");
  Require(labels.count() == batch, "there must be a label for each of {} sequences", batch);
  const int64_t blank = SizeAttr(op, "blank", 0, 0);
  Require(blank < classes, "the blank {} is not one of {} classes", blank, classes);
  Tensor& out = op.Output("Loss", logits.dtype, {batch, 1});
  if (!MustFill(op, out)) return;
  const Floats all = Values(op, logits);
  const Ints steps = Indices(op, lengths);
  const std::span<double> losses = op.Scratch<double>(batch);
  // The states are the label's ids with blanks around each, after two that are never reached.
  const std::span<double> paths = op.Scratch<double>(2 * op.Input("Label").size() + 3);
  for (int64_t i = 0; const Ints label : labels.Read(op)) {
    Require(steps[i] >= 0 && steps[i] <= logits.shape[0], "a sequence has {} steps", steps[i]);
    Require(std::ranges::all_of(label, [=](int64_t id) { return id >= 0 && id < classes; }),
            "a label is not one of {} classes", classes);
    const int64_t states = 2 * std::ssize(label) + 1;
    std::fill_n(paths.begin(), states + 2, kNever);
    paths[2] = 0;
    for (int64_t step = 0; step < steps[i]; ++step) {
      FailIfStopped();
      const Floats row = all.subspan((step * batch + i) * classes, classes);
      const double total = LogSumExp(row);
      for (int64_t state = states - 1; state >= 0; --state) {
        const int64_t id = state % 2 == 0 ? blank : label[state / 2];
        const bool may_skip = state % 2 != 0 && state > 1 && id != label[state / 2 - 1];
        paths[state + 2] =
            LogSumExp(paths.subspan(state, 3).last(may_skip ? 3 : 2)) + row[id] - total;
      }
    }
    const double likelihood = LogSumExp(paths.subspan(states, 2));
    losses[i++] = likelihood == kNever ? 0 : -likelihood;
  }
  Store(losses, out);
}

void EditDistanceTypes(TypeContext& op) {
  op.Output("Out", {DataType::kFloat32, 2});
  op.Output("SequenceNum", {DataType::kInt64, 1});
}

}  // namespace

std::span<const OpDef> AlignmentOps() {
  static constexpr OpDef kOps[] = {
      {"edit_distance", "Hyps Refs HypsLength RefsLength; normalized", "Out SequenceNum",
       EditDistance, EditDistanceTypes, PerElement},
      {"warpctc", "Logits Label LogitsLength LabelLength; blank", "Loss", CtcLoss, OfRank<2>,
       PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
