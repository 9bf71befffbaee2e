#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "lite/core/buffer.h"
#include "lite/core/shape.h"
#include "oarlock/limits.h"

namespace oarlock {

class Constant;
using ConstantPtr = std::shared_ptr<const Constant>;

// An immutable tensor whose elements are produced on demand. A weight thus stays in its file, even
// after it is rescaled or dequantised, until a kernel packs it or asks for data().
// Any thread may call it.
class Constant {
 public:
  // Writes all the elements to aligned memory. It keeps alive whatever it reads.
  using Reader = std::function<void(void* destination)>;

  static ConstantPtr Lazy(DataType dtype, const Shape& shape, Reader reader);
  static ConstantPtr Copy(DataType dtype, const Shape& shape, const void* elements);
  template <typename T>
  static ConstantPtr Of(const Shape& shape, const std::vector<T>& elements) {
    CheckSize(shape, elements.size());
    return Copy(kDataTypeOf<T>, shape, elements.data());
  }
  // The same elements under another shape.
  static ConstantPtr Reshape(ConstantPtr source, const Shape& shape);

  Constant(DataType dtype, const Shape& shape, Reader reader);

  DataType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t byte_size() const { return byte_size_; }

  // These keep no copy.
  void CopyTo(void* destination) const;
  std::vector<float> ToFloats() const;  // Converts from any type.
  std::vector<int64_t> ToInts() const;

  // Aligned elements that are made at the first call and last as long as this object.
  const void* data() const;

 private:
  static void CheckSize(const Shape& shape, size_t count);

  DataType dtype_;
  Shape shape_;
  int64_t byte_size_;
  Reader reader_;
  mutable std::mutex mutex_;
  mutable Buffer kept_;
};

// Refuses a total above Limits::max_weight_bytes.
void CheckWeightBytes(int64_t total, const Limits& limits);

}  // namespace oarlock
