// Elementwise steps that the vector kernels apply to their results before storing them.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

namespace oarlock::simd {

struct Map {
  enum Kind : uint8_t {
    // Light: a few instructions, so they run on a kernel's registers.
    kAddResidual,  // x + the element of a tensor that is laid out like the output
    kAffine,       // a * x + b
    kAtLeast,      // max(x, low)
    kClamp,        // clamp(x, low, high)
    kGated,        // x * clamp(a * x + b, low, high) + c, which covers hard_swish
    kLeaky,        // max(x, a * x), for a up to 1
    kRound,        // half away from zero; no input is below `low`
    kRoundToEven,
    // Heavy: they run on what was just stored, while it is in the cache.
    kSigmoid,
    kSwish,  // x * sigmoid(a * x)
    kTanh,
    kGelu,
    kGeluTanh,
    kMish,
  };

  bool IsLight() const { return kind < kSigmoid; }

  Kind kind;
  float a = 1;
  float b = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  float c = 0;
};

// Maps in their order: the leading light ones, and the rest.
struct Epilogue {
  std::span<const Map> light;
  std::span<const Map> rest;
};

// Where a kernel's results go.
struct Sink {
  // The same sink, `offset` elements on.
  Sink At(int64_t offset) const {
    return {out + offset, residual != nullptr ? residual + offset : nullptr, epilogue};
  }

  float* out = nullptr;
  const float* residual = nullptr;
  Epilogue epilogue;
};

// Floats in a vector of the instruction set in use.
int VectorLanes();

// Applies `maps` to `count` elements. `in` may be `out`.
void ApplyMaps(std::span<const Map> maps, const float* in, const float* residual, float* out,
               int64_t count);

// Applies the whole epilogue, in place, to elements that were stored without it.
inline void Finish(const Sink& sink, int64_t count) {
  for (const auto maps : {sink.epilogue.light, sink.epilogue.rest}) {
    if (!maps.empty()) ApplyMaps(maps, sink.out, sink.residual, sink.out, count);
  }
}

}  // namespace oarlock::simd
