// The matrix products inside the reference kernels of layers, for float and double.
#pragma once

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

}  // namespace oarlock::ops
