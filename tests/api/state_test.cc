// Models that write a persistable variable. The sequences of results are those that Paddle
// Inference gives for such programs: 2.6 for protobuf, and 3.3 for JSON.
#include <algorithm>

#include "lite/api/session_access.h"
#include "oarlock/c_api.h"
#include "tests/support/allocations.h"
#include "tests/support/catch.h"
#include "tests/support/networks.h"

namespace oarlock::testing {
namespace {

using Floats = std::vector<float>;

build::Op Op(const std::string& type, const std::string& x, const std::string& out) {
  return {type, {{"X", {x}}}, {{"Out", {out}}}};
}

build::Op Add(const std::string& x, const std::string& y, const std::string& out) {
  return {"elementwise_add", {{"X", {x}}, {"Y", {y}}}, {{"Out", {out}}}};
}

// The input is x, the weights are h = {1} and g = {10}, and the output is `output`.
build::Program Program(const std::vector<build::Op>& ops, const std::string& output = "y") {
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {-1});
  program.AddWeight<float>("h", {1}, {1});
  program.AddWeight<float>("g", {1}, {10});
  for (const build::Op& op : ops) program.AddOp(op);
  if (!output.empty()) program.AddOutput(output);
  return program;
}

build::Program Accumulator() { return Program({Add("x", "h", "y"), Op("assign", "y", "h")}); }

Floats Step(Session& session, const Floats& x) {
  session.SetInput("x", TensorView(x.data(), {std::ssize(x)}));
  session.Run();
  return ToVector(session.Output(0).values<float>());
}

// The last element of each result, for each of `xs` in turn.
Floats Stream(const Model& model, const Floats& xs) {
  Session session(model);
  Floats results;
  for (const float x : xs) results.push_back(Step(session, {x}).back());
  return results;
}

TEST_CASE("each session keeps what its runs write to a weight, until it is reset") {
  const Model model = ToModel(Accumulator(), GENERATE(ModelFormat::kPb, ModelFormat::kNb2));
  Session session(model);
  CHECK(Step(session, {1}) == Floats{2});
  CHECK(Step(session, {1}) == Floats{3});
  Session clone = session.Clone();
  CHECK(Step(clone, {5}) == Floats{6});
  session.Shrink();
  CHECK(Step(session, {1}) == Floats{4});
  session.Run();
  const int64_t before = AllocationCount();
  session.Run();
  const int64_t allocations = AllocationCount() - before;
  CHECK(allocations == 0);
  CHECK(session.Output(0).values<float>()[0] == 6);
  session.ResetState();
  CHECK(Step(session, {1}) == Floats{2});

  const float one = 1;
  CHECK_ERROR(session.SetInput("h", TensorView(&one, {1})), kInvalidInput, "inputs are: 'x'");
  CHECK_ERROR(session.SetInput(1, TensorView(&one, {1})), kInvalidInput, "no input at index 1");
  CHECK_ERROR(session.Output(1), kInvalidInput, "no output at index 1");
}

TEST_CASE("a failed run leaves the state as it was") {
  Session session(ToModel(Accumulator()));
  CHECK(Step(session, {1, 2}) == Floats{2, 3});
  CHECK_ERROR(Step(session, {1, 2, 3}), kInvalidInput, "elementwise_add");
  CHECK(Step(session, {1, 1}) == Floats{3, 4});
}

TEST_CASE("state is kept however it is written") {
  const auto stream = [](const build::Program& program) {
    return Stream(ToModel(program), {1, 2, -3, 4});
  };
  SECTION("in place, without the input") {
    CHECK(stream(Program({Op("increment", "h", "h"), Add("x", "h", "y")})) == Floats{3, 5, 1, 9});
  }
  SECTION("as the output itself") {
    CHECK(stream(Program({Add("x", "h", "h")}, "h")) == Floats{2, 4, 1, 5});
  }
  SECTION("as a delay of two runs, through another variable") {
    CHECK(stream(Program({Op("assign", "h", "y"), Op("assign", "g", "h"),
                          Op("assign", "x", "g")})) == Floats{1, 10, 1, 2});
  }
  SECTION("by swapping two variables") {
    CHECK(stream(Program({Op("assign", "h", "y"), Op("assign", "g", "h"),
                          Op("assign", "y", "g")})) == Floats{1, 10, 1, 10});
  }
  SECTION("as a cache that grows") {
    build::Program program =
        Program({{"concat", {{"X", {"h", "x"}}}, {{"Out", {"y"}}}}, Op("assign", "y", "h")});
    // Paddle declares the shape after the write.
    std::ranges::find(program.blocks[0].vars, "h", &build::Var::name)->shape = {2};
    Session session(ToModel(program));
    Step(session, {2});
    CHECK(Step(session, {3, 4}) == Floats{1, 2, 3, 4});
  }
  SECTION("in a branch") {
    build::Program program = Program(
        {{"greater_than", {{"X", {"x"}}, {"Y", {"zero"}}}, {{"Out", {"is_positive"}}}}}, "");
    program.AddWeight<float>("zero", {1}, {0});
    const int32_t branch = program.AddBlock();
    program.AddOp(Add("x", "h", "h"), branch);
    program.AddOp({"conditional_block",
                   {{"Cond", {"is_positive"}}, {"Input", {"x", "h"}}},
                   {{"Out", {"h"}}},
                   {{"sub_block", build::BlockIndex{branch}}, {"is_scalar_condition", true}}});
    program.AddOutput("h");
    CHECK(stream(program) == Floats{2, 4, 4, 8});
  }
}

TEST_CASE("a written weight whose old value reaches no output is not state") {
  const Model model =
      ToModel(Program({Op("increment", "g", "g"), Op("assign", "x", "h"), Add("h", "h", "y")}));
  CHECK(SessionAccess::PlanOf(Session(model)).graph.inputs.size() == 1);
  CHECK(Stream(model, {1, 2}) == Floats{2, 4});
}

TEST_CASE("a Paddle 3 program keeps its state") {
  const std::string write =
      GENERATE("{'#':'1.assign_out_','A':[],'I':[{'%':3},{'%':1}],'O':[{'%':4,'TT':TENSOR}]}",
               "{'#':'1.add_','A':[],'I':[{'%':1},{'%':2}],'O':[{'%':4,'TT':TENSOR}]}",
               "{'#':'0.shadow_output','A':[{'N':'output_name','AT':{'#':'0.a_str','D':'h'}}],"
               "'I':[{'%':3}],'O':[]}");
  const std::string program = PirProgram(R"(
{'#':'p','A':[0,1,1,'h'],'O':{'%':1,'TT':TENSOR}},
{'#':'1.data','A':[{'N':'name','AT':{'#':'0.a_str','D':'x'}}],'I':[],'O':[{'%':2,'TT':TENSOR}]},
{'#':'1.add','A':[],'I':[{'%':2},{'%':1}],'O':[{'%':3,'TT':TENSOR}]},)" +
                                         write + R"(,
{'#':'1.fetch','I':[{'%':3}],'O':[{'%':5,'TT':TENSOR}],
 'A':[{'N':'name','AT':{'#':'0.a_str','D':'y'}},{'N':'col','AT':{'#':'0.a_i32','D':0}}]})");
  build::Program weights;
  weights.AddWeight<float>("h", {3}, {1, 2, 3});
  Session session(Model::FromBytes(ToBlob(program), WriteProtoWeights(weights)));
  CHECK(Step(session, {1, 1, 1}) == Floats{2, 3, 4});
  CHECK(Step(session, {1, 1, 1}) == Floats{3, 4, 5});
}

TEST_CASE("C: the state is reset") {
  const Sample sample = Encode(Accumulator(), ModelFormat::kPb);
  oarlock_model* model = nullptr;
  oarlock_session* session = nullptr;
  oarlock_model_from_bytes(sample.program.data(), sample.program.size(), sample.weights.data(),
                           sample.weights.size(), nullptr, &model);
  REQUIRE(oarlock_session_create(model, nullptr, &session) == OARLOCK_STATUS_OK);
  const int64_t size = 1;
  const float x = 1;
  oarlock_tensor tensor = {OARLOCK_DTYPE_FLOAT32, 1, &size, &x, sizeof(x)};
  oarlock_session_set_input(session, "x", &tensor);
  const auto run = [&] {
    REQUIRE(oarlock_session_run(session) == OARLOCK_STATUS_OK);
    oarlock_session_output(session, "y", &tensor);
    return *static_cast<const float*>(tensor.data);
  };
  run();
  CHECK(run() == 3);
  CHECK(oarlock_session_reset_state(session) == OARLOCK_STATUS_OK);
  CHECK(run() == 2);
  oarlock_session_destroy(session);
  oarlock_model_destroy(model);
}

}  // namespace
}  // namespace oarlock::testing
