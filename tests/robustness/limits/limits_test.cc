// Every limit, from the file to the end of the run, under a cap on memory and time.
#include <filesystem>

#include "oarlock/oarlock.h"
#include "tests/robustness/limits/capped.h"
#include "tests/support/catch.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

using build::Program;
using Longs = std::vector<int64_t>;
using std::to_string;

constexpr int64_t kMiB = 1 << 20;
constexpr int64_t kGiB = 1 << 30;

Model Open(const Program& program, const Limits& limits) {
  return Model::FromBytes(WriteProto(program), WriteProtoWeights(program), Ownership::kCopy,
                          limits);
}

// Each input is a float32 of shape [1].
void Run(const Program& program, const Limits& limits) {
  Session session(Open(program, limits));
  const float one = 1;
  for (const Port& port : session.model().inputs())
    session.SetInput(port.name, TensorView(&one, {1}));
  session.Run();
}

Program WithInput() {
  Program program;
  program.AddInput("x", DataType::kFloat32, {1});
  return program;
}

// Adds `name`, with x `count` times. It depends on the input, so it is not folded.
void AddRepeated(Program& program, const std::string& name, int64_t count,
                 const std::string& x = "x") {
  program.AddWeight<int64_t>(name + ".shape", {1}, {count});
  program.AddOp({"expand_v2", {{"X", {x}}, {"Shape", {name + ".shape"}}}, {{"Out", {name}}}});
}

// Returns the loop's body, in which "turn" counts from 1. It may also write "array".
int32_t AddLoop(Program& program, int64_t turns) {
  const build::Op test = {"less_than", {{"X", {"turn"}}, {"Y", {"turns"}}}, {{"Out", {"again"}}}};
  program.AddWeight<int64_t>("zero", {1}, {0});
  program.AddWeight<int64_t>("turns", {1}, {turns});
  program.AddOp({"assign", {{"X", {"zero"}}}, {{"Out", {"turn"}}}});
  program.AddOp(test);
  const int32_t body = program.AddBlock();
  program.AddOp({"increment", {{"X", {"turn"}}}, {{"Out", {"turn"}}}}, body);
  program.AddOp(test, body);
  program.AddOp(
      {"while", {{"Condition", {"again"}}}, {{"Out", {"turn", "array"}}}, {{"sub_block", body}}});
  return body;
}

// A protobuf program whose one block has `field` many times. Structs would outgrow the cap.
void OpenRepeated(std::string_view field, int64_t count, const Limits& limits) {
  std::string block("\x08\x00\x10\x00", 4);
  for (int64_t i = 0; i < count; ++i) block += field;
  std::string program = "\x0a";
  size_t size = block.size();
  for (; size > 127; size >>= 7) program += static_cast<char>(size | 128);
  Model::FromBytes(ToBlob(program + static_cast<char>(size) + block), {}, Ownership::kCopy, limits);
}

// Each of these needs exactly `n` of its limit.

void FileBytes(int64_t n, const Limits& limits) {
  const Folder folder;
  Program program;
  program.AddWeight<uint8_t>("w", {0}, {});
  program.weights["w"].shape = program.blocks[0].vars.back().shape = {n - 100};
  const int64_t size = n - std::ssize(WriteProtoWeights(program));
  program.weights["w"].shape = program.blocks[0].vars.back().shape = {size};
  std::filesystem::resize_file(folder.Write("a.pdiparams", WriteProtoWeights(program)), n);
  Model::Load(folder.Write("a.pdmodel", WriteProto(program)), {.limits = limits});
}

void Ops(int64_t n, const Limits& limits) { OpenRepeated("\x22\x03\x1a\x01o", n, limits); }

void Variables(int64_t n, const Limits& limits) {
  OpenRepeated("\x1a\x07\x0a\x01v\x12\x02\x08\x07", n, limits);
}

void Blocks(int64_t n, const Limits& limits) { Open({std::vector<build::Block>(n)}, limits); }

void NameBytes(int64_t n, const Limits& limits) {
  Program program;
  program.AddInput(std::string(n, 'x'), DataType::kFloat32, {1});
  program.AddOutput(std::string(n, 'x'));
  Run(program, limits);
}

void JsonNameBytes(int64_t n, const Limits& limits) {
  const std::string op =
      "{'#':'p','A':[0,1,1,'" + std::string(n, 'w') + "'],'O':{'%':1,'TT':TENSOR}}";
  Model::FromBytes(ToBlob(PirProgram(op)), {}, Ownership::kCopy, limits);
}

void Rank(int64_t n, const Limits& limits) {
  Program program = WithInput();
  program.AddOp(
      {"reshape2", {{"X", {"x"}}}, {{"Out", {"y"}}}, {{"shape", std::vector<int32_t>(n, 1)}}});
  program.AddOutput("y");
  Run(program, limits);
}

