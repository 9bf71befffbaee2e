// Devices that are too small, or that fail. Each is the real one with made-up limits or functions.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "lite/core/log.h"
#include "lite/delegates/vulkan/device/command_list.h"
#include "lite/delegates/vulkan/device/device_buffer.h"
#include "model_parser/base/text.h"
#include "tests/delegates/vulkan/compare.h"
#include "tests/support/catch.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

using vulkan::Adapter;

const Shape kSmall = {1, 3, 4, 4};
const Shape kLarge = {1, 3, 40, 40};

ir::Graph TwoLayers() {
  Net net;
  Conv(net, Conv(net, net.x, {3, 8, 3}), {8, 8, 3, 1, 8});
  return net.graph;
}

bool IsRight(Runner& runner, const Shape& shape) {
  return Difference(runner.Run(shape), Runner(TwoLayers(), {}).Run(shape)) < 1e-5;
}

// What the library logs as warnings during `work`.
std::string WarningsOf(const std::function<void()>& work) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::tmpfile(), std::fclose);
  const int saved = dup(STDERR_FILENO);
  dup2(fileno(file.get()), STDERR_FILENO);
  SetLogLevel(LogLevel::kWarning);
  work();
  SetLogLevel(LogLevel::kOff);
  dup2(saved, STDERR_FILENO);
  close(saved);
  std::string text(4096, '\0');
  text.resize(pread(fileno(file.get()), text.data(), text.size(), 0));
  return text;
}

// While this is not VK_SUCCESS, the made-up functions return it.
VkResult fault = VK_SUCCESS;

VkResult FaultyAllocate(VkDevice device, const VkMemoryAllocateInfo* info,
                        const VkAllocationCallbacks* callbacks, VkDeviceMemory* memory) {
  if (fault != VK_SUCCESS && info->allocationSize > 20000) return fault;
  return vulkan::ChooseAdapter(-1).api.AllocateMemory(device, info, callbacks, memory);
}

VkResult FaultySubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* submissions,
                      VkFence fence) {
  if (fault != VK_SUCCESS) return fault;
  return vulkan::ChooseAdapter(-1).api.QueueSubmit(queue, count, submissions, fence);
}

struct Trouble {
  std::string_view says;
  void (*change)(Adapter&);
  VkResult fault = VK_SUCCESS;
};

TEST_CASE("a device that cannot do a run gives the CPU's result and one warning") {
  const Trouble trouble = GENERATE(
      Trouble{"a tensor of 19200 bytes is above the Vulkan device's limit of 4096",
              [](Adapter& adapter) { adapter.properties.limits.maxStorageBufferRange = 4096; }},
      Trouble{"is above the Vulkan device's limit of 30000",
              [](Adapter& adapter) { adapter.max_buffer_bytes = 30000; }},
      Trouble{"groups of threads are above the Vulkan device's limit of 4",
              [](Adapter& adapter) {
                std::ranges::fill(adapter.properties.limits.maxComputeWorkGroupCount, 2);
              }},
      Trouble{"the device's memory is full",
              [](Adapter& adapter) {
                for (VkMemoryHeap& heap : adapter.memory.memoryHeaps) heap.size = 70000;
              }},
      Trouble{"the device's memory is full",
              [](Adapter& adapter) { adapter.api.AllocateMemory = FaultyAllocate; },
              VK_ERROR_OUT_OF_DEVICE_MEMORY},
      Trouble{"device is lost", [](Adapter& adapter) { adapter.api.QueueSubmit = FaultySubmit; },
              VK_ERROR_DEVICE_LOST});
  CAPTURE(trouble.says);
  Adapter adapter = vulkan::ChooseAdapter(-1);
  trouble.change(adapter);
  const auto device = std::make_shared<vulkan::Device>(adapter);
  runtime::PlanOptions options =
      OnlyOnDevice({std::make_shared<vulkan::Pipelines>(device, false, nullptr)});
  Runner strict(TwoLayers(), options);
  options.partitioning = {};
  Runner runner(TwoLayers(), options);
  fault = VK_SUCCESS;
  REQUIRE(WarningsOf([&] { REQUIRE(IsRight(runner, kSmall)); }) == "");

  fault = trouble.fault;
  CHECK_ERROR(strict.Run(kLarge), kUnsupported, std::string(trouble.says));
  bool are_right = true;
  const std::string warnings = WarningsOf([&] {
    for (const Shape& shape : {kLarge, kLarge, Shape{1, 3, 41, 40}})
      are_right &= IsRight(runner, shape);
  });
  CHECK(are_right);
  CHECK(std::ranges::count(warnings, '\n') == 1);
  CHECK(warnings.find(trouble.says) != std::string::npos);
  CHECK(warnings.ends_with(", so the model runs on the CPU\n"));

  // A shape that fits goes back to the device, unless that is lost.
  const int64_t before = device->submissions;
  CHECK(IsRight(runner, kSmall));
  CHECK((device->submissions > before) == (trouble.fault != VK_ERROR_DEVICE_LOST));
}

