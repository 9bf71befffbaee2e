#include "tests/delegates/vulkan/compare.h"

#include "model_parser/base/text.h"
#include "tests/support/catch.h"

namespace oarlock::testing {

std::shared_ptr<const vulkan::Pipelines> TestPipelines(bool halves) {
  // Never destroyed, since a driver may be gone before the program's statics are.
  static auto* const kept = new std::array<std::shared_ptr<const vulkan::Pipelines>, 2>;
  auto& pipelines = (*kept)[halves ? 1 : 0];
  if (pipelines == nullptr)
    pipelines = vulkan::Pipelines::Shared(vulkan::ChooseAdapter(-1), halves, nullptr);
  return pipelines;
}

runtime::PlanOptions OnlyOnDevice(vulkan::Settings settings, bool optimize) {
  return {.optimize = optimize,
          .delegates = {vulkan::MakeVulkanDelegate(std::move(settings))},
          .partitioning = {.require_full_delegation = true}};
}

std::string CompareOnDevice(const Net& net, std::string_view kernels,
                            std::initializer_list<Shape> shapes, const Comparison& comparison) {
  Runner reference(net.graph, {.optimize = false});
  std::vector<std::string> last;
  std::set<std::string, std::less<>> seen;
  for (const bool halves : {true, false}) {
    if (halves && (comparison.half_tolerance == 0 || !vulkan::ChooseAdapter(-1).summary.has_halves))
      continue;
    const auto note = [&](const vulkan::Program& program) {
      last.clear();
      for (const vulkan::Dispatch& dispatch : program.dispatches) last.emplace_back(dispatch.name);
      seen.insert(last.begin(), last.end());
    };
    const vulkan::Device& device = TestPipelines(halves)->device();
    Runner runner(net.graph, OnlyOnDevice({TestPipelines(halves), note, comparison.adjust_target},
                                          net.optimize));
    for (unsigned seed = 0; const Shape& shape : shapes) {
      INFO(fmt::format("shape {}, halves {}", shape, halves));
      const int64_t submissions = device.submissions;
      const double difference = Difference(runner.Run(shape, seed), reference.Run(shape, seed));
      INFO(Join(last, " "));
      REQUIRE(difference <= (halves ? comparison.half_tolerance : comparison.tolerance));
      REQUIRE(device.submissions > submissions);
      ++seed;
    }
  }
  INFO(fmt::format("wanted {}; ran {}", kernels, Join(std::vector(seen.begin(), seen.end()), " ")));
  for (const std::string_view word : SplitWords(kernels)) {
    const bool forbidden = word.starts_with('!');
    REQUIRE(seen.contains(word.substr(forbidden ? 1 : 0)) != forbidden);
  }
  return Join(last, " ");
}

}  // namespace oarlock::testing
