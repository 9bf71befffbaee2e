#include <algorithm>
#include <sstream>

#include "oarlock/devices.h"
#include "tests/cli/checks.h"
#include "tools/cli/print/device_report.h"

namespace oarlock::cli::test {
namespace {

std::string TextOf(const delegates::DeviceSurvey& survey) {
  std::ostringstream out;
  PrintDevices(survey, {.out = out, .err = out});
  return out.str();
}

Result JsonOf(const delegates::DeviceSurvey& survey) {
  return {.status = 0, .out = DevicesToJson(survey).Dump()};
}

TEST_CASE("The list of devices marks the default, a software driver and what cannot be used") {
  const delegates::DeviceSurvey survey{
      .adapters = {{.name = "Old\x1b[2J{}\xff", .lack = "it needs Vulkan 1.1"},
                   {.name = "Fast",
                    .driver = "maker 1.0",
                    .memory_bytes = int64_t{8} << 30,
                    .has_halves = true,
                    .has_matrix_units = true},
                   {.name = "Soft", .is_software = true}},
      .chosen = 1};
  std::istringstream text(TextOf(survey));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  REQUIRE(lines.size() == 4);
  CheckHas(lines[1], R"(Old\x1b[2J{}\xff)");
  CheckHas(lines[1], "cannot be used: it needs Vulkan 1.1");
  CheckHas(lines[2], "matrix units  the default");
  CheckHas(lines[3], "  a software driver");

  const Result json = JsonOf(survey);
  CHECK(json.At("/problem") == "null");
  CHECK(json.At("/devices/0/problem") == R"("it needs Vulkan 1.1")");
  CHECK(json.At("/devices/0/is_usable") == "false");
  CHECK(json.At("/devices/1") ==
        R"({"driver":"maker 1.0","has_float16":true,"has_matrix_units":true,"index":1,)"
        R"("is_default":true,"is_software":false,"is_usable":true,"memory_bytes":8589934592,)"
        R"("name":"Fast","problem":null})");
  CHECK(json.At("/devices/2/is_default") == "false");
}

TEST_CASE("Without Vulkan, the list of devices says why it is empty") {
  const delegates::DeviceSurvey survey{.absence = "Vulkan finds no device"};
  CHECK(TextOf(survey) == "There is no GPU to use: Vulkan finds no device.\n");
  CHECK(JsonOf(survey).At("") == R"({"devices":[],"problem":"Vulkan finds no device"})");
}

TEST_CASE("The default of `devices` is the device that a session takes") {
  const Result json = Succeed({"devices", "--json"});
  const std::vector<Device> devices = ListDevices();
  REQUIRE(json.Size("/devices") == devices.size());
  CHECK((json.At("/problem") == "null") == !devices.empty());
  const std::string plan = Succeed({"run", kDigits, "--use_vulkan", "--print_plan"}).out;
  const auto chosen = std::ranges::find_if(devices, &Device::is_default);
  if (chosen == devices.end()) {
    CHECK(plan.find("vulkan: on") == plan.npos);
  } else {
    CheckHas(plan, "vulkan: on " + chosen->name);
    CheckHas(Succeed({"devices"}).out, "the default");
  }
}

}  // namespace
}  // namespace oarlock::cli::test
