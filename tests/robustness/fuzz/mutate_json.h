#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace oarlock::fuzz {

// Changes a few values and lists of a valid JSON text, which stays valid JSON.
std::vector<std::byte> MutateJson(std::span<const std::byte> text, unsigned seed);

}  // namespace oarlock::fuzz
