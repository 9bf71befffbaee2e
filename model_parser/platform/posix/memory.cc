#include "model_parser/platform/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <new>
#include <string>
#include <utility>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace oarlock::platform {
namespace {

std::span<const std::byte> WholePagesIn(std::span<const std::byte> bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t skipped = -reinterpret_cast<uintptr_t>(bytes.data()) % page;
  if (bytes.size() < skipped + page) return {};
  return bytes.subspan(skipped, (bytes.size() - skipped) / page * page);
}

#if defined(__linux__) && !defined(__EMSCRIPTEN__)
#define OARLOCK_CAN_POPULATE
constexpr int kPopulateForWriting = 23;  // Since Linux 5.14. Older headers do not name it.
#endif

}  // namespace

void AdviseHugePages([[maybe_unused]] std::span<std::byte> bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes.size() < kHugePageSize) return;
  madvise(bytes.data(), bytes.size() / kHugePageSize * kHugePageSize, MADV_HUGEPAGE);
#endif
}

void PopulatePages([[maybe_unused]] std::span<std::byte> bytes) {
#ifdef OARLOCK_CAN_POPULATE
  const std::span<const std::byte> pages = WholePagesIn(bytes);
  if (pages.size() < size_t{16} << 10) return;
  madvise(const_cast<std::byte*>(pages.data()), pages.size(), kPopulateForWriting);
#endif
}

void PopulateHugePages([[maybe_unused]] std::span<std::byte> bytes) {
#ifdef OARLOCK_CAN_POPULATE
  using Clock = std::chrono::steady_clock;
  constexpr auto kLongWait = std::chrono::milliseconds(2);
  constexpr auto kPause = std::chrono::seconds(2);
  static std::atomic<Clock::time_point> paused_until;

  // A huge page that starts before `bytes` got its memory, or its first small page, earlier.
  const size_t head = -reinterpret_cast<uintptr_t>(bytes.data()) % kHugePageSize;
  PopulatePages(bytes.first(std::min(head, bytes.size())));
  size_t done = head;
  for (auto start = Clock::now(); done < bytes.size() && start >= paused_until.load();) {
    madvise(&bytes[done], kHugePageSize, kPopulateForWriting);
    done += kHugePageSize;
    const auto now = Clock::now();
    if (now - std::exchange(start, now) > kLongWait) paused_until = now + kPause;
  }
  if (done >= bytes.size()) return;
  const size_t rest = bytes.size() - done;
  const size_t whole = rest + -rest % kHugePageSize;
  madvise(&bytes[done], whole, MADV_NOHUGEPAGE);
  madvise(&bytes[done], rest, kPopulateForWriting);
  madvise(&bytes[done], whole, MADV_HUGEPAGE);
#endif
}

std::shared_ptr<std::byte> ReservePages(size_t size) {
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_NOHUGEPAGE
  madvise(start, size, MADV_NOHUGEPAGE);
#endif
  return {static_cast<std::byte*>(start), [size](std::byte* pages) { munmap(pages, size); }};
}

void DropPages(std::span<const std::byte> bytes) {
  const std::span<const std::byte> pages = WholePagesIn(bytes);
  if (!pages.empty()) madvise(const_cast<std::byte*>(pages.data()), pages.size(), MADV_DONTNEED);
}

void TrimHeap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

int64_t PeakResidentBytes() {
  // On Linux, getrusage() would count the peak of the process that started this one.
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    int64_t kibibytes = 0;
    if (word == "VmHWM:" && status >> kibibytes) return kibibytes << 10;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;  // macOS counts bytes.
}

}  // namespace oarlock::platform
