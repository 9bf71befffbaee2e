#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace oarlock::fuzz {

// Changes a few attributes, shapes, types or connections of a model and keeps its files
// well-formed, so that the fault reaches import, the shape rules and the kernels.
std::vector<std::byte> Mutate(std::span<const std::byte> joined, unsigned seed);
// The same, as libFuzzer calls it. Returns the new size.
size_t MutateInPlace(uint8_t* data, size_t size, size_t max_size, unsigned seed);

}  // namespace oarlock::fuzz
