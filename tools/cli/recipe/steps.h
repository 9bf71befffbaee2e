// The steps that Paddle's toolkits share, and their rules for sizes.
#pragma once

#include <algorithm>

#include "tools/cli/recipe/recipe.h"

namespace oarlock::cli {

inline bool Normalizes(const Step& step) { return std::holds_alternative<Normalize>(step.action); }

inline double Longer(Size size) { return static_cast<double>(std::max(size.width, size.height)); }
inline double Shorter(Size size) { return static_cast<double>(std::min(size.width, size.height)); }

// Rounds halves to even, as Python does. No side becomes less than 1.
Size Scaled(Size size, double scale);
// Rounds down instead.
Size ScaledDown(Size size, double scale);
Size RoundedUp(Size size, int64_t multiple);
// The largest scale at which `size` fits `bounds`, which may be turned by a right angle.
double ScaleToFit(Size size, Size bounds);

Step ResizeTo(Size size, Filter filter);
Step ResizeShorterSide(int64_t length, Filter filter);
Step ResizeLongerSide(int64_t length);
Step PadTo(Size size, std::vector<double> values);
Step PadToMultiple(int64_t multiple);
// (level * scale - mean) / deviation
Step NormalizeLevels(double scale, std::vector<double> mean, std::vector<double> deviation);

// Swaps red and blue after the recipe's steps so far.
void SwapRedAndBlue(Recipe& recipe);

}  // namespace oarlock::cli
