#include "lite/quantize/rounding.h"

#include <algorithm>
#include <cmath>

namespace oarlock::quantize {
namespace {

constexpr int64_t kLanes = 8;  // A fixed count, which compilers vectorise.

int8_t Nearest(float level) {
  const float bounded = std::clamp(level, -kLargestLevel, kLargestLevel);
  return static_cast<int8_t>(bounded + std::copysign(0.5F, bounded));
}

// With the covariance written as L D L', the error e of a row costs the sum of D[j] (L' e)[j]^2.
// Going from the last column to the first, each term has one unknown left, and rounding makes it as
// small as it can be. Returns L without its diagonal, in rows of `stride`.
std::vector<float> Feedback(const PatchStatistics& patches, const PatchStatistics::Block& block,
                            const float* factors, int64_t stride) {
  const int64_t n = block.size;
  std::vector<double> matrix(n * n);
  double mean_variance = 0;
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j <= i; ++j) {
      matrix[i * n + j] = patches.Covariance(block, i, j) * factors[i] * factors[j];
    }
    mean_variance += matrix[i * n + i] / static_cast<double>(n);
  }
  std::vector<float> feedback(n * stride);
  if (!(mean_variance > 0 && std::isfinite(mean_variance))) return feedback;
  // The fewer the patches, the more of the likeness among them is chance.
  const double doubt = 0.01 + 0.25 * static_cast<double>(n) / static_cast<double>(patches.count());
  for (int64_t i = 0; i < n; ++i) {
    double* row = &matrix[i * n];
    row[i] += doubt * mean_variance;
    for (int64_t j = 0; j < i; ++j) {
      const float* above = &feedback[j * stride];
      double sum = row[j];
      for (int64_t k = 0; k < j; ++k) sum -= row[k] * above[k];
      row[j] = sum;
      feedback[i * stride + j] = static_cast<float>(sum / matrix[j * n + j]);
      row[i] -= sum * feedback[i * stride + j];
    }
    row[i] = std::max(row[i], doubt * mean_variance);  // Only rounding can make it smaller.
  }
  return feedback;
}

void AddMultiple(const float* __restrict from, float factor, int64_t count, float* __restrict to) {
  for (int64_t i = 0; i < count; i += kLanes) {
    for (int64_t lane = 0; lane < kLanes; ++lane) to[i + lane] += factor * from[i + lane];
  }
}

// `matrix` counts in levels.
void RoundWithFeedback(const Layer& layer, const PatchStatistics& patches,
                       const std::vector<float>& factors, const std::vector<float>& matrix,
                       std::vector<int8_t>& levels) {
  const int64_t rows = layer.rows() / layer.groups;
  for (const PatchStatistics::Block& block : patches.blocks()) {
    const int64_t stride = (block.size + kLanes - 1) / kLanes * kLanes;
    const std::vector<float> feedback =
        Feedback(patches, block, &factors[block.group * layer.depth() + block.first], stride);
    std::vector<float> owed(stride);
    for (int64_t row = block.group * rows; row < (block.group + 1) * rows; ++row) {
      std::ranges::fill(owed, 0);
      const int64_t first = row * layer.depth() + block.first;
      for (int64_t j = block.size - 1; j >= 0; --j) {
        const int8_t level = levels[first + j] = Nearest(matrix[first + j] + owed[j]);
        AddMultiple(&feedback[j * stride], matrix[first + j] - static_cast<float>(level), j,
                    owed.data());
      }
    }
  }
}

// Divides each output channel's weights by its scale, and returns the scales.
std::vector<float> ScaleToLevels(std::vector<float>& matrix, int64_t outputs) {
  const size_t size = matrix.size() / outputs;
  std::vector<float> scales;
  for (size_t first = 0; first < matrix.size(); first += size) {
    const std::span<float> weights = std::span(matrix).subspan(first, size);
    float largest = 0;
    for (const float weight : weights) largest = std::max(largest, std::abs(weight));
    // Engines that hold the bias as an integer divide it by the scale.
    const float scale = scales.emplace_back(std::max(largest, 1e-8F) / kLargestLevel);
    for (float& weight : weights) weight /= scale;
  }
  return scales;
}

}  // namespace

RoundedLayer RoundLayer(const Layer& layer, const Grid& grid, const PatchStatistics* patches) {
  const int64_t depth = layer.depth();
  std::vector<float> factors;  // By column, through all groups.
  for (const float factor : grid.factors) factors.insert(factors.end(), layer.taps, factor);
  std::vector<float> matrix = MatrixOf(layer);
  for (int64_t row = 0; row < layer.rows(); ++row) {
    const float* divisors = &factors[layer.FirstChannel(row) * layer.taps];
    for (int64_t j = 0; j < depth; ++j) matrix[row * depth + j] /= divisors[j];
  }
  RoundedLayer rounded{.scales = ScaleToLevels(matrix, layer.outputs)};
  std::vector<int8_t> levels(matrix.size());
  if (patches == nullptr) {
    std::ranges::transform(matrix, levels.begin(), Nearest);
    rounded.levels = WeightOf(layer, levels);
    return rounded;
  }
  RoundWithFeedback(layer, *patches, factors, matrix, levels);
  rounded.levels = WeightOf(layer, levels);

  std::vector<double> means(factors.size());
  std::vector<double> offsets(factors.size());
  for (int64_t j = 0; j < std::ssize(factors); ++j) {
    means[j] = patches->Mean(j) * factors[j];
    offsets[j] = grid.offsets[j / layer.taps];
  }
  rounded.bias = layer.bias;
  rounded.bias.resize(layer.outputs);
  for (int64_t row = 0; row < layer.rows(); ++row) {
    const int64_t first = layer.FirstChannel(row) * layer.taps;
    double missing = 0;
    for (int64_t j = 0; j < depth; ++j) {
      const auto level = static_cast<double>(levels[row * depth + j]);
      missing += (matrix[row * depth + j] - level) * means[first + j] - level * offsets[first + j];
    }
    const int64_t output = row / layer.rows_per_output;
    rounded.bias[output] +=
        static_cast<float>(missing * rounded.scales[output] * layer.rows_per_result);
  }
  return rounded;
}

}  // namespace oarlock::quantize
