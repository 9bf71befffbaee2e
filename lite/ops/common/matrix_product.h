// The matrix product of all reference kernels, for the four working types.
#pragma once

#include <algorithm>
#include <cstdint>

namespace oarlock::ops {

// A matrix whose rows lie `stride` elements apart.
template <typename T>
struct MatrixRows {
  T* data;
  int64_t stride;
  T* operator[](int64_t row) const { return data + row * stride; }
};

struct ProductSize {
  int64_t m;
  int64_t n;
  int64_t k;
};

// c[m, n] += a[m, k] * b[k, n]
template <typename T>
void AddProduct(ProductSize size, MatrixRows<const T> a, MatrixRows<const T> b, MatrixRows<T> c);

// c[m, n] = a[m, k] * b[k, n], where all three are dense.
template <typename T>
void MultiplyMatrices(int64_t m, int64_t n, int64_t k, const T* a, const T* b, T* c) {
  std::fill_n(c, m * n, 0);
  AddProduct<T>({m, n, k}, {a, k}, {b, n}, {c, n});
}

}  // namespace oarlock::ops
