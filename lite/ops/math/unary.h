// The ops that map each element by itself, reduced to a formula and its parameters.
#pragma once

#include <cstdint>
#include <optional>

#include "lite/ir/graph.h"

namespace oarlock::ops {

struct Unary {
  enum Kind : uint8_t {
    kRelu,
    kClip,         // min(max(x, a), b); also relu6.
    kLeakyRelu,    // x < 0 ? a x : x
    kScale,        // a x + b; also negative.
    kHardSwish,    // x min(max(x + c, 0), a) / b
    kHardSigmoid,  // min(max(a x + b, 0), 1)
    kSwish,        // x sigmoid(a x); also silu.
    kSigmoid,
    kTanh,
    kGelu,
    kGeluTanh,
    kMish,      // x tanh(x > a ? x : log(1 + exp(x)))
    kSoftplus,  // a x > b ? x : log(1 + exp(a x)) / a
    kElu,       // x > 0 ? c x : a (exp(b x) - 1); also celu and selu.
    kExp,
    kLog,
    kSqrt,
    kRsqrt,
    kSquare,
    kReciprocal,
    kAbs,
    kPow,  // x to the power a
    kErf,
    kRound,        // round(a x) / a, halves away from zero
    kRoundToEven,  // The same, halves to the even neighbour.
    kFloor,
    kCeil,
    kTrunc,
    kSign,
    kSoftsign,
    kSoftRelu,         // log(1 + exp(min(max(x, -a), a)))
    kThresholdedRelu,  // x > a ? x : b
    kHardShrink,       // |x| > a ? x : 0
    kSoftShrink,       // x moved towards 0 by a
    kTanhShrink,
    kScaledTanh,  // b tanh(a x)
    kLogSigmoid,
    kLogit,  // log(p / (1 - p)), where p is x kept within [a, 1 - a]
    kExpm1,
    kLog1p,
    kLog2,
    kLog10,
    kSin,
    kCos,
    kTan,
    kAsin,
    kAcos,
    kAtan,
    kSinh,
    kCosh,
    kAsinh,
    kAcosh,
    kAtanh,
  };

  Kind kind;
  double a = 0;
  double b = 0;
  double c = 0;
};

// What a node does to real numbers. Empty if it is another op, or takes a parameter as a tensor.
std::optional<Unary> ParseUnary(const ir::Node& node);

}  // namespace oarlock::ops
