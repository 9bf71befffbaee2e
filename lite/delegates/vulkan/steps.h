// The three steps of a partition: its upload, its run on the device, and its download.
#pragma once

#include <functional>

#include "lite/delegates/vulkan/device/pipelines.h"
#include "lite/delegates/vulkan/lowering/builder.h"
#include "lite/runtime/delegate.h"

namespace oarlock::vulkan {

struct Settings {
  std::shared_ptr<const Pipelines> pipelines;
  // These are for tests. The first sees each program before it is recorded, and may be empty. The
  // second may change what the lowering takes the device to be.
  std::function<void(const Program&)> on_program;
  std::function<void(Target&)> adjust_target;
};

// Adds the values that lie on the device to `graph`.
void AddSteps(ir::Graph& graph, const runtime::Partition& partition, const Settings& settings,
              std::vector<runtime::Step>& steps);

}  // namespace oarlock::vulkan
