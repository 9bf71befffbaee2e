#include "model_parser/platform/memory.h"

#include "model_parser/platform/windows/win32.h"

// These need windows.h before them.
#include <malloc.h>
#include <psapi.h>

#include <new>

namespace oarlock::platform {

// Large pages need a privilege that programs seldom have.
void AdviseHugePages(std::span<std::byte> /*bytes*/) {}

void PopulatePages(std::span<std::byte> /*bytes*/) {}

void PopulateHugePages(std::span<std::byte> /*bytes*/) {}

std::shared_ptr<std::byte> ReservePages(size_t size) {
  void* start = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (start == nullptr) throw std::bad_alloc();
  return {static_cast<std::byte*>(start),
          [](std::byte* pages) { VirtualFree(pages, 0, MEM_RELEASE); }};
}

void DropPages(std::span<const std::byte> bytes) {
  constexpr size_t kPage = 4096;
  const size_t skipped = (kPage - reinterpret_cast<uintptr_t>(bytes.data()) % kPage) % kPage;
  if (bytes.size() < skipped + kPage) return;
  void* start = const_cast<std::byte*>(bytes.data()) + skipped;
  const size_t size = (bytes.size() - skipped) / kPage * kPage;
  VirtualAlloc(start, size, MEM_RESET, PAGE_READWRITE);
  VirtualUnlock(start, size);  // Takes pages that are not locked out of the working set.
}

void TrimHeap() { _heapmin(); }

int64_t PeakResidentBytes() {
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof(counters));
  return static_cast<int64_t>(counters.PeakWorkingSetSize);
}

}  // namespace oarlock::platform
