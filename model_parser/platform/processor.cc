#include "model_parser/platform/processor.h"

#if defined(_MSC_VER) && defined(_M_X64)
#include <intrin.h>
#elif defined(__x86_64__)
#include <cpuid.h>
#endif

#if defined(_WIN32)
#include "model_parser/platform/windows/win32.h"
#elif defined(__x86_64__) && defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace oarlock::platform {
namespace {

[[maybe_unused]] bool HasBit(unsigned long long bits, int bit) { return (bits >> bit & 1) != 0; }

struct Registers {
  unsigned a, b, c, d;
};

[[maybe_unused]] Registers Cpuid([[maybe_unused]] int leaf, [[maybe_unused]] int subleaf) {
  Registers got{};
#if defined(_MSC_VER) && defined(_M_X64)
  __cpuidex(reinterpret_cast<int*>(&got), leaf, subleaf);
#elif defined(__x86_64__)
  __cpuid_count(leaf, subleaf, got.a, got.b, got.c, got.d);
#endif
  return got;
}

NarrowInstructions AskProcessor() {
  NarrowInstructions has;
#if defined(__x86_64__) || defined(_M_X64)
  const Registers maker = Cpuid(0, 0);
  has.is_intel = maker.b == 0x756e6547;  // "Genu", of GenuineIntel.
  if (maker.a < 7) return has;
  const auto [subleaves, b, c, d] = Cpuid(7, 0);
  has.avx512_vnni = HasBit(c, 11);
  has.avx512_fp16 = HasBit(d, 23);
  has.amx = HasBit(d, 22) && HasBit(d, 24) && HasBit(d, 25);
  if (subleaves == 0) return has;
  const unsigned a = Cpuid(7, 1).a;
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

bool HasAvx2() {
#if defined(_WIN32)
  constexpr DWORD kAvx2 = 40;  // Older headers do not name it.
  return IsProcessorFeaturePresent(kAvx2) != 0;
#elif defined(__x86_64__)
  return __builtin_cpu_supports("avx2") != 0;
#else
  return false;
#endif
}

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
