#include <array>
#include <optional>

#include "lite/api/session_access.h"
#include "lite/import/import.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

using Floats = std::vector<float>;
using Dims = std::vector<int64_t>;

constexpr std::array<float, 4> kRows = {1, 0, 1, 1};

Floats ValuesOf(const TensorView& tensor) { return ToVector(tensor.values<float>()); }

TEST_CASE("a session runs every format, by name and by index") {
  for (const ModelFormat format : kAllFormats) {
    CAPTURE(NameOf(format));
    // Neither the bytes nor the Model need outlive the session.
    Session session = [&] {
      const Sample sample = TinySample(format);
      return Session(Model::FromBytes(sample.program, sample.weights));
    }();
    session.SetInput("x", TensorView(kRows.data(), {2, 2}));
    session.Run();
    const TensorView y = session.Output("y");
    CHECK(ToVector(y.shape()) == Dims{2, 3});
    CHECK(ValuesOf(y) == Floats{8, 10, 12, 12, 15, 18});

    session.SetInput(0, TensorView(kRows.data() + 1, {1, 2}));
    session.Run();
    CHECK(ValuesOf(session.Output(0)) == Floats{11, 13, 15});
  }
}

TEST_CASE("an input is copied and kept, and an output lasts until the next run") {
  Session session(ToModel(TinyProgram()));
  Floats row = {1, 0};
  session.SetInput("x", TensorView(row.data(), {1, 2}));
  row[0] = 99;
  session.Run();
  session.Run();
  const TensorView y = session.Output(0);
  const Floats many(2000);
  session.SetInput("x", TensorView(many.data(), {1000, 2}));
  CHECK(ValuesOf(y) == Floats{8, 10, 12});
}

TEST_CASE("RunOn takes all the inputs for one run") {
  Session session(ToModel(TinyProgram()));
  session.SetInput("x", TensorView(kRows.data(), {1, 2}));
  const std::array inputs = {TensorView(kRows.data(), {2, 2})};
  session.RunOn(inputs);
  CHECK(ValuesOf(session.Output(0)) == Floats{8, 10, 12, 12, 15, 18});
  CHECK_ERROR(session.Run(), kInvalidInput, "was never set");
  CHECK_ERROR(session.RunOn({}), kInvalidInput, "takes 1 inputs, not 0");
}

TEST_CASE("an output that is the input itself outlasts a larger input, and can be fed back") {
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {-1});
  program.AddOp({"assign", {{"X", {"x"}}}, {{"Out", {"y"}}}, {}});
  program.AddOutput("y");
  Session session(ToModel(program));
  session.SetInput("x", TensorView(kRows.data(), {4}));
  session.Run();
  session.SetInput("x", session.Output("y"));
  session.Run();
  const TensorView y = session.Output("y");
  const Floats many(5000, 7);
  session.SetInput("x", TensorView(many.data(), {5000}));
  CHECK(ValuesOf(y) == Floats{1, 0, 1, 1});
}

TEST_CASE("mistakes with inputs and outputs are named") {
  Session session(ToModel(TinyProgram()));
  const std::array<double, 2> doubles = {};
  const TensorView row(kRows.data(), {1, 2});
  CHECK_ERROR(session.Run(), kInvalidInput, "input 'x' (float32 [-1, 2]) was never set");
  CHECK_ERROR(session.Output(0), kInvalidInput, "output 'y' has no value");
  CHECK_ERROR(session.SetInput("image", row), kInvalidInput, "named 'image'; its inputs are: 'x'");
  CHECK_ERROR(session.SetInput(1, row), kInvalidInput, "no input at index 1");
  CHECK_ERROR(session.SetInput("x", TensorView(doubles.data(), {1, 2})), kInvalidInput,
              "input 'x' must be float32, not float64");
  CHECK_ERROR(session.SetInput("x", TensorView(kRows.data(), {2})), kInvalidInput,
              "input 'x' must have rank 2, as in the shape [-1, 2], not [2]");

  session.SetInput("x", row);
  session.Run();
  CHECK_ERROR(session.Output("z"), kInvalidInput, "named 'z'; its outputs are: 'y'");
  CHECK_ERROR(session.Output(1), kInvalidInput, "no output at index 1");
  CHECK_ERROR(session.Output(0).values<int32_t>(), kInvalidInput, "float32, not int32");

  session.SetInput("x", TensorView(kRows.data(), {1, 4}));
  CHECK_ERROR(session.Run(), kInvalidInput,
              "input 'x' was float32 [1, 4] and is declared as [-1, 2]");
  CHECK_ERROR(session.Output(0), kInvalidInput, "has no value");
}

TEST_CASE("nb0 declares nothing, so only its ops judge an input") {
  Session session(ToModel(TinyProgram(), ModelFormat::kNb0));
  CHECK_ERROR(session.Run(), kInvalidInput, "input 'x' was never set");
  session.SetInput("x", TensorView(kRows.data(), {1, 1, 2}));
  session.Run();
  CHECK(ValuesOf(session.Output(0)) == Floats{8, 10, 12});
}

