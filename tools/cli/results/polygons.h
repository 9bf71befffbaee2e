// Plane geometry for the outlines of regions. y grows downwards.
#pragma once

#include <span>
#include <vector>

#include "tools/cli/recipe/prepare.h"

namespace oarlock::cli {

using Polygon = std::vector<Point>;

double Area(std::span<const Point> polygon);
double Perimeter(std::span<const Point> polygon);

struct Rectangle {
  // Clockwise, from the upper of the two that lie furthest left.
  Polygon Corners() const;

  Point centre;
  Point direction = {1, 0};  // Of the length, as a unit vector.
  double length = 0;
  double breadth = 0;
};

// The one of least area around at least one point.
Rectangle SmallestRectangle(std::vector<Point> points);

// The pixels on the outer edge of the first shape of non-zero pixels, clockwise.
Polygon TraceOutline(const Raster<uint8_t>& pixels);

// Leaves out corners that lie within `tolerance` of what remains.
Polygon Simplify(const Polygon& polygon, double tolerance);

}  // namespace oarlock::cli
