#include "lite/delegates/simd/layers/work_split.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "lite/delegates/simd/cache_budgets.h"
#include "lite/delegates/simd/layers/packing.h"

namespace oarlock::simd {
namespace {

// A core does some 50,000 to 100,000 multiplications in a microsecond.
struct Costs {
  double barrier = 200'000;   // Handing out a job and waiting for its end.
  double seat = 15'000;       // What each thread adds to that.
  double slice = 800'000;     // The least that is worth taking over from another thread.
  double moved = 24;          // A float that another core has in its cache.
  double stored = 8;          // A float that one job writes for the next.
  double weight = 6;          // Fetching a weight.
  double stripe_row = 6'000;  // A stripe takes a call for each row,
  double stripe_weight = 2;   // which reads the weights again, from the cache.
};

constexpr Costs kCosts;
// With these, any cut pays.
constexpr Costs kEagerCosts{.barrier = 1,
                            .seat = 0,
                            .slice = 1,
                            .moved = 1,
                            .stored = 100,
                            .weight = 1,
                            .stripe_row = 0,
                            .stripe_weight = 0};
constexpr int64_t kMostSlices = 8;

const Costs& CostsFor(const ThreadPool& pool) { return pool.is_eager() ? kEagerCosts : kCosts; }

int64_t Steps(const LayerWork::Axis& axis) { return CeilDiv(axis.out, axis.step); }

int64_t Panels(const LayerWork& layer) {
  return layer.split == ChannelSplit::kNone ? 1 : CeilDiv(layer.channels, layer.panel);
}

// Such as a line of text. The rule looks only at the image, so that it holds from step to step.
bool LiesInStripes(const LayerWork& layer, int64_t threads) {
  return layer.has_stripes && layer.rows.out <= 8 * threads &&
         layer.columns.out >= 4 * std::max(layer.rows.out, kStripeStep);
}

// The length of the largest piece along one axis, from a job's last layer back to its first.
class Extent {
 public:
  Extent(const LayerWork::Axis& last, int64_t pieces)
      : length_(static_cast<double>(CeilDiv(Steps(last), pieces) * last.step)),
        sides_(pieces == 1   ? 0
               : pieces == 2 ? 0.5
                             : 1) {}

  double Output(const LayerWork::Axis& axis) {
    return length_ = std::min<double>(std::ceil(length_ / axis.step) * axis.step, axis.out);
  }
  double Halo(const LayerWork::Axis& axis) const { return sides_ * axis.halo; }
  double Input(const LayerWork::Axis& axis) {
    return length_ = std::min<double>(length_ * axis.in / axis.out + Halo(axis), axis.in);
  }

 private:
  double length_;
  double sides_;  // The share of them that has a neighbour.
};

struct Estimate {
  Cut cut;
  double total = std::numeric_limits<double>::infinity();  // With all the jobs before.
  double unit = 0;                                         // For one piece and part.
  double restart = 0;    // What is done twice if another thread takes over some slices.
  bool repeats = false;  // More parts would be more work.
};

// Finds the best jobs for the first layer, then for the first two, and so on.
class Search {
 public:
  Search(const ThreadPool& pool, std::span<const LayerWork> layers, int64_t batch)
      : costs_(CostsFor(pool)), threads_(pool.size()), layers_(layers), batch_(batch) {
    best_[0].total = 0;
    for (size_t end = 1; end <= layers.size(); ++end) {
      Try({.end = end});
      for (int64_t units = threads_; units > 1; units /= 2) TryGrids(end, units);
      if (batch == 1 || threads_ == 1) continue;
      TryGrids(end, 1);
      TryGrids(end, std::max<int64_t>(threads_ / batch, 1));
      TryGrids(end, threads_ / std::gcd(threads_, batch));
    }
  }

  size_t Write(std::span<Cut> cuts) const {
    size_t count = 0;
    for (size_t end = layers_.size(); end > 0; end = best_[end].cut.first) {
      cuts[count++] = Sliced(best_[end]);
    }
    std::ranges::reverse(cuts.first(count));
    return count;
  }

