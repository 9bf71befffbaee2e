#include "model_parser/platform/processor.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace oarlock::platform {
namespace {

[[maybe_unused]] bool HasBit(unsigned long long bits, int bit) { return (bits >> bit & 1) != 0; }

NarrowInstructions AskProcessor() {
  NarrowInstructions has;
#if defined(__x86_64__)
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  __get_cpuid(0, &a, &b, &c, &d);
  has.is_intel = b == signature_INTEL_ebx;
  if (__get_cpuid_count(7, 0, &a, &b, &c, &d) == 0) return has;
  has.avx512_vnni = HasBit(c, 11);
  has.avx512_fp16 = HasBit(d, 23);
  has.amx = HasBit(d, 22) && HasBit(d, 24) && HasBit(d, 25);
  if (a == 0) return has;
  __get_cpuid_count(7, 1, &a, &b, &c, &d);
  has.avx_vnni = HasBit(a, 4);
  has.avx512_bf16 = HasBit(a, 5);
#elif defined(__aarch64__) && defined(__linux__)
  // The bits of Linux's ABI, which older headers do not name.
  has.fp16 = HasBit(getauxval(AT_HWCAP), 10);
  has.dotprod = HasBit(getauxval(AT_HWCAP), 20);
  has.i8mm = HasBit(getauxval(AT_HWCAP2), 13);
  has.bf16 = HasBit(getauxval(AT_HWCAP2), 14);
#endif
  return has;
}

}  // namespace

const NarrowInstructions& QueryNarrowInstructions() {
  static const NarrowInstructions has = AskProcessor();
  return has;
}

bool RequestTileRegisters() {
#if defined(__x86_64__) && defined(__linux__)
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
  return false;
#endif
}

}  // namespace oarlock::platform
