// The vector loops, which take a picture's rows all the way to the input while they are in L1.
#pragma once

#include <array>
#include <cstdint>

#include "lite/pictures/source.h"

namespace oarlock::pictures {

// One image of a batch.
struct Target {
  // Of an element, from `elements`.
  int64_t IndexOf(int64_t x, int64_t y, int channel) const {
    return channels_last ? (y * width + x) * channels + channel
                         : (channel * height + y) * width + x;
  }

  void* elements = nullptr;
  bool holds_bytes = false;  // Otherwise floats, each (level - offset) * factor.
  bool channels_last = false;
  bool blue_first = false;
  int channels = 0;
  int64_t width = 0;
  int64_t height = 0;
  std::array<float, 4> offset{};
  std::array<float, 4> factor{};
};

struct Range {
  int64_t begin;
  int64_t end;
};

// Writes some rows and columns of `target`, which must lie within `place`.
void Draw(const Source& source, const PictureView::Place& place, const Target& target, Range rows,
          Range columns);

}  // namespace oarlock::pictures