 private:
  // Each way to cut an image into at most `units`.
  void TryGrids(size_t end, int64_t units) {
    const LayerWork& last = layers_[end - 1];
    for (const bool in_stripes : {false, true}) {
      if (in_stripes && !LiesInStripes(last, threads_)) break;
      const int64_t steps = Steps(in_stripes ? last.columns : last.rows);
      for (int64_t parts = 1; parts <= std::min(units, Panels(last)); ++parts) {
        // Fewer do as well, if the largest is no larger.
        const int64_t pieces = CeilDiv(steps, CeilDiv(steps, units / parts));
        if (in_stripes && pieces == 1) break;
        if (parts > 1) parts = std::min(Panels(last), units / pieces);
        Try({.end = end,
             .threads = static_cast<int>(std::min(threads_, batch_ * pieces * parts)),
             .is_in_stripes = in_stripes,
             .pieces = pieces,
             .parts = parts});
      }
    }
  }

  // Tries the cut with each first layer.
  void Try(const Cut& cut) {
    const LayerWork& last = layers_[cut.end - 1];
    const double share = std::min(
        1.0, static_cast<double>(CeilDiv(Panels(last), cut.parts) * last.panel) / last.channels);
    // Between jobs an image is taken to lie in pieces. So much of a unit's then lies elsewhere.
    const bool goes_across = LiesInStripes(last, threads_) && !cut.is_in_stripes;
    const double foreign = 1 - 1.0 / (cut.parts * (goes_across ? cut.pieces : 1));
    const auto turns = static_cast<double>(CeilDiv(batch_ * cut.pieces * cut.parts, cut.threads));
    Extent rows(last.rows, cut.is_in_stripes ? 1 : cut.pieces);
    Extent columns(last.columns, cut.is_in_stripes ? cut.pieces : 1);
    Estimate job{.cut = cut};
    job.unit = rows.Output(last.rows) * columns.Output(last.columns) * costs_.moved *
               (last.out_pixel_size * share * foreign / 2 + SharedFloats(last, cut));
    double border = 0;  // The rows that a stream computes before its first result.
    bool is_parted = cut.parts > 1;
    for (size_t first = cut.end; first-- > 0;) {
      const LayerWork& layer = layers_[first];
      const bool is_last = first + 1 == cut.end;
      if (!is_last && !CanJoin(layer, cut)) return;
      is_parted = is_parted && (is_last || KeepsChannels(layer, layers_[first + 1]));
      job.cut.first = first;
      if (is_parted) job.cut.first_parted = first;

      const double part = is_parted ? share : 1;
      double row_cost = columns.Output(layer.columns) * PixelCost(layer, part);
      if (cut.is_in_stripes)
        row_cost += costs_.stripe_row + layer.weights * part * costs_.stripe_weight;
      const double fetch = layer.weights * part * costs_.weight;
      job.unit += rows.Output(layer.rows) * row_cost + fetch;
      if (!is_last) job.restart += (border + layer.band / 2.0) * row_cost + fetch;
      border = border * layer.rows.in / layer.rows.out + layer.rows.halo;
      job.repeats = job.repeats || !is_parted || layer.repeated_pixel_cost > 0;

      const double height = rows.Input(layer.rows);
      const double width = columns.Input(layer.columns);
      const double halo = rows.Halo(layer.rows) * width + columns.Halo(layer.columns) * height;
      const double read = layer.in_pixel_size *
                          (layer.split == ChannelSplit::kChannelwise ? part : 1) *
                          ((halo + height * width * foreign) * costs_.moved +
                           height * width * CostOfStoring(first, cut));
      job.total = best_[first].total + Overhead(cut) + turns * (job.unit + read);
      if (job.total < best_[cut.end].total) best_[cut.end] = job;
    }
  }

  static double PixelCost(const LayerWork& layer, double part) {
    return layer.pixel_cost * part + layer.repeated_pixel_cost;
  }

  // Whether the layer can run in one job with the next. One thread gains only if the image is
  // large.
  static bool CanJoin(const LayerWork& layer, const Cut& cut) {
    return !layer.must_be_stored && (cut.threads > 1 || layer.is_large) &&
           (layer.has_stripes || !cut.is_in_stripes);
  }

  static bool KeepsChannels(const LayerWork& layer, const LayerWork& next) {
    return layer.split >= ChannelSplit::kPanels && next.split == ChannelSplit::kChannelwise;
  }

