#include "lite/delegates/simd/layers/post_op_list.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

namespace oarlock::simd {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

bool IsClamp(const PostOp& post_op) {
  return post_op.kind == PostOp::kAtLeast || post_op.kind == PostOp::kClamp;
}
bool IsRounding(const PostOp& post_op) {
  return post_op.kind == PostOp::kRound || post_op.kind == PostOp::kRoundToEven;
}

// Whether a factor and an offset can be folded into the coefficients of `post_op`. A product of two
// moderate numbers neither overflows nor underflows.
bool CanScale(const PostOp& post_op, float factor, float offset) {
  const auto is_moderate = [](float value) {
    return value == 0 || (std::abs(value) > 1e-15F && std::abs(value) < 1e15F);
  };
  const auto is_bound = [&](float value) { return is_moderate(value) || std::isinf(value); };
  return factor != 0 && is_bound(post_op.low) && is_bound(post_op.high) &&
         std::ranges::all_of(std::array{factor, offset, post_op.a, post_op.b, post_op.c},
                             is_moderate);
}

// The post-op for a formula that is merged with no other.
std::optional<PostOp::Kind> FunctionOf(const ops::Unary& unary) {
  using enum ops::Unary::Kind;
  static constexpr std::pair<ops::Unary::Kind, PostOp::Kind> kFunctions[] = {
      {kSigmoid, PostOp::kSigmoid},   {kTanh, PostOp::kTanh},   {kGelu, PostOp::kGelu},
      {kGeluTanh, PostOp::kGeluTanh}, {kExp, PostOp::kExp},     {kLog, PostOp::kLog},
      {kErf, PostOp::kErf},           {kSin, PostOp::kSin},     {kCos, PostOp::kCos},
      {kSqrt, PostOp::kSqrt},         {kRsqrt, PostOp::kRsqrt}, {kReciprocal, PostOp::kReciprocal},
      {kSquare, PostOp::kSquare},     {kAbs, PostOp::kAbs},     {kFloor, PostOp::kFloor},
      {kCeil, PostOp::kCeil}};
  for (const auto& [kind, post_op] : kFunctions) {
    if (kind == unary.kind) return post_op;
  }
  if (unary.kind == kPow && unary.a == 2) return PostOp::kSquare;
  if (unary.kind == kPow && unary.a == 3) return PostOp::kCube;
  // From 10 on the threshold changes nothing in float.
  if (unary.kind == kMish && unary.a >= 10) return PostOp::kMish;
  return std::nullopt;
}

}  // namespace

bool PostOpList::Takes(const ops::Unary& unary) {
  using enum ops::Unary::Kind;
  switch (unary.kind) {
    case kRelu:
    case kScale:
    case kHardSigmoid:
    case kSwish:
      return true;
    case kClip:
      return unary.a <= unary.b;
    case kLeakyRelu:
      return static_cast<float>(unary.a) > 0 && unary.a <= 1;
    case kHardSwish:
      return unary.a >= 0 && unary.b > 1e-15 && unary.b < 1e15;  // It takes the inverse of b.
    case kRound:
    case kRoundToEven:
      return unary.a == 1;
    default:
      return FunctionOf(unary).has_value();
  }
}

void PostOpList::Append(const ops::Unary& unary) {
  using enum ops::Unary::Kind;
  if (const auto function = FunctionOf(unary)) return ops_.push_back({*function});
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
      return ops_.push_back(
          {.kind = PostOp::kGated, .a = 1 / b, .b = c / b, .low = 0, .high = a / b});
    case kLeakyRelu:
      return ops_.push_back({.kind = PostOp::kLeaky, .a = a});
    case kSwish:
      return ops_.push_back({.kind = PostOp::kSwish, .a = a});
    default: {
      const bool clamped = !ops_.empty() && IsClamp(ops_.back());
      return ops_.push_back({.kind = unary.kind == kRound ? PostOp::kRound : PostOp::kRoundToEven,
                             .low = clamped ? ops_.back().low : -kInfinity});
    }
  }
}

