#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "model_parser/base/fail.h"

namespace oarlock {

inline constexpr int kMaxRank = 9;

// Up to kMaxRank integers held inline, so that shape rules allocate nothing. It also serves for
// strides, axes and coordinates.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> dims) : Shape(std::span(dims.begin(), dims.size())) {}
  explicit Shape(std::span<const int64_t> dims);
  static Shape Filled(int rank, int64_t value);

  int rank() const { return rank_; }
  int64_t& operator[](int64_t axis) { return dims_[axis]; }
  int64_t operator[](int64_t axis) const { return dims_[axis]; }
  int64_t back() const { return dims_[rank_ - 1]; }  // The rank must be at least 1.
  int64_t* begin() { return dims_.data(); }
  int64_t* end() { return dims_.data() + rank_; }
  const int64_t* begin() const { return dims_.data(); }
  const int64_t* end() const { return dims_.data() + rank_; }
  std::span<const int64_t> dims() const { return {begin(), end()}; }

  // Growing past kMaxRank is an Error.
  void push_back(int64_t dim) { Insert(rank_, dim); }
  void Insert(int axis, int64_t dim);
  void Erase(int axis);
  Shape Slice(int first, int last) const { return Shape(dims().subspan(first, last - first)); }

  // Products of the dimensions in [first, last), and of all dimensions. Overflow is an Error.
  int64_t Product(int first, int last) const;
  int64_t size() const { return Product(0, rank_); }
  // Element strides of a dense row-major tensor.
  Shape Strides() const;

  friend bool operator==(const Shape& a, const Shape& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<int64_t, kMaxRank> dims_{};
  int rank_ = 0;
};

inline Shape ChannelsLast(const Shape& nchw) { return {nchw[0], nchw[2], nchw[3], nchw[1]}; }
inline Shape ChannelsFirst(const Shape& nhwc) { return {nhwc[0], nhwc[3], nhwc[1], nhwc[2]}; }

// "[1, 3, 48, 192]"
std::string ToString(const Shape& shape);

// The bytes of a dense tensor. A negative dimension is an Error, and so are dimensions whose
// product overflows once the zeros are left out: any partial product of a checked shape is safe.
int64_t ByteSize(DataType dtype, const Shape& shape);

}  // namespace oarlock

template <>
struct fmt::formatter<oarlock::Shape> : oarlock::PlainFormatter {
  auto format(const oarlock::Shape& shape, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", oarlock::ToString(shape));
  }
};
