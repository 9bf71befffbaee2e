#include "lite/quantize/grid.h"

#include <algorithm>
#include <cmath>

namespace oarlock::quantize {
namespace {

// Scaling and shifting may each cost a step in a run, so each must cut the squared error this much.
constexpr double kLeastGain = 1.15;
// Weights are rounded so that their errors cancel in part.
constexpr double kShareOfWeightNoise = 0.5;
// The values that get clipped are the ones that stand out, which matter more than their size says.
constexpr double kClippingPenalty = 16;
// A channel that calibration has hardly woken may yet wake, so none is magnified further.
constexpr double kMostMagnification = 64;

// The variance of the error of rounding to a grid.
double Noise(double range) { return range * range / (12.0 * kLargestLevel * kLargestLevel); }

// A layer's largest magnitude for each row and input channel.
struct Peaks {
  const Layer* layer;
  std::vector<float> values;
};

class Chooser {
 public:
  Chooser(const TensorStatistics& tensor, std::span<const Layer* const> readers,
          const Options& options)
      : tensor_(tensor),
        options_(options),
        size_(tensor.channels.size()),
        gains_(size_),
        largest_weights_(size_) {
    for (const Layer* reader : readers) AddReader(*reader);
  }

  struct Candidate {
    Grid grid;
    double error;
  };

  // With a `strength` of 1 all channels get the same reach. With 0 they get the same largest
  // weight.
  std::vector<float> Factors(double strength, bool shifts) const {
    std::vector<double> reaches(size_);
    for (size_t c = 0; c < size_; ++c) reaches[c] = HalfWidth(c, shifts);
    const double furthest = std::ranges::max(reaches);
    const double heaviest = std::ranges::max(largest_weights_);
    std::vector<float> factors(size_, 1);
    for (size_t c = 0; c < size_ && furthest > 0 && heaviest > 0; ++c) {
      const double reach = std::max(reaches[c] / furthest, 1 / kMostMagnification);
      const double weight = std::max(largest_weights_[c] / heaviest, 1e-4);
      factors[c] = static_cast<float>(std::pow(weight, 1 - strength) / std::pow(reach, strength));
    }
    return factors;
  }

  // Narrows the range step by step, from one that clips nothing.
  Candidate BestRange(std::vector<float> factors, bool shifts) const {
    Grid grid(size_);
    grid.factors = std::move(factors);
    double noise_gain = 0;
    for (size_t c = 0; c < size_; ++c) {
      grid.range = std::max(grid.range, HalfWidth(c, shifts) * grid.factors[c]);
      const double rounded = tensor_.count - tensor_.channels[c].zeros;
      noise_gain += rounded * gains_[c] / (grid.factors[c] * grid.factors[c]);
    }
    if (grid.range < 1e-20F) return {Grid(size_), 0};

    const bool by_percentile = options_.ranges == Ranges::kPercentile;
    const double most_clipped =
        (1 - options_.percentile / 100) * tensor_.count * static_cast<double>(size_);
    Candidate best{grid, INFINITY};
    for (int step = 0; step < 160; ++step, grid.range *= 0.96F) {
      if (shifts) Centre(grid);
      const Clipping clipping = ClippingOf(grid);
      if (step > 0 && (by_percentile ? clipping.count > most_clipped : clipping.error > best.error))
        break;
      const double error = clipping.error + noise_gain * Noise(grid.range);
      if (by_percentile || error < best.error) best = {grid, error};
    }
    best.error += WeightNoise(grid.factors);
    return best;
  }

 private:
  struct Clipping {
    double count = 0;
    double error = 0;
  };

  void AddReader(const Layer& layer) {
    const std::vector<float> matrix = MatrixOf(layer);
    const int64_t channels = layer.channels / layer.groups;
    Peaks& peaks = peaks_.emplace_back(&layer, std::vector<float>(layer.rows() * channels));
    const float* weight = matrix.data();
    for (int64_t row = 0; row < layer.rows(); ++row) {
      const int64_t first = layer.FirstChannel(row);
      for (int64_t c = 0; c < channels; ++c) {
        float& peak = peaks.values[row * channels + c];
        for (int64_t tap = 0; tap < layer.taps; ++tap, ++weight) {
          peak = std::max(peak, std::abs(*weight));
          gains_[first + c] += static_cast<double>(*weight) * *weight;
        }
        largest_weights_[first + c] = std::max(largest_weights_[first + c], peak);
      }
    }
  }

  // The range that the channel alone would need.
  float HalfWidth(size_t channel, bool shifts) const {
    const float up = tensor_.channels[channel].up.expected;
    const float down = tensor_.channels[channel].down.expected;
    return shifts ? (up + down) / 2 : std::max(up, down);
  }

