// Partitions, transfers, new shapes and whole sessions.
#include <map>
#include <thread>

#include "lite/analysis/profile.h"
#include "lite/api/session_access.h"
#include "lite/api/session_costs.h"
#include "lite/delegates/plan_report.h"
#include "tests/delegates/vulkan/compare.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"
#include "tests/support/pack.h"

namespace oarlock::testing {
namespace {

const SessionOptions kOnGpu = {.delegates = DelegateParams().Set("use_vulkan", true)};

// A squeeze-and-excite block whose result is flattened by a computed shape.
Net Block() {
  Net net;
  ir::Context& c = net.c;
  const ir::ValueId x =
      net.Op("hard_swish", {{"X", Conv(net, Conv(net, net.x, {3, 8, 3}), {8, 8, 3, 2, 8})}});
  const ir::ValueId mean = net.Op(
      "pool2d", {{"X", x}}, {{"pooling_type", c.Str("avg")}, {"global_pooling", c.Bool(true)}});
  const ir::ValueId gate = net.Op("hard_sigmoid", {{"X", Conv(net, mean, {8, 8})}});
  const ir::ValueId y = Conv(net, net.Op("elementwise_mul", {{"X", x}, {"Y", gate}}), {8, 4});
  const ir::ValueId batch =
      net.Op("slice", {{"Input", net.Op("shape", {{"Input", y}})}},
             {{"axes", c.Ints({0})}, {"starts", c.Ints({0})}, {"ends", c.Ints({1})}});
  const ir::ValueId rest = net.graph.AddValue("rest", Constant::Of<int32_t>({1}, {-1}));
  net.Op("reshape2", {{"X", y}, {"ShapeTensor", batch}, {"ShapeTensor", rest}});
  return net;
}

TEST_CASE("a whole model is one upload, one submission and one download", "[quick]") {
  Runner runner(Block().graph, OnlyOnDevice({TestPipelines(false)}));
  REQUIRE(runner.plan.steps.size() == 3);
  const std::string text = delegates::PlanToText(runner.plan);
  CHECK(text.find("vulkan.upload: x\nvulkan.download: v10\n") != std::string::npos);
  CHECK(text.find("vulkan: nodes 11, partitions 1") != std::string::npos);
  runner.Run({2, 3, 9, 8});
  const int64_t before = TestPipelines(false)->device().submissions;
  CHECK(Difference(runner.Run({2, 3, 9, 8}, 1), Runner(Block().graph, {}).Run({2, 3, 9, 8}, 1)) <
        1e-5);
  CHECK(TestPipelines(false)->device().submissions == before + 1);
}

TEST_CASE("a profile has a row for each transfer and each dispatch", "[quick]") {
  Session session(ToModel(ConvProgram()), kOnGpu);
  const Image image(8, 6);
  const Bits expected = RunOn(session, image);
  analysis::Profiler profiler;
  SessionAccess::Run(session, &profiler);
  profiler.EndRun();
  CHECK(OutputBits(session) == expected);
  std::map<std::string, analysis::Profiler::Row> rows;
  for (const auto& row : analysis::Profiler::ByType(profiler.ByStep(CostsOf(session))))
    rows[row.type] = row;
  for (const char* type : {"vulkan.upload", "vulkan.submit", "vulkan.conv", "vulkan.download"}) {
    CHECK(rows[type].runner == "vulkan");
  }
  CHECK(rows["vulkan.conv"].flops > 0);
  CHECK(rows["vulkan.submit"].flops == 0);
}

TEST_CASE("the second half of a mean is not charged to the next node") {
  Net net;
  const ir::ValueId mean =
      net.Op("pool2d", {{"X", net.x}},
             {{"pooling_type", net.c.Str("avg")}, {"global_pooling", net.c.Bool(true)}});
  Conv(net, mean, {4, 4});
  std::string charged;
  const auto note = [&](const vulkan::Program& program) {
    for (const vulkan::Dispatch& dispatch : program.dispatches) {
      charged += fmt::format("{}:{} ", dispatch.name, dispatch.nodes.size());
    }
  };
  Runner(net.graph, OnlyOnDevice({TestPipelines(false), note})).Run({1, 4, 256, 256});
  CHECK(charged == "reduce:1 reduce:0 conv1x1:1 ");
}

TEST_CASE("300 shapes compile nothing, and leave the device's memory flat", "[quick]") {
  const vulkan::Device& device = TestPipelines(false)->device();
  const int64_t idle = device.allocated_bytes;
  {
    Net net = Block();
    int programs = 0;
    Runner runner(net.graph,
                  OnlyOnDevice({TestPipelines(false), [&](const auto&) { ++programs; }}));
    Runner reference(net.graph, {});
    runner.Run({2, 3, 12, 12});
    runner.Run({2, 3, 12, 12});
    CHECK(programs == 1);
    const int64_t held = device.allocated_bytes;
    const int64_t compiled = device.compiled_pipelines;
    for (unsigned run = 0; run < 300; ++run) {
      const Shape shape = {net.Pick(1, 2), 3, net.Pick(1, 12), net.Pick(1, 12)};
      REQUIRE(Difference(runner.Run(shape, run), reference.Run(shape, run)) < 1e-5);
    }
    CHECK(programs > 290);
    CHECK(held > idle);
    CHECK(device.allocated_bytes == held);
    CHECK(device.compiled_pipelines == compiled);
  }
  CHECK(device.allocated_bytes == idle);
}

TEST_CASE("a piece too small to pay for its transfers stays on the CPU", "[quick]") {
  Net net;
  const ir::ValueId first = Conv(net, Conv(net, net.x, {3, 8}), {8, 8});
  net.Op("relu", {{"X", net.Op("sin", {{"X", first}})}});
  runtime::PlanOptions options = OnlyOnDevice({TestPipelines(false)});
  options.partitioning = {};
  const Runner runner(net.graph, options);
  CHECK(Runners(runner.plan) == "vulkan0 vulkan0 - -");
  CHECK(runner.plan.assignments[3].declined.at(0).reason ==
        "its partition is too small to pay for its transfers");
}

TEST_CASE("tangled graphs give the reference's results in several partitions") {
  int on_device = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    const ir::Graph graph = RandomGraph(seed, 60);
    runtime::PlanOptions options = OnlyOnDevice({TestPipelines(false)});
    options.partitioning = {};
    Runner runner(graph, options);
    on_device += Runners(runner.plan).find("vulkan1") != std::string::npos ? 1 : 0;
    for (const Shape& shape : {Shape{1, 4, 5, 6}, Shape{2, 4, 3, 3}}) {
      REQUIRE(Difference(runner.Run(shape), Runner(graph, {.optimize = false}).Run(shape)) < 1e-4);
    }
  }
  CHECK(on_device >= 10);
}

TEST_CASE("clones share their weights, run at once, and give their memory back", "[quick]") {
  const vulkan::Device& device = TestPipelines(false)->device();
  Session session(ToModel(ConvProgram()), kOnGpu);
  const int64_t idle = device.allocated_bytes;
  const Image image(8, 6);
  const Bits expected = RunOn(session, image);
  const int64_t running = device.allocated_bytes;
  session.Shrink();
  const int64_t weights = device.allocated_bytes;
  CHECK((idle < weights && weights < running));

  std::vector<Bits> results(3);
  std::vector<std::jthread> threads;
  for (Bits& result : results) {
    threads.emplace_back([&] {
      Session clone = session.Clone();
      for (int run = 0; run < 3; ++run) result = RunOn(clone, image);
    });
  }
  threads.clear();
  CHECK(results == std::vector(3, expected));
  CHECK(device.allocated_bytes == weights);
}

TEST_CASE("results on the device are those of PaddlePaddle") {
  const vulkan::Device& device = TestPipelines(false)->device();
  int on_device = 0;
  for (const RecordedCase& recorded : ReadPacks(kRecordedFolder)) {
    CAPTURE(recorded.name);
    Session session(Model::FromBytes(recorded.program, recorded.weights), kOnGpu);
    const int64_t before = device.submissions;
    for (const RecordedRun& run : recorded.runs) {
      for (const RecordedTensor& input : run.inputs) session.SetInput(input.name, input.view());
      session.Run();
      for (size_t i = 0; i < run.outputs.size(); ++i) {
        CHECK(Difference(session.Output(i), run.outputs[i].view(), recorded.rtol, recorded.atol) ==
              "");
      }
    }
    on_device += device.submissions > before ? 1 : 0;
  }
  fmt::print("{} cases ran on the device\n", on_device);
  CHECK(on_device > 450);
}

}  // namespace
}  // namespace oarlock::testing
