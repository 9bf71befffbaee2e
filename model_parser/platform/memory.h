// The process's pages of memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace oarlock::platform {

inline constexpr size_t kHugePageSize = size_t{2} << 20;

// Asks that the whole huge pages in `bytes`, which must start on one, be backed by such.
void AdviseHugePages(std::span<std::byte> bytes);

// Asks for the memory behind `bytes` now, which is all about to be written. One request costs much
// less than a fault for each page. Pages that have their memory keep their content.
void PopulatePages(std::span<std::byte> bytes);

// The same for the next part of what AdviseHugePages() covers. A huge page as a rule comes several
// times faster than small ones do, but much slower if the system must first compact its memory, or
// get the page back from the host of a virtual machine. After one such wait this takes small pages
// for a while, which the system may join later.
void PopulateHugePages(std::span<std::byte> bytes);

// Addresses for `size` bytes of zeros, which take memory page by page as they are written.
std::shared_ptr<std::byte> ReservePages(size_t size);

// Lets the system take back the pages that lie wholly in `bytes`, which lose their content.
void DropPages(std::span<const std::byte> bytes);

// Asks the allocator to hand the system the memory that it holds free.
void TrimHeap();

// The most memory that this process has had resident.
int64_t PeakResidentBytes();

}  // namespace oarlock::platform
