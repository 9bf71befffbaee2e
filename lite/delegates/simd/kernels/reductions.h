// Sums, extremes and searches along the rows or the columns of a matrix. No length is 0.
#pragma once

#include <cstdint>

namespace oarlock::simd {

// A NaN among the elements is the result of each.
enum class Reduction : uint8_t { kSum, kMax, kMin };

// One result for each of `rows` dense rows.
void ReduceRows(Reduction kind, const float* in, int64_t rows, int64_t length, float* out);
// One result for each column, of rows that lie `stride` apart.
void ReduceColumns(Reduction kind, const float* in, int64_t stride, int64_t rows, int64_t columns,
                   float* out);

// Sums of squared distances from a mean: along one row, and down each column of a dense matrix.
float SquaresOfRow(const float* in, int64_t length, float mean);
void SquaresOfColumns(const float* in, int64_t rows, int64_t columns, const float* means,
                      float* out);

// The place of the first largest element. A NaN counts only in the first place.
int64_t FirstLargest(const float* in, int64_t length);
// The place of the first element that is NaN or above `bound`, or else `length`.
int64_t FirstAbove(const float* in, int64_t length, float bound);

}  // namespace oarlock::simd
