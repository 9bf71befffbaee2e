#include "lite/core/tensor_array.h"

#include <utility>

namespace oarlock {

void TensorArray::Detach() {
  size_ = size();
  byte_size_ = byte_size();
  if (list_.use_count() == 1) {
    list_->resize(size_);
  } else {
    list_ = std::make_shared<List>(begin(), end(), memory_);
  }
}

void TensorArray::push_back(ConstantPtr member) {
  // The other copies are no longer than this one, and do not see what comes after their ends.
  if (list_ == nullptr || list_->size() != size_) Detach();
  list_->push_back(std::move(member));
  ++size_;
  byte_size_ += list_->back()->byte_size();
}

void TensorArray::Replace(int64_t index, ConstantPtr member) {
  Detach();
  byte_size_ += member->byte_size() - (*list_)[index]->byte_size();
  (*list_)[index] = std::move(member);
}

void TensorArray::Erase(int64_t index) {
  Detach();
  byte_size_ -= (*list_)[index]->byte_size();
  list_->erase(list_->begin() + index);
  --size_;
}

}  // namespace oarlock