// What the last pipeline cache started from.
size_t initial_bytes = 0;

VkResult WatchedCreateCache(VkDevice device, const VkPipelineCacheCreateInfo* info,
                            const VkAllocationCallbacks* callbacks, VkPipelineCache* cache) {
  initial_bytes = info->initialDataSize;
  return vulkan::ChooseAdapter(-1).api.CreatePipelineCache(device, info, callbacks, cache);
}

TEST_CASE("the cache folder gives pipelines back only to the driver that made them") {
  const Folder folder;
  const DiskCache cache(folder.Path(), 1 << 30);
  Adapter adapter = vulkan::ChooseAdapter(-1);
  adapter.api.CreatePipelineCache = WatchedCreateCache;
  const auto starts_warm = [&] {
    const auto device = std::make_shared<vulkan::Device>(adapter);
    Runner runner(TwoLayers(),
                  OnlyOnDevice({std::make_shared<vulkan::Pipelines>(device, false, &cache)}));
    CHECK(IsRight(runner, kSmall));
    return initial_bytes > 0;
  };
  CHECK(!starts_warm());
  CHECK(starts_warm());
  ++adapter.properties.driverVersion;
  CHECK(!starts_warm());
}

TEST_CASE("a dispatch folds its groups to fit the device") {
  Adapter adapter = vulkan::ChooseAdapter(-1);
  adapter.properties.limits.maxComputeWorkGroupCount[0] = 3;
  const auto device = std::make_shared<vulkan::Device>(adapter);
  Runner runner(TwoLayers(),
                OnlyOnDevice({std::make_shared<vulkan::Pipelines>(device, false, nullptr)}));
  CHECK(IsRight(runner, kLarge));
}

TEST_CASE("a device that is not there gives the CPU's result and one warning", "[quick]") {
  DelegateParams params = DelegateParams().Set("use_vulkan", true).Set("vulkan_device", 99);
  bool is_right = false;
  const std::string warnings = WarningsOf([&] {
    Runner runner(TwoLayers(), OptionsFor(params));
    is_right = IsRight(runner, kSmall);
  });
  CHECK(is_right);
  CHECK(warnings.starts_with("oarlock: warning: Vulkan has no device 99"));
  CHECK(std::ranges::count(warnings, '\n') == 1);
  CHECK_ERROR(OptionsFor(params.Set("require_full_delegation", true)), kUnsupported,
              "no device 99");
  CHECK_ERROR(OptionsFor(params.Set("vulkan_device", -2)), kInvalidInput, "at least -1");
}

TEST_CASE("the child of a fork runs its parent's session on the CPU", "[quick]") {
  runtime::PlanOptions options = OnlyOnDevice({TestPipelines(false)});
  options.partitioning = {};
  auto runner = std::make_unique<Runner>(TwoLayers(), options);
  REQUIRE(IsRight(*runner, kSmall));
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    Runner fresh(TwoLayers(), OptionsFor(DelegateParams().Set("use_vulkan", true)));
    const bool are_right = IsRight(*runner, kSmall) && IsRight(fresh, kSmall);
    runner.reset();
    _exit(are_right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(IsRight(*runner, kSmall));
}

// check_vulkan.sh runs it to see that the validation layers do speak when they should.
TEST_CASE("two copies race", "[.][hazard]") {
  vulkan::Device device(vulkan::ChooseAdapter(-1));
  vulkan::DeviceBuffer buffer(device, vulkan::DeviceBuffer::kLocal);
  buffer.Reserve(1024);
  vulkan::CommandList commands(device);
  commands.Begin();
  commands.Copy(buffer.handle(), 0, buffer.handle(), 256, 256);
  commands.Copy(buffer.handle(), 256, buffer.handle(), 512, 256);
  commands.End();
  CHECK(device.submissions == 0);
}

}  // namespace
}  // namespace oarlock::testing
