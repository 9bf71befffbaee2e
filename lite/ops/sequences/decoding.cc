// Turning a network's scores into sequences of labels.
#include <algorithm>

#include "lite/ops/common/layout.h"
#include "lite/ops/common/lod.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// Finds the best path through a linear-chain CRF. Of equal scores the lowest tag wins.
template <typename T>
class Viterbi {
 public:
  // `moves[from * tags + to]`, `starts` and `stops` are scores. The last two may be null.
  Viterbi(OpContext& op, int64_t tags, int64_t longest, const T* moves, const T* starts,
          const T* stops)
      : tags_(tags),
        moves_(moves),
        starts_(starts),
        stops_(stops),
        best_(op.Scratch<T>(tags)),
        next_(op.Scratch<T>(tags)),
        came_from_(op.Scratch<int64_t>(CheckedMul(longest, tags))) {}

  // Writes `steps` tags and returns their score. The first emissions are read even for no steps.
  T Decode(const T* emissions, int64_t steps, int64_t* path) {
    std::copy_n(emissions, tags_, best_.begin());
    AddToBest(starts_);
    for (int64_t step = 1; step < steps; ++step) {
      for (int64_t to = 0; to < tags_; ++to) {
        const auto score = [&](int64_t from) { return best_[from] + moves_[from * tags_ + to]; };
        int64_t winner = 0;
        for (int64_t from = 1; from < tags_; ++from) {
          if (score(from) > score(winner)) winner = from;
        }
        came_from_[step * tags_ + to] = winner;
        next_[to] = score(winner) + emissions[step * tags_ + to];
      }
      std::swap(best_, next_);
    }
    if (steps > 0) AddToBest(stops_);
    const auto last = std::max_element(best_.begin(), best_.end());
    for (int64_t step = steps - 1; step >= 0; --step) {
      path[step] = step == steps - 1 ? last - best_.begin()
                                     : came_from_[(step + 1) * tags_ + path[step + 1]];
    }
    return *last;
  }

 private:
  void AddToBest(const T* scores) {
    for (int64_t i = 0; scores != nullptr && i < tags_; ++i) best_[i] += scores[i];
  }

  int64_t tags_;
  const T* moves_;
  const T* starts_;
  const T* stops_;
  std::span<T> best_;
  std::span<T> next_;
  std::span<int64_t> came_from_;
};

// Calls `visit(first_row, steps)` for each sequence of `x`: by its LoD, or if there are `lengths`,
// as a batch of padded rows.
template <typename Visit>
void ForEachSequence(OpContext& op, const Tensor& x, const Tensor* lengths, Visit visit) {
  if (lengths == nullptr) {
    for (size_t s = 0; s + 1 < x.lod.size(); ++s) visit(x.lod[s], x.lod[s + 1] - x.lod[s]);
  } else {
    for (int64_t s = 0; const int64_t steps : StepCounts(op, *lengths, x.shape[1])) {
      visit(s++ * x.shape[1], steps);
    }
  }
}

// Transition holds the start scores, the stop scores and then the moves. With Label, the result
// says where the path agrees with it.
void CrfDecoding(OpContext& op) {
  const Tensor& x = op.Input("Emission");
  const bool padded = op.OptionalInput("Length") != nullptr;
  RequireRank(x, padded ? 3 : 2, "Emission");
  const Tensor* lengths = OptionalSizedInput(op, "Length", x.shape[0]);
  const int64_t longest = padded ? x.shape[1] : Sequences(x, "Emission").longest();
  const int64_t tags = CheckedSize(x.shape.back(), 1, "the number of tags");
  const Tensor& transition = op.Input("Transition");
  RequireShape(transition, {tags + 2, tags}, "Transition");
  Tensor& out = op.Output("ViterbiPath", DataType::kInt64, {x.shape[0], padded ? longest : 1});
  const Tensor* label = OptionalSizedInput(op, "Label", out.size());
  if (!MustFill(op, out)) return;
  auto* path = out.data<int64_t>();
  std::fill_n(path, out.size(), 0);
  const Ints labels = label != nullptr ? Indices(op, *label) : Ints{};
  VisitReal(x.dtype, [&]<typename T>() {
    const T* scores = transition.data<T>();
    Viterbi<T> viterbi(op, tags, longest, scores + 2 * tags, scores, scores + tags);
    ForEachSequence(op, x, lengths, [&](int64_t first, int64_t steps) {
      if (steps > 0) viterbi.Decode(x.data<T>() + first * tags, steps, path + first);
      if (labels.empty()) return;
      for (int64_t i = first; i < first + steps; ++i) path[i] = path[i] == labels[i] ? 1 : 0;
    });
  });
}

