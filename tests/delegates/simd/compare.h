#pragma once

#include <initializer_list>
#include <string>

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

// Runs the shapes in turn on the reference kernels and on the delegate, with every instruction set
// that this machine has and with one and three threads, and checks that the results agree. Returns
// the delegate's steps, as in "channels_last+conv channels_first".
std::string CompareWithReference(const Net& net, std::initializer_list<Shape> shapes,
                                 double tolerance = 1e-4);

}  // namespace oarlock::testing
