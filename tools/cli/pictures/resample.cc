#include "tools/cli/pictures/resample.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace oarlock::cli {
namespace {

struct Tap {
  int64_t index;
  double weight;
};
using Taps = std::vector<Tap>;

double Triangle(double x) { return std::max(0.0, 1 - std::abs(x)); }

double Cubic(double x, double a) {
  x = std::abs(x);
  if (x < 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

double Lanczos(double x, double lobes) {
  const auto sinc = [](double t) {
    return t == 0 ? 1 : std::sin(t * std::numbers::pi) / (t * std::numbers::pi);
  };
  return std::abs(x) < lobes ? sinc(x) * sinc(x / lobes) : 0;
}

struct Kernel {
  double radius;
  double (*weight)(double);
};

Kernel KernelOf(Filter filter) {
  switch (filter) {
    case Filter::kCubic:
      return {2, [](double x) { return Cubic(x, -0.75); }};
    case Filter::kPillowCubic:
      return {2, [](double x) { return Cubic(x, -0.5); }};
    case Filter::kLanczos:
      return {4, [](double x) { return Lanczos(x, 4); }};
    case Filter::kPillowLanczos:
      return {3, [](double x) { return Lanczos(x, 3); }};
    case Filter::kPillowBox:
      return {0.5, [](double x) { return x > -0.5 && x <= 0.5 ? 1.0 : 0.0; }};
    default:
      return {1, Triangle};
  }
}

bool IsPillows(Filter filter) { return filter >= Filter::kPillowNearest; }

int64_t Floor(double x) { return static_cast<int64_t>(std::floor(x)); }

// One axis of a resampling.
struct Axis {
  // Pillow leaves out what lies beyond the edge, where OpenCV repeats the edge.
  Taps Filtered(Filter filter, double at) const {
    const Kernel kernel = KernelOf(filter);
    const double stretch = IsPillows(filter) ? std::max(step, 1.0) : 1;
    const double centre = (at + 0.5) * step;
    const double reach = kernel.radius * stretch;
    Taps taps;
    for (int64_t i = Floor(centre - reach + 0.5); i < Floor(centre + reach + 0.5); ++i) {
      if (IsPillows(filter) && (i < 0 || i >= old_length)) continue;
      taps.push_back({i, kernel.weight((static_cast<double>(i) + 0.5 - centre) / stretch)});
    }
    return taps;
  }

  // Each old pixel counts by how much of it the new one covers.
  Taps Covered(double at) const {
    const double start = at * step;
    const double end = std::min(start + step, static_cast<double>(old_length));
    Taps taps;
    for (int64_t i = Floor(start); static_cast<double>(i) < end; ++i) {
      const auto left = static_cast<double>(i);
      taps.push_back({i, std::min(end, left + 1) - std::max(start, left)});
    }
    return taps;
  }

  // What OpenCV's area filter does unless both axes shrink.
  Taps Straddled(double at) const {
    const int64_t first = Floor(at * step);
    const double past = at + 1 - static_cast<double>(first + 1) / step;
    const double share = past <= 0 ? 0 : past - std::floor(past);
    return {{first, 1 - share}, {first + 1, share}};
  }

  Taps Unweighted(Filter filter, double at, bool both_shrink) const {
    if (filter == Filter::kNearest) return {{Floor(at * step), 1}};
    if (filter == Filter::kPillowNearest) return {{Floor((at + 0.5) * step), 1}};
    if (filter == Filter::kArea) return both_shrink ? Covered(at) : Straddled(at);
    return Filtered(filter, at);
  }

  Taps TapsOf(Filter filter, int64_t index, bool both_shrink) const {
    Taps taps = Unweighted(filter, static_cast<double>(index), both_shrink);
    double sum = 0;
    for (const Tap& tap : taps) sum += tap.weight;
    if (sum == 0) return {{old_length - 1, 1}};
    for (Tap& tap : taps)
      tap = {std::clamp<int64_t>(tap.index, 0, old_length - 1), tap.weight / sum};
    return taps;
  }

  int64_t old_length;
  double step;  // Old pixels for each new one.
};

Axis AxisOf(int64_t old_length, int64_t new_length, double scale) {
  // The reciprocal rounds as OpenCV's does, which decides ties for the nearest pixel.
  if (scale == 0) scale = static_cast<double>(new_length) / static_cast<double>(old_length);
  return {old_length, 1 / scale};
}

float Finish(double value, bool whole_levels) {
  return static_cast<float>(whole_levels ? std::floor(std::clamp(value, 0.0, 255.0) + 0.5) : value);
}

}  // namespace

template <typename T>
Raster<float> Resample(const Raster<T>& source, const Resampling& how, const Limits& limits) {
  const int64_t channels = source.channels;
  Raster<float> result(how.size, channels, limits);
  if (how.size == source.size) {
    std::ranges::copy(source.values, result.values.begin());
    return result;
  }
  const Axis across = AxisOf(source.size.width, how.size.width, how.scale);
  const Axis down = AxisOf(source.size.height, how.size.height, how.scale);
  const bool both_shrink = across.step >= 1 && down.step >= 1;

  std::vector<Taps> columns;
  for (int64_t x = 0; x < how.size.width; ++x) {
    columns.push_back(across.TapsOf(how.filter, x, both_shrink));
  }
  Raster<float> rows({how.size.width, source.size.height}, channels, limits);
  const bool rounds_rows = how.whole_levels && IsPillows(how.filter);
  for (int64_t y = 0; y < source.size.height; ++y) {
    for (int64_t x = 0; x < how.size.width; ++x) {
      for (int64_t c = 0; c < channels; ++c) {
        double sum = 0;
        for (const Tap& tap : columns[x]) sum += tap.weight * source.At(tap.index, y)[c];
        rows.At(x, y)[c] = Finish(sum, rounds_rows);
      }
    }
  }
  for (int64_t y = 0; y < how.size.height; ++y) {
    const Taps taps = down.TapsOf(how.filter, y, both_shrink);
    for (int64_t i = 0; i < how.size.width * channels; ++i) {
      double sum = 0;
      for (const Tap& tap : taps) sum += tap.weight * rows.At(0, tap.index)[i];
      result.At(0, y)[i] = Finish(sum, how.whole_levels);
    }
  }
  return result;
}

template Raster<float> Resample(const Raster<uint8_t>&, const Resampling&, const Limits&);
template Raster<float> Resample(const Raster<float>&, const Resampling&, const Limits&);

}  // namespace oarlock::cli
