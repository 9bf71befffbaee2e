#include "lite/delegates/vulkan/device/adapter.h"

#include <algorithm>

#include "lite/delegates/vulkan/failure.h"
#include "lite/delegates/vulkan/shaders/params.h"
#include "model_parser/platform/fork.h"
#include "model_parser/platform/shared_library.h"

namespace oarlock::vulkan {
namespace {

// Attention's tiles need the most.
constexpr uint32_t kSharedBytes = 24 << 10;

// Calls one of Vulkan's functions that first count their items and then fill them in.
template <typename Item, typename Function, typename... Args>
std::vector<Item> Enumerate(const Item& blank, Function function, Args... args) {
  uint32_t count = 0;
  function(args..., &count, nullptr);
  std::vector<Item> items(count, blank);
  function(args..., &count, items.data());
  items.resize(count);
  return items;
}

bool Has(std::span<const VkExtensionProperties> extensions, std::string_view name) {
  return std::ranges::any_of(
      extensions, [&](const auto& extension) { return extension.extensionName == name; });
}

class Instance {
 public:
  Instance() {
    try {
      loader_ = platform::LoadVulkanLoader();
    } catch (const Error& error) {
      GiveUp("Vulkan is not installed ({})", error.what());
    }
    find_ = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
        platform::FindSymbol(loader_, "vkGetInstanceProcAddr"));
    if (find_ == nullptr) GiveUp("Vulkan's loader is damaged");
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .pEngineName = "Oarlock",
                                        .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                              .pApplicationInfo = &application};
    // Without this extension, the loader hides MoltenVK.
    const char* portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
    const auto list =
        Find<PFN_vkEnumerateInstanceExtensionProperties>("vkEnumerateInstanceExtensionProperties");
    if (Has(Enumerate(VkExtensionProperties{}, list, nullptr), portability)) {
      info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
      info.enabledExtensionCount = 1;
      info.ppEnabledExtensionNames = &portability;
    }
    Check(Find<PFN_vkCreateInstance>("vkCreateInstance")(&info, nullptr, &handle_), "start");
#define OARLOCK_FIND(name) api.name = Find<PFN_vk##name>("vk" #name);
    OARLOCK_VULKAN_FUNCTIONS(OARLOCK_FIND)
#undef OARLOCK_FIND
  }

  template <typename Function>
  Function Find(const char* name) const {
    const PFN_vkVoidFunction function = find_(handle_, name);
    if (function == nullptr) GiveUp("Vulkan's loader lacks {}", name);
    return reinterpret_cast<Function>(function);
  }

  VkInstance handle() const { return handle_; }

  Api api;

 private:
  std::shared_ptr<void> loader_;
  PFN_vkGetInstanceProcAddr find_ = nullptr;
  VkInstance handle_ = nullptr;
};

