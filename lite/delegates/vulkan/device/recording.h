#pragma once

#include "lite/delegates/vulkan/device/command_list.h"
#include "lite/delegates/vulkan/device/pipelines.h"
#include "lite/delegates/vulkan/device/weight_store.h"

namespace oarlock::vulkan {

// One session's commands and memory for one partition. A run copies the staged inputs into the
// arena, dispatches the shaders and copies the outputs back, all in one submission. The buffers
// grow to what the largest program has needed. The pipelines must outlive it.
class Recording {
 public:
  explicit Recording(const Pipelines& pipelines);

  // The inputs lie one after another, each at an Aligned() offset. Growing forgets the commands.
  std::byte* StageInputs(int64_t size);
  // The outputs lie in the same way.
  const std::byte* outputs() const { return outputs_.data(); }

  // Timed dispatches run one at a time, so that each can be given its own time.
  void Record(Program program, WeightStore& weights, int64_t max_arena_bytes, bool is_timed);
  bool IsRecorded(bool is_timed) const { return is_recorded_ && is_timed == is_timed_; }
  void Forget() { is_recorded_ = false; }
  void Run() { commands_.Run(); }

  std::span<const Dispatch> dispatches() const { return program_.dispatches; }
  // Of each dispatch in the last timed run. All are 0 if the device has no clock.
  std::vector<double> Milliseconds() const;

 private:
  void FillTables();
  std::vector<VkDescriptorSet> Bind(WeightStore& weights);
  bool HasTimestamps() const;
  void RecordDispatches(std::span<const VkDescriptorSet> sets);
  void Stamp(uint32_t index);
  void LogSummary(int64_t arena_bytes) const;

  const Pipelines& pipelines_;
  Device& device_;
  DeviceBuffer inputs_;
  DeviceBuffer tables_;  // They follow the parameters of the dispatches.
  DeviceBuffer outputs_;
  DeviceBuffer arena_;
  Owned<VkDescriptorPool, &Api::DestroyDescriptorPool> descriptors_;
  Owned<VkQueryPool, &Api::DestroyQueryPool> timestamps_;
  CommandList commands_;
  Program program_;
  bool is_recorded_ = false;
  bool is_timed_ = false;
};

}  // namespace oarlock::vulkan
