#include "tests/delegates/simd/compare.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "lite/delegates/simd/simd_delegate.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

std::string StepsOf(const runtime::Plan& plan) {
  std::string steps;
  for (const runtime::Step& step : plan.steps) {
    const std::string_view type = step.node.type.value();
    if (!steps.empty()) steps += ' ';
    steps += step.kernel != nullptr ? std::string(type.substr(type.find('.') + 1))
                                    : fmt::format("({})", type);
  }
  return steps;
}

void RequireAllTaken(const runtime::Plan& plan) {
  for (size_t i = 0; i < plan.graph.nodes.size(); ++i) {
    const runtime::Assignment& assignment = plan.assignments[i];
    const ir::Node& node = plan.graph.nodes[i];
    const auto holds_floats = [&](ir::Operand operand) {
      return plan.graph.TypeOf(operand.value).IsFloat();
    };
    const bool has_floats = std::ranges::any_of(node.inputs, holds_floats) ||
                            std::ranges::any_of(node.outputs, holds_floats);
    if (assignment.delegate.empty() && has_floats && !node.Is("cast")) {
      FAIL(node.type.value() << " is declined: " << assignment.declined.at(0).reason);
    }
  }
}

void RequireVariants(std::string_view wanted, const std::set<std::string>& seen) {
  INFO(fmt::format("wanted {}; ran {}", wanted, fmt::join(seen, " ")));
  REQUIRE(!wanted.empty());
  std::istringstream words{std::string(wanted)};
  for (std::string word; words >> word;) {
    const bool forbidden = word.starts_with('!');
    REQUIRE(seen.contains(word.substr(forbidden ? 1 : 0)) != forbidden);
  }
}

}  // namespace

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

std::string CompareWithReference(const Net& net, std::string_view variants,
                                 std::initializer_list<Shape> shapes, double tolerance,
                                 CacheSizes caches) {
  const auto check = [&](const std::vector<Output>& actual, const std::vector<Output>& expected) {
    REQUIRE(Difference(actual, expected) <= tolerance);
  };
  return CompareWithReference(net, variants, shapes, check, caches);
}

std::string CompareWithReference(const Net& net, std::string_view variants,
                                 std::initializer_list<Shape> shapes, const CheckResults& check,
                                 CacheSizes caches) {
  return CompareWithReference(net, variants, shapes, check, caches,
                              [] { return std::vector<simd::Settings>(1); });
}

std::string CompareWithReference(const Net& net, std::string_view variants,
                                 std::initializer_list<Shape> shapes, const CheckResults& check,
                                 CacheSizes caches, const SettingsChoices& choices) {
  Runner reference(net.graph, {.optimize = false});
  std::vector<std::vector<Output>> expected;
  for (const Shape& shape : shapes) expected.push_back(reference.Run(shape));

  std::set<std::string> seen;
  const auto run = [&](const simd::Settings& base, CacheSizes sizes, int threads) {
    simd::Settings settings = base;
    settings.budgets = simd::CacheBudgets(sizes);
    settings.on_variant = [&](std::string_view variant) { seen.emplace(variant); };
    Runner tuned(net.graph,
                 {.optimize = net.optimize, .delegates = {simd::MakeSimdDelegate(settings)}},
                 threads);
    RequireAllTaken(tuned.plan);
    std::string steps = StepsOf(tuned.plan);
    for (size_t i = 0; const Shape& shape : shapes) {
      INFO(fmt::format("{} threads, L2 of {}, {}: {}", threads, sizes.l2, shape, steps));
      check(tuned.Run(shape), expected[i++]);
    }
    return steps;
  };
  for (const simd::Settings& settings : choices()) {
    run(settings, {1, 1}, 3);
    run(settings, {INT64_MAX, INT64_MAX}, 1);
  }

  struct RestoreTargets {
    ~RestoreTargets() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  std::string steps;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    INFO(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    for (const simd::Settings& settings : choices()) {
      const auto narrow = settings.floats ? settings.floats : settings.integers;
      INFO((narrow ? simd::NameOf(*narrow) : "float32"));
      seen.clear();
      for (const int threads : {1, 3}) steps = run(settings, caches, threads);
      INFO(steps);
      RequireVariants(variants, seen);
      // Integer depthwise layers and shallow products run on vectors in any case.
      if (narrow && !seen.contains("int8")) RequireVariants(simd::NameOf(*narrow), seen);
    }
  }
  return steps;
}

}  // namespace oarlock::testing