  // Of each pixel, those in cache lines that two parts write to, and so take from each other.
  static double SharedFloats(const LayerWork& last, const Cut& cut) {
    return cut.parts > 1 && last.channels % kCacheLine != 0 ? 2 * kCacheLine : 0;
  }

  // For each float of the input of a job that starts at the layer `first`.
  double CostOfStoring(size_t first, const Cut& cut) const {
    if (first == 0) return 0;
    if (best_[first].cut.threads == 1) return layers_[first - 1].is_large ? costs_.stored : 0;
    return costs_.stored + (cut.threads == 1 ? costs_.moved / 2 : 0);
  }

  // Of the caller reading one sum from each piece.
  double CostOfMean(const Cut& cut) const {
    const LayerWork& last = layers_[cut.end - 1];
    return last.is_averaged ? costs_.moved * last.channels * cut.pieces * batch_ : 0;
  }

  double Overhead(const Cut& cut) const {
    return cut.threads > 1 ? costs_.barrier + costs_.seat * cut.threads + CostOfMean(cut) : 0;
  }

  // More tasks than threads even out their speeds.
  Cut Sliced(const Estimate& job) const {
    Cut cut = job.cut;
    if (cut.threads == 1) return cut;
    const LayerWork& last = layers_[cut.end - 1];
    const double least = std::max({costs_.slice, 2 * job.restart, 16 * CostOfMean(cut)});
    const auto wanted = static_cast<int64_t>(std::clamp<double>(job.unit / least, 1, kMostSlices));
    const int64_t rows = Steps(last.rows) / (cut.is_in_stripes ? 1 : cut.pieces) * last.rows.step;
    cut.slices = std::min(wanted, CeilDiv(rows, last.band));
    if (cut.slices == 1 && cut.parts > 1 && !job.repeats) {
      cut.parts *= std::min(wanted, Panels(last) / cut.parts);
    }
    return cut;
  }

  const Costs& costs_;
  int64_t threads_;
  std::span<const LayerWork> layers_;
  int64_t batch_;
  std::array<Estimate, kMostChainLayers + 1> best_;  // By the number of layers; the last job.
};

}  // namespace

int64_t TaskCount(const ThreadPool& pool, int64_t work) {
  const int64_t threads = pool.size();
  if (threads == 1) return 1;
  const Costs& costs = CostsFor(pool);
  const auto total = static_cast<double>(std::max<int64_t>(work, 0));
  // Each thread must have more work than the job costs, and one more must save more than it adds.
  const double paying = std::min(total / costs.barrier, std::sqrt(total / (costs.seat + 1)));
  if (paying < threads) return std::max<int64_t>(static_cast<int64_t>(paying), 1);
  return threads * static_cast<int64_t>(std::clamp<double>(total / threads / costs.slice, 1, 4));
}

size_t CutLayers(const ThreadPool& pool, std::span<const LayerWork> layers, int64_t batch,
                 std::span<Cut> cuts) {
  return Search(pool, layers, batch).Write(cuts);
}

// The slices of a piece have no more bands than it would have whole.
RowRange Tasks::RowsOf(int64_t task) const {
  if (cut_.pieces * cut_.slices == 1) return {0, height_};
  const int64_t pieces = cut_.is_in_stripes ? 1 : cut_.pieces;
  const int64_t piece = PieceOf(task) % pieces;
  const int64_t all = CeilDiv(height_, row_step_);
  const int64_t first = all * piece / pieces;
  const int64_t steps = all * (piece + 1) / pieces - first;
  const int64_t bands = CeilDiv(steps * row_step_, band_);
  const auto start = [&](int64_t slice) {
    return std::min((first + steps * (bands * slice / cut_.slices) / bands) * row_step_, height_);
  };
  return {start(task % cut_.slices), start(task % cut_.slices + 1)};
}

RowRange Tasks::ColumnsOf(int64_t task) const {
  if (!cut_.is_in_stripes) return {0, width_};
  const auto start = [&](int64_t piece) {
    return std::min(CeilDiv(width_, kStripeStep) * piece / cut_.pieces * kStripeStep, width_);
  };
  return {start(PieceOf(task)), start(PieceOf(task) + 1)};
}

int64_t Tasks::EndOfNeighbours(int64_t task) const {
  return RoundUp(task + 1, cut_.parts == 1 && !cut_.is_in_stripes ? for_image() : cut_.slices);
}

}  // namespace oarlock::simd
