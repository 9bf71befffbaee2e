// What crosses from Python's class Pictures.
#pragma once

#include <nanobind/stl/array.h>

#include "oarlock/pictures.h"
#include "python/src/values.h"

namespace oarlock::python {

// The memory, the width, the height, the stride and the place.
using PictureInput = std::tuple<FlatInput, int64_t, int64_t, int64_t, std::array<int64_t, 4>>;
using ChannelValues = std::array<double, 4>;
// The members of Preprocessing.
using PreprocessingInput =
    std::tuple<int64_t, int64_t, int32_t, ChannelValues, ChannelValues, ChannelValues>;
// With the pictures' format, and whether they have the full range.
using PicturesInput = std::tuple<std::vector<PictureInput>, int32_t, bool, PreprocessingInput>;

// It borrows the input's memory, and needs no GIL.
struct Pictures {
  explicit Pictures(const PicturesInput& input);

  std::vector<PictureView> views;
  Preprocessing how;
};

void BindPictures(nb::module_& module);

}  // namespace oarlock::python