// With include_bos_eos_tag, the last row of Transition scores starts and the one before it stops.
void ViterbiDecode(OpContext& op) {
  const Tensor& x = op.Input("Input");
  RequireRank(x, 3, "Input");
  const int64_t batch = x.shape[0];
  const int64_t steps = CheckedSize(x.shape[1], 1, "the number of steps");
  const bool with_ends = op.Attr<bool>("include_bos_eos_tag", true);
  const int64_t tags = CheckedSize(x.shape[2], with_ends ? 2 : 1, "the number of tags");
  const Tensor& transition = op.Input("Transition");
  RequireShape(transition, {tags, tags}, "Transition");
  const Ints lengths = StepCounts(op, SizedInput(op, "Length", batch), steps);
  const int64_t longest = batch > 0 ? *std::max_element(lengths.begin(), lengths.end()) : 0;
  Tensor& scores = op.Output("Scores", x.dtype, {batch});
  Tensor& path = op.Output("Path", DataType::kInt64, {batch, longest});
  if (!MustFill(op, scores)) return;
  std::fill_n(path.data<int64_t>(), path.size(), 0);
  VisitReal(x.dtype, [&]<typename T>() {
    const T* moves = transition.data<T>();
    Viterbi<T> viterbi(op, tags, longest, moves, with_ends ? moves + (tags - 1) * tags : nullptr,
                       with_ends ? moves + (tags - 2) * tags : nullptr);
    for (int64_t s = 0; s < batch; ++s) {
      scores.data<T>()[s] = viterbi.Decode(x.data<T>() + s * steps * tags, lengths[s],
                                           path.data<int64_t>() + s * longest);
    }
  });
}

// Drops blanks and repeats. A padded batch stays padded; sequences with a LoD close up.
void CtcAlign(OpContext& op) {
  const Tensor& x = op.Input("Input");
  RequireRank(x, 2, "Input");
  const Tensor* lengths =
      x.lod.empty() ? OptionalSizedInput(op, "InputLength", x.shape[0]) : nullptr;
  const bool padded = lengths != nullptr;
  const int64_t count = padded ? x.shape[0] : Sequences(x, "Input").count();
  Require(padded || x.shape[1] == 1, "Input must be a column, but its shape is {}", x.shape);
  const auto blank = op.Attr<int64_t>("blank", 0);
  const bool merge = op.Attr<bool>("merge_repeated", true);
  const Ints tokens = Indices(op, x);
  const std::span<int64_t> kept = op.Scratch<int64_t>(x.size() + 1);
  std::fill(kept.begin(), kept.end(), padded ? op.Attr<int64_t>("padding_value", 0) : -1);
  const std::span<int64_t> counts = op.Scratch<int64_t>(count);
  int64_t sequence = 0;
  int64_t total = 0;
  ForEachSequence(op, x, lengths, [&](int64_t first, int64_t steps) {
    const int64_t start = padded ? first : total;
    int64_t end = start;
    for (int64_t i = first; i < first + steps; ++i) {
      const bool repeated = merge && i > first && tokens[i] == tokens[i - 1];
      if (tokens[i] != blank && !repeated) kept[end++] = tokens[i];
    }
    total += counts[sequence++] = end - start;
  });
  // Where nothing is left, Paddle gives a single -1.
  Tensor& out =
      op.Output("Output", x.dtype, padded ? x.shape : Shape{std::max<int64_t>(total, 1), 1});
  Tensor& out_lengths = op.Output("OutputLength", x.dtype, {count, 1});
  ConvertElements(DataType::kInt64, kept.data(), x.dtype, out.bytes, out.size());
  ConvertElements(DataType::kInt64, counts.data(), x.dtype, out_lengths.bytes, count);
  if (padded) return;
  out.lod.assign(1, 0);
  for (const int64_t length : counts) out.lod.push_back(out.lod.back() + length);
}

// Follows each beam back from the last step. The tensors are [steps, batch, beams].
void GatherTree(OpContext& op) {
  const Tensor& x = op.Input("Ids");
  RequireRank(x, 3, "Ids");
  RequireShape(op.Input("Parents"), x.shape, "Parents");
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  const Ints ids = Indices(op, x);
  const Ints parents = Indices(op, op.Input("Parents"));
  const int64_t beams = x.shape[2];
  const int64_t step_size = x.shape[1] * beams;
  FillAs<int64_t>(op, out, [&](int64_t* to) {
    for (int64_t i = 0; i < step_size; ++i) {
      int64_t beam = i % beams;
      for (int64_t step = x.shape[0] - 1; step >= 0; --step) {
        Require(beam >= 0 && beam < beams, "the parent {} is not one of {} beams", beam, beams);
        const int64_t source = step * step_size + i / beams * beams + beam;
        to[step * step_size + i] = ids[source];
        beam = parents[source];
      }
    }
  });
}

void CrfTypes(TypeContext& op) { op.AllOutputs({DataType::kInt64, 2}); }

void ViterbiTypes(TypeContext& op) {
  op.Output("Scores", {op.main().dtype, 1});
  op.Output("Path", {DataType::kInt64, 2});
}

}  // namespace

std::span<const OpDef> DecodingOps() {
  static constexpr OpDef kOps[] = {
      {"crf_decoding", "Emission Transition Label Length", "ViterbiPath", CrfDecoding, CrfTypes,
       PerElement},
      {"ctc_align", "Input InputLength; blank merge_repeated padding_value", "Output OutputLength",
       CtcAlign, OfRank<2>, PerElement, kSizedInRun},
      {"gather_tree", "Ids Parents", "Out", GatherTree, SameShape, MovesData},
      {"viterbi_decode", "Input Transition Length; include_bos_eos_tag", "Scores Path",
       ViterbiDecode, ViterbiTypes, PerElement},
  };
  return kOps;
}

}  // namespace oarlock::ops
