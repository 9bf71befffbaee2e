// A text detector of the DB kind gives each pixel the chance that it lies in the core of a line.
// Each patch of likely pixels is outlined, and then grown to take in the whole letters.
#include <algorithm>
#include <cmath>

#include "tools/cli/results/findings.h"
#include "tools/cli/results/polygons.h"

namespace oarlock::cli {
namespace {

using Chances = Raster<double>;
using Pixels = Raster<uint8_t>;

// A thinner patch is noise.
constexpr double kThinnestCore = 3;
constexpr double kThinnestRegion = 5;

int64_t Whole(double at) { return static_cast<int64_t>(std::floor(at)); }

struct Bounds {
  explicit Bounds(std::span<const Point> points) {
    const auto [leftmost, rightmost] = std::ranges::minmax(points, {}, &Point::x);
    const auto [highest, lowest] = std::ranges::minmax(points, {}, &Point::y);
    left = Whole(leftmost.x);
    top = Whole(highest.y);
    right = Whole(rightmost.x);
    bottom = Whole(lowest.y);
  }
  int64_t left, top, right, bottom;
};

Pixels LikelyPixels(const Chances& chances, const RegionRules& rules, const Limits& limits) {
  Pixels likely(chances.size, 1, limits);
  const int64_t reach = rules.dilate ? 1 : 0;
  for (int64_t y = 0; y < chances.size.height; ++y) {
    for (int64_t x = 0; x < chances.size.width; ++x) {
      if (!(*chances.At(x, y) > rules.pixel_threshold)) continue;
      for (const int64_t row : {y, y + reach}) {
        for (const int64_t column : {x, x + reach}) {
          if (likely.Holds(column, row)) *likely.At(column, row) = 1;
        }
      }
    }
  }
  return likely;
}

// Clears and returns all the pixels that touch `seed`, also by a corner.
std::vector<Point> TakePatch(Pixels& likely, int64_t seed_x, int64_t seed_y) {
  std::vector<Point> patch;
  const auto take = [&](int64_t x, int64_t y) {
    if (!likely.Holds(x, y) || *likely.At(x, y) == 0) return;
    *likely.At(x, y) = 0;
    patch.push_back({static_cast<double>(x), static_cast<double>(y)});
  };
  take(seed_x, seed_y);
  for (size_t next = 0; next < patch.size();) {
    const Point from = patch[next++];
    for (int i = 0; i < 9; ++i) take(Whole(from.x) + i % 3 - 1, Whole(from.y) + i / 3 - 1);
  }
  return patch;
}

double MeanOver(const Chances& chances, std::span<const Point> pixels) {
  double sum = 0;
  for (const Point pixel : pixels) sum += *chances.At(Whole(pixel.x), Whole(pixel.y));
  return pixels.empty() ? 0 : sum / static_cast<double>(pixels.size());
}

// With those that its edges pass through. The corners go clockwise.
std::vector<Point> PixelsInside(const Polygon& convex, Size size) {
  const Bounds bounds(convex);
  std::vector<Point> inside;
  for (int64_t y = std::max<int64_t>(bounds.top, 0); y <= std::min(bounds.bottom, size.height - 1);
       ++y) {
    for (int64_t x = std::max<int64_t>(bounds.left, 0); x <= std::min(bounds.right, size.width - 1);
         ++x) {
      const Point at = {static_cast<double>(x), static_cast<double>(y)};
      bool is_inside = true;
      for (size_t i = 0; i < convex.size() && is_inside; ++i) {
        const Point from = convex[i];
        const Point to = convex[(i + 1) % convex.size()];
        is_inside = (to.x - from.x) * (at.y - from.y) - (to.y - from.y) * (at.x - from.x) >=
                    -std::max(std::abs(to.x - from.x), std::abs(to.y - from.y)) / 2;
      }
      if (is_inside) inside.push_back(at);
    }
  }
  return inside;
}

double Margin(const Polygon& core, const RegionRules& rules) {
  return Area(core) * rules.growth / Perimeter(core);
}

std::optional<Region> StraightRegion(const std::vector<Point>& patch, const Chances& chances,
                                     const Decoding& decoding) {
  const Rectangle core = SmallestRectangle(patch);
  if (std::min(core.length, core.breadth) < kThinnestCore) return std::nullopt;
  // PaddleOCR cuts the corners to whole pixels, both for the score and for growing.
  Polygon whole = core.Corners();
  for (Point& corner : whole) corner = {std::trunc(corner.x + 1e-6), std::trunc(corner.y + 1e-6)};
  const double score = MeanOver(
      chances, decoding.regions.score_by_pixels ? patch : PixelsInside(whole, chances.size));
  Rectangle grown = SmallestRectangle(whole);
  const double margin = std::round(Margin(core.Corners(), decoding.regions));
  grown.length += 2 * margin;
  grown.breadth += 2 * margin;
  if (score < decoding.threshold || std::min(grown.length, grown.breadth) < kThinnestRegion) {
    return std::nullopt;
  }
  return Region{.score = score, .corners = grown.Corners()};
}

// The pixels on the outer edge of discs of `radius` around `centres`.
Polygon OutlineAround(std::span<const Point> centres, double radius, const Limits& limits) {
  const Bounds bounds(centres);
  const int64_t reach = Whole(radius);
  const int64_t left = bounds.left - reach;
  const int64_t top = bounds.top - reach;
  Pixels covered({bounds.right + reach - left + 1, bounds.bottom + reach - top + 1}, 1, limits);
  for (int64_t down = -reach; down <= reach; ++down) {
    const int64_t half = Whole(std::sqrt(radius * radius - static_cast<double>(down * down)));
    for (const Point centre : centres) {
      std::fill_n(covered.At(Whole(centre.x) - half - left, Whole(centre.y) + down - top),
                  2 * half + 1, 1);
    }
  }
  Polygon outline = TraceOutline(covered);
  for (Point& corner : outline) {
    corner = {corner.x + static_cast<double>(left), corner.y + static_cast<double>(top)};
  }
  return outline;
}

// The least tolerance removes the pixels' stairs.
Polygon Smoothed(const Polygon& outline) {
  constexpr double kToleranceOfPerimeter = 0.002;
  return Simplify(outline, std::max(kToleranceOfPerimeter * Perimeter(outline), 0.75));
}

std::optional<Region> CurvedRegion(const std::vector<Point>& patch, const Chances& chances,
                                   const Decoding& decoding, const Limits& limits) {
  const Polygon edge = OutlineAround(patch, 0, limits);
  const Polygon core = Smoothed(edge);
  const double score = MeanOver(chances, patch);
  if (core.size() < 4 || score < decoding.threshold) return std::nullopt;
  // Half a pixel more rounds the discs' edges to the nearest pixel.
  Polygon grown = Smoothed(OutlineAround(edge, Margin(core, decoding.regions) + 0.5, limits));
  const Rectangle around = SmallestRectangle(grown);
  if (std::min(around.length, around.breadth) < kThinnestRegion) return std::nullopt;
  return Region{.score = score, .corners = std::move(grown)};
}

}  // namespace

std::vector<Region> FindTextRegions(const Outputs& outputs, const Decoding& decoding) {
  const Shape& shape = outputs.arrays[0].shape;
  if (shape.rank() != 4 || shape[0] != 1 || shape.size() == 0) {
    FailOnOutputs(outputs, "a text detector's map");
  }
  Chances chances({shape[3], shape[2]}, 1, outputs.limits);
  std::copy_n(analysis::ToDoubles(outputs.arrays[0]).begin(), chances.values.size(),
              chances.values.begin());
  Pixels likely = LikelyPixels(chances, decoding.regions, outputs.limits);

  const Placement& placement = outputs.placement;
  const auto to_picture = [&](Point at) {
    at = placement.ToPicture(
        {at.x * static_cast<double>(placement.input.width) / static_cast<double>(shape[3]),
         at.y * static_cast<double>(placement.input.height) / static_cast<double>(shape[2])});
    return ClampTo(placement.picture, {std::round(at.x), std::round(at.y)});
  };
  std::vector<Region> regions;
  int64_t patches = 0;
  for (int64_t i = 0; i < std::ssize(likely.values) && patches < decoding.regions.most; ++i) {
    if (likely.values[i] == 0) continue;
    ++patches;
    const std::vector<Point> patch = TakePatch(likely, i % shape[3], i / shape[3]);
    std::optional<Region> region = decoding.regions.curved
                                       ? CurvedRegion(patch, chances, decoding, outputs.limits)
                                       : StraightRegion(patch, chances, decoding);
    if (!region) continue;
    std::ranges::transform(region->corners, region->corners.begin(), to_picture);
    regions.push_back(std::move(*region));
  }
  return regions;
}

}  // namespace oarlock::cli
