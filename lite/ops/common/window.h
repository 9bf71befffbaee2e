// Windows that slide over images, as in convolution and pooling.
#pragma once

#include <array>

#include "lite/ops/op_context.h"

namespace oarlock::ops {

// One spatial axis. Tap t of output i lies at i * stride - pad_begin + t * dilation in the input.
// The last window may reach past pad_end: in ceil mode, and where the padded input is less than a
// stride short of one window, for which Paddle still gives one output.
struct WindowAxis {
  int64_t in = 1;
  int64_t out = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;

  int64_t extent() const { return (kernel - 1) * dilation + 1; }
  int64_t Source(int64_t index, int64_t tap) const {
    return index * stride - pad_begin + tap * dilation;
  }
  // Sets `out` from the rest. A window that does not fit is an Error.
  void CountWindows(bool ceil_mode = false);
};

struct WindowGeometry {
  int rank = 2;  // Of the spatial part. With 2, `d` keeps its defaults.
  int64_t batch = 0;
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  WindowAxis d, h, w;

  // Spatial axis `index` of `rank`.
  WindowAxis& axis(int index) { return index == rank - 1 ? w : index == rank - 2 ? h : d; }
  int64_t in_plane() const { return d.in * h.in * w.in; }
  int64_t out_plane() const { return d.out * h.out * w.out; }
  int64_t taps() const { return d.kernel * h.kernel * w.kernel; }
  Shape OutputShape() const;  // Channels first.
};

enum class PaddingAlgorithm : uint8_t { kExplicit, kSame, kValid };

// The lists have one value for each spatial axis.
struct WindowAttrs {
  WindowAttrs(ir::DictionaryAttribute attrs, int spatial_rank);

  // Checks the channels-first `input` and fills in all but out_channels and each axis's `out`.
  WindowGeometry Place(const Shape& input, const Shape& kernel) const;

  int rank;
  Shape strides;
  Shape dilations;
  Shape pads_begin;
  Shape pads_end;
  PaddingAlgorithm padding_algorithm;
  bool channels_last;
};

// Reads a list of `count` sizes, each at least `least`. One value stands for all, and an absent or
// empty list for `least`.
Shape ReadSizes(ir::DictionaryAttribute attrs, std::string_view name, int count, int64_t least);

// A run of output rows, counted over depth and height together.
struct Rows {
  int64_t first;
  int64_t count;
};

// Writes, for each of `channels` planes and each tap, the values that the windows of `rows` see
// there: a matrix of channels * taps by rows.count * w.out. Padding reads as zero.
template <typename T>
void GatherColumns(const WindowGeometry& geometry, const T* planes, int64_t channels, Rows rows,
                   T* columns);
// The reverse: adds such a matrix to the planes.
template <typename T>
void ScatterColumns(const WindowGeometry& geometry, const T* columns, int64_t channels, Rows rows,
                    T* planes);

}  // namespace oarlock::ops
