#include "tools/cli/recipe/steps.h"

#include <cmath>

namespace oarlock::cli {
namespace {

Size ScaleSides(Size size, double scale, double (*to_whole)(double)) {
  // No picture that is this long can be allocated.
  constexpr double kLongest = 1e15;
  const auto side = [&](int64_t length) {
    return static_cast<int64_t>(
        std::clamp(to_whole(static_cast<double>(length) * scale), 1.0, kLongest));
  };
  return {side(size.width), side(size.height)};
}

}  // namespace

Size Scaled(Size size, double scale) {
  return ScaleSides(size, scale, [](double side) { return std::nearbyint(side); });
}

Size ScaledDown(Size size, double scale) {
  return ScaleSides(size, scale, [](double side) { return std::floor(side); });
}

Size RoundedUp(Size size, int64_t multiple) {
  const auto side = [&](int64_t length) { return (length + multiple - 1) / multiple * multiple; };
  return {side(size.width), side(size.height)};
}

double ScaleToFit(Size size, Size bounds) {
  return std::min(Longer(bounds) / Longer(size), Shorter(bounds) / Shorter(size));
}

Step ResizeTo(Size size, Filter filter) {
  return {Resize{[=](Size) { return Target{size}; }, filter}, fmt::format("resize to {}", size)};
}

Step ResizeShorterSide(int64_t length, Filter filter) {
  const auto target = [=](Size size) {
    return Target{Scaled(size, static_cast<double>(length) / Shorter(size))};
  };
  return {Resize{target, filter}, fmt::format("shorter side to {}", length)};
}

Step ResizeLongerSide(int64_t length) {
  const auto target = [=](Size size) {
    return Target{Scaled(size, static_cast<double>(length) / Longer(size))};
  };
  return {Resize{target}, fmt::format("longer side to {}", length)};
}

Step PadTo(Size size, std::vector<double> values) {
  return {Pad{[=](Size) { return size; }, std::move(values)}, fmt::format("pad to {}", size)};
}

Step PadToMultiple(int64_t multiple) {
  return {Pad{[=](Size size) { return RoundedUp(size, multiple); }},
          fmt::format("pad to multiples of {}", multiple)};
}

Step NormalizeLevels(double scale, std::vector<double> mean, std::vector<double> deviation) {
  for (double& value : mean) value /= 255 * scale;
  for (double& value : deviation) value /= 255 * scale;
  return {Normalize{std::move(mean), std::move(deviation)}};
}

void SwapRedAndBlue(Recipe& recipe) {
  recipe.bgr = !recipe.bgr;
  for (Step& step : recipe.steps) {
    if (auto* pad = std::get_if<Pad>(&step.action)) std::ranges::reverse(pad->values);
    if (auto* normalize = std::get_if<Normalize>(&step.action)) {
      std::ranges::reverse(normalize->mean);
      std::ranges::reverse(normalize->deviation);
    }
  }
}

}  // namespace oarlock::cli
