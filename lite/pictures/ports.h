// What a model's declaration of an input says about its pictures.
#pragma once

#include "lite/core/shape.h"
#include "oarlock/model_file.h"

namespace oarlock::pictures {

// Four open dimensions if it declares none.
inline Shape DeclaredShape(const Port& port) {
  return port.shape && !port.shape->empty() ? Shape(*port.shape) : Shape::Filled(4, -1);
}

inline bool IsChannelCount(int64_t dim) { return dim == 1 || dim == 3 || dim == 4; }

inline bool HasChannelsLast(const Shape& shape) {
  return shape.rank() == 4 && !IsChannelCount(shape[1]) && IsChannelCount(shape[3]);
}

}  // namespace oarlock::pictures