void BlockDepth(int64_t n, const Limits& limits) {
  Program program = WithInput();
  program.AddWeight<bool>("yes", {1}, {true});
  int32_t block = 0;
  for (int64_t depth = 0; depth < n; ++depth) {
    const int32_t inner = program.AddBlock(block);
    program.AddOp({"conditional_block",
                   {{"Cond", {"yes"}}},
                   {{"Out", {"y"}}},
                   {{"sub_block", inner}, {"is_scalar_condition", true}}},
                  block);
    block = inner;
  }
  program.AddOp({"relu", {{"X", {"x"}}}, {{"Out", {"y"}}}}, block);
  program.AddOutput("y");
  Run(program, limits);
}

void JsonDepth(int64_t n, const Limits& limits) {
  std::string text = PirProgram("");
  text.insert(text.size() - 1, ",\"more\":" + std::string(n - 1, '[') + std::string(n - 1, ']'));
  Model::FromBytes(ToBlob(text), {}, Ownership::kCopy, limits);
}

void TensorBytes(int64_t n, const Limits& limits) {
  Program program = WithInput();
  program.AddOp({"cast", {{"X", {"x"}}}, {{"Out", {"byte"}}}, {{"out_dtype", 20}}});
  AddRepeated(program, "y", n, "byte");
  program.AddOutput("y");
  Run(program, limits);
}

void WeightBytes(int64_t n, const Limits& limits) {
  Program program = WithInput();
  program.AddWeight("shared", {kMiB}, std::vector<uint8_t>(kMiB));
  program.AddWeight("rest", {n % kMiB}, std::vector<uint8_t>(n % kMiB));
  std::vector<std::string> parts(n / kMiB, "shared");
  parts.insert(parts.end(), {"rest", "byte"});
  program.AddOp({"cast", {{"X", {"x"}}}, {{"Out", {"byte"}}}, {{"out_dtype", 20}}});
  program.AddOp({"concat", {{"X", parts}}, {{"Out", {"y"}}}});
  program.AddOutput("y");
  Run(program, limits);
}

void ArenaBytes(int64_t n, const Limits& limits) {
  Program program;
  program.AddInput("x", DataType::kUint8, {-1});
  program.AddOutput("x");
  Session session(Open(program, limits));
  session.SetInput("x", TensorView(std::vector<uint8_t>(n).data(), {n}));
  session.Run();
}

void LoopIterations(int64_t n, const Limits& limits) {
  Program program;
  AddLoop(program, n);
  program.AddOutput("turn");
  Run(program, limits);
}

struct Row {
  std::string name;
  int64_t Limits::* member;
  void (*need)(int64_t, const Limits&);
  int64_t lowered = 0;  // Where the default would outgrow the cap, or slow the tests.
};

