// The process's pages of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace oarlock::platform {

inline constexpr size_t kHugePageSize = size_t{2} << 20;

// Asks that the whole huge pages in `bytes`, which must start on one, be backed by such.
void AdviseHugePages(std::span<std::byte> bytes);

// Lets the system take back the pages that lie wholly in `bytes`. Those of a mapped file stay
// readable, and others lose their content.
void DropPages(std::span<const std::byte> bytes);

// The most memory that this process has had resident.
int64_t PeakResidentBytes();

}  // namespace oarlock::platform