bool PostOpList::TryAppendGated(const PostOpList& gate) {
  std::span<const PostOp> list = gate.all();
  PostOp affine{PostOp::kAffine};
  if (!list.empty() && list[0].kind == PostOp::kAffine) {
    affine = list[0];
    list = list.subspan(1);
  }
  if (list.empty()) return false;
  if (list.size() == 1 && list[0].kind == PostOp::kSigmoid && affine.b == 0) {
    ops_.push_back({.kind = PostOp::kSwish, .a = affine.a});
    return true;
  }
  const bool scaled = list.size() == 2 && list[1].kind == PostOp::kAffine && list[1].b == 0;
  if (list[0].kind != PostOp::kClamp || (list.size() > 1 && !scaled)) return false;
  ops_.push_back({.kind = PostOp::kGated,
                  .a = affine.a,
                  .b = affine.b,
                  .low = list[0].low,
                  .high = list[0].high});
  if (scaled) AppendAffine(list[1].a, kNoOffset);
  return true;
}

void PostOpList::AppendQuantizer(const LevelStore& levels) {
  const float residual_step = std::exchange(levels_, levels).residual_step;
  levels_.residual_step = residual_step;
  if (levels_.channels > 0 || !levels_.quantizer) return;
  ops::Quantizer& quantizer = *levels_.quantizer;
  AppendAffine(std::exchange(quantizer.factor, 1), kNoOffset);
  if (IsClamp(ops_.back())) {
    const auto [low, high] = std::pair(quantizer.low, quantizer.high);
    quantizer.low = std::clamp(ops_.back().low, low, high);
    quantizer.high = std::clamp(ops_.back().high, low, high);
    ops_.pop_back();
  }
}

void PostOpList::AppendResidual(ir::ValueId value, float step) {
  levels_.residual_step = step;
  residual_ = value;
  residual_place_ = ops_.size();
  ops_.push_back({PostOp::kAddResidual});
}

void PostOpList::Report(const Settings& settings) const {
  static constexpr std::string_view kNames[] = {
      "residual",      "affine",  "at_least", "clamp", "gated", "leaky",     "round",
      "round_to_even", "sigmoid", "swish",    "tanh",  "gelu",  "gelu_tanh", "mish",
      "exp",           "log",     "erf",      "sin",   "cos",   "sqrt",      "rsqrt",
      "reciprocal",    "square",  "cube",     "abs",   "floor", "ceil"};
  static_assert(std::size(kNames) == PostOp::kCeil + 1);
  for (const PostOp& post_op : ops_) settings.Report(kNames[post_op.kind]);
  if (levels_.quantizer) settings.Report(levels_.channels > 0 ? "levels_by_channel" : "levels");
  if (levels_.residual_step != 0) settings.Report("residual_levels");
}

void PostOpList::AppendAffine(float factor, float offset) {
  PostOp* last = !ops_.empty() && CanScale(ops_.back(), factor, offset) ? &ops_.back() : nullptr;
  if (last != nullptr && last->kind == PostOp::kAffine) {
    last->a *= factor;
    last->b = last->b * factor + offset;
  } else if (last != nullptr && last->kind == PostOp::kGated) {
    last->a *= factor;
    last->b *= factor;
    last->low *= factor;
    last->high *= factor;
    if (factor < 0) std::swap(last->low, last->high);
    last->c = last->c * factor + offset;
  } else if (last != nullptr && IsClamp(*last) && factor > 0) {
    // With the clamp last, one that follows can join it.
    const PostOp clamp = *last;
    ops_.pop_back();
    AppendAffine(factor, offset);
    AppendClamp(clamp.low * factor + offset, clamp.high * factor + offset);
  } else {
    ops_.push_back({.kind = PostOp::kAffine, .a = factor, .b = offset});
  }
}

void PostOpList::AppendClamp(float low, float high) {
  // Whole bounds commute with rounding, which lets a quantiser's clamp join the ReLU before it.
  const bool whole = low == std::floor(low) && high == std::floor(high);
  auto place = ops_.end();
  if (whole && high >= 0 && !ops_.empty() && IsRounding(ops_.back())) --place;
  if (place != ops_.begin() && IsClamp(place[-1])) {
    PostOp& clamp = place[-1];
    clamp.low = std::clamp(clamp.low, low, high);
    clamp.high = std::clamp(clamp.high, low, high);
    if (clamp.high < kInfinity) clamp.kind = PostOp::kClamp;
  } else {
    ops_.insert(
        place,
        {.kind = high < kInfinity ? PostOp::kClamp : PostOp::kAtLeast, .low = low, .high = high});
  }
}

PostOps PostOpList::Split(std::span<const PostOp> list) {
  const auto leading = std::ranges::find_if_not(list, &PostOp::RunsInRegisters) - list.begin();
  return {list.first(leading), list.subspan(leading)};
}

}  // namespace oarlock::simd
