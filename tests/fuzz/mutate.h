#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace oarlock::fuzz {

// Changes a few attributes, shapes, types or connections of a protobuf or .nb model and keeps its
// files well-formed, so that the fault reaches import, the shape rules and the kernels.
std::vector<std::byte> Mutate(std::span<const std::byte> joined, unsigned seed);

}  // namespace oarlock::fuzz
