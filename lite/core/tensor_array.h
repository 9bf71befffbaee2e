#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>
#include <vector>

#include "lite/core/constant.h"

namespace oarlock {

// The members of a tensor array. It acts as a vector, but a copy shares the list and remembers its
// own length, so copying takes constant time. So does appending, unless another copy has appended
// first, and so does any change to a list that is not shared. All copies are for one thread.
class TensorArray {
 public:
  TensorArray() = default;
  // The lists that this one makes come from `memory`, which must outlive all their copies.
  explicit TensorArray(std::pmr::memory_resource* memory) : memory_(memory) {}

  size_t size() const { return list_ != nullptr ? size_ : 0; }
  bool empty() const { return size() == 0; }
  // Of all the members' elements.
  int64_t byte_size() const { return list_ != nullptr ? byte_size_ : 0; }
  // These last until a copy of the array is changed.
  const ConstantPtr* begin() const { return list_ != nullptr ? list_->data() : nullptr; }
  const ConstantPtr* end() const { return begin() + size(); }
  const ConstantPtr& operator[](int64_t index) const { return (*list_)[index]; }

  void clear() { list_ = nullptr; }
  void push_back(ConstantPtr member);
  void Replace(int64_t index, ConstantPtr member);
  void Erase(int64_t index);

 private:
  using List = std::pmr::vector<ConstantPtr>;

  // Leaves a list that no other array shares, and that holds just this one's members.
  void Detach();

  std::pmr::memory_resource* memory_ = std::pmr::new_delete_resource();
  std::shared_ptr<List> list_;  // If it is null, the numbers below mean nothing.
  size_t size_ = 0;
  int64_t byte_size_ = 0;
};

}  // namespace oarlock
