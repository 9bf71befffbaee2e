#include "lite/quantize/statistics.h"

#include <algorithm>
#include <cmath>

#include "lite/ops/common/matrix_product.h"
#include "lite/ops/layers/conv.h"

namespace oarlock::quantize {
namespace {

constexpr int64_t kLargestBlock = 256;
// Eight for each column of a block give a usable covariance.
constexpr int64_t kPatches = 8 * kLargestBlock;
// Errors that differ from pixel to pixel cancel in the sums of later layers. In a flat region, such
// as padding or blank paper, they are all the same and add up, so such a patch counts for more.
constexpr float kWeightOfFlatPatch = 9;

// Calls visit(channel, values) for runs of values that lie together.
template <typename Visit>
void ForEachRun(const Tensor& x, bool is_image, int64_t channels, Visit visit) {
  const std::span<const float> values = x.values<float>();
  const auto run = static_cast<size_t>(is_image ? x.shape.Product(2, x.rank()) : 1);
  int64_t channel = 0;
  for (size_t first = 0; first < values.size(); first += run) {
    visit(channel, values.subspan(first, run));
    if (++channel == channels) channel = 0;
  }
}

struct Summary {
  float least = 0;
  float most = 0;
  double sum = 0;
  double squares = 0;
};

void Summarize(std::span<const float> values, Summary& summary) {
  constexpr size_t kLanes = 8;  // A fixed count, which compilers vectorise.
  size_t i = 0;
  if (values.size() >= kLanes) {
    std::array<float, kLanes> least{};
    std::array<float, kLanes> most{};
    std::array<float, kLanes> sum{};
    std::array<float, kLanes> squares{};
    for (; i + kLanes <= values.size(); i += kLanes) {
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const float value = values[i + lane];
        least[lane] = value < least[lane] ? value : least[lane];
        most[lane] = value > most[lane] ? value : most[lane];
        sum[lane] += value;
        squares[lane] += value * value;
      }
    }
    for (size_t lane = 0; lane < kLanes; ++lane) {
      summary = {std::min(summary.least, least[lane]), std::max(summary.most, most[lane]),
                 summary.sum + sum[lane], summary.squares + squares[lane]};
    }
  }
  for (const float value : values.subspan(i)) {
    summary = {std::min(summary.least, value), std::max(summary.most, value), summary.sum + value,
               summary.squares + value * value};
  }
}

void GatherPatch(const ops::WindowGeometry& g, const float* image, int64_t pixel, float* patch) {
  for (int64_t i = 0; i < g.h.kernel; ++i) {
    const int64_t row = g.h.Source(pixel / g.w.out, i);
    for (int64_t j = 0; j < g.w.kernel; ++j) {
      const int64_t column = g.w.Source(pixel % g.w.out, j);
      if (row < 0 || row >= g.h.in || column < 0 || column >= g.w.in) continue;
      for (int64_t c = 0; c < g.in_channels; ++c) {
        patch[c * g.taps() + i * g.w.kernel + j] = image[c * g.in_plane() + row * g.w.in + column];
      }
    }
  }
}

bool AreAlike(std::span<const float> a, std::span<const float> b) {
  float difference = 0;
  float size = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    difference += std::abs(a[i] - b[i]);
    size += std::abs(a[i]);
  }
  return difference < 1e-3F * size;
}

}  // namespace

void Reach::Add(float of_sample) {
  second = std::max(second, std::min(furthest, of_sample));
  furthest = std::max(furthest, of_sample);
}

TensorStatistics::TensorStatistics(const Layer& reader)
    : is_image(reader.is_on_images()), channels(reader.channels) {}

void TensorStatistics::AddExtents(const Tensor& x) {
  std::vector<Summary> summaries(channels.size());
  ForEachRun(x, is_image, std::ssize(channels),
             [&](int64_t c, std::span<const float> run) { Summarize(run, summaries[c]); });
  for (size_t c = 0; c < channels.size(); ++c) {
    channels[c].up.Add(summaries[c].most);
    channels[c].down.Add(-summaries[c].least);
    channels[c].sum += summaries[c].sum;
    channels[c].squares += summaries[c].squares;
    is_finite &= std::isfinite(summaries[c].squares);
  }
  count += static_cast<double>(x.size()) / static_cast<double>(channels.size());
}

void TensorStatistics::AddToHistograms(const Tensor& x) {
  ForEachRun(x, is_image, std::ssize(channels), [&](int64_t c, std::span<const float> run) {
    ChannelStatistics& channel = channels[c];
    const float origin = channel.down.furthest;
    const float density = 1 / std::max(channel.bin_width(), 1e-30F);
    constexpr float kLast = ChannelStatistics::kBins - 1;
    int64_t zeros = 0;
    for (const float value : run) {
      // In this order, the bounds also catch a NaN.
      const float bin = std::min(kLast, std::max(0.0F, (value + origin) * density));
      channel.counts[static_cast<int>(bin)] += value != 0 ? 1 : 0;
      zeros += value == 0 ? 1 : 0;
    }
    channel.zeros += static_cast<double>(zeros);
  });
}

