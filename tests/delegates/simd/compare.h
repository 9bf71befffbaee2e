#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "lite/delegates/simd/settings.h"
#include "tests/support/layers.h"

namespace oarlock::testing {

// Tests name the caches, so that they reach the same variants on every machine.
inline constexpr CacheSizes kUsualCaches{32 << 10, 512 << 10};

// Runs the shapes in turn on the reference kernels and on the delegate, and checks that the results
// agree. The delegate runs with every instruction set that this machine has, with one and three
// threads, and also with the smallest caches on eight threads and the largest on one.
//
// The delegate must take every node that has a float32 tensor, but a cast. `variants` holds words
// of Settings::on_variant, separated by spaces. With `caches`, each instruction set must run each
// of them for some shape and thread count, and must never run one that has "!" before it.
//
// Returns the steps with `caches`, as in "channels_last+conv channels_first". One that runs a
// reference kernel has brackets around it.
std::string CompareWithReference(const Net& net, std::string_view variants,
                                 std::initializer_list<Shape> shapes, double tolerance = 1e-4,
                                 CacheSizes caches = kUsualCaches);

// The same, but `check` judges the results.
using CheckResults =
    std::function<void(const std::vector<Output>& actual, const std::vector<Output>& expected)>;
std::string CompareWithReference(const Net& net, std::string_view variants,
                                 std::initializer_list<Shape> shapes, const CheckResults& check,
                                 CacheSizes caches = kUsualCaches);

// The same with each of the settings that `choices` gives for the instruction set at hand. The
// narrow arithmetic that they name must run.
using SettingsChoices = std::function<std::vector<simd::Settings>()>;
std::string CompareWithReference(const Net& net, std::string_view variants,
                                 std::initializer_list<Shape> shapes, const CheckResults& check,
                                 CacheSizes caches, const SettingsChoices& choices);

}  // namespace oarlock::testing
