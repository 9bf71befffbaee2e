#include "lite/delegates/vulkan/device/recording.h"

#include <algorithm>
#include <cstring>

#include "lite/core/log.h"
#include "lite/delegates/vulkan/failure.h"

namespace oarlock::vulkan {
namespace {

constexpr std::string_view kAction = "record commands";
const int64_t kParamsBytes = Aligned(sizeof(Params));

int64_t StagedBytes(const Transfer& transfer) { return transfer.count * int64_t{sizeof(float)}; }

void RequireWithinLimits(const Program& program, const VkPhysicalDeviceLimits& limits) {
  for (const Memory& memory : program.memories) {
    if (Aligned(memory.bytes()) <= limits.maxStorageBufferRange) continue;
    GiveUp("a tensor of {} bytes is above the Vulkan device's limit of {}", memory.bytes(),
           limits.maxStorageBufferRange);
  }
  const auto most =
      uint64_t{limits.maxComputeWorkGroupCount[0]} * limits.maxComputeWorkGroupCount[1];
  for (const Dispatch& dispatch : program.dispatches) {
    const int groups = dispatch.params.common.group_count;
    if (std::cmp_less_equal(groups, most)) continue;
    GiveUp("{} groups of threads are above the Vulkan device's limit of {}", groups, most);
  }
}

}  // namespace

Recording::Recording(const Pipelines& pipelines)
    : pipelines_(pipelines),
      device_(pipelines.device()),
      inputs_(device_, DeviceBuffer::kStaging),
      tables_(device_, DeviceBuffer::kStaging),
      outputs_(device_, DeviceBuffer::kStaging),
      arena_(device_, DeviceBuffer::kLocal),
      commands_(device_) {}

std::byte* Recording::StageInputs(int64_t size) {
  if (size > inputs_.capacity()) Forget();
  inputs_.Reserve(size);
  return inputs_.data();
}

void Recording::Record(Program program, WeightStore& weights, int64_t max_arena_bytes,
                       bool is_timed) {
  Forget();
  program_ = std::move(program);
  is_timed_ = is_timed;
  RequireWithinLimits(program_, device_.adapter().properties.limits);
  // The arena starts with the parameters, which go up together with the tables.
  const int64_t params_bytes = std::ssize(program_.dispatches) * kParamsBytes;
  const ArenaLayout layout = Schedule(program_, params_bytes, kOffsetAlignment);
  if (layout.size > max_arena_bytes) {
    GiveUp("the Vulkan device would need {} bytes, and max_arena_bytes is {}", layout.size,
           max_arena_bytes);
  }
  int64_t output_bytes = 0;
  for (const Transfer& output : program_.outputs) output_bytes += Aligned(StagedBytes(output));
  arena_.Reserve(layout.size);
  tables_.Reserve(layout.tables_end);
  outputs_.Reserve(output_bytes);
  FillTables();
  const std::vector<VkDescriptorSet> sets = Bind(weights);

  const auto for_each = [&](std::span<const Transfer> transfers, const auto& copy) {
    for (int64_t staged = 0; const Transfer& transfer : transfers) {
      if (transfer.count == 0) continue;
      copy(staged,
           program_.memories[transfer.memory].offset + transfer.first * int64_t{sizeof(float)},
           StagedBytes(transfer));
      staged += Aligned(StagedBytes(transfer));
    }
  };
  commands_.Begin();
  commands_.Copy(tables_.handle(), 0, arena_.handle(), 0, layout.tables_end);
  for_each(program_.inputs, [&](int64_t staged, int64_t in_arena, int64_t size) {
    commands_.Copy(inputs_.handle(), staged, arena_.handle(), in_arena, size);
  });
  commands_.AfterUploads();
  RecordDispatches(sets);
  commands_.BeforeDownloads();
  for_each(program_.outputs, [&](int64_t staged, int64_t in_arena, int64_t size) {
    commands_.Copy(arena_.handle(), in_arena, outputs_.handle(), staged, size);
  });
  commands_.AfterDownloads();
  commands_.End();
  is_recorded_ = true;
  LogSummary(layout.size);
}

void Recording::FillTables() {
  for (int64_t index = 0; const Dispatch& dispatch : program_.dispatches) {
    std::memcpy(tables_.data() + index++ * kParamsBytes, &dispatch.params, sizeof(Params));
  }
  for (const Memory& memory : program_.memories) {
    if (memory.role != Memory::kTable) continue;
    std::memcpy(tables_.data() + memory.offset, memory.make().data(), memory.bytes());
  }
}

std::vector<VkDescriptorSet> Recording::Bind(WeightStore& weights) {
  const Api& api = device_.api();
  const auto count = static_cast<uint32_t>(program_.dispatches.size());
  if (count == 0) return {};
  const auto in_arena = [&](int64_t offset, int64_t size) {
    return VkDescriptorBufferInfo{arena_.handle(), static_cast<VkDeviceSize>(offset),
                                  static_cast<VkDeviceSize>(Aligned(size))};
  };
  std::vector<VkDescriptorBufferInfo> places = weights.Find(program_.memories);
  for (size_t index = 0; const Memory& memory : program_.memories) {
    if (memory.role != Memory::kWeights) places[index] = in_arena(memory.offset, memory.bytes());
    ++index;
  }

  const std::array<VkDescriptorPoolSize, 2> sizes = {
      {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, count},
       {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count * (kMostOperands + 1)}}};
  const VkDescriptorPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = count,
                                        .poolSizeCount = sizes.size(),
                                        .pPoolSizes = sizes.data()};
  descriptors_ = {device_, api.CreateDescriptorPool, pool, kAction};
  const std::vector<VkDescriptorSetLayout> layouts(count, pipelines_.set_layout());
  const VkDescriptorSetAllocateInfo allocation{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               nullptr, descriptors_.get(), count, layouts.data()};
  std::vector<VkDescriptorSet> sets(count);
  Check(api.AllocateDescriptorSets(device_.handle(), &allocation, sets.data()), kAction);

  for (uint32_t index = 0; index < count; ++index) {
    const Dispatch& dispatch = program_.dispatches[index];
    const VkDescriptorBufferInfo params = in_arena(index * kParamsBytes, kParamsBytes);
    // Each must name a buffer, even if the shader does not read it.
    std::array<VkDescriptorBufferInfo, kMostOperands> operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      operands[i] = places[dispatch.operands[i < dispatch.operands.size() ? i : 0]];
    }
    const auto write = [&](uint32_t binding, std::span<const VkDescriptorBufferInfo> buffers) {
      return VkWriteDescriptorSet{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = sets[index],
                                  .dstBinding = binding,
                                  .descriptorCount = static_cast<uint32_t>(buffers.size()),
                                  .descriptorType = sizes[binding == kParamsBinding ? 0 : 1].type,
                                  .pBufferInfo = buffers.data()};
    };
    const std::array writes = {write(kParamsBinding, {&params, 1}),
                               write(kResultBinding, {&places[dispatch.result], 1}),
                               write(kOperandsBinding, operands)};
    api.UpdateDescriptorSets(device_.handle(), writes.size(), writes.data(), 0, nullptr);
  }
  return sets;
}