TEST_CASE("a view refuses a shape or LoD that cannot be") {
  const float* data = kRows.data();
  CHECK_ERROR(TensorView(data, {2, -1}), kInvalidInput, "[2, -1] has a negative dimension");
  CHECK_ERROR(TensorView(data, Dims(10, 1)), kInvalidInput, "at most 9 axes, not 10");
  CHECK_ERROR(TensorView(data, {int64_t{1} << 40, int64_t{1} << 40}), kLimit, "");
  CHECK_ERROR(TensorView(DataType::kInt8, nullptr, Dims{1}), kInvalidInput, "has no data");
  CHECK_ERROR(TensorView(data, {4}, Dims{0, 3}), kInvalidInput, "from 0 to 4, not from 0 to 3");
  CHECK_ERROR(TensorView(data, {4}, Dims{0, 3, 2, 4}), kInvalidInput, "2 follows 3");
  CHECK_ERROR(TensorView(data, {}, Dims{0, 1}), kInvalidInput, "no axes");
  CHECK(TensorView(data, {}).size() == 1);
  CHECK(TensorView(DataType::kInt8, nullptr, Dims{3, 0}).bytes().empty());
}

TEST_CASE("a LoD goes in and comes out, and counts as part of the shape") {
  Session session(ToModel(SequenceProgram()));
  const Floats words = {1, 2, 3, 4};
  for (const auto& [lod, sums] :
       {std::pair(Dims{0, 1, 4}, Floats{1, 9}), std::pair(Dims{0, 3, 4}, Floats{6, 4})}) {
    session.SetInput("words", TensorView(words.data(), {4, 1}, lod));
    session.Run();
    CHECK(ToVector(session.Output("doubled").lod()) == lod);
    CHECK(ValuesOf(session.Output("sums")) == sums);
  }
}

TEST_CASE("a clone shares the plan and nothing else") {
  std::optional<Session> first(std::in_place, ToModel(TinyProgram()));
  first->SetInput("x", TensorView(kRows.data(), {2, 2}));
  Session clone = first->Clone();
  CHECK(&SessionAccess::PlanOf(clone) == &SessionAccess::PlanOf(*first));
  CHECK_ERROR(clone.Run(), kInvalidInput, "never set");
  first.reset();
  clone.SetInput("x", TensorView(kRows.data(), {1, 2}));
  clone.Run();
  CHECK(ValuesOf(clone.Output(0)) == Floats{8, 10, 12});
}

TEST_CASE("what keeps a session from being made is named") {
  const Model model = ToModel(TinyProgram());
  CHECK_ERROR(Session(model, {.num_threads = -1}), kInvalidInput, "num_threads");
  CHECK_ERROR(Session(model, {.delegates = DelegateParams().Set("use_gpu", true)}), kInvalidInput,
              "use_gpu");
  const Model bare = Model::FromBytes(TinySample(ModelFormat::kPb).program);
  CHECK_ERROR(Session(bare), kIo, "weights");

  build::Program program = TinyProgram();
  program.blocks[0].ops[1].type = "teleport";
  CHECK(model.UnsupportedOps().empty());
  CHECK(ToModel(program).UnsupportedOps() == std::vector<std::string>{"teleport"});
  CHECK_ERROR(Session(ToModel(program)), kUnsupported, "teleport");
}

TEST_CASE("the model's limits bound its sessions") {
  Session session(ToModel(TinyProgram(), ModelFormat::kPb, {.max_tensor_bytes = 24}));
  const Floats rows(8);
  CHECK_ERROR(session.SetInput("x", TensorView(rows.data(), {4, 2})), kLimit, "input 'x'");
  session.SetInput("x", TensorView(rows.data(), {3, 2}));
  CHECK_ERROR(session.Run(), kLimit, "max_tensor_bytes");
  session.SetInput("x", TensorView(rows.data(), {1, 2}));
  session.Run();
  CHECK(ValuesOf(session.Output(0)) == Floats{7, 8, 9});
}

TEST_CASE("a tool can run an altered graph") {
  const Model model = ToModel(TinyProgram());
  ir::Graph graph = ir::Import(model);
  graph.outputs = {graph.nodes.front().Output("Out")};
  Session session = SessionAccess::Make(model, graph, SessionAccess::PlanOptionsFor(model, {}));
  session.SetInput("x", TensorView(kRows.data(), {1, 2}));
  SessionAccess::Prepare(session);
  const ir::ValueId output = SessionAccess::PlanOf(session).graph.outputs[0];
  CHECK(SessionAccess::ExecutorOf(session).Sized(output)->shape == Shape{1, 3});
  session.Run();
  CHECK(ValuesOf(session.Output("t")) == Floats{1, 2, 3});
}

}  // namespace
}  // namespace oarlock::testing