// The gap between the two furthest samples tells how long the tail is. One channel's gap is mostly
// chance, so the mean gap of all channels counts too.
void TensorStatistics::ExpectReaches() {
  constexpr double kGaps = 3;
  for (const auto side : {&ChannelStatistics::up, &ChannelStatistics::down}) {
    double furthest = 0;
    double second = 0;
    for (const ChannelStatistics& channel : channels) {
      furthest += (channel.*side).furthest;
      second += (channel.*side).second;
    }
    const double margin = second > 0 ? std::min(1.0, kGaps * (1 - second / furthest)) : 0.5;
    for (ChannelStatistics& channel : channels) {
      Reach& reach = channel.*side;
      const float own = second > 0 ? reach.furthest - reach.second : 0;
      reach.expected = reach.furthest + std::max(own, static_cast<float>(margin) * reach.furthest);
    }
  }
}

double TensorStatistics::Variance(int64_t channel) const {
  if (count == 0) return 0;
  return std::max(0.0, channels[channel].squares / count - Mean(channel) * Mean(channel));
}

PatchStatistics::PatchStatistics(const ir::Node& node, const Layer& layer)
    : attrs_(node.attrs), layer_(&layer) {
  const int64_t depth = layer.depth();
  centres_.resize(layer.groups * depth);
  sums_.resize(centres_.size());
  // Neighbouring taps are the most alike, so a block holds whole channels if it can.
  const int64_t unit = layer.taps <= kLargestBlock ? layer.taps : 1;
  const int64_t step = kLargestBlock / unit * unit;
  for (int64_t group = 0; group < layer.groups; ++group) {
    for (int64_t first = 0; first < depth; first += step) {
      blocks_.push_back({group, first, std::min(step, depth - first)});
    }
  }
}

std::vector<float> PatchStatistics::Pick(const Tensor& x, int64_t count,
                                         std::vector<float>& weights) {
  ops::WindowGeometry g{.in_channels = layer_->channels};
  if (layer_->kind == Layer::kConvolution) {
    g = ops::ConvGeometry(ops::ConvAttrs(attrs_), x.shape, layer_->weight->shape());
  } else if (layer_->is_on_images()) {
    g.w.in = g.w.out = x.shape.Product(2, x.rank());
  }
  const int64_t image_size = g.in_channels * g.in_plane();
  const int64_t all = x.size() / image_size * g.out_plane();
  count = std::min(count, all);
  std::vector<float> patches(count * sums_.size());
  std::vector<float> neighbour;
  weights.assign(count, 1);
  for (int64_t i = 0; i < count; ++i) {
    // One from each of `count` equal stretches.
    const int64_t first = i * all / count;
    const int64_t place = first + static_cast<int64_t>(random_() % ((i + 1) * all / count - first));
    const float* image = x.data<float>() + place / g.out_plane() * image_size;
    const int64_t pixel = place % g.out_plane();
    const std::span<float> patch(&patches[i * sums_.size()], sums_.size());
    GatherPatch(g, image, pixel, patch.data());
    if (pixel == 0) continue;
    neighbour.assign(patch.size(), 0);
    GatherPatch(g, image, pixel - 1, neighbour.data());
    if (AreAlike(patch, neighbour)) weights[i] = kWeightOfFlatPatch;
  }
  return patches;
}

void PatchStatistics::Add(const Tensor& x, const TensorStatistics& of_tensor, int64_t samples) {
  if (x.size() == 0) return;
  std::vector<float> weights;
  std::vector<float> patches = Pick(x, (kPatches + samples - 1) / samples, weights);
  const int64_t width = std::ssize(sums_);
  const int64_t count = std::ssize(patches) / width;
  count_ += count;
  for (const float weight : weights) weight_ += weight;
  std::vector<float> columns;
  for (Block& block : blocks_) {
    const int64_t first = block.group * layer_->depth() + block.first;
    columns.resize(block.size * count);
    for (int64_t j = first; j < first + block.size; ++j) {
      centres_[j] = static_cast<float>(of_tensor.Mean(j / layer_->taps));
      for (int64_t i = 0; i < count; ++i) {
        patches[i * width + j] -= centres_[j];
        sums_[j] += columns[(j - first) * count + i] = weights[i] * patches[i * width + j];
      }
    }
    block.products.resize(block.size * block.size);
    constexpr int64_t kBand = 8;
    for (int64_t row = 0; row < block.size; row += kBand) {
      const int64_t end = std::min(row + kBand, block.size);
      ops::AddProduct<float>({end - row, end, count}, {&columns[row * count], count},
                             {&patches[first], width},
                             {&block.products[row * block.size], block.size});
    }
  }
}

double PatchStatistics::Mean(int64_t column) const {
  return count_ > 0 ? centres_[column] + sums_[column] / weight_ : 0;
}

double PatchStatistics::Covariance(const Block& block, int64_t i, int64_t j) const {
  if (count_ == 0) return 0;
  const double* sums = &sums_[block.group * layer_->depth() + block.first];
  return (block.products[i * block.size + j] - sums[i] * sums[j] / weight_) / weight_;
}

}  // namespace oarlock::quantize
