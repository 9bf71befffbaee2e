// Pieces of networks, for the tests of delegates.
#pragma once

#include "tests/support/graphs.h"

namespace oarlock::testing {

// Channel counts below, at and above the edges of vectors and panels of 4, 8 and 16 floats.
int SomeChannels(Net& net);

struct ConvSpec {
  int64_t in;
  int64_t out;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t groups = 1;
};
// With a bias, the padding that keeps the height and width, and weights that keep the values'
// scale.
ir::ValueId Conv(Net& net, ir::ValueId x, const ConvSpec& spec);
// One of the activations that the delegate fuses, or a few in a row, or none.
ir::ValueId SomeActivation(Net& net, ir::ValueId x);

// The same numbers, which the delegate then has only as an image.
ir::ValueId AsImage(Net& net, ir::ValueId x, int64_t channels);
ir::ValueId Transpose(Net& net, ir::ValueId x, const Shape& order);
ir::ValueId Reshape(Net& net, ir::ValueId x, const Shape& shape);

// A constant with exactly these values.
ir::ValueId Values(Net& net, const Shape& shape, const std::vector<float>& values);

}  // namespace oarlock::testing
