#pragma once

#include "tools/cli/results/findings.h"

namespace oarlock::cli {

// Tints the mask, outlines the regions and names their classes. `picture` is RGB.
void Draw(const Findings& findings, std::span<const std::string> labels, Picture& picture);

}  // namespace oarlock::cli
