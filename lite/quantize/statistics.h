// What calibration learns about the tensors that layers read. It takes two passes over the samples,
// since the second needs the extents and the means from the first.
#pragma once

#include <array>
#include <random>
#include <vector>

#include "lite/core/tensor.h"
#include "lite/quantize/layers.h"

namespace oarlock::quantize {

// How far one channel reaches from 0 in one direction.
struct Reach {
  void Add(float of_sample);

  float furthest = 0;
  float second = 0;    // The next furthest of any sample.
  float expected = 0;  // A bound that other inputs will seldom pass.
};

struct ChannelStatistics {
  static constexpr int kBins = 128;

  float bin_width() const { return (up.furthest + down.furthest) / kBins; }

  Reach up;
  Reach down;
  double sum = 0;
  double squares = 0;
  double zeros = 0;                     // They are in no bin, since every grid has 0.
  std::array<int64_t, kBins> counts{};  // From -down.furthest to up.furthest.
};

struct TensorStatistics {
  // Of the tensor that `reader` takes.
  explicit TensorStatistics(const Layer& reader);

  void AddExtents(const Tensor& x);
  // Between the passes.
  void ExpectReaches();
  void AddToHistograms(const Tensor& x);

  double Mean(int64_t channel) const { return count > 0 ? channels[channel].sum / count : 0; }
  double Variance(int64_t channel) const;

  bool is_image;  // Otherwise the channels are the last axis.
  bool is_finite = true;
  double count = 0;  // Of the values in each channel.
  std::vector<ChannelStatistics> channels;
};

// The mean and the covariance of some of a layer's patches. Only the covariance within each *block*
// of neighbouring columns is kept, which bounds both the memory and the work for a weight.
class PatchStatistics {
 public:
  struct Block {
    int64_t group;
    int64_t first;  // Among the group's columns.
    int64_t size;
    std::vector<float> products;  // The lower triangle of a square.
  };

  // The layer must outlive it.
  PatchStatistics(const ir::Node& node, const Layer& layer);

  // Adds one of `samples` tensors.
  void Add(const Tensor& x, const TensorStatistics& of_tensor, int64_t samples);

  int64_t count() const { return count_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  // `column` counts through all groups.
  double Mean(int64_t column) const;
  // For j <= i.
  double Covariance(const Block& block, int64_t i, int64_t j) const;

 private:
  // Returns `count` patches, or all if there are fewer, as rows, and the weight of each.
  std::vector<float> Pick(const Tensor& x, int64_t count, std::vector<float>& weights);

  ir::DictionaryAttribute attrs_;
  const Layer* layer_;
  std::minstd_rand random_{1};  // NOLINT(bugprone-random-generator-seed): the same files each time.
  int64_t count_ = 0;
  double weight_ = 0;           // Of all the patches.
  std::vector<float> centres_;  // What was taken from each column, so that floats suffice.
  std::vector<double> sums_;
  std::vector<Block> blocks_;
};

}  // namespace oarlock::quantize
