#include "model_parser/platform/denormals.h"

#if defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace oarlock::platform {
namespace {

#if defined(__SSE2__) || defined(_M_X64)
constexpr uint64_t kFlush = 0x8040;  // For results and for operands.
uint64_t Mode() { return _mm_getcsr(); }
void SetMode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlush = uint64_t{1} << 24;
uint64_t Mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void SetMode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#elif defined(__arm__) && defined(__ARM_FP)
constexpr uint64_t kFlush = uint64_t{1} << 24;  // For scalars. NEON always flushes.
uint64_t Mode() {
  uint32_t mode = 0;
  asm volatile("vmrs %0, fpscr" : "=r"(mode));
  return mode;
}
void SetMode(uint64_t mode) { asm volatile("vmsr fpscr, %0" : : "r"(static_cast<uint32_t>(mode))); }
#else
constexpr uint64_t kFlush = 0;
uint64_t Mode() { return 0; }
void SetMode(uint64_t /*mode*/) {}
#endif

}  // namespace

FlushingDenormals::FlushingDenormals() : saved_(Mode()) { SetMode(saved_ | kFlush); }
FlushingDenormals::~FlushingDenormals() { SetMode(saved_); }

}  // namespace oarlock::platform
