// That PaddlePaddle and Paddle-Lite read the files is checked by
// tests/conformance/conversions/check.py.
#include "lite/convert/convert.h"

#include <algorithm>
#include <cstdlib>

#include "model_parser/program_builder.h"
#include "oarlock/oarlock.h"
#include "tests/support/catch.h"
#include "tests/support/pack.h"

namespace oarlock::convert {
namespace {

using Longs = std::vector<int64_t>;

Model Converted(const ModelFile& model, const Options& options) {
  const Files files = Convert(model, options);
  return Model::FromBytes(files.program, files.weights);
}

Model Open(const build::Program& program) {
  return Model::FromBytes(WriteProto(program), WriteProtoWeights(program));
}

build::Program OneOp(build::Op op, const Longs& shape, DataType dtype = DataType::kFloat32) {
  build::Program program;
  program.AddInput("x", dtype, shape);
  op.inputs["X"].push_back("x");
  op.outputs["Out"] = {"y"};
  program.AddOp(op);
  program.AddOutput("y");
  return program;
}

std::vector<float> RunOn(const Model& model, const std::vector<float>& x, const Longs& shape) {
  Session session(model);
  session.SetInput(0, TensorView(x.data(), shape));
  session.Run();
  const std::span<const float> y = session.Output(0).values<float>();
  return {y.begin(), y.end()};
}

std::string Types(const ModelFile& model) {
  std::string types;
  for (const OpDesc op : model.program().block(0).ops()) types.append(op.type()).append(" ");
  return types;
}

std::string FirstDifference(const Model& model, const testing::RecordedCase& recorded) {
  Session session(model, {.delegates = DelegateParams().Set("use_simd", false)});
  for (const testing::RecordedRun& run : recorded.runs) {
    for (const testing::RecordedTensor& input : run.inputs)
      session.SetInput(input.name, input.view());
    session.Run();
    for (size_t i = 0; i < run.outputs.size(); ++i) {
      std::string difference = testing::Difference(session.Output(i), run.outputs[i].view(),
                                                   recorded.rtol, recorded.atol);
      if (!difference.empty()) return difference;
    }
  }
  return "";
}

TEST_CASE("a converted case gives the recorded results, or is refused") {
  const Target target = GENERATE(Target::kPaddle, Target::kLiteArm, Target::kLiteX86);
  const char* folder = std::getenv("OARLOCK_CASES");
  const auto cases = testing::ReadPacks(folder != nullptr ? folder : testing::kRecordedFolder);
  size_t converted = 0;
  for (const testing::RecordedCase& recorded : cases) {
    INFO(recorded.name << " for target " << static_cast<int>(target));
    const Model original = Model::FromBytes(recorded.program, recorded.weights);
    // A JSON file does not declare that an input has a LoD, so its shapes cannot be worked out.
    const auto has_lod = [](const testing::RecordedTensor& input) { return !input.lod.empty(); };
    if (original.format() == ModelFormat::kPir &&
        std::ranges::any_of(recorded.runs[0].inputs, has_lod))
      continue;
    Options options{target};
    for (const Port& port : original.inputs()) {
      if (original.format() != ModelFormat::kNb0) break;  // The others declare their shapes.
      const auto& inputs = recorded.runs[0].inputs;
      options.input_shapes.emplace_back(
          std::ranges::find(inputs, port.name, &testing::RecordedTensor::name)->shape);
    }
    Files files;
    try {
      files = Convert(original, options);
    } catch (const Error& error) {
      INFO(error.what());
      CHECK(error.code() == ErrorCode::kUnsupported);
      continue;
    }
    ++converted;
    std::string difference;
    CHECK_NOTHROW(difference =
                      FirstDifference(Model::FromBytes(files.program, files.weights), recorded));
    CHECK(difference == "");
  }
  CHECK(converted > cases.size() * (target == Target::kPaddle ? 80 : 30) / 100);
}

TEST_CASE("the converter's fusions are taken apart, the same way each time") {
  const Model fused = Model::Load("models/digits/digits.nb");
  const Files files = Convert(fused, {});
  CHECK((files.program == Convert(fused, {}).program));
  const Model plain = Model::FromBytes(files.program, files.weights);
  CHECK(Types(fused).find("relu") == std::string::npos);
  CHECK(Types(plain).find("conv2d elementwise_add relu") != std::string::npos);
  CHECK(plain.inputs()[0].name == fused.inputs()[0].name);
  CHECK(plain.inputs()[0].shape == fused.inputs()[0].shape);
  CHECK(plain.outputs()[0].name == fused.outputs()[0].name);
}

TEST_CASE("ops are written in full, with their types and their open dimensions") {
  const Model original =
      Open(OneOp({"transpose", {}, {}, {{"axis", Longs{0, 2, 1}}}}, {-1, 5, -1}, DataType::kInt64));
  const Model model = Converted(original, {});
  const OpDesc op = model.program().block(0).ops()[1];
  CHECK(op.type() == "transpose2");
  CHECK(op.GetAttrType("axis") == AttrType::kInts);
  CHECK(op.Output("XShape").size() == 1);
  CHECK(model.outputs()[0].dtype == DataType::kInt64);
  CHECK(model.outputs()[0].shape == Longs{-1, -1, 5});
  CHECK(Converted(original, {.input_shapes = {{1, 5, 7}}}).outputs()[0].shape == Longs{1, 7, 5});

  const auto kernel = [&](Target target) {
    const Model lite = Converted(original, {target});
    return std::string(
        lite.program().block(0).ops()[1].GetAttr<std::string>("__@kernel_type_attr@__"));
  };
  CHECK(kernel(Target::kLiteArm) == "transpose2/def/4/1/1");
  CHECK(kernel(Target::kLiteX86) == "transpose2/int64/2/1/1");
}

TEST_CASE("parameters that PaddlePaddle 2.6 would ignore become ops") {
  const std::vector<float> x = {-2.5F, -1, 0.5F, 1.5F, 8};
  const std::tuple<build::Op, const char*, std::vector<float>> rows[] = {
      {{"relu6", {}, {}, {{"threshold", 1.0F}}}, "clip", {0, 0, 0.5F, 1, 1}},
      {{"swish", {}, {}, {{"beta", 0.0F}}}, "sigmoid", {-1.25F, -0.5F, 0.25F, 0.75F, 4}},
      {{"hard_swish", {}, {}, {{"threshold", 2.0F}, {"scale", 2.0F}, {"offset", 1.0F}}},
       "clip",
       {0, 0, 0.375F, 1.5F, 8}},
      {{"round", {}, {}, {{"half_to_even", true}}}, "where", {-2, -1, 0, 2, 8}},
      {{"negative"}, "scale", {2.5F, 1, -0.5F, -1.5F, -8}}};
  for (const auto& [op, step, y] : rows) {
    INFO(op.type);
    const Model model =
        Converted(Open(OneOp(op, {5})), {GENERATE(Target::kPaddle, Target::kLiteArm)});
    CHECK(Types(model).find(step) != std::string::npos);
    CHECK(RunOn(model, x, {5}) == y);
  }
}

TEST_CASE("a protobuf file gets newer ops in place of those of Paddle 1") {
  build::Program product = OneOp({"mul", {{"Y", {"w"}}}}, {-1, 2, 2, 1});
  product.AddWeight<float>("w", {4, 1}, {1, 10, 100, 1000});
  const std::tuple<build::Program, const char*, const char*> rows[] = {
      {product, "mul", "feed flatten_contiguous_range matmul_v2 fetch"},
      {OneOp({"flatten2", {}, {}, {{"axis", 0}}}, {-1, 2, 2, 1}), "flatten2",
       "feed reshape2 fetch"},
      {OneOp({"flatten2", {}, {}, {{"axis", 2}}}, {-1, 2, 2, 1}), "flatten2",
       "feed flatten_contiguous_range flatten_contiguous_range fetch"},
      {OneOp({"pad2d", {}, {}, {{"paddings", Longs{1, 0, 0, 2}}}}, {-1, 2, 2, 1}), "pad2d",
       "feed unsqueeze2 pad3d squeeze2 fetch"}};
  for (const auto& [program, legacy, newer] : rows) {
    INFO(legacy);
    const Model original = Open(program);
    const Model model = Converted(original, {});
    CHECK(Types(model).find(newer) != std::string::npos);
    CHECK(RunOn(model, {1, 2, 3, 4}, {1, 2, 2, 1}) == RunOn(original, {1, 2, 3, 4}, {1, 2, 2, 1}));
  }
}

TEST_CASE("sequence_conv is written for Paddle-Lite where its kernel takes the window") {
  const auto model = [](int32_t start) {
    build::Program program;
    program.AddInput("x", DataType::kFloat32, {-1, 1}, 1);
    program.AddWeight<float>("w", {2, 1}, {1, 10});
    program.AddOp({"sequence_conv",
                   {{"X", {"x"}}, {"Filter", {"w"}}},
                   {{"Out", {"y"}}},
                   {{"contextLength", 2}, {"contextStart", start}}});
    program.AddOutput("y");
    return Open(program);
  };
  const Target target = GENERATE(Target::kLiteArm, Target::kLiteX86);
  CHECK(Types(Converted(model(-1), {target})).find("sequence_conv") != std::string::npos);
  CHECK_ERROR(Convert(model(1), {target}), kUnsupported, "leaves out its own row");
}

TEST_CASE("an attribute that only the target reads is carried over") {
  const Model model = Converted(Open(OneOp({"p_norm", {}, {}, {{"epsilon", 0.5F}}}, {2, 2})), {});
  CHECK(model.program().block(0).ops()[1].GetAttr<float>("epsilon") == 0.5F);
}

TEST_CASE("an output keeps its name though it is an input, a weight or another output") {
  build::Program program = OneOp({"assign"}, {2});
  program.AddWeight<float>("w", {1}, {3});
  for (const char* name : {"w", "x", "y"}) program.AddOutput(name);
  const Model model = Converted(Open(program), {});
  std::string names;
  for (const Port& port : model.outputs()) names += port.name;
  CHECK(names == "ywxy");
  CHECK(RunOn(model, {1, 2}, {2}) == std::vector<float>{1, 2});
}

TEST_CASE("a model that takes one size only is written with its types and ranks") {
  const Model original = Open(OneOp({"reshape2", {}, {}, {{"shape", Longs{0, 49}}}}, {-1, -1, -1}));
  CHECK(Converted(original, {}).outputs()[0].shape == Longs{-1, -1});
  CHECK(Converted(original, {.input_shapes = {{-1, 7, 7}}}).outputs()[0].shape == Longs{-1, 49});
  CHECK_ERROR(Convert(original, {.input_shapes = {{1, 2, 3}}}), kInvalidInput, "--input_shape");
  CHECK_ERROR(Convert(original, {.input_shapes = {{1}, {1}}}), kInvalidInput, "2 shapes");
}

TEST_CASE("all that the target cannot express is named") {
  build::Program program = OneOp({"relu"}, {2}, DataType::kFloat64);
  program.AddOp({"acosh", {{"X", {"y"}}}, {{"Out", {"z"}}}});
  program.AddOutput("z");
  CHECK_ERROR(Convert(Open(program), {Target::kLiteX86}), kUnsupported,
              "Paddle-Lite for x86: acosh on float64, relu on float64");
  CHECK_ERROR(Convert(Open(OneOp({"relu"}, {})), {Target::kLiteArm}), kUnsupported, "'x' is 0-D");
  CHECK_ERROR(Convert(Open(OneOp({"round", {}, {}, {{"decimals", 1}}}, {2})), {}), kUnsupported,
              "round with decimals");
  CHECK_ERROR(Convert(Open(OneOp({"mystery"}, {2})), {}), kUnsupported, "mystery");
}

TEST_CASE("a quantiser that the target cannot express is named, though it has readers") {
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {0, 2});
  program.AddWeight<float>("range", {1}, {2});
  program.AddWeight<int8_t>("w", {2, 2}, {1, 2, 3, 4});
  const auto linear = [&](const char* type, const char* from, const char* to) {
    program.AddOp(
        {type, {{"X", {from}}, {"Scale", {"range"}}}, {{"Y", {to}}}, {{"quant_axis", -1}}});
  };
  linear("quantize_linear", "x", "levels");
  linear("dequantize_linear", "levels", "left");
  linear("dequantize_linear", "w", "right");
  program.AddOp({"matmul_v2", {{"X", {"left"}}, {"Y", {"right"}}}, {{"Out", {"y"}}}});
  program.AddOutput("y");
  CHECK_ERROR(Convert(Open(program), {Target::kLiteX86}), kUnsupported,
              " quantize_levels on an empty tensor");
}

}  // namespace
}  // namespace oarlock::convert
