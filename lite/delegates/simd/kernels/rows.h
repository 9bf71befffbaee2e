// Arithmetic along contiguous rows.
#pragma once

#include <cstdint>

namespace oarlock::simd {

// A comparison gives 1 for true and 0 for false.
enum class BinaryKind : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMax,
  kMin,
  kPrelu,
  kLess,
  kLessEqual,
  kEqual
};

struct BinaryOperand {
  const float* data;
  int64_t row_stride;
  bool varies;  // If not, one value serves a whole row.
};

// `out` is dense, and may be an operand that is. Numbers that differ by less than `tolerance` count
// as equal.
void BinaryRows(BinaryKind kind, const BinaryOperand& x, const BinaryOperand& y, float* out,
                int64_t rows, int64_t length, float tolerance = 0);
// Gives `x` where `condition` is not 0, and `y` elsewhere.
void SelectRows(const BinaryOperand& condition, const BinaryOperand& x, const BinaryOperand& y,
                float* out, int64_t rows, int64_t length);

// Between bools, and the floats 0 and 1.
void BoolsToFloats(const bool* in, float* out, int64_t count);
void FloatsToBools(const float* in, bool* out, int64_t count);

// `in` may be `out`.
void SoftmaxRows(const float* in, float* out, int64_t rows, int64_t length);

// For each column of a matrix, the row of its first largest element, as the bits of an int32.
void ArgMaxColumns(const float* in, int64_t stride, int64_t rows, float* out, int64_t columns);

// `scale` and `bias` may be null. Unless it `centres` a row, it takes the mean to be 0.
void LayerNormRows(const float* in, const float* scale, const float* bias, float epsilon,
                   bool centres, float* out, int64_t rows, int64_t length);

// One step of an LSTM. `gates` holds the input, forget, candidate and output sums.
void LstmCell(const float* gates, float* cell, float* hidden, int64_t size);

// One step of a GRU. Both sums hold the reset, update and candidate parts.
void GruCell(const float* from_input, const float* from_hidden, float* hidden, int64_t size);

}  // namespace oarlock::simd
