#include "tests/support/layers.h"

#include <array>
#include <cmath>

namespace oarlock::testing {

int SomeChannels(Net& net) {
  constexpr std::array kCounts = {1,  2,  3,  4,  5,  7,  8,  9,  12, 13, 15, 16,
                                  17, 23, 24, 25, 31, 32, 33, 47, 48, 49, 65};
  return kCounts[net.Pick(0, kCounts.size() - 1)];
}

ir::ValueId Conv(Net& net, ir::ValueId x, const ConvSpec& spec) {
  const Shape shape{spec.out, spec.in / spec.groups, spec.kernel, spec.kernel};
  const float bound = std::sqrt(3.0F / static_cast<float>(shape.Product(1, 4)));
  return net.Op("conv2d",
                {{"Input", x},
                 {"Filter", net.Weights(shape, -bound, bound)},
                 {"Bias", net.Weights({spec.out})}},
                {{"groups", net.c.Int(spec.groups)},
                 {"strides", net.c.Ints({spec.stride, spec.stride})},
                 {"paddings", net.c.Ints({spec.kernel / 2, spec.kernel / 2})}});
}

ir::ValueId SomeActivation(Net& net, ir::ValueId x) {
  constexpr std::array kTypes = {"relu",    "relu6", "hard_swish", "hard_sigmoid", "leaky_relu",
                                 "sigmoid", "swish", "tanh",       "gelu",         "mish",
                                 "abs",     "scale", "scale"};
  for (int count = net.Pick(0, 3); count > 0; --count) {
    x = net.Op(kTypes[net.Pick(0, kTypes.size() - 1)], {{"X", x}},
               {{"scale", net.c.Float(net.Pick(0, 3) == 0 ? -1.5 : 3)},
                {"bias", net.c.Float(0.25)},
                {"approximate", net.c.Bool(net.Pick(0, 1) == 0)}});
  }
  return x;
}

ir::ValueId AsImage(Net& net, ir::ValueId x, int64_t channels) {
  const ir::ValueId ones = Values(net, {channels, 1, 1, 1}, std::vector<float>(channels, 1));
  return net.Op("conv2d", {{"Input", x}, {"Filter", ones}}, {{"groups", net.c.Int(channels)}});
}

ir::ValueId Transpose(Net& net, ir::ValueId x, const Shape& order) {
  return net.Op("transpose2", {{"X", x}}, {{"axis", net.c.Ints(order.dims())}});
}

ir::ValueId Reshape(Net& net, ir::ValueId x, const Shape& shape) {
  return net.Op("reshape2", {{"X", x}}, {{"shape", net.c.Ints(shape.dims())}});
}

ir::ValueId Values(Net& net, const Shape& shape, const std::vector<float>& values) {
  return net.graph.AddValue("values", Constant::Of(shape, values));
}

}  // namespace oarlock::testing
