#pragma once

namespace oarlock::platform {

// The instructions for narrow numbers that the processor has. Those on vectors are usable only
// together with the vector instruction set that they extend, which the caller checks.
struct NarrowInstructions {
  bool avx_vnni = false;
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
  bool avx512_fp16 = false;
  bool amx = false;  // For both int8 and bfloat16.
  bool is_intel = false;

  bool dotprod = false;
  bool i8mm = false;
  bool bf16 = false;
  bool fp16 = false;
};

// Whether the processor has AVX2, and the system saves its registers.
bool HasAvx2();

const NarrowInstructions& QueryNarrowInstructions();

// Asks the system to let this process use AMX's tile registers, and returns whether it may. Linux
// refuses if a thread has an alternate signal stack that is too small to save them, and afterwards
// refuses such a stack.
bool RequestTileRegisters();

}  // namespace oarlock::platform
