#pragma once

#include <span>

#include "lite/core/shape.h"
#include "lite/core/thread_pool.h"
#include "lite/pictures/kernel.h"
#include "oarlock/model_file.h"
#include "oarlock/pictures.h"

namespace oarlock::pictures {

// The tensor that some pictures make. The constructors check everything, so that writing it cannot
// fail. It borrows the pictures, and allocates nothing.
class Batch {
 public:
  Batch(std::span<const PictureView> pictures, const Preprocessing& how, DataType dtype,
        PictureLayout layout);
  // With the type and the layout that `port` declares, and its size unless `how` has one.
  static Batch For(const Port& port, std::span<const PictureView> pictures, Preprocessing how);

  DataType dtype() const { return target_.holds_bytes ? DataType::kUint8 : DataType::kFloat32; }
  Shape shape() const;

  // Without a pool, the caller's thread does it all.
  void Write(void* elements, ThreadPool* pool) const;

 private:
  void TakeNumbers(const Preprocessing& how);
  void WriteRows(void* elements, int64_t image, Range rows) const;

  std::span<const PictureView> pictures_;
  Target target_;  // Without its elements.
  std::array<float, 4> fill_{};
};

}  // namespace oarlock::pictures
