#include "tests/support/catch.h"
#include "tests/support/graphs.h"

namespace oarlock::runtime {
namespace {

using testing::Net;
using testing::Runner;

std::string Types(const Plan& plan) {
  std::string types;
  for (const ir::Node& node : plan.graph.nodes)
    types.append(types.empty() ? "" : " ").append(node.type.value());
  return types;
}

// Checks that the passes leave `types` and keep the results.
void CheckPasses(const Net& net, const Shape& shape, const std::string& types) {
  Runner optimized(net.graph, {});
  CHECK(Types(optimized.plan) == types);
  CHECK(testing::Difference(optimized.Run(shape),
                            Runner(net.graph, {.optimize = false}).Run(shape)) < 1e-5);
}

TEST_CASE("passes drop dead nodes and identities, fold constants and merge duplicates") {
  Net net;
  net.Op("no_such_op", {{"X", net.x}});
  const ir::ValueId copy = net.Op("assign", {{"X", net.x}});
  const auto scale = [&](ir::ValueId x, double by) {
    return net.Op("scale", {{"X", x}}, {{"scale", net.c.Float(by)}});
  };
  const ir::ValueId twins =
      net.Op("elementwise_add", {{"X", scale(copy, 2)}, {"Y", scale(net.x, 2)}});
  const ir::ValueId other =
      net.Op("elementwise_add", {{"X", scale(twins, 1)}, {"Y", scale(net.x, 3)}});
  net.Op("elementwise_mul", {{"X", other}, {"Y", net.Op("exp", {{"X", net.Weights({3})}})}});
  CheckPasses(net, {1, 2, 2, 3}, "scale elementwise_add scale elementwise_add elementwise_mul");
}

TEST_CASE("batch norm and constant arithmetic fold into a convolution") {
  const std::string type = GENERATE("conv2d", "conv2d_transpose");
  Net net;
  ir::ValueId y = net.Op(type, {{"Input", net.x}, {"Filter", net.Weights({4, 2, 3, 3})}},
                         {{"groups", net.c.Int(2)}});
  y = net.Op("elementwise_sub", {{"X", net.Weights({4})}, {"Y", y}}, {{"axis", net.c.Int(1)}});
  y = net.Op("batch_norm", {{"X", y},
                            {"Scale", net.Weights({4})},
                            {"Bias", net.Weights({4})},
                            {"Mean", net.Weights({4})},
                            {"Variance", net.Weights({4}, 1, 2)}});
  y = net.Op("elementwise_div", {{"X", y}, {"Y", net.Weights({4, 1, 1}, 1, 2)}});
  // With no axis this one runs along the width, so it must stay.
  net.Op("elementwise_add", {{"X", y}, {"Y", net.Weights({4})}});
  CheckPasses(net, {2, 4, 5, type == "conv2d" ? 6 : 2}, type + " elementwise_add");
}

}  // namespace
}  // namespace oarlock::runtime
