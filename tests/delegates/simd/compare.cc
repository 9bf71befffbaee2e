#include "tests/delegates/simd/compare.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <sstream>

#include "lite/delegates/simd/simd_delegate.h"
#include "model_parser/platform/threads.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

constexpr int kManyThreads = 8;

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

// While other runs take all the cores, one thread does every task, and never starts anew at a cut.
void RequireSameWithoutWorkers(Runner& runner, const Shape& shape,
                               const std::vector<Output>& shared) {
  static const int kCores = std::max(platform::AllowedCores(), kManyThreads);
  std::deque<ThreadPool> others;
  std::deque<ThreadPool::Running> running;
  for (int i = 0; i < kCores; ++i) running.emplace_back(others.emplace_back(1));
  const auto bits = [](const Output& output) { return std::as_bytes(std::span(output.values)); };
  REQUIRE(std::ranges::equal(runner.Run(shape), shared, std::ranges::equal, bits, bits));
}

}  // namespace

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
      const std::vector<Output> actual = tuned.Run(shape);
      check(actual, expected[i++]);
      if (threads == kManyThreads) RequireSameWithoutWorkers(tuned, shape, actual);
    }
    return steps;
  };
  for (const simd::Settings& settings : choices()) {
    run(settings, {1, 1}, kManyThreads);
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