const Row kRows[] = {{"max_file_bytes", &Limits::max_file_bytes, FileBytes, 200 * kMiB},
                     {"max_ops", &Limits::max_ops, Ops},
                     {"max_variables", &Limits::max_variables, Variables, 400'000},
                     {"max_blocks", &Limits::max_blocks, Blocks},
                     {"max_name_bytes", &Limits::max_name_bytes, NameBytes},
                     {"max_name_bytes", &Limits::max_name_bytes, JsonNameBytes},
                     {"max_rank", &Limits::max_rank, Rank},
                     {"max_block_depth", &Limits::max_block_depth, BlockDepth},
                     {"max_json_depth", &Limits::max_json_depth, JsonDepth},
                     {"max_tensor_bytes", &Limits::max_tensor_bytes, TensorBytes, 16 * kMiB},
                     {"max_weight_bytes", &Limits::max_weight_bytes, WeightBytes, 16 * kMiB},
                     {"max_arena_bytes", &Limits::max_arena_bytes, ArenaBytes, 16 * kMiB},
                     {"max_loop_iterations", &Limits::max_loop_iterations, LoopIterations, 50'000}};

void CheckRefused(const std::string& limit, const std::function<void()>& work) {
  const std::string outcome = RunCapped(work);
  CAPTURE(limit, outcome);
  CHECK(outcome.find(limit) != std::string::npos);
}

TEST_CASE("a model runs at each limit, and is refused one past it") {
  for (const Row& row : kRows) {
    Limits limits;
    if (row.lowered > 0) limits.*row.member = row.lowered;
    CAPTURE(row.name);
    CHECK(RunCapped([&] { row.need(limits.*row.member, limits); }) == kDone);
    CheckRefused(row.name, [&] { row.need(limits.*row.member + 1, limits); });
  }
}

TEST_CASE("the default limits refuse a model before it takes the memory") {
  const Limits limits;
  CheckRefused("max_file_bytes", [&] { FileBytes(limits.max_file_bytes + 1, limits); });
  CheckRefused("max_tensor_bytes", [&] { TensorBytes(limits.max_tensor_bytes + 1, limits); });
  CheckRefused("max_weight_bytes", [&] { WeightBytes(limits.max_weight_bytes + 1, limits); });

  Program program = WithInput();
  const int64_t bytes = limits.max_tensor_bytes / 8 * 7;
  for (int64_t i = 0; i * bytes <= limits.max_arena_bytes; ++i) {
    AddRepeated(program, "y" + to_string(i), bytes / 4 + i);
    program.AddOutput("y" + to_string(i));
  }
  CheckRefused("max_arena_bytes", [&] { Run(program, limits); });
}

// Each of these small files asks for more than the cap, in pieces that are each within the limits.
TEST_CASE("no memory that a model can multiply escapes the limits") {
  constexpr Limits kLimits = {.max_weight_bytes = 64 * kMiB, .max_arena_bytes = 64 * kMiB};
  Program program = WithInput();

  SECTION("a computed weight that is packed for each op") {
    program.AddOp({"fill_constant",
                   {},
                   {{"Out", {"w"}}},
                   {{"shape", Longs{1024, 1024}}, {"dtype", 5}, {"value", 0.0F}}});
    AddRepeated(program, "y", 1024);
    for (int i = 0; i < 1000; ++i) {
      program.AddOp({"matmul_v2", {{"X", {"y"}}, {"Y", {"w"}}}, {{"Out", {"y"}}}});
    }
    program.AddOutput("y");
    CheckRefused("max_weight_bytes", [&] { Run(program, kLimits); });
  }
  SECTION("scales that import spreads over a shared filter for each op") {
    program.AddWeight("w", {kMiB / 2, 2, 1, 1}, std::vector<int8_t>(kMiB));
    for (int i = 0; i < 1000; ++i) {
      program.AddOp({"conv2d_transpose",
                     {{"Input", {"x"}}, {"Filter", {"w"}}},
                     {{"Output", {"x"}}},
                     {{"groups", 2}, {"weight_scale", std::vector<float>{1, 2, 3, 4}}}});
    }
    program.AddOutput("x");
    CheckRefused("max_weight_bytes", [&] { Run(program, kLimits); });
  }
  SECTION("the members of a tensor array") {
    AddRepeated(program, "large", kMiB);
    program.AddOp({"write_to_array", {{"X", {"large"}}, {"I", {"turn"}}}, {{"Out", {"array"}}}},
                  AddLoop(program, 1000));
    program.AddOp({"lod_array_length", {{"X", {"array"}}}, {{"Out", {"y"}}}});
    program.AddOutput("y");
    CheckRefused("max_arena_bytes", [&] { Run(program, kLimits); });
  }
  SECTION("long tensor arrays of empty members") {
    program.AddWeight<int64_t>("far", {1}, {999'999});
    // Each array is alive until the last is written.
    for (int i = 0; i < 1000; ++i) {
      program.AddOp({"write_to_array",
                     {{"X", {"x"}}, {"I", {"far"}}},
                     {{"Out", {"array" + std::to_string(i)}}}});
    }
    for (int i = 0; i < 1000; ++i) {
      const std::string length = "length" + std::to_string(i);
      program.AddOp(
          {"lod_array_length", {{"X", {"array" + std::to_string(i)}}}, {{"Out", {length}}}});
      program.AddOutput(length);
    }
    CheckRefused("max_arena_bytes", [&] { Run(program, kLimits); });
  }
  SECTION("a long LoD that each op hands on") {
    std::vector<int32_t> offsets(kMiB);
    offsets.back() = 1;
    program.AddOp({"lod_reset", {{"X", {"x"}}}, {{"Out", {"y"}}}, {{"target_lod", offsets}}});
    for (int i = 0; i < 1000; ++i) program.AddOp({"tan", {{"X", {"y"}}}, {{"Out", {"y"}}}});
    program.AddOutput("y");
    CheckRefused("max_arena_bytes", [&] { Run(program, kLimits); });
  }
}

TEST_CASE("tensor arrays give their memory back") {
  Program program = WithInput();
  AddRepeated(program, "large", kMiB / 4);
  program.AddOp({"write_to_array", {{"X", {"large"}}, {"I", {"zero"}}}, {{"Out", {"array"}}}},
                AddLoop(program, 100));
  program.AddOp({"read_from_array", {{"X", {"array"}}, {"I", {"zero"}}}, {{"Out", {"y"}}}});
  program.AddOutput("y");
  CHECK_NOTHROW(Run(program, {.max_arena_bytes = 16 * kMiB}));
}

TEST_CASE("the cap itself stops a process") {
  if (!SystemKeepsCaps()) {
    WARN("this system ignores a cap on memory");
    return;
  }
  CHECK(RunCapped([] { TensorBytes(4 * kGiB, {}); }) != kDone);
}

}  // namespace
}  // namespace oarlock::testing
