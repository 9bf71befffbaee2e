#include "lite/delegates/simd/layers/tail.h"

#include <algorithm>
#include <cmath>

namespace oarlock::simd {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

bool IsClamp(const Map& map) { return map.kind == Map::kAtLeast || map.kind == Map::kClamp; }
bool IsRounding(const Map& map) { return map.kind == Map::kRound || map.kind == Map::kRoundToEven; }

}  // namespace

bool Tail::Takes(const ops::Unary& unary) {
  using enum ops::Unary::Kind;
  switch (unary.kind) {
    case kRelu:
    case kScale:
    case kHardSigmoid:
    case kSwish:
    case kSigmoid:
    case kTanh:
    case kGelu:
    case kGeluTanh:
      return true;
    case kClip:
      return unary.a <= unary.b;
    case kLeakyRelu:
      return unary.a > 0 && unary.a <= 1;
    case kHardSwish:
      return unary.a >= 0 && unary.b > 0;
    case kMish:
      return unary.a >= 10;  // From there on the threshold changes nothing in float.
    case kRound:
    case kRoundToEven:
      return unary.a == 1;
    default:
      return false;
  }
}

void Tail::Append(const ops::Unary& unary) {
  using enum ops::Unary::Kind;
  const auto a = static_cast<float>(unary.a);
  const auto b = static_cast<float>(unary.b);
  const auto c = static_cast<float>(unary.c);
  switch (unary.kind) {
    case kRelu:
      return AppendClamp(0, kInfinity);
    case kClip:
      return AppendClamp(a, b);
    case kScale:
      return AppendAffine(a, b);
    case kHardSigmoid:
      AppendAffine(a, b);
      return AppendClamp(0, 1);
    case kHardSwish:
      return maps_.push_back(
          {.kind = Map::kGated, .a = 1 / b, .b = c / b, .low = 0, .high = a / b});
    case kLeakyRelu:
      return maps_.push_back({.kind = Map::kLeaky, .a = a});
    case kSwish:
      return maps_.push_back({.kind = Map::kSwish, .a = a});
    case kSigmoid:
      return maps_.push_back({Map::kSigmoid});
    case kTanh:
      return maps_.push_back({Map::kTanh});
    case kGelu:
      return maps_.push_back({Map::kGelu});
    case kGeluTanh:
      return maps_.push_back({Map::kGeluTanh});
    case kMish:
      return maps_.push_back({Map::kMish});
    default: {
      const bool clamped = !maps_.empty() && IsClamp(maps_.back());
      return maps_.push_back({.kind = unary.kind == kRound ? Map::kRound : Map::kRoundToEven,
                              .low = clamped ? maps_.back().low : -kInfinity});
    }
  }
}

bool Tail::TryAppendGated(const Tail& gate) {
  std::span<const Map> maps = gate.maps();
  Map affine{Map::kAffine};
  if (!maps.empty() && maps[0].kind == Map::kAffine) {
    affine = maps[0];
    maps = maps.subspan(1);
  }
  if (maps.empty()) return false;
  if (maps.size() == 1 && maps[0].kind == Map::kSigmoid && affine.b == 0) {
    maps_.push_back({.kind = Map::kSwish, .a = affine.a});
    return true;
  }
  const bool scaled = maps.size() == 2 && maps[1].kind == Map::kAffine && maps[1].b == 0;
  if (maps[0].kind != Map::kClamp || (maps.size() > 1 && !scaled)) return false;
  maps_.push_back({.kind = Map::kGated,
                   .a = affine.a,
                   .b = affine.b,
                   .low = maps[0].low,
                   .high = maps[0].high});
  if (scaled) AppendAffine(maps[1].a, 0);
  return true;
}

void Tail::AppendResidual(ir::ValueId value) {
  residual_ = value;
  residual_place_ = maps_.size();
  maps_.push_back({Map::kAddResidual});
}

void Tail::AppendAffine(float factor, float offset) {
  Map* last = maps_.empty() || !std::isnormal(factor) ? nullptr : &maps_.back();
  if (last != nullptr && last->kind == Map::kAffine) {
    last->a *= factor;
    last->b = last->b * factor + offset;
  } else if (last != nullptr && last->kind == Map::kGated) {
    last->a *= factor;
    last->b *= factor;
    last->low *= factor;
    last->high *= factor;
    if (factor < 0) std::swap(last->low, last->high);
    last->c = last->c * factor + offset;
  } else if (last != nullptr && IsClamp(*last) && factor > 0 && std::isfinite(offset)) {
    // With the clamp last, one that follows can join it.
    const Map clamp = *last;
    maps_.pop_back();
    AppendAffine(factor, offset);
    AppendClamp(clamp.low * factor + offset, clamp.high * factor + offset);
  } else {
    maps_.push_back({.kind = Map::kAffine, .a = factor, .b = offset});
  }
}

void Tail::AppendClamp(float low, float high) {
  // Whole bounds commute with rounding, which lets a quantiser's clamp join the ReLU before it.
  const bool whole = low == std::floor(low) && high == std::floor(high);
  auto place = maps_.end();
  if (whole && high >= 0 && !maps_.empty() && IsRounding(maps_.back())) --place;
  if (place != maps_.begin() && IsClamp(place[-1])) {
    Map& clamp = place[-1];
    clamp.low = std::clamp(clamp.low, low, high);
    clamp.high = std::clamp(clamp.high, low, high);
    if (clamp.high < kInfinity) clamp.kind = Map::kClamp;
  } else {
    maps_.insert(
        place, {.kind = high < kInfinity ? Map::kClamp : Map::kAtLeast, .low = low, .high = high});
  }
}

Epilogue Tail::Split(std::span<const Map> maps) {
  const auto light = std::ranges::find_if_not(maps, &Map::IsLight) - maps.begin();
  return {maps.first(light), maps.subspan(light)};
}

}  // namespace oarlock::simd
