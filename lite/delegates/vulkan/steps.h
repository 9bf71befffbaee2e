// The three steps of a partition: its upload, its run on the device, and its download.
#pragma once

#include <functional>

#include "lite/delegates/vulkan/device/pipelines.h"
#include "lite/delegates/vulkan/lowering/program.h"
#include "lite/runtime/delegate.h"

namespace oarlock::vulkan {

struct Settings {
  std::shared_ptr<const Pipelines> pipelines;
  // For tests. It sees each program before it is recorded, and may be empty.
  std::function<void(const Program&)> on_program;
};

// Adds the values that lie on the device to `graph`.
void AddSteps(ir::Graph& graph, const runtime::Partition& partition, const Settings& settings,
              std::vector<runtime::Step>& steps);

}  // namespace oarlock::vulkan