bool Recording::HasTimestamps() const { return is_timed_ && device_.adapter().timestamp_bits > 0; }

void Recording::Stamp(uint32_t index) {
  if (!HasTimestamps()) return;
  device_.api().CmdWriteTimestamp(commands_.handle(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                  timestamps_.get(), index);
}

void Recording::RecordDispatches(std::span<const VkDescriptorSet> sets) {
  const Api& api = device_.api();
  VkCommandBuffer commands = commands_.handle();
  if (HasTimestamps()) {
    const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = static_cast<uint32_t>(sets.size() + 1)};
    timestamps_ = {device_, api.CreateQueryPool, info, kAction};
    api.CmdResetQueryPool(commands, timestamps_.get(), 0, info.queryCount);
  }
  Stamp(0);
  const uint32_t most_across = device_.adapter().properties.limits.maxComputeWorkGroupCount[0];
  const Dispatch* previous = nullptr;
  for (uint32_t index = 0; const Dispatch& dispatch : program_.dispatches) {
    if (previous != nullptr && (is_timed_ || previous->level != dispatch.level)) {
      commands_.BetweenDispatches();
    }
    if (previous == nullptr || previous->pipeline != dispatch.pipeline) {
      api.CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                          pipelines_.at(dispatch.pipeline));
    }
    api.CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.layout(), 0, 1,
                              &sets[index], 0, nullptr);
    const auto groups = static_cast<uint32_t>(dispatch.params.common.group_count);
    const uint32_t down = (groups - 1) / most_across + 1;
    api.CmdDispatch(commands, (groups - 1) / down + 1, down, 1);
    Stamp(++index);
    previous = &dispatch;
  }
}

std::vector<double> Recording::Milliseconds() const {
  std::vector<double> times(program_.dispatches.size());
  if (!HasTimestamps()) return times;
  std::vector<uint64_t> ticks(times.size() + 1);
  Check(device_.api().GetQueryPoolResults(
            device_.handle(), timestamps_.get(), 0, static_cast<uint32_t>(ticks.size()),
            std::span(ticks).size_bytes(), ticks.data(), sizeof(uint64_t),
            VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "read its clock");
  const Adapter& adapter = device_.adapter();
  const uint64_t mask = UINT64_MAX >> (64 - adapter.timestamp_bits);
  for (size_t i = 0; i < times.size(); ++i) {
    times[i] = static_cast<double>((ticks[i + 1] - ticks[i]) & mask) *
               adapter.properties.limits.timestampPeriod / 1e6;
  }
  return times;
}

void Recording::LogSummary(int64_t arena_bytes) const {
  const int levels = program_.dispatches.empty() ? 0 : program_.dispatches.back().level;
  Log(LogLevel::kInfo,
      fmt::format("vulkan records {} dispatches in {} levels, with an arena of {} bytes",
                  program_.dispatches.size(), levels, arena_bytes));
}

}  // namespace oarlock::vulkan
