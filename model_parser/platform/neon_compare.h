// For ARMv7, GCC compares vectors of floats lane by lane in scalar code, unless it may also reorder
// sums. This puts NEON's own instructions under the intrinsics' names. Include it before Highway.
#pragma once

#if defined(__arm__) && defined(__ARM_NEON) && defined(__GNUC__) && !defined(__clang__)
#include <arm_neon.h>

namespace oarlock::platform {

inline uint32x4_t IsLess(float32x4_t a, float32x4_t b) {
  uint32x4_t mask;
  asm("vcgt.f32 %q0, %q2, %q1" : "=w"(mask) : "w"(a), "w"(b));
  return mask;
}

inline uint32x4_t IsAtMost(float32x4_t a, float32x4_t b) {
  uint32x4_t mask;
  asm("vcge.f32 %q0, %q2, %q1" : "=w"(mask) : "w"(a), "w"(b));
  return mask;
}

}  // namespace oarlock::platform

#define vcltq_f32 oarlock::platform::IsLess
#define vcleq_f32 oarlock::platform::IsAtMost
#endif
