#include "oarlock/devices.h"

#include <fmt/core.h>

#include <algorithm>

#include "lite/api/compat/paddle_lite/placement.h"
#include "oarlock/c_devices.h"
#include "paddle_api.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

namespace lite = paddle::lite_api;
using lite::Place;

const Device kSoftware{.is_usable = true, .is_software = true};
const Device kUnusable{};
const Device kIntegrated{.is_usable = true};
const Device kDiscrete{.is_usable = true, .is_default = true};
const Place kOpenCl{TARGET(kOpenCL), PRECISION(kFP16), DATALAYOUT(kImageDefault)};

// The parameters as "name=value " each.
std::string Choice(const std::vector<Place>& places, const std::vector<Device>& devices,
                   const lite::OpenClSettings& settings = {}) {
  const DelegateParams params = lite::DelegatesFor(places, settings, [&] { return devices; });
  std::string text;
  for (const DelegateParams::Entry& entry : params.entries()) {
    std::visit([&](const auto& value) { text += fmt::format("{}={} ", entry.name, value); },
               entry.value);
  }
  return text;
}

TEST_CASE("Paddle-Lite: a GPU's place takes a real and usable GPU, with the best as number 0") {
  const auto target = GENERATE(TARGET(kOpenCL), TARGET(kCUDA), TARGET(kMetal));
  const auto numbered = [&](int16_t number) {
    return std::vector<Place>{TARGET(kARM), {target, PRECISION(kFloat), DATALAYOUT(kNCHW), number}};
  };
  const std::vector<Device> all = {kSoftware, kUnusable, kIntegrated, kDiscrete};
  CHECK(Choice(numbered(0), all) == "use_vulkan=true vulkan_device=3 ");
  CHECK(Choice(numbered(1), all) == "use_vulkan=true vulkan_device=2 ");
  CHECK(Choice(numbered(2), all).empty());
  CHECK(Choice(numbered(-1), all).empty());
  CHECK(Choice(numbered(0), {}).empty());
  CHECK(
      Choice(numbered(0), {kUnusable, {.is_usable = true, .is_software = true, .is_default = true}})
          .empty());
}

TEST_CASE("Paddle-Lite: an app that asks for no GPU does not look for one") {
  bool has_looked = false;
  const std::vector<Place> places = {TARGET(kARM), TARGET(kX86), TARGET(kXPU)};
  const DelegateParams params = lite::DelegatesFor(places, {lite::CL_PRECISION_FP16, "cache"}, [&] {
    has_looked = true;
    return std::vector{kDiscrete};
  });
  CHECK(params.entries().empty());
  CHECK_FALSE(has_looked);
}

TEST_CASE("Paddle-Lite: the precision and the cache are those asked of the device that is used") {
  const std::string gpu = "use_vulkan=true vulkan_device=0 ";
  const std::string narrow = "precision=float16 ";
  const Place arm_half{TARGET(kARM), PRECISION(kFP16)};
  CHECK(Choice({kOpenCl, arm_half}, {kDiscrete}) == gpu);
  CHECK(Choice({kOpenCl, arm_half}, {kSoftware}) == narrow);
  CHECK(Choice({kOpenCl}, {kDiscrete}, {lite::CL_PRECISION_AUTO}) == gpu + narrow);
  CHECK(Choice({kOpenCl}, {kDiscrete}, {lite::CL_PRECISION_FP16, "c"}) ==
        gpu + "cache_dir=c " + narrow);
  CHECK(Choice({kOpenCl}, {kSoftware}, {lite::CL_PRECISION_FP16, "c"}).empty());
  CHECK(Choice({{TARGET(kMetal), PRECISION(kFP16)}}, {kDiscrete}) == gpu + narrow);

  lite::MobileConfig config;
  config.set_opencl_precision(lite::CL_PRECISION_FP16);
  config.set_opencl_binary_path_name("c", "kernels.bin");
  const lite::OpenClSettings settings = lite::CurrentOpenClSettings();
  config.set_opencl_precision(lite::CL_PRECISION_FP32);
  config.set_opencl_binary_path_name("", "");
  CHECK(Choice({kOpenCl}, {kDiscrete}, settings) == gpu + "cache_dir=c " + narrow);
}

TEST_CASE("Paddle-Lite: a .nb file's kernels name its places") {
  const auto places_of = [](const char* kernel) {
    build::Program program = TinyProgram();
    for (build::Op& op : program.blocks[0].ops) op.attrs["__@kernel_type_attr@__"] = kernel;
    return lite::KernelPlaces(ToModel(program, ModelFormat::kNb2));
  };
  CHECK(places_of("fc/image2d/5/5/4") == std::vector<Place>{{TARGET(kOpenCL), PRECISION(kFP16)}});
  CHECK(places_of("fc/def/99/1/1").empty());
  CHECK(places_of("fc/5").empty());
}

TEST_CASE("Paddle-Lite: a software driver is no valid backend") {
  CHECK(lite::IsOpenCLBackendValid() ==
        std::ranges::any_of(ListDevices(), [](const Device& device) {
          return device.is_usable && !device.is_software;
        }));
}

TEST_CASE("Paddle-Lite: the best real GPU's name tells its family") {
  const auto type_of = [](const char* name) {
    return lite::OpenClDeviceType(
        std::vector{kIntegrated, {.name = name, .is_usable = true, .is_default = true}});
  };
  CHECK(type_of("Adreno (TM) 740") == 1);
  CHECK(type_of("Mali-G78") == 2);
  CHECK(type_of("NVIDIA H100") == 5);
  CHECK(lite::OpenClDeviceType(std::vector{kSoftware, kUnusable}) == -1);
}

TEST_CASE("C lists the same devices, and writes no more than there is room for") {
  const std::vector<Device> devices = ListDevices();
  size_t count = 99;
  REQUIRE(oarlock_list_devices(nullptr, 0, &count) == OARLOCK_STATUS_OK);
  REQUIRE(count == devices.size());
  std::vector<oarlock_device> told(count + 1, {.memory_bytes = -1});
  REQUIRE(oarlock_list_devices(told.data(), told.size(), &count) == OARLOCK_STATUS_OK);
  for (size_t index = 0; index < count; ++index) {
    CHECK(told[index].name == devices[index].name);
    CHECK(told[index].memory_bytes == devices[index].memory_bytes);
    CHECK((told[index].is_usable == 1) == devices[index].is_usable);
    CHECK((told[index].is_software == 1) == devices[index].is_software);
    CHECK((told[index].is_default == 1) == devices[index].is_default);
    CHECK((told[index].has_float16 == 1) == devices[index].has_float16);
  }
  REQUIRE(oarlock_list_devices(&told.back(), 0, &count) == OARLOCK_STATUS_OK);
  CHECK(told.back().memory_bytes == -1);
  CHECK(oarlock_list_devices(nullptr, 1, &count) == OARLOCK_STATUS_INVALID_INPUT);
  CHECK(oarlock_list_devices(nullptr, 0, nullptr) == OARLOCK_STATUS_INVALID_INPUT);
}

}  // namespace
}  // namespace oarlock::testing
