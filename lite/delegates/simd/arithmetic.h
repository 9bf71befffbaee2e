// Which narrow arithmetic this processor has, under the vector instruction set in use.
#pragma once

#include <string_view>
#include <vector>

#include "lite/delegates/simd/kernels/narrow.h"

namespace oarlock::simd {

// The narrowest floats that the delegate may compute in.
enum class Precision : uint8_t { kFloat32, kBFloat16, kFloat16 };
Precision PrecisionNamed(std::string_view name);  // Another name is an Error.
std::string_view NameOf(Precision precision);

// Both lists have the fastest first. There is always one for integers, and for floats only those
// that beat float32.
std::vector<Arithmetic> IntegerArithmetics();
std::vector<Arithmetic> FloatArithmetics(Precision precision);

// One word, such as "int8_tiles".
std::string_view NameOf(const Arithmetic& arithmetic);
// For the name of a step, which is the same on every processor: "int8" for all integers.
std::string_view KindOf(Terms terms);

// Obeys the environment variable OARLOCK_MAX_ISA. It must come before the first vector kernel.
void ApplyInstructionLimit();

}  // namespace oarlock::simd
