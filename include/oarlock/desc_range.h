#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <utility>

namespace oarlock {
namespace detail {

// The library's way to the descriptors' private constructors.
struct DescAccess {
  template <typename T, typename... Args>
  static T Make(Args&&... args) {
    return T(std::forward<Args>(args)...);
  }
};

template <typename T>
T MakeDesc(const void* table) {
  return DescAccess::Make<T>(table);
}

// A stored string is its length and then its characters.
template <>
inline std::string_view MakeDesc<std::string_view>(const void* table) {
  const auto* length = static_cast<const uint32_t*>(table);
  return {reinterpret_cast<const char*>(length + 1), *length};
}

}  // namespace detail

// A random-access range of descriptors or strings inside a model. It yields them by value, and its
// iterators last as long as the model.
template <typename T>
class DescRange {
 public:
  class iterator {
   public:
    using iterator_category = std::random_access_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using reference = T;
    using pointer = void;

    iterator() = default;
    // Each entry holds the distance from itself to its element.
    T operator*() const {
      return detail::MakeDesc<T>(reinterpret_cast<const char*>(entry_) + *entry_);
    }
    T operator[](difference_type n) const { return *(*this + n); }
    iterator& operator+=(difference_type n) {
      entry_ += n;
      return *this;
    }
    iterator& operator-=(difference_type n) { return *this += -n; }
    iterator& operator++() { return *this += 1; }
    iterator& operator--() { return *this -= 1; }
    iterator operator++(int) { return iterator(entry_++); }
    iterator operator--(int) { return iterator(entry_--); }
    friend iterator operator+(iterator it, difference_type n) { return it += n; }
    friend iterator operator+(difference_type n, iterator it) { return it += n; }
    friend iterator operator-(iterator it, difference_type n) { return it -= n; }
    friend difference_type operator-(iterator a, iterator b) { return a.entry_ - b.entry_; }
    friend auto operator<=>(const iterator&, const iterator&) = default;

   private:
    friend class DescRange;
    explicit iterator(const uint32_t* entry) : entry_(entry) {}
    const uint32_t* entry_ = nullptr;
  };
  using value_type = T;

  DescRange() = default;
  iterator begin() const { return iterator(entries_); }
  iterator end() const { return iterator(entries_ + size_); }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // As with std::span, the element must exist.
  T operator[](size_t index) const { return *iterator(entries_ + index); }
  T front() const { return (*this)[0]; }
  T back() const { return (*this)[size_ - 1]; }

 private:
  friend struct detail::DescAccess;
  DescRange(const uint32_t* entries, size_t size) : entries_(entries), size_(size) {}
  const uint32_t* entries_ = nullptr;
  size_t size_ = 0;
};

}  // namespace oarlock
