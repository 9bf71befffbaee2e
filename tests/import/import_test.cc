// Programs that no converter on PyPI writes, with results worked out by hand, and programs that
// lie. tests/conformance/differential/suites/paddle2/converter.py covers what the converters do
// write.
#include "lite/import/import.h"

#include <cmath>
#include <sstream>

#include "lite/ops/registry.h"
#include "lite/passes/infer_types.h"
#include "model_parser/program_builder.h"
#include "oarlock/oarlock.h"
#include "tests/support/catch.h"

namespace oarlock {
namespace {

using build::Op;
using build::Program;
using Attrs = std::map<std::string, build::Attr>;
using Floats = std::vector<float>;
using Ints = std::vector<int32_t>;
using namespace std::string_literals;

const std::string kKernel = "__@kernel_type_attr@__";
const Floats kInput = {-2, 3};  // As two channels of one pixel.

Program WithInput() {
  Program program;
  program.AddInput("x", DataType::kFloat32, {1, 2, 1, 1});
  return program;
}

// The ops read x and write y.
Program With(const std::vector<Op>& ops, Program program = WithInput()) {
  for (const Op& op : ops) program.AddOp(op);
  program.AddOutput("y");
  return program;
}

Op Unary(std::string type, std::string from, std::string to, Attrs attrs = {}) {
  const std::string slot = type == "calib" || type == "layout" ? "Input" : "X";
  return {
      std::move(type), {{slot, {std::move(from)}}}, {{"Out", {std::move(to)}}}, std::move(attrs)};
}

Op Conv(Attrs attrs, const std::string& from = "x", const std::string& to = "y") {
  attrs.insert({{"strides", Ints{1, 1}}, {"paddings", Ints{0, 0}}, {"dilations", Ints{1, 1}}});
  return {"conv2d", {{"Input", {from}}, {"Filter", {"w"}}}, {{"Output", {to}}}, std::move(attrs)};
}

// The weight w multiplies channel 0 by 1 and channel 1 by 3.
template <typename T = float>
Program WithFilter(const std::vector<Op>& ops) {
  Program program = WithInput();
  program.AddWeight<T>("w", {2, 2, 1, 1}, {1, 0, 0, 3});
  return With(ops, program);
}

// That filter as a sparse one. Each row has one weight, and is padded to four.
Program Sparse(const Ints& ends, const Ints& steps, int32_t first = 0,
               Program program = WithInput()) {
  program.AddWeight<float>("values", {8}, {1, 0, 0, 0, 3, 0, 0, 0});
  program.AddWeight<int32_t>("ends", {std::ssize(ends)}, ends);
  program.AddWeight<int32_t>("steps", {std::ssize(steps)}, steps);
  Op op = Conv({{"first_ic", first}});
  op.type = "sparse_conv2d";
  op.inputs = {{"Input", {"x"}},
               {"NonZeroWeights", {"values"}},
               {"OcNonZeros", {"ends"}},
               {"Diffs", {"steps"}}};
  return With({op}, program);
}

ir::Graph ImportNb(const Program& program) {
  return ir::Import(ModelFile::FromBytes(build::WriteNb(program)));
}

Floats Run(const Program& program) {
  Session session(Model::FromBytes(build::WriteNb(program)));
  session.SetInput("x", TensorView(kInput.data(), {1, 2, 1, 1}));
  session.Run();
  const std::span<const float> y = session.Output(0).values<float>();
  return {y.begin(), y.end()};
}

TEST_CASE("each write makes a new value, and training outputs make none") {
  Op reshape = Unary("reshape", "t", "y",
                     {{"shape", Ints{2}}, {"use_mkldnn", false}, {"X0_scale", Floats{1}}});
  reshape.outputs["XShape"] = {"t"};
  Program program = With({Unary("relu", "x", "t"), Unary("tanh", "t", "t"), reshape});
  program.AddOutput("t");
  const ir::Graph graph = ImportNb(program);
  REQUIRE(graph.nodes.size() == 3);
  CHECK(graph.values[graph.outputs[1]].name == "t#2");
  CHECK(graph.nodes[2].Is("reshape2"));
  CHECK(graph.nodes[2].origin.type.value() == "reshape");
  CHECK(graph.nodes[2].outputs.size() == 1);
  CHECK(graph.nodes[2].attrs == graph.context->Dictionary({{"shape", graph.context->Ints({2})}}));
}

TEST_CASE("outputs follow their columns, each once") {
  Program program = WithInput();
  program.AddOp(Unary("relu", "x", "y"));
  for (const auto& [name, col] : {std::pair{"y", 1}, {"x", 0}, {"y", 1}}) {
    program.AddOp(Unary("fetch", name, "fetch", {{"col", col}}));
  }
  const ir::Graph graph = ImportNb(program);
  CHECK(graph.outputs == std::vector{graph.inputs[0], graph.nodes[0].Output("Out")});
}

TEST_CASE("a protobuf file's declared shape, or else its version, tells [1] from []") {
  const auto as_vector = [](int64_t version, std::optional<std::vector<int64_t>> declared) {
    Program program = With({Unary("mean", "x", "y")});
    program.version = version;
    if (declared) program.blocks[0].vars.push_back({.name = "y", .shape = *declared});
    return ir::Import(ModelFile::FromBytes(build::WriteProto(program)))
        .nodes[0]
        .attrs.HasAttr("scalar_as_vector");
  };
  CHECK(as_vector(2'006'000, std::vector<int64_t>{1}));
  CHECK_FALSE(as_vector(0, std::vector<int64_t>{}));
  CHECK(as_vector(2'004'002, std::nullopt));
  CHECK_FALSE(as_vector(2'005'000, std::nullopt));
}

TEST_CASE("a program without its weights is imported, but they cannot be read") {
  const ir::Graph graph =
      ir::Import(ModelFile::FromBytes(build::WriteProto(WithFilter({Conv({})}))));
  const Constant* filter = graph.ConstantOf(graph.nodes[0].Input("Filter"));
  REQUIRE(filter != nullptr);
  CHECK(filter->shape() == Shape{2, 2, 1, 1});
  CHECK_THROWS_AS(filter->data(), Error);
}

TEST_CASE("rare fusions are taken apart") {
  CHECK(Run(WithFilter({Conv({{"fuse_relu", true}})})) == Floats{0, 9});
  Program rectified = WithInput();
  rectified.AddWeight<float>("w", {2, 2}, {1, 0, 0, 3});
  rectified.AddWeight<float>("slope", {1}, {0.5});
  const Op fc{"fc",
              {{"Input", {"x"}}, {"W", {"w"}}, {"Alpha", {"slope"}}},
              {{"Out", {"y"}}},
              {{"activation_type", "prelu"s}, {"prelu_mode", "all"s}}};
  CHECK(Run(With({fc}, rectified)) == Floats{-1, 9});
  CHECK(Run(WithFilter({Conv({{"scale_activation_type", "relu6"s}})})) == Floats{0, 6});
  CHECK(Run(WithFilter({Conv({{"fuse_relu_before_depthwise_conv", true}})})) == Floats{0, 9});
  const Attrs scaled = {{"fuse_scale", true},
                        {"scale", 2.F},
                        {"bias", -3.F},
                        {"activation_type", "relu6"s},
                        {"alpha", 7.F}};
  CHECK(Run(With({{"elementwise_mul", {{"X", {"x"}}, {"Y", {"x"}}}, {{"Out", {"y"}}}, scaled}})) ==
        Floats{5, 7});
  const Floats odds =
      Run(With({Unary("softmax", "x", "y", {{"eleminate_success", true}, {"axis", -1}})}));
  CHECK(odds[1] / odds[0] == Approx(std::exp(5.F)));
  CHECK(Run(Sparse({1, 5}, {40, 0, 0, 0, 0, 0, 0, 0})) == Floats{-2, 9});
}

TEST_CASE("int8 rounds half away from zero and stops at 127") {
  const auto quantized = [](float scale) {
    return Run(With(
        {Unary("calib", "x", "y", {{kKernel, "calib/fp32_to_int8/4/2/1"s}, {"scale", scale}})}));
  };
  CHECK(quantized(4) == Floats{-1, 1});
  CHECK(quantized(0.01F) == Floats{-127, 127});
}

TEST_CASE("a transposed filter's scales follow its groups") {
  Program program = WithInput();
  program.AddWeight<int8_t>("w", {2, 2, 1, 1}, {1, 1, 1, 1});
  Op op = Conv({{"groups", 2}, {"Filter0_scale", Floats{1, 2, 4, 8}}});
  op.type = "conv2d_transpose";
  CHECK(Run(With({op}, program)) == Floats{-2, -4, 12, 24});
}

TEST_CASE("a recurrent op's int8 weight is scaled by column") {
  for (const std::string type : {"gru", "lstm"}) {
    Program program = WithInput();
    program.AddWeight<int8_t>("w", {2, 2}, {1, 2, 3, 4});
    const Attrs attrs = {{kKernel, type + "/def/4/2/1"}, {"Weight0_scale", Floats{2, 10}}};
    const ir::Graph graph = ImportNb(
        With({{type, {{"Input", {"x"}}, {"Weight", {"w"}}}, {{"Hidden", {"y"}}}, attrs}}, program));
    CHECK(graph.ConstantOf(graph.nodes[0].Input("Weight"))->ToFloats() == Floats{2, 20, 6, 40});
  }
}

TEST_CASE("a shrunk weight is restored for every op that shares it") {
  const Attrs shrunk = {{"quantize_weight_bits", 16}, {"w_quant_scale", Floats{2, 0.5}}};
  CHECK(Run(WithFilter<int16_t>({Conv({}, "x", "t"), Conv(shrunk, "t")})) == Floats{-8, 6.75});
}

TEST_CASE("an int8 op after a subgraph quantises what the subgraph gives") {
  const Attrs scales = {
      {kKernel, "conv2d/fp32_out/4/2/1"s}, {"input_scale", 2.F}, {"weight_scale", Floats{1, 1}}};
  const Op subgraph{"subgraph", {{"Inputs", {"x"}}}, {{"Outputs", {"t"}}}, {{"sub_block", 1}}};
  Program program = WithFilter<int8_t>({subgraph, Unary("assign", "t", "u"), Conv(scales, "u")});
  program.AddOp(Unary("abs", "x", "t"), program.AddBlock());
  CHECK(Run(program) == Floats{2, 12});
}

TEST_CASE("what is not understood is refused") {
  const auto [op, reason] = GENERATE_COPY(table<Op, std::string>({
      {Conv({{"with_act", true}, {"act_type", "mish"s}}), "'mish'"},
      {Conv({{"fuse_elementwise_op_type", "elementwise_max"s}}), "'elementwise_max'"},
      {Conv({{"fuse_elementwise_op_type", "elementwise_add"s},
             {kKernel, "conv2d/fp32_out/4/2/1"s},
             {"input_scale", 1.F},
             {"weight_scale", 1.F}}),
       "without the target opencl"},
      {Conv({{"fuse_activation", "cube"s}}), "'cube'"},
      {Unary("relu", "x", "y", {{"fuse_residual_connection", true}}), "fuse_residual_connection"},
      {Unary("relu", "x", "y", {{"fused_output_scale", 2.F}}), "fused_output_scale"},
      // An attribute that nothing reads: on a graph op, a rewritten one and an expanded one.
      {Unary("relu", "x", "y", {{"ceiling", 1.F}}), "the attribute ceiling = 1"},
      {Unary("relu", "x", "y", {{"data_format", "NHWC"s}}), "data_format"},
      {Unary("reduce_max", "x", "y", {{"out_dtype", 3}}), "out_dtype = 3"},
      {Conv({{"flip_filter", false}}), "flip_filter"},
      {Unary("dropout", "x", "y", {{"axes", Ints{1}}}), "axes = [1]"},
      {Unary("relu", "x", "y", {{"activation_type", "tanh"s}}), "activation_type"},
      {Unary("relu", "x", "y", {{"fused_transpose_Out", Ints{1, 0}}}), "fused_transpose_Out"},
      {Unary("relu", "x", "y", {{kKernel, "relu/def/4/2/1"s}}), "int8"},
      {Unary("calib", "x", "y", {{kKernel, "calib/fp32_to_fp8/4/1/1"s}}), "fp32_to_fp8"},
      {Unary("layout", "x", "y", {{"process_type", 1}}), "uint8"},
      {Unary("matmul", "x", "y", {{"head_number", 2}}), "head_number"},
      {Op{"quantize_linear", {{"X", {"x"}}, {"Scale", {"w"}}}, {{"Y", {"y"}}}, {{"qmax", 448}}},
       "symmetric"},
  }));
  CAPTURE(reason);
  CHECK_ERROR(Run(WithFilter({op})), kUnsupported, reason);
}

TEST_CASE("harmless attributes are not refused, nor those of an op for a delegate") {
  const Attrs harmless = {{"X_scale", 1.F},      {"data_format", "AnyLayout"s},
                          {"fuse_alpha", 2.F},   {"fuse_relu", false},
                          {"moving_rate", 0.9F}, {"novel", Ints{}},
                          {"op_device", "gpu"s}, {"scale_out", 2.F},
                          {"out_min", -1.F},     {"out_max", 1.F}};
  CHECK(Run(With({Unary("relu", "x", "y", harmless)})) == Floats{0, 3});
  const ir::Graph custom = ImportNb(With({Unary("novel", "x", "y", {{"k", 3}, {"op_role", 0}})}));
  CHECK(ir::ToString(custom.nodes[0].attrs) == "{k: 3}");
  CHECK_FALSE(custom.nodes[0].refusal);
}

TEST_CASE("an op's meaning follows the release that wrote the file") {
  const auto [version, quotient] = GENERATE(
      table<int64_t, float>({{0, -0.F}, {1'008'005, -0.F}, {2'004'002, -0.F}, {2'005'000, -1.F}}));
  Program program = WithInput();
  program.AddWeight<float>("w", {1}, {4});
  program =
      With({{"elementwise_floordiv", {{"X", {"x"}}, {"Y", {"w"}}}, {{"Out", {"y"}}}}}, program);
  program.version = version;
  CHECK(Run(program) == Floats{quotient, 0});
}

// PaddlePaddle 2.6.2 and 3.3.1 give these widths for such a protobuf model.
TEST_CASE("a resize multiplies in the precision of the release that wrote the file") {
  const auto [version, width] =
      GENERATE(table<int64_t, size_t>({{2'006'002, 63}, {3'003'001, 62}}));
  Program program = With({Unary("tile", "x", "wide", {{"repeat_times", Ints{1, 1, 1, 90}}}),
                          Unary("nearest_interp_v2", "wide", "y", {{"scale", Floats{1, 0.7F}}})});
  program.version = version;
  CHECK(Run(program).size() == 2 * width);
}

TEST_CASE("a false assertion fails the run, though no output depends on it") {
  const auto asserting = [](float limit, int32_t block) {
    Program program = WithInput();
    program.AddWeight<float>("limit", {1}, {limit});
    program.AddWeight<float>("yes", {1}, {1});
    program.AddOp({"less_than", {{"X", {"x"}}, {"Y", {"limit"}}}, {{"Out", {"holds"}}}});
    program.AddOp({"conditional_block",
                   {{"Cond", {"yes"}}},
                   {},
                   {{"sub_block", program.AddBlock()}, {"is_scalar_condition", true}}});
    program.AddOp({"assert", {{"Cond", {"holds"}}}}, block);
    return With({Unary("relu", "x", "y")}, program);
  };
  const int32_t block = GENERATE(0, 1);
  CHECK(Run(asserting(4, block)) == Floats{0, 3});
  CHECK_ERROR(Run(asserting(1, block)), kInvalidInput, "assertion is false");
}

TEST_CASE("a mask that chooses no input fails the run") {
  Program program = WithInput();
  program.AddWeight<int32_t>("mask", {1}, {3});
  const Op choice{"select_input", {{"X", {"x", "x", "x"}}, {"Mask", {"mask"}}}, {{"Out", {"y"}}}};
  CHECK_ERROR(Run(With({choice}, program)), kInvalidInput, "Mask");
}

TEST_CASE("a tensor array is refused as an output") {
  Program program = WithInput();
  program.AddWeight<int64_t>("i", {1}, {0});
  program.blocks[0].vars.push_back({.name = "y", .kind = VarKind::kTensorArray});
  const Op write{"write_to_array", {{"X", {"x"}}, {"I", {"i"}}}, {{"Out", {"y"}}}};
  CHECK_ERROR(Run(With({write}, program)), kUnsupported, "'y' is a list of tensors");
}

TEST_CASE("a fusion of Paddle 2.4's oneDNN passes is taken apart") {
  Op conv = Conv(
      {{"fuse_residual_connection", true}, {"fuse_activation", "relu6"s}, {"fuse_alpha", 6.F}});
  conv.inputs["ResidualData"] = {"x"};
  CHECK(Run(WithFilter({conv})) == Floats{0, 6});
}

TEST_CASE("a sparse filter that fits several sets of channels is refused") {
  Program wide;
  wide.AddInput("x", DataType::kFloat32, {1, 8, -1, -1});
  CHECK_ERROR(Run(Sparse({1, 5}, {8, 0, 0, 0, 0, 0, 0, 0}, 0, wide)), kUnsupported,
              "which channels");
}

TEST_CASE("a program that lies is an error") {
  const std::string int8 = "conv2d/int8_out/4/2/1";
  const Ints steps = {4, 0, 0, 0, 0, 0, 0, 0};
  const auto [program, text] = GENERATE_COPY(table<Program, std::string>({
      {With({Unary("relu", "z", "y")}), "'z' is neither"},
      {With({Unary("relu", "y", "t"), Unary("relu", "t", "y")}), "'y' is neither"},
      {With({Unary("relu_grad", "z", "y")}), "training program"},
      {With({Unary("sgd", "z", "y")}), "training program"},
      {With({Unary("while", "x", "y")}), "sub_block"},
      {With({Unary("conv2d", "x", "y")}), "lacks its Input"},
      {With({Unary("write_back", "x", "y")}), "Src_LoDTensor"},
      {With({Unary("fake_quantize_abs_max", "x", "y", {{"bit_length", 99}})}), "bit length"},
      {With({Unary("fake_channel_wise_quantize_abs_max", "x", "y", {{"quant_axis", 5}})}),
       "quant_axis"},
      {With({Unary("fake_channel_wise_dequantize_max_abs", "x", "y")}), "0 Scales"},
      {With({Unary("fused_attention", "x", "y", {{"reshape_shape", Ints{1}}})}), "four dimensions"},
      {With({Unary("calib", "x", "y", {{kKernel, "calib/fp32_to_int8/4/2/1"s}, {"scale", 0.F}})}),
       "not positive"},
      {WithFilter<int8_t>({Conv({{kKernel, int8}})}), "no scale for its Filter"},
      {WithFilter<int8_t>({Conv({{kKernel, int8}, {"Filter0_scale", Floats{1}}})}),
       "no scale for its Input"},
      {WithFilter<int8_t>(
           {Conv({{kKernel, int8}, {"Filter0_scale", Floats{1}}, {"Input0_scale", Floats{1}}})}),
       "no scale for its Output"},
      {WithFilter<int8_t>({Conv({{"Filter0_scale", Floats{1, 2, 3}}})}), "3 scales"},
      {WithFilter<int8_t>({Conv({{"quantize_weight_bits", 8}, {"w_quant_scale", Floats{}}})}),
       "0 scales"},
      {Sparse({1, 9}, steps), "does not fit"},
      {Sparse({5, 1}, steps), "does not fit"},
      {Sparse({1, 5}, steps, 1), "channel 2"},
      {Sparse({1, 5}, steps, -1), "channel -1"},
  }));
  CAPTURE(text);
  CHECK_ERROR(ImportNb(program), kInvalidModel, text);
}

TEST_CASE("blocks must form a tree of limited depth") {
  const auto holder = [](int32_t block) { return Op{"subgraph", {}, {}, {{"sub_block", block}}}; };
  const auto nested = [&](int32_t depth) {
    Program program = With({holder(1), Unary("relu", "x", "y")});
    for (int32_t block = 1; block <= depth; ++block) {
      program.AddBlock(0);  // The parents that a file declares need not be true.
      if (block < depth) program.AddOp(holder(block + 1), block);
    }
    return program;
  };
  const auto depth = static_cast<int32_t>(Limits().max_block_depth);
  CHECK(Run(nested(depth)) == Floats{0, 3});
  CHECK_ERROR(ImportNb(nested(depth + 1)), kLimit, "max_block_depth");
  for (const int32_t block : {-1, 0, 1, 2, 3}) {
    Program program = nested(2);
    program.AddOp(holder(block), 2);
    CHECK_ERROR(ImportNb(program), kInvalidModel, "block");
  }
}

TEST_CASE("every rewritten op becomes ops that run") {
  for (const ir::ImportedOp& op : ir::ImportedPaddleOps()) {
    std::istringstream words{std::string(op.becomes)};
    for (std::string type; words >> type;) {
      CAPTURE(op.type, type);
      CHECK((type == "if" || type == "while" || ops::FindOp(type) != nullptr));
    }
  }
}

TEST_CASE("the layers after a custom op have the type that the file declares for its output") {
  Program program = WithFilter({Unary("custom", "x", "made"), Conv({}, "made")});
  std::erase_if(program.blocks[0].vars, [](const build::Var& var) { return var.name == "made"; });
  const DataType dtype = GENERATE(DataType::kFloat32, DataType::kFloat64);
  program.blocks[0].vars.push_back({"made", dtype, {1, 2, 1, 1}});
  ir::Graph graph = ir::Import(
      ModelFile::FromBytes(build::WriteProto(program), build::WriteProtoWeights(program)));
  ir::InferTypes(graph, ops::Certainty::kCertain);
  CHECK(graph.TypeOf(graph.outputs[0]) == ir::Type{dtype, 4});
}

}  // namespace
}  // namespace oarlock
