#include "tests/support/networks.h"

#include <functional>
#include <numeric>
#include <random>

namespace oarlock::testing {
namespace {

using Ints = std::vector<int32_t>;
using namespace std::string_literals;

std::vector<float> RandomValues(const std::vector<int64_t>& shape, float low, float high) {
  std::seed_seq seed(shape.begin(), shape.end());
  std::minstd_rand random(seed);
  std::uniform_real_distribution<float> uniform(low, high);
  std::vector<float> values(
      std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>()));
  for (float& value : values) value = uniform(random);
  return values;
}

void AddConv(build::Program& program, const std::string& input, const std::string& output,
             const std::vector<int64_t>& filter, int32_t groups) {
  program.AddWeight(output + ".w", filter, RandomValues(filter, -0.5F, 0.5F));
  const auto pad = static_cast<int32_t>(filter[2] / 2);
  program.AddOp({"conv2d",
                 {{"Input", {input}}, {"Filter", {output + ".w"}}},
                 {{"Output", {output}}},
                 {{"strides", Ints{1, 1}},
                  {"paddings", Ints{pad, pad}},
                  {"dilations", Ints{1, 1}},
                  {"groups", groups}}});
}

build::Op Unary(const std::string& type, const std::string& x, const std::string& out,
                std::map<std::string, build::Attr> attrs = {}) {
  return {type, {{"X", {x}}}, {{"Out", {out}}}, std::move(attrs)};
}

build::Op Binary(const std::string& type, const std::string& x, const std::string& y,
                 const std::string& out) {
  return {type, {{"X", {x}}, {"Y", {y}}}, {{"Out", {out}}}, {}};
}

}  // namespace

build::Program ConvProgram() {
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {-1, 3, -1, -1});
  AddConv(program, "x", "dense", {8, 3, 3, 3}, 1);
  program.AddWeight("stat", {8}, RandomValues({8}, 0.5F, 1));
  program.AddOp({"batch_norm",
                 {{"X", {"dense"}},
                  {"Scale", {"stat"}},
                  {"Bias", {"stat"}},
                  {"Mean", {"stat"}},
                  {"Variance", {"stat"}}},
                 {{"Y", {"normal"}}},
                 {{"epsilon", 1e-5F}, {"is_test", true}}});
  program.AddOp(Unary("relu", "normal", "fine"));
  program.AddOp(Unary("pool2d", "fine", "coarse",
                      {{"pooling_type", "max"s}, {"ksize", Ints{2, 2}}, {"strides", Ints{2, 2}}}));
  AddConv(program, "coarse", "depthwise", {8, 1, 3, 3}, 8);
  AddConv(program, "depthwise", "pointwise", {8, 8, 1, 1}, 1);
  program.AddOp(Unary("nearest_interp_v2", "pointwise", "grown",
                      {{"scale", std::vector<float>{2, 2}}, {"align_corners", false}}));
  program.AddOp(Binary("elementwise_add", "fine", "grown", "map"));
  program.AddOp(Unary("pool2d", "map", "mean",
                      {{"pooling_type", "avg"s}, {"ksize", Ints{1, 1}}, {"global_pooling", true}}));
  program.AddOp(Unary("reshape2", "mean", "flat", {{"shape", Ints{-1, 8}}}));
  program.AddWeight("classes", {8, 5}, RandomValues({8, 5}, -1, 1));
  program.AddOp(Binary("matmul_v2", "flat", "classes", "logits"));
  program.AddOp(Unary("softmax", "logits", "scores"));
  program.AddOutput("map");
  program.AddOutput("scores");
  return program;
}

build::Program DynamicProgram() {
  build::Program program;
  program.AddInput("x", DataType::kFloat32, {-1, 3, -1, -1});
  program.AddWeight<float>("zero", {1}, {0});
  program.AddWeight<float>("two", {1}, {2});
  program.AddOp(Unary("assign", "x", "sum"));
  program.AddOp(Unary("assign", "zero", "count"));
  program.AddOp(Binary("less_than", "count", "two", "again"));
  const int32_t body = program.AddBlock();
  program.AddOp(Binary("elementwise_add", "sum", "x", "sum"), body);
  program.AddOp(Unary("scale", "count", "count", {{"bias", 1.0F}}), body);
  program.AddOp(Binary("less_than", "count", "two", "again"), body);
  program.AddOp({"while",
                 {{"Condition", {"again"}}, {"X", {"x", "sum", "count", "two"}}},
                 {{"Out", {"sum", "count", "again"}}},
                 {{"sub_block", build::BlockIndex{body}}}});
  program.AddOp(Binary("greater_than", "sum", "zero", "positive"));
  program.AddOp({"where_index", {{"Condition", {"positive"}}}, {{"Out", {"places"}}}, {}});
  program.AddOp(Unary("cast", "places", "floats", {{"out_dtype", 5}}));
  program.AddOp(Unary("scale", "floats", "scaled", {{"scale", 2.0F}}));
  program.AddOutput("sum");
  program.AddOutput("scaled");
  return program;
}

build::Program SequenceProgram() {
  build::Program program;
  program.AddInput("words", DataType::kFloat32, {-1, 1}, 1);
  program.AddOp(Unary("scale", "words", "doubled", {{"scale", 2.0F}}));
  program.AddOp(Unary("sequence_pool", "words", "sums", {{"pooltype", "SUM"s}}));
  program.AddOutput("doubled");
  program.AddOutput("sums");
  return program;
}

Model ToModel(const build::Program& program, ModelFormat format, const Limits& limits) {
  return Model(Encode(program, format).Open(limits));
}

Image::Image(int64_t height, int64_t width, int64_t batch)
    : shape{batch, 3, height, width}, pixels(RandomValues(shape, -1, 1)) {}

Bits OutputBits(const Session& session) {
  Bits bits;
  for (size_t index = 0; index < session.model().outputs().size(); ++index) {
    const TensorView output = session.Output(index);
    bits.emplace_back(ToVector(output.shape()), ToVector(output.bytes()));
  }
  return bits;
}

Bits RunOn(Session& session, const Image& image) {
  session.SetInput("x", image.view());
  session.Run();
  return OutputBits(session);
}

}  // namespace oarlock::testing
