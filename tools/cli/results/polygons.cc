#include "tools/cli/results/polygons.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace oarlock::cli {
namespace {

Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
double Dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
double Cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
double Length(Point a) { return std::hypot(a.x, a.y); }
// The point that lies `along` in `direction` and `aside` to the right of it.
Point Turn(Point direction, double along, double aside) {
  return {direction.x * along - direction.y * aside, direction.y * along + direction.x * aside};
}

// Andrew's monotone chain.
Polygon ConvexHull(std::vector<Point> points) {
  std::ranges::sort(points, {}, [](Point point) { return std::pair(point.x, point.y); });
  Polygon hull;
  for (int half = 0; half < 2; ++half) {
    const size_t start = hull.size();
    for (const Point point : points) {
      while (hull.size() >= start + 2 &&
             Cross(hull.back() - hull[hull.size() - 2], point - hull.back()) <= 0) {
        hull.pop_back();
      }
      hull.push_back(point);
    }
    hull.pop_back();
    std::ranges::reverse(points);
  }
  return hull.empty() ? points : hull;
}

}  // namespace

double Area(std::span<const Point> polygon) {
  double twice = 0;
  for (size_t i = 0; i < polygon.size(); ++i)
    twice += Cross(polygon[i], polygon[(i + 1) % polygon.size()]);
  return std::abs(twice) / 2;
}

double Perimeter(std::span<const Point> polygon) {
  double sum = 0;
  for (size_t i = 0; i < polygon.size(); ++i)
    sum += Length(polygon[i] - polygon[(i + 1) % polygon.size()]);
  return sum;
}

Polygon Rectangle::Corners() const {
  Polygon corners;
  for (const auto& [along, aside] : {Point{1, 1}, Point{1, -1}, Point{-1, -1}, Point{-1, 1}}) {
    corners.push_back(centre - Turn(direction, along * length / 2, aside * breadth / 2));
  }
  std::ranges::sort(corners, {}, &Point::x);
  if (corners[0].y > corners[1].y) std::swap(corners[0], corners[1]);
  if (corners[2].y > corners[3].y) std::swap(corners[2], corners[3]);
  return {corners[0], corners[2], corners[3], corners[1]};
}

// One of its sides lies along an edge of the hull.
Rectangle SmallestRectangle(std::vector<Point> points) {
  const Polygon hull = ConvexHull(std::move(points));
  Rectangle best = {hull[0]};
  double least = INFINITY;
  for (size_t i = 0; i < hull.size(); ++i) {
    const Point edge = hull[(i + 1) % hull.size()] - hull[i];
    if (Length(edge) == 0) continue;
    const Point direction = {edge.x / Length(edge), edge.y / Length(edge)};
    Point low = {INFINITY, INFINITY};
    Point high = {-INFINITY, -INFINITY};
    for (const Point point : hull) {
      const Point turned = {Dot(direction, point), Cross(direction, point)};
      low = {std::min(low.x, turned.x), std::min(low.y, turned.y)};
      high = {std::max(high.x, turned.x), std::max(high.y, turned.y)};
    }
    const Point sides = high - low;
    if (sides.x * sides.y >= least) continue;
    least = sides.x * sides.y;
    best = {Turn(direction, (low.x + high.x) / 2, (low.y + high.y) / 2), direction, sides.x,
            sides.y};
  }
  return best;
}

// From each pixel it goes to the first neighbour clockwise after the one that it came from.
Polygon TraceOutline(const Raster<uint8_t>& pixels) {
  constexpr std::array<int, 8> kRight = {1, 1, 0, -1, -1, -1, 0, 1};
  constexpr std::array<int, 8> kDown = {0, 1, 1, 1, 0, -1, -1, -1};
  const auto first = std::ranges::find_if(pixels.values, [](uint8_t pixel) { return pixel != 0; });
  if (first == pixels.values.end()) return {};
  const int64_t start = first - pixels.values.begin();
  int64_t x = start % pixels.size.width;
  int64_t y = start / pixels.size.width;
  const auto next_heading = [&](int heading) {
    for (int turn = 5; turn < 13; ++turn) {
      const int to = (heading + turn) % 8;
      const int64_t column = x + kRight[to];
      const int64_t row = y + kDown[to];
      if (pixels.Holds(column, row) && *pixels.At(column, row) != 0) return to;
    }
    return -1;
  };
  const int first_heading = next_heading(0);
  Polygon outline = {{static_cast<double>(x), static_cast<double>(y)}};
  for (int heading = first_heading; heading >= 0;) {
    x += kRight[heading];
    y += kDown[heading];
    heading = next_heading(heading);
    if (y * pixels.size.width + x == start && heading == first_heading) break;
    outline.push_back({static_cast<double>(x), static_cast<double>(y)});
  }
  return outline;
}

// Douglas and Peucker's: a stretch is split at its furthest corner until none is too far.
Polygon Simplify(const Polygon& polygon, double tolerance) {
  Polygon kept;
  std::vector<std::pair<size_t, size_t>> stretches;
  if (!polygon.empty()) stretches.emplace_back(0, polygon.size());
  while (!stretches.empty()) {
    const auto [first, last] = stretches.back();
    stretches.pop_back();
    const Point chord = polygon[last % polygon.size()] - polygon[first];
    size_t furthest = first;
    double most = tolerance;
    for (size_t i = first + 1; i < last; ++i) {
      const Point offset = polygon[i] - polygon[first];
      const double distance =
          Length(chord) == 0 ? Length(offset) : std::abs(Cross(chord, offset)) / Length(chord);
      if (distance <= most) continue;
      most = distance;
      furthest = i;
    }
    if (furthest == first) {
      kept.push_back(polygon[first]);
    } else {
      stretches.emplace_back(furthest, last);
      stretches.emplace_back(first, furthest);
    }
  }
  return kept;
}

}  // namespace oarlock::cli
