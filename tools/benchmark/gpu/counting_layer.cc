// A Vulkan layer that counts what any engine submits. For each submitted command buffer it adds a
// line to the file that OARLOCK_COUNTS names: its dispatches, its barriers, and the bytes that it
// moves. It serves one instance and one device at a time.
#include <vulkan/vk_layer.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

namespace {

// The distinct stretches of storage buffers that a dispatch can reach: buffer, offset and size.
using Ranges = std::set<std::tuple<VkBuffer, VkDeviceSize, VkDeviceSize>>;

struct Commands {
  int dispatches = 0;
  int barriers = 0;
  VkDeviceSize bytes = 0;
  bool is_behind_barrier = false;  // Several barriers in a row cost one wait, and count once.
  Ranges bound;
};

struct State {
  std::mutex mutex;
  PFN_vkGetInstanceProcAddr next_for_instance = nullptr;
  PFN_vkGetDeviceProcAddr next_for_device = nullptr;
  VkDevice device = nullptr;
  std::map<VkCommandBuffer, Commands> commands;
  std::map<VkDescriptorSet, Ranges> sets;
  std::map<VkDescriptorUpdateTemplate, std::vector<VkDescriptorUpdateTemplateEntry>> templates;
};

// Never destroyed, since engines call Vulkan while the process exits.
State& state = *new State;

#define NEXT(name) reinterpret_cast<PFN_##name>(state.next_for_device(state.device, #name))

void Add(Ranges& ranges, const VkDescriptorBufferInfo& info) {
  if (info.range == VK_WHOLE_SIZE) std::abort();  // The layer does not follow buffers' sizes.
  ranges.emplace(info.buffer, info.offset, info.range);
}

Ranges RangesOf(VkDescriptorUpdateTemplate form, const void* data) {
  Ranges ranges;
  for (const VkDescriptorUpdateTemplateEntry& entry : state.templates.at(form)) {
    if (entry.descriptorType != VK_DESCRIPTOR_TYPE_STORAGE_BUFFER) continue;
    for (size_t i = 0; i < entry.descriptorCount; ++i) {
      VkDescriptorBufferInfo info;
      std::memcpy(&info, static_cast<const char*>(data) + entry.offset + i * entry.stride,
                  sizeof(info));
      Add(ranges, info);
    }
  }
  return ranges;
}

// The loader's record of the layers below this one, which it expects each layer to advance.
template <typename Link>
auto* TakeLink(const void* chain, VkStructureType type) {
  const auto link_at = [](const void* at) {
    return const_cast<Link*>(static_cast<const Link*>(at));
  };
  Link* link = link_at(chain);
  while (link->sType != type || link->function != VK_LAYER_LINK_INFO) link = link_at(link->pNext);
  auto* next = link->u.pLayerInfo;
  link->u.pLayerInfo = next->pNext;
  return next;
}

VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* instance) {
  state.next_for_instance = TakeLink<VkLayerInstanceCreateInfo>(
                                info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                                ->pfnNextGetInstanceProcAddr;
  const auto next = state.next_for_instance(nullptr, "vkCreateInstance");
  return reinterpret_cast<PFN_vkCreateInstance>(next)(info, allocator, instance);
}

VkResult CreateDevice(VkPhysicalDevice adapter, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkDevice* device) {
  const auto* link =
      TakeLink<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  state.next_for_device = link->pfnNextGetDeviceProcAddr;
  const auto next = link->pfnNextGetInstanceProcAddr(nullptr, "vkCreateDevice");
  const VkResult result =
      reinterpret_cast<PFN_vkCreateDevice>(next)(adapter, info, allocator, device);
  state.device = *device;
  return result;
}

VkResult CreateTemplate(VkDevice device, const VkDescriptorUpdateTemplateCreateInfo* info,
                        const VkAllocationCallbacks* allocator, VkDescriptorUpdateTemplate* form) {
  const std::scoped_lock lock(state.mutex);
  const VkResult result = NEXT(vkCreateDescriptorUpdateTemplateKHR)(device, info, allocator, form);
  const std::span entries(info->pDescriptorUpdateEntries, info->descriptorUpdateEntryCount);
  state.templates[*form].assign(entries.begin(), entries.end());
  return result;
}

void UpdateSets(VkDevice device, uint32_t count, const VkWriteDescriptorSet* writes,
                uint32_t copy_count, const VkCopyDescriptorSet* copies) {
  const std::scoped_lock lock(state.mutex);
  for (const auto& write : std::span(writes, count)) state.sets.erase(write.dstSet);
  for (const auto& write : std::span(writes, count)) {
    if (write.descriptorType != VK_DESCRIPTOR_TYPE_STORAGE_BUFFER) continue;
    for (const auto& info : std::span(write.pBufferInfo, write.descriptorCount)) {
      Add(state.sets[write.dstSet], info);
    }
  }
  NEXT(vkUpdateDescriptorSets)(device, count, writes, copy_count, copies);
}

void UpdateSetWithTemplate(VkDevice device, VkDescriptorSet set, VkDescriptorUpdateTemplate form,
                           const void* data) {
  const std::scoped_lock lock(state.mutex);
  state.sets[set] = RangesOf(form, data);
  NEXT(vkUpdateDescriptorSetWithTemplateKHR)(device, set, form, data);
}

VkResult Begin(VkCommandBuffer buffer, const VkCommandBufferBeginInfo* info) {
  const std::scoped_lock lock(state.mutex);
  state.commands[buffer] = {};
  return NEXT(vkBeginCommandBuffer)(buffer, info);
}

void BindSets(VkCommandBuffer buffer, VkPipelineBindPoint point, VkPipelineLayout layout,
              uint32_t first, uint32_t count, const VkDescriptorSet* sets, uint32_t offset_count,
              const uint32_t* offsets) {
  const std::scoped_lock lock(state.mutex);
  state.commands[buffer].bound = state.sets.at(sets[0]);
  NEXT(vkCmdBindDescriptorSets)(buffer, point, layout, first, count, sets, offset_count, offsets);
}

void PushSet(VkCommandBuffer buffer, VkDescriptorUpdateTemplate form, VkPipelineLayout layout,
             uint32_t set, const void* data) {
  const std::scoped_lock lock(state.mutex);
  state.commands[buffer].bound = RangesOf(form, data);
  NEXT(vkCmdPushDescriptorSetWithTemplateKHR)(buffer, form, layout, set, data);
}

void Dispatch(VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z) {
  const std::scoped_lock lock(state.mutex);
  Commands& commands = state.commands[buffer];
  ++commands.dispatches;
  commands.is_behind_barrier = false;
  for (const auto& range : commands.bound) commands.bytes += std::get<2>(range);
  NEXT(vkCmdDispatch)(buffer, x, y, z);
}

void Copy(VkCommandBuffer buffer, VkBuffer from, VkBuffer to, uint32_t count,
          const VkBufferCopy* regions) {
  const std::scoped_lock lock(state.mutex);
  Commands& commands = state.commands[buffer];
  commands.is_behind_barrier = false;
  for (const VkBufferCopy& region : std::span(regions, count)) commands.bytes += 2 * region.size;
  NEXT(vkCmdCopyBuffer)(buffer, from, to, count, regions);
}

void Barrier(VkCommandBuffer buffer, VkPipelineStageFlags before, VkPipelineStageFlags after,
             VkDependencyFlags flags, uint32_t memory_count, const VkMemoryBarrier* memories,
             uint32_t buffer_count, const VkBufferMemoryBarrier* buffers, uint32_t image_count,
             const VkImageMemoryBarrier* images) {
  const std::scoped_lock lock(state.mutex);
  Commands& commands = state.commands[buffer];
  if (!commands.is_behind_barrier) ++commands.barriers;
  commands.is_behind_barrier = true;
  const auto next = NEXT(vkCmdPipelineBarrier);
  next(buffer, before, after, flags, memory_count, memories, buffer_count, buffers, image_count,
       images);
}

VkResult Submit(VkQueue queue, uint32_t count, const VkSubmitInfo* submissions, VkFence fence) {
  const std::scoped_lock lock(state.mutex);
  std::ofstream log(std::getenv("OARLOCK_COUNTS"), std::ios::app);
  for (const VkSubmitInfo& info : std::span(submissions, count)) {
    for (VkCommandBuffer buffer : std::span(info.pCommandBuffers, info.commandBufferCount)) {
      const Commands& commands = state.commands.at(buffer);
      log << commands.dispatches << ' ' << commands.barriers << ' ' << commands.bytes << '\n';
    }
  }
  return NEXT(vkQueueSubmit)(queue, count, submissions, fence);
}

template <typename Function>
PFN_vkVoidFunction Erased(Function* function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

}  // namespace

extern "C" PFN_vkVoidFunction CountingForDevice(VkDevice device, const char* text) {
  const std::map<std::string_view, PFN_vkVoidFunction> own = {
      {"vkGetDeviceProcAddr", Erased(CountingForDevice)},
      {"vkCreateDescriptorUpdateTemplateKHR", Erased(CreateTemplate)},
      {"vkUpdateDescriptorSets", Erased(UpdateSets)},
      {"vkUpdateDescriptorSetWithTemplateKHR", Erased(UpdateSetWithTemplate)},
      {"vkBeginCommandBuffer", Erased(Begin)},
      {"vkCmdBindDescriptorSets", Erased(BindSets)},
      {"vkCmdPushDescriptorSetWithTemplateKHR", Erased(PushSet)},
      {"vkCmdDispatch", Erased(Dispatch)},
      {"vkCmdCopyBuffer", Erased(Copy)},
      {"vkCmdPipelineBarrier", Erased(Barrier)},
      {"vkQueueSubmit", Erased(Submit)}};
  const PFN_vkVoidFunction next = state.next_for_device(device, text);
  return next != nullptr && own.contains(text) ? own.at(text) : next;
}

extern "C" PFN_vkVoidFunction CountingForInstance(VkInstance instance, const char* text) {
  const std::string_view name = text;
  if (name == "vkGetInstanceProcAddr") return Erased(CountingForInstance);
  if (name == "vkCreateInstance") return Erased(CreateInstance);
  if (name == "vkCreateDevice") return Erased(CreateDevice);
  return state.next_for_instance != nullptr ? state.next_for_instance(instance, text) : nullptr;
}
