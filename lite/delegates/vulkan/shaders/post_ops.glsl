// Runs the post-ops over kAtOnce vectors, a number that the includer defines. They are read from the
// parameters, not compiled in, so that one pipeline serves every layer of every model.

vec4 values[kAtOnce];
ivec4 coordinates[kAtOnce];
int lane_counts[kAtOnce];  // A vector that lies outside the result has 0, and coordinates of 0.

// Unlike min() and max(), these keep a NaN in `x`.
vec4 AtLeast(vec4 x, vec4 low) { return mix(x, low, lessThan(x, low)); }
vec4 AtMost(vec4 x, vec4 high) { return mix(x, high, greaterThan(x, high)); }
vec4 Clamp(vec4 x, PostOp op) { return AtMost(AtLeast(op.a * x + op.b, vec4(op.low)), vec4(op.high)); }
vec4 Sigmoid(vec4 x) { return 1 / (1 + exp(-x)); }

// Vulkan lets a quotient be 2.5 units off, which would move floor(21.0 / 7.0). One step mends that.
vec4 Quotient(vec4 x, vec4 y) {
  const vec4 rough = x / y;
  precise const vec4 mended = rough + fma(-rough, y, x) / y;
  return mix(mended, rough, isnan(mended));
}

// 1 - erf(|x|), to 1.5e-7, by formula 7.1.26 of Abramowitz and Stegun.
vec4 ErfTail(vec4 x) {
  const vec4 t = 1 / (1 + 0.3275911 * abs(x));
  return t * exp(-x * x) *
         (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
}

vec4 Gelu(vec4 x) {
  const vec4 tail = 0.5 * ErfTail(0.70710678 * x);
  return x * mix(1 - tail, tail, lessThan(x, vec4(0)));
}

#ifdef ALL_FUNCTIONS
// The series stand in where the formulas would cancel.
vec4 Tanh(vec4 x) {
  const vec4 square = x * x;
  return mix(2 * Sigmoid(2 * x) - 1, x * (1 + square * (-1.0 / 3 + square * (2.0 / 15))),
             lessThan(square, vec4(0.01)));
}

vec4 ExpMinusOne(vec4 x) {
  return mix(exp(x) - 1, x * (1 + x * (0.5 + x / 6)), lessThan(abs(x), vec4(0.01)));
}

vec4 Softplus(vec4 x) {
  const vec4 small = exp(-abs(x));
  return AtLeast(x, vec4(0)) +
         mix(log(1 + small), small * (1 + small * (small / 3 - 0.5)), lessThan(small, vec4(0.01)));
}

vec4 Power(vec4 x, float exponent) {
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  const float of_minus_one = fract(exponent) != 0 ? uintBitsToFloat(0x7fc00000u)
                                                  : fract(exponent / 2) != 0 ? -1.0 : 1.0;
  return exp2(exponent * log2(abs(x))) * mix(vec4(1), vec4(of_minus_one), lessThan(x, vec4(0)));
}

vec4 RoundAway(vec4 x) {
  const vec4 whole = trunc(x);
  return mix(whole, whole + sign(x), greaterThanEqual(abs(x - whole), vec4(0.5)));
}
#endif

#define EACH(formula)                                \
  [[unroll]] for (int i = 0; i < kAtOnce; ++i) {     \
    const vec4 x = values[i];                        \
    const vec4 y = seconds[i];                       \
    values[i] = formula;                             \
  }                                                  \
  break

void ApplyPostOps() {
  vec4 kept[kAtOnce];
  [[unroll]] for (int i = 0; i < kAtOnce; ++i) kept[i] = vec4(0);
  [[dont_unroll]] for (int index = 0; index < params.post_op_count; ++index) {
    const PostOp op = params.post_ops[index];
    vec4 seconds[kAtOnce];
    if (op.operand >= 0) {
      [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
        seconds[i] = LoadAt(op.operand, coordinates[i], lane_counts[i]);
      }
    } else {
      [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
        seconds[i] = op.operand == kKeptValue ? kept[i] : vec4(op.a);
      }
    }
    switch (op.kind) {
      case kClamp: EACH(Clamp(x, op));
      case kGatedClamp: EACH(x * Clamp(x, op));
      case kLeakyRelu: EACH(mix(x, op.a * x, lessThan(x, vec4(0))));
      case kSigmoid: EACH(Sigmoid(x));
      case kSwish: EACH(x * Sigmoid(op.a * x));
      case kGelu: EACH(Gelu(x));
      case kGeluTanh: EACH(x * Sigmoid(1.5957691 * (x + 0.044715 * x * x * x)));
      case kKeep: EACH(kept[i] = x);
      case kAdd: EACH(x + y);
      case kSubtract: EACH(x - y);
      case kSubtractFrom: EACH(y - x);
      case kMultiply: EACH(x * y);
      case kDivide: EACH(Quotient(x, y));
      case kDivideInto: EACH(Quotient(y, x));
      case kMaximum: EACH(mix(AtLeast(x, y), y, isnan(y)));
      case kMinimum: EACH(mix(AtMost(x, y), y, isnan(y)));
      case kPrelu: EACH(mix(x * y, x, greaterThan(x, vec4(0))));
      case kReplace: EACH(mix(x, vec4(op.a), equal(notEqual(y, vec4(0)), bvec4(op.b != 0))));
#ifdef ALL_FUNCTIONS
      case kTanh: EACH(Tanh(x));
      case kExp: EACH(exp(x));
      case kLog: EACH(log(x));
      case kSqrt: EACH(sqrt(x));
      case kRsqrt: EACH(inversesqrt(x));
      case kAbs: EACH(abs(x));
      case kPow: EACH(Power(x, op.a));
      case kErf: EACH(sign(x) * (1 - ErfTail(x)));
      case kFloor: EACH(floor(x));
      case kCeil: EACH(ceil(x));
      case kRound: EACH(RoundAway(x));
      case kRoundToEven: EACH(roundEven(x));
      case kElu: EACH(mix(op.a * ExpMinusOne(op.b * x), op.low * x, greaterThan(x, vec4(0))));
      case kSoftplus: EACH(mix(Softplus(op.a * x) / op.a, x, greaterThan(op.a * x, vec4(op.b))));
      case kMish: EACH(x * Tanh(mix(Softplus(x), x, greaterThan(x, vec4(op.a)))));
#endif
    }
  }
}

// Applies the post-ops and stores the vectors, `offset` elements from their places.
void Finish(int offset) {
  ApplyPostOps();
  [[unroll]] for (int i = 0; i < kAtOnce; ++i) {
    Store(offset + IndexIn(params.result, coordinates[i]), values[i], lane_counts[i]);
  }
}
