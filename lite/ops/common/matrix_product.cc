#include "lite/ops/common/matrix_product.h"
#include "lite/core/cancellation.h"

#include "lite/ops/common/elements.h"
#include "model_parser/platform/compiler.h"

namespace oarlock::ops {
namespace {

// Fixed sizes let the compiler keep the sums in vector registers.
template <int kRows, int kColumns, typename T>
void AddTile(int64_t depth, MatrixRows<const T> a, MatrixRows<const T> b, MatrixRows<T> c) {
  T sums[kRows][kColumns] = {};
  for (int64_t k = 0; k < depth; ++k) {
    OARLOCK_UNROLL_BY(4)
    for (int i = 0; i < kRows; ++i) {
      OARLOCK_UNROLL_BY(8)
      for (int j = 0; j < kColumns; ++j) sums[i][j] = Plus(sums[i][j], Times(a[i][k], b[k][j]));
    }
  }
  for (int i = 0; i < kRows; ++i) {
    for (int j = 0; j < kColumns; ++j) c[i][j] = Plus(c[i][j], sums[i][j]);
  }
}

template <int kRows, typename T>
void AddRows(ProductSize size, MatrixRows<const T> a, MatrixRows<const T> b, MatrixRows<T> c) {
  constexpr int kColumns = 8;
  FailIfStopped();
  int64_t j = 0;
  for (; j + kColumns <= size.n; j += kColumns) {
    AddTile<kRows, kColumns, T>(size.k, a, {b.data + j, b.stride}, {c.data + j, c.stride});
  }
  for (; j < size.n; ++j) {
    AddTile<kRows, 1, T>(size.k, a, {b.data + j, b.stride}, {c.data + j, c.stride});
  }
}

}  // namespace

template <typename T>
void AddProduct(ProductSize size, MatrixRows<const T> a, MatrixRows<const T> b, MatrixRows<T> c) {
  constexpr int kRows = 4;
  int64_t i = 0;
  for (; i + kRows <= size.m; i += kRows) {
    AddRows<kRows, T>(size, {a[i], a.stride}, b, {c[i], c.stride});
  }
  for (; i < size.m; ++i) AddRows<1, T>(size, {a[i], a.stride}, b, {c[i], c.stride});
}

template void AddProduct(ProductSize, MatrixRows<const float>, MatrixRows<const float>,
                         MatrixRows<float>);
template void AddProduct(ProductSize, MatrixRows<const double>, MatrixRows<const double>,
                         MatrixRows<double>);
template void AddProduct(ProductSize, MatrixRows<const int32_t>, MatrixRows<const int32_t>,
                         MatrixRows<int32_t>);
template void AddProduct(ProductSize, MatrixRows<const int64_t>, MatrixRows<const int64_t>,
                         MatrixRows<int64_t>);

}  // namespace oarlock::ops
