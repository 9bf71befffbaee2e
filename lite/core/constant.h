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
  // The same for the `size` bytes from `offset` on, which are whole elements. The destination is
  // aligned only for their type.
  using PartReader = std::function<void(int64_t offset, int64_t size, void* destination)>;

  static ConstantPtr Lazy(DataType dtype, const Shape& shape, Reader reader);
  static ConstantPtr InParts(DataType dtype, const Shape& shape, PartReader reader);
  static ConstantPtr Copy(DataType dtype, const Shape& shape, const void* elements);
  template <typename T>
  static ConstantPtr Of(const Shape& shape, const std::vector<T>& elements) {
    CheckSize(shape, elements.size());
    return Copy(kDataTypeOf<T>, shape, elements.data());
  }
  // The same elements under another shape.
  static ConstantPtr Reshape(ConstantPtr source, const Shape& shape);

  // A float32 constant that is another, of any type, times a factor for each index of an axis. A
  // kernel may read the two apart, so that a quantised weight stays narrow.
  struct Scaling {
    ConstantPtr stored;
    int axis;
    std::vector<float> factors;  // A single one serves the whole tensor.
  };
  // Factors that do not fit the axis are an Error.
  static ConstantPtr Scaled(ConstantPtr source, int axis, std::vector<float> factors);

  Constant(DataType dtype, const Shape& shape, Reader reader);
  ~Constant();

  DataType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int64_t byte_size() const { return byte_size_; }
  // Null unless it was made by Scaled().
  const Scaling* scaling() const { return scaling_.get(); }

  // These keep no copy.
  void CopyTo(void* destination) const;
  std::vector<float> ToFloats() const;  // Converts from any type.
  std::vector<int64_t> ToInts() const;

  // Aligned elements that are made at the first call and last as long as this object.
  const void* data() const;

  // Whether a part costs no more than its own size, as with a weight in a file. Otherwise the next
  // two call data().
  bool has_cheap_parts() const { return parts_ != nullptr || !reader_; }
  // Copies `size` bytes from `offset` on, which are whole elements, and keeps nothing.
  void CopyPart(int64_t offset, int64_t size, void* destination) const;
  // The address of those bytes, which last as long as this object. Only the pages that have been
  // asked for take memory.
  const void* Part(int64_t offset, int64_t size) const;

 private:
  class Parts;

  static void CheckSize(const Shape& shape, size_t count);

  DataType dtype_;
  Shape shape_;
  int64_t byte_size_;
  Reader reader_;
  std::unique_ptr<Parts> parts_;  // Null unless it was made by InParts().
  std::shared_ptr<const Scaling> scaling_;
  mutable std::mutex mutex_;
  mutable Buffer kept_;
};

// Refuses a total above Limits::max_weight_bytes.
void CheckWeightBytes(int64_t total, const Limits& limits);

}  // namespace oarlock
