#pragma once

#include <initializer_list>
#include <set>
#include <string>

#include "lite/delegates/vulkan/vulkan_delegate.h"
#include "tests/support/layers.h"

namespace oarlock::testing {

// Those of the best adapter, which last as long as the tests.
std::shared_ptr<const vulkan::Pipelines> TestPipelines(bool halves);

// With the delegate alone, which must take every node and may not fall back.
runtime::PlanOptions OnlyOnDevice(vulkan::Settings settings, bool optimize = false);

struct Comparison {
  double tolerance = 2e-5;
  double half_tolerance = 1e-2;  // With 0, halves are not tried.
  std::function<void(vulkan::Target&)> adjust_target;
};

// Runs the shapes in turn on the reference kernels and on the device, in both precisions, and
// checks that the results agree and that each run was a submission. `kernels` holds names of
// dispatches, separated by spaces: each must run for some shape, and one with "!" before it for
// none.
//
// Returns the dispatches for the last shape in float32, as in "conv depthwise".
std::string CompareOnDevice(const Net& net, std::string_view kernels,
                            std::initializer_list<Shape> shapes, const Comparison& comparison = {});

}  // namespace oarlock::testing
