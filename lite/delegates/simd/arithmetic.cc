#include "lite/delegates/simd/arithmetic.h"

#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "model_parser/base/fail.h"
#include "model_parser/platform/processor.h"

namespace oarlock::simd {
namespace {

constexpr std::array<std::string_view, 3> kPrecisionNames = {"float32", "bfloat16", "float16"};

enum Limit : uint8_t { kAvx2, kAvx2Vnni, kAvx512, kAvx512Vnni, kNoLimit };

Limit InstructionLimit() {
  static const Limit limit = [] {
    static constexpr std::array<std::string_view, kNoLimit> kNames = {"avx2", "avx2_vnni", "avx512",
                                                                      "avx512_vnni"};
    const char* name = std::getenv("OARLOCK_MAX_ISA");
    if (name == nullptr || *name == '\0') return kNoLimit;
    const auto index = std::ranges::find(kNames, name) - kNames.begin();
    if (index == kNoLimit) {
      Fail(ErrorCode::kInvalidInput,
           "OARLOCK_MAX_ISA must be avx2, avx2_vnni, avx512 or avx512_vnni, not '{}'", name);
    }
    if (index < kAvx512) hwy::DisableTargets(HWY_AVX3);
    return static_cast<Limit>(index);
  }();
  return limit;
}

// The instructions that the vector kernels in use can run. Their lanes tell which those are.
platform::NarrowInstructions Usable() {
  platform::NarrowInstructions has;
  // The kernels reach them through inline assembly.
  if (OARLOCK_GNU_EXTENSIONS) has = platform::QueryNarrowInstructions();
  const Limit limit = InstructionLimit();
  const int lanes = VectorLanes();
  has.avx_vnni &= lanes == 8 && limit != kAvx2;
  has.avx512_vnni &= lanes == 16 && limit >= kAvx512Vnni;
  for (bool* later : {&has.avx512_bf16, &has.avx512_fp16, &has.amx})
    *later &= lanes == 16 && limit == kNoLimit;
  const bool is_neon = (hwy::SupportedTargets() & (HWY_NEON | HWY_NEON * 2)) != 0;
  for (bool* on_neon : {&has.dotprod, &has.i8mm, &has.bf16, &has.fp16}) *on_neon &= is_neon;
  has.amx = has.amx && AmxTiles() != nullptr && platform::RequestTileRegisters();
  return has;
}

}  // namespace

Precision PrecisionNamed(std::string_view name) {
  const auto index = std::ranges::find(kPrecisionNames, name) - kPrecisionNames.begin();
  if (index == std::ssize(kPrecisionNames)) {
    Fail(ErrorCode::kInvalidInput, "precision must be float32, bfloat16 or float16, not '{}'",
         name);
  }
  return static_cast<Precision>(index);
}

std::string_view NameOf(Precision precision) {
  return kPrecisionNames[static_cast<size_t>(precision)];
}

std::vector<Arithmetic> IntegerArithmetics() {
  const platform::NarrowInstructions has = Usable();
  std::vector<Arithmetic> all;
  if (has.amx && has.avx512_vnni) all.push_back({.terms = Terms::kInt8, .tiles = AmxTiles()});
  if (has.i8mm && has.dotprod) all.push_back({.terms = Terms::kInt8, .by_blocks = true});
  if (has.avx_vnni || has.avx512_vnni || has.dotprod) all.push_back({Terms::kInt8});
  all.push_back({Terms::kInt16});
  return all;
}

std::vector<Arithmetic> FloatArithmetics(Precision precision) {
  if (precision == Precision::kFloat32) return {};
  const platform::NarrowInstructions has = Usable();
  std::vector<Arithmetic> all;
  if (precision == Precision::kFloat16) {
    if (has.avx512_fp16 || has.fp16) all.push_back({Terms::kFloat16});
    return all;
  }
  if (has.amx) all.push_back({.terms = Terms::kBFloat16, .tiles = AmxTiles()});
  if (has.bf16) all.push_back({.terms = Terms::kBFloat16, .by_blocks = true});
  // On Intel's cores this instruction is slower than float32's.
  if (has.avx512_bf16 && !has.is_intel) all.push_back({Terms::kBFloat16});
  return all;
}

std::string_view NameOf(const Arithmetic& arithmetic) {
  static constexpr std::string_view kTerms[] = {
      "int8", "int16", "bfloat16", "float16", "int8_weights", "int4_weights", "float16_weights"};
  const bool is_integer = IsInteger(arithmetic.terms);
  if (arithmetic.tiles != nullptr) return is_integer ? "int8_tiles" : "bfloat16_tiles";
  if (arithmetic.by_blocks) return is_integer ? "int8_blocks" : "bfloat16_blocks";
  return kTerms[static_cast<size_t>(arithmetic.terms)];
}

std::string_view KindOf(Terms terms) { return NameOf({IsInteger(terms) ? Terms::kInt8 : terms}); }

void ApplyInstructionLimit() { InstructionLimit(); }

}  // namespace oarlock::simd