  // Sets the offsets. A channel's spare room is shared between the two sides as the tensor's values
  // are, so that after a ReLU all of it lies above 0. One that has none loses from its longer side.
  void Centre(Grid& grid) const {
    double below = 0;
    double both = 0;
    for (size_t c = 0; c < size_; ++c) {
      below += tensor_.channels[c].down.expected * grid.factors[c];
      both += 2 * HalfWidth(c, true) * grid.factors[c];
    }
    const double range = grid.range;
    for (size_t c = 0; c < size_; ++c) {
      const double up = tensor_.channels[c].up.expected * grid.factors[c];
      const double down = tensor_.channels[c].down.expected * grid.factors[c];
      const double spare = 2 * range - up - down;
      const double room_below = spare >= 0  ? down + spare * below / both
                                : up > down ? std::min(down, range)
                                            : 2 * range - std::min(up, range);
      const double steps = std::round((room_below / range - 1) * kLargestLevel);
      grid.offsets[c] = static_cast<float>(steps * range / kLargestLevel);
    }
  }

  Clipping ClippingOf(const Grid& grid) const {
    Clipping total;
    for (size_t c = 0; c < size_; ++c) {
      const ChannelStatistics& channel = tensor_.channels[c];
      // `room` is how far the grid reaches on the side whose outermost bin is `bin`.
      const auto add_side = [&](const Reach& reach, double room, int bin, int inwards) {
        const auto add = [&](double excess, double count) {
          total.error += kClippingPenalty * gains_[c] * excess * excess * count;
        };
        if (reach.expected > room) add(reach.expected - room, 1);  // For inputs yet unseen.
        double excess = reach.furthest - room;
        for (; excess > 0 && bin >= 0 && bin < ChannelStatistics::kBins; bin += inwards) {
          const auto count = static_cast<double>(channel.counts[bin]);
          add(std::max(excess - channel.bin_width() / 2, 0.0), count);
          total.count += count;
          excess -= channel.bin_width();
        }
      };
      const double offset = std::clamp(grid.offsets[c], -grid.range, grid.range);
      add_side(channel.up, (grid.range - offset) / grid.factors[c], ChannelStatistics::kBins - 1,
               -1);
      add_side(channel.down, (grid.range + offset) / grid.factors[c], 0, 1);
    }
    return total;
  }

  double WeightNoise(const std::vector<float>& factors) const {
    std::vector<float> inverses(size_);
    std::vector<double> variances(size_ + 1);  // Summed up to each channel.
    for (size_t c = 0; c < size_; ++c) {
      inverses[c] = 1 / factors[c];
      variances[c + 1] =
          variances[c] + tensor_.Variance(static_cast<int64_t>(c)) * factors[c] * factors[c];
    }
    double total = 0;
    for (const auto& [layer, values] : peaks_) {
      const int64_t channels = layer->channels / layer->groups;
      for (int64_t row = 0; row < layer->rows(); ++row) {
        const int64_t first = layer->FirstChannel(row);
        float range = 0;
        for (int64_t c = 0; c < channels; ++c) {
          range = std::max(range, values[row * channels + c] * inverses[first + c]);
        }
        total += Noise(range) * static_cast<double>(layer->taps) *
                 (variances[first + channels] - variances[first]);
      }
    }
    return kShareOfWeightNoise * total * tensor_.count;
  }

  const TensorStatistics& tensor_;
  const Options& options_;
  size_t size_;
  std::vector<double> gains_;  // The sum of the squares of each channel's weights.
  std::vector<float> largest_weights_;
  std::vector<Peaks> peaks_;
};

}  // namespace

Grid ChooseGrid(const TensorStatistics& tensor, std::span<const Layer* const> readers,
                const Options& options) {
  const Chooser chooser(tensor, readers, options);
  const std::vector<float> ones(tensor.channels.size(), 1);
  Chooser::Candidate best = chooser.BestRange(ones, false);
  const auto consider = [&](Chooser::Candidate candidate, double cost) {
    candidate.error *= cost;
    if (candidate.error < best.error) best = std::move(candidate);
  };
  for (const bool shifts : {false, true}) {
    if (!options.equalize || (shifts && !std::ranges::all_of(readers, &Layer::takes_shift))) break;
    if (shifts) consider(chooser.BestRange(ones, true), kLeastGain);
    for (const double strength : {0.4, 0.55, 0.7, 0.85, 1.0}) {
      consider(chooser.BestRange(chooser.Factors(strength, shifts), shifts),
               shifts ? kLeastGain * kLeastGain : kLeastGain);
    }
  }
  if (best.grid.range == 0) best.grid.range = 1;  // For a tensor that was always 0.
  return best.grid;
}

}  // namespace oarlock::quantize
