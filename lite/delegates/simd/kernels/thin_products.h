// Products of a matrix and a vector. They read the matrix once, where it lies, without packing it.
#pragma once

#include <cstdint>

namespace oarlock::simd {

// Its rows, or else its columns, are contiguous.
struct Matrix {
  Matrix Transposed() const { return {data, columns, rows, column_step, row_step}; }

  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t row_step;
  int64_t column_step;
};

// Gives one sum for each row. `vector` has a value for each column.
void MatrixTimesVector(const Matrix& matrix, const float* vector, float* out);

}  // namespace oarlock::simd
