#include "tools/cli/results/drawing.h"

#include <stb_easy_font.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace oarlock::cli {
namespace {

using Colour = std::array<uint8_t, 3>;

// Steps of the golden ratio keep the hues of neighbouring classes far apart. All are light enough
// for black letters.
Colour ColourOf(int64_t class_index) {
  if (class_index < 0) return {255, 40, 40};
  const double hue = std::fmod(0.33 + static_cast<double>(class_index) * 0.618034, 1) * 6;
  const auto level = [&](double offset) {
    const double at = std::fmod(offset + hue, 6);
    return static_cast<uint8_t>(255 - 195 * std::clamp(std::min(at, 4 - at), 0.0, 1.0));
  };
  return {level(5), level(3), level(1)};
}

// The font has only ASCII.
std::string ClassName(int64_t index, std::span<const std::string> labels) {
  constexpr size_t kLongest = 40;
  const auto is_in_font = [](char c) { return c >= ' ' && c <= '~'; };
  if (index < std::ssize(labels) && std::ranges::all_of(labels[index], is_in_font)) {
    return labels[index].substr(0, kLongest);
  }
  return fmt::format("class {}", index);
}

class Canvas {
 public:
  explicit Canvas(Picture& picture)
      : picture_(picture),
        unit_(std::max<int64_t>(1,
                                (std::max(picture.size.width, picture.size.height) + 300) / 600)) {}

  void Tint(int64_t x, int64_t y, const Colour& colour) {
    uint8_t* pixel = picture_.At(x, y);
    for (size_t c = 0; c < colour.size(); ++c)
      pixel[c] = static_cast<uint8_t>((pixel[c] + colour[c]) / 2);
  }

  void Outline(std::vector<Point> corners, const Colour& colour) {
    if (corners.size() == 2) {
      corners = {
          corners[0], {corners[1].x, corners[0].y}, corners[1], {corners[0].x, corners[1].y}};
    }
    const int64_t pen = std::max<int64_t>(unit_, 2);
    for (size_t i = 0; i < corners.size(); ++i) {
      const Point from = corners[i];
      const Point to = corners[(i + 1) % corners.size()];
      const int64_t steps = std::lround(std::hypot(to.x - from.x, to.y - from.y)) + 1;
      for (int64_t step = 0; step <= steps; ++step) {
        const double share = static_cast<double>(step) / static_cast<double>(steps);
        Fill(std::lround(std::lerp(from.x, to.x, share)) - pen / 2,
             std::lround(std::lerp(from.y, to.y, share)) - pen / 2, {pen, pen}, colour);
      }
    }
  }

  int64_t CaptionHeight() const { return (kLineHeight + 2 * kBorder) * unit_; }

  // On a label whose bottom left corner is `at`, or as near to it as the picture has room.
  void Caption(std::string text, Point at, const Colour& colour) {
    const Size size = {(stb_easy_font_width(text.data()) + 2 * kBorder) * unit_, CaptionHeight()};
    const int64_t left = std::max<int64_t>(
        std::min<int64_t>(std::lround(at.x), picture_.size.width - size.width), 0);
    const int64_t top = std::max<int64_t>(std::lround(at.y) - size.height, 0);
    Fill(left, top, size, colour);
    // stb gives each stroke as the four vertices of an upright rectangle.
    struct Vertex {
      float x, y, depth, colour;
    };
    constexpr size_t kMostStrokes = 16;  // In one letter.
    std::vector<std::array<Vertex, 4>> strokes(text.size() * kMostStrokes);
    strokes.resize(stb_easy_font_print(kBorder, kBorder, text.data(), nullptr, strokes.data(),
                                       static_cast<int>(strokes.size() * sizeof(strokes[0]))));
    for (const auto& stroke : strokes) {
      const auto scaled = [&](float length) { return std::lround(length) * unit_; };
      Fill(left + scaled(stroke[0].x), top + scaled(stroke[0].y),
           {scaled(stroke[2].x - stroke[0].x), scaled(stroke[2].y - stroke[0].y)}, {0, 0, 0});
    }
  }

 private:
  static constexpr int64_t kBorder = 2;
  static constexpr int64_t kLineHeight = 9;

  void Fill(int64_t left, int64_t top, Size size, const Colour& colour) {
    for (int64_t y = std::max<int64_t>(top, 0);
         y < std::min(top + size.height, picture_.size.height); ++y) {
      for (int64_t x = std::max<int64_t>(left, 0);
           x < std::min(left + size.width, picture_.size.width); ++x) {
        std::ranges::copy(colour, picture_.At(x, y));
      }
    }
  }

  Picture& picture_;
  int64_t unit_;  // The width of a letter's stroke, which grows with the picture.
};

}  // namespace

void Draw(const Findings& findings, std::span<const std::string> labels, Picture& picture) {
  Canvas canvas(picture);
  const Raster<int32_t>& mask = findings.mask;
  std::map<int32_t, Colour> colours;
  for (int64_t y = 0; y < mask.size.height; ++y) {
    for (int64_t x = 0; x < mask.size.width; ++x) {
      const int32_t value = *mask.At(x, y);
      if (value == 0) continue;
      const auto [known, is_new] = colours.try_emplace(value);
      if (is_new) {
        known->second =
            ColourOf(findings.regions.empty() ? value : findings.regions[value - 1].class_index);
      }
      canvas.Tint(x, y, known->second);
    }
  }
  // A legend down the left edge, for a mask of classes.
  double bottom = 0;
  for (const auto& [value, colour] : colours) {
    if (!findings.regions.empty() || bottom > static_cast<double>(picture.size.height)) break;
    bottom += static_cast<double>(canvas.CaptionHeight());
    canvas.Caption(ClassName(value, labels), {0, bottom}, colour);
  }
  for (const Region& region : findings.regions)
    canvas.Outline(region.corners, ColourOf(region.class_index));
  // The best come first, and end up on top.
  for (auto region = findings.regions.rbegin(); region != findings.regions.rend(); ++region) {
    if (region->class_index < 0) continue;
    canvas.Caption(fmt::format("{} {:.2f}", ClassName(region->class_index, labels), region->score),
                   region->corners[0], ColourOf(region->class_index));
  }
}

}  // namespace oarlock::cli