// Only two makers tell the number. For the others it is that of a middling device of their kind.
int CountUnits(const Adapter& adapter, std::span<const VkExtensionProperties> extensions) {
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCorePropertiesAMD amd{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD};
  if (Has(extensions, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) Chain(all, nvidia);
  if (Has(extensions, VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME)) Chain(all, amd);
  adapter.api.GetPhysicalDeviceProperties2(adapter.handle, &all);
  const uint32_t told = nvidia.shaderSMCount + amd.shaderEngineCount *
                                                   amd.shaderArraysPerEngineCount *
                                                   amd.computeUnitsPerShaderArray;
  if (told > 0) return static_cast<int>(told);
  if (adapter.summary.is_software) return 1;
  return adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 32 : 8;
}

#ifdef OARLOCK_COOPERATIVE_MATRICES
void FindMatrixUnits(const Instance& instance, Adapter& adapter) {
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan12Features core12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features core13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  Chain(features, core12);
  Chain(features, core13);
  Chain(features, matrices);
  adapter.api.GetPhysicalDeviceFeatures2(adapter.handle, &features);
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan13Properties subgroups{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  Chain(properties, subgroups);
  adapter.api.GetPhysicalDeviceProperties2(adapter.handle, &properties);
  // The shader's group is exactly four subgroups, so their size must be one that it can demand.
  if (!matrices.cooperativeMatrix || !core12.shaderFloat16 || !core12.vulkanMemoryModel ||
      !core13.subgroupSizeControl || !core13.computeFullSubgroups ||
      (subgroups.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0 ||
      subgroups.minSubgroupSize < 8 || 4 * subgroups.minSubgroupSize > kGroupThreads) {
    return;
  }
  adapter.subgroup_size = subgroups.minSubgroupSize;
  const auto list = instance.Find<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  const VkCooperativeMatrixPropertiesKHR blank{VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
  for (const VkCooperativeMatrixPropertiesKHR& kind : Enumerate(blank, list, adapter.handle)) {
    const std::array sizes = {kind.MSize, kind.NSize, kind.KSize};
    if (kind.AType == VK_COMPONENT_TYPE_FLOAT16_KHR && kind.BType == kind.AType &&
        kind.CType == VK_COMPONENT_TYPE_FLOAT32_KHR && kind.ResultType == kind.CType &&
        kind.scope == VK_SCOPE_SUBGROUP_KHR &&
        std::ranges::all_of(sizes, [](uint32_t size) { return size == 8 || size == 16; })) {
      adapter.matrix_sizes = std::max(adapter.matrix_sizes, sizes);
      adapter.summary.has_matrix_units = true;
    }
  }
}
#endif

// Prefers a family that does not draw, so that a long run does not stall the screen.
bool FindQueue(Adapter& adapter) {
  const auto families =
      Enumerate(VkQueueFamilyProperties{}, adapter.api.GetPhysicalDeviceQueueFamilyProperties,
                adapter.handle);
  const auto merit = [](const VkQueueFamilyProperties& family) {
    if ((family.queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) return 0;
    return (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0 ? 2 : 1;
  };
  const auto best = std::ranges::max_element(families, {}, merit);
  if (best == families.end() || merit(*best) == 0) return false;
  adapter.queue_family = static_cast<uint32_t>(best - families.begin());
  adapter.timestamp_bits = best->timestampValidBits;
  return true;
}

// Fills in the rest of an adapter that has its handle and properties, and returns what it lacks.
std::string Examine([[maybe_unused]] const Instance& instance, Adapter& adapter) {
  const Api& api = adapter.api;
  if (adapter.properties.apiVersion < VK_API_VERSION_1_1) return "it needs Vulkan 1.1";
  const auto extensions = Enumerate(VkExtensionProperties{}, api.EnumerateDeviceExtensionProperties,
                                    adapter.handle, nullptr);
  adapter.is_portability_subset = Has(extensions, "VK_KHR_portability_subset");
  adapter.units = CountUnits(adapter, extensions);

  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceMaintenance3Properties sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it in.
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  Chain(properties, sizes);
  if (adapter.properties.apiVersion >= VK_API_VERSION_1_2) Chain(properties, driver);
  api.GetPhysicalDeviceProperties2(adapter.handle, &properties);
  adapter.max_buffer_bytes =
      static_cast<int64_t>(std::min<uint64_t>(sizes.maxMemoryAllocationSize, INT64_MAX));
  if (driver.driverName[0] != 0) {
    adapter.summary.driver = fmt::format("{} {}", driver.driverName, driver.driverInfo);
  }

  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDevice16BitStorageFeatures halves{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  Chain(features, halves);
  api.GetPhysicalDeviceFeatures2(adapter.handle, &features);
  adapter.summary.has_halves = halves.storageBuffer16BitAccess != 0;

  const VkPhysicalDeviceLimits& limits = adapter.properties.limits;
  if (!FindQueue(adapter)) return "it has no queue for computing";
  if (!features.features.shaderStorageBufferArrayDynamicIndexing ||
      limits.maxPerStageDescriptorStorageBuffers <= kMostOperands) {
    return fmt::format("its shaders cannot choose among {} buffers", kMostOperands + 1);
  }
  if (limits.maxComputeWorkGroupInvocations < kGroupThreads ||
      limits.maxComputeWorkGroupSize[0] < kGroupThreads ||
      limits.maxComputeSharedMemorySize < kSharedBytes) {
    return fmt::format("its groups lack {} threads or {} bytes of shared memory", kGroupThreads,
                       kSharedBytes);
  }
#ifdef OARLOCK_COOPERATIVE_MATRICES
  if (adapter.summary.has_halves && adapter.properties.apiVersion >= VK_API_VERSION_1_3 &&
      Has(extensions, VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) {
    FindMatrixUnits(instance, adapter);
  }
#endif
  return "";
}

Adapter Describe(const Instance& instance, VkPhysicalDevice handle) {
  Adapter adapter{.api = instance.api, .handle = handle};
  adapter.api.GetPhysicalDeviceProperties(handle, &adapter.properties);
  adapter.api.GetPhysicalDeviceMemoryProperties(handle, &adapter.memory);
  AdapterSummary& summary = adapter.summary;
  summary.name = adapter.properties.deviceName;
  summary.is_software = adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  for (const VkMemoryHeap& heap :
       std::span(adapter.memory.memoryHeaps, adapter.memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0) continue;
    summary.memory_bytes = std::max(summary.memory_bytes, static_cast<int64_t>(heap.size));
  }
  summary.lack = Examine(instance, adapter);
  return adapter;
}

struct Loaded {
  Loaded() {
    for (VkPhysicalDevice handle :
         Enumerate(VkPhysicalDevice{}, instance.api.EnumeratePhysicalDevices, instance.handle())) {
      adapters.push_back(Describe(instance, handle));
    }
  }

  Instance instance;
  std::vector<Adapter> adapters;
  uint32_t generation = platform::ForkGeneration();
};

}  // namespace

const std::vector<Adapter>& Adapters() {
  const platform::ForkGuard guard;
  // It is never destroyed, since drivers do not survive being unloaded while the process exits.
  static const Loaded* const loaded = new Loaded;
  if (loaded->generation != platform::ForkGeneration()) {
    GiveUp("Vulkan cannot be used in the child of a process that has used it");
  }
  return loaded->adapters;
}

const Adapter& ChooseAdapter(int64_t index) {
  const std::vector<Adapter>& adapters = Adapters();
  if (adapters.empty()) GiveUp("Vulkan finds no device");
  if (index >= std::ssize(adapters)) {
    GiveUp("Vulkan has no device {}, only 0 to {}", index, adapters.size() - 1);
  }
  const auto merit = [](const Adapter& adapter) {
    return std::tuple(adapter.summary.lack.empty(), !adapter.summary.is_software,
                      adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
  };
  const Adapter& chosen =
      index >= 0 ? adapters[index] : *std::ranges::max_element(adapters, {}, merit);
  if (!chosen.summary.lack.empty()) {
    GiveUp("the Vulkan device {} cannot be used ({})", chosen.summary.name, chosen.summary.lack);
  }
  return chosen;
}

void Check(VkResult result, std::string_view action) {
  if (result >= VK_SUCCESS) return;
  const std::string cause = result == VK_ERROR_OUT_OF_DEVICE_MEMORY ? "the device's memory is full"
                            : result == VK_ERROR_OUT_OF_HOST_MEMORY ? "the host's memory is full"
                            : result == VK_ERROR_DEVICE_LOST        ? "the device is lost"
                            : result == VK_ERROR_INCOMPATIBLE_DRIVER
                                ? "there is no driver"
                                : fmt::format("error {}", static_cast<int>(result));
  GiveUp("Vulkan could not {} ({})", action, cause);
}

std::vector<AdapterSummary> ListAdapters() {
  std::vector<AdapterSummary> summaries;
  for (const Adapter& adapter : Adapters()) summaries.push_back(adapter.summary);
  return summaries;
}

}  // namespace oarlock::vulkan
