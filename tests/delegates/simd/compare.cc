#include "tests/delegates/simd/compare.h"

#include <hwy/targets.h>

#include <cmath>

#include "lite/delegates/simd/simd_delegate.h"
#include "tests/support/catch.h"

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

std::string CompareWithReference(const Net& net, std::initializer_list<Shape> shapes,
                                 double tolerance) {
  Runner reference(net.graph, {.optimize = false});
  std::vector<std::vector<Output>> expected;
  for (const Shape& shape : shapes) expected.push_back(reference.Run(shape));

  struct RestoreTargets {
    ~RestoreTargets() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  std::string steps;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const int threads : {1, 3}) {
      Runner tuned(net.graph, {.optimize = false, .delegates = {simd::MakeSimdDelegate()}},
                   threads);
      steps.clear();
      for (const runtime::Step& step : tuned.plan.steps) {
        const std::string_view type = step.node.type.value();
        steps.append(steps.empty() ? "" : " ").append(type.substr(type.find('.') + 1));
      }
      for (size_t i = 0; const Shape& shape : shapes) {
        INFO(hwy::TargetName(target)
             << ", " << threads << " threads, " << ToString(shape) << ": " << steps);
        REQUIRE(Difference(tuned.Run(shape), expected[i++]) <= tolerance);
      }
    }
  }
  return steps;
}

}  // namespace oarlock::testing
