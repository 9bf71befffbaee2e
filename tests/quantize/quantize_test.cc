// Errors are measured here, on inputs that the quantiser has not seen. That PaddlePaddle and
// Paddle-Lite run the files is checked by tests/conformance/conversions/quantized.py.
#include "lite/quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "lite/api/arrays.h"
#include "lite/quantize/rounding.h"
#include "model_parser/program_builder.h"
#include "oarlock/oarlock.h"
#include "tests/support/catch.h"

namespace oarlock::quantize {
namespace {

using Longs = std::vector<int64_t>;
using Ints = std::vector<int32_t>;
using Attrs = std::map<std::string, build::Attr>;

constexpr double kNoBudget = INFINITY;

class Net {
 public:
  explicit Net(const Shape& shape, DataType dtype = DataType::kFloat32) : input_(dtype, shape) {
    program_.AddInput("x", dtype, {shape.begin(), shape.end()});
  }

  std::vector<float> Normal(int64_t count, float deviation = 1) {
    std::vector<float> values(count);
    for (float& value : values) {  // The library's distributions differ between compilers.
      for (int i = 0; i < 3; ++i) value += static_cast<float>(random_() % 2001) / 1000 - 1;
      value *= deviation;
    }
    return values;
  }
  std::string Weight(const Longs& shape, const std::vector<float>& values) {
    const std::string name = fmt::format("w{}", program_.weights.size());
    program_.AddWeight(name, shape, values);
    return name;
  }
  std::string Weight(const Longs& shape, float deviation = 0.3F) {
    return Weight(shape, Normal(Shape(shape).size(), deviation));
  }
  std::string Op(const std::string& type, build::Slots inputs, Attrs attrs = {}) {
    const std::string out = fmt::format("v{}", program_.blocks[0].ops.size());
    const char* slot = type.starts_with("conv") ? "Output" : type == "layer_norm" ? "Y" : "Out";
    program_.AddOp({type, std::move(inputs), {{slot, {out}}}, std::move(attrs)});
    return out;
  }
  std::string Map(const std::string& type, const std::string& x, Attrs attrs = {}) {
    return Op(type, {{"X", {x}}}, std::move(attrs));
  }
  std::string Join(const std::string& type, const std::string& x, const std::string& y,
                   Attrs attrs = {}) {
    return Op(type, {{"X", {x}}, {"Y", {y}}}, std::move(attrs));
  }
  std::string Conv(const std::string& x, const Longs& filter, int padding = 0, int groups = 1) {
    const std::string sums = Op("conv2d", {{"Input", {x}}, {"Filter", {Weight(filter)}}},
                                {{"paddings", Ints{padding, padding}}, {"groups", groups}});
    return Join("elementwise_add", sums, Weight({filter[0]}), {{"axis", 1}});
  }
  std::string Linear(const std::string& x, int64_t inputs, int64_t outputs) {
    return Join("elementwise_add", Join("matmul_v2", x, Weight({inputs, outputs})),
                Weight({outputs}));
  }

  Model Finish(const std::string& output) const {
    build::Program program = program_;
    program.AddOutput(output);
    return Model::FromBytes(WriteProto(program), WriteProtoWeights(program));
  }

  std::vector<Sample> Samples(int count = 24) {
    std::vector<Sample> samples(count, {"sample", {input_}});
    for (Sample& sample : samples) {
      analysis::Array& x = sample.inputs[0];
      if (x.dtype == DataType::kInt64) {
        for (int64_t& id : x.values<int64_t>()) id = static_cast<int64_t>(random_() % 200);
      } else {
        std::ranges::copy(Normal(x.shape.size()), x.values<float>().begin());
      }
    }
    return samples;
  }

 private:
  analysis::Array input_;
  build::Program program_;
  std::minstd_rand random_{7};  // NOLINT(bugprone-random-generator-seed)
};

Model Open(const convert::Files& files) { return Model::FromBytes(files.program, files.weights); }

std::vector<double> Outputs(const Model& model, std::span<const Sample> samples) {
  Session session(model, {.delegates = DelegateParams().Set("use_simd", false)});
  std::vector<double> all;
  for (const Sample& sample : samples) {
    SetInputs(session, sample.inputs);
    session.Run();
    std::ranges::copy(analysis::ToDoubles(OutputOf(session, 0)), std::back_inserter(all));
  }
  return all;
}

double Distance(const Model& model, const Model& truth, std::span<const Sample> samples) {
  const std::vector<double> actual = Outputs(model, samples);
  const std::vector<double> expected = Outputs(truth, samples);
  REQUIRE(actual.size() == expected.size());
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    difference += std::pow(actual[i] - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return std::sqrt(difference / size);
}

int64_t CountOps(const Model& model, std::string_view type) {
  int64_t count = 0;
  for (const OpDesc op : model.program().block(0).ops()) count += op.type() == type ? 1 : 0;
  return count;
}

int64_t Int8Weights(const Model& model) {
  return std::ranges::count(model.params(), DataType::kInt8, &ParamDesc::dtype);
}

std::string Forms(const Result& result) {
  std::string forms;
  for (const LayerReport& layer : result.layers) forms += fmt::format("{};", layer.form);
  return forms;
}

// Each kind of convolution, and each place that equalisation can be folded into.
Model Convolutions(Net& net) {
  std::string x = net.Map("relu", net.Conv("x", {8, 3, 3, 3}, 1));
  x = net.Map("hard_swish", net.Conv(x, {16, 8, 1, 1}));
  x = net.Map("scale", x, {{"scale", -0.7F}, {"bias", 0.4F}});
  const std::string block =
      net.Conv(net.Map("relu", net.Conv(x, {16, 1, 3, 3}, 1, 16)), {8, 16, 1, 1});
  x = net.Map("relu", net.Conv(net.Conv(block, {8, 8, 1, 1}), {8, 4, 3, 3}, 1, 2));
  x = net.Map("relu", net.Join("elementwise_add", block, net.Conv(x, {8, 8, 3, 3}, 1)));
  return net.Finish(net.Op("conv2d_transpose",
                           {{"Input", {x}}, {"Filter", {net.Weight({8, 5, 2, 2})}}},
                           {{"strides", Ints{2, 2}}}));
}

Model Products(Net& net) {
  std::string x = net.Op("lookup_table_v2", {{"Ids", {"x"}}, {"W", {net.Weight({200, 24})}}});
  x = net.Op("layer_norm",
             {{"X", {x}}, {"Scale", {net.Weight({24}, 1)}}, {"Bias", {net.Weight({24})}}},
             {{"begin_norm_axis", 2}});
  const std::string turned = net.Join("matmul_v2", x, net.Weight({16, 24}), {{"trans_y", true}});
  x = net.Map("relu", net.Join("elementwise_add", turned, net.Linear(x, 24, 16)));
  return net.Finish(net.Linear(net.Linear(x, 16, 12), 12, 6));
}

TEST_CASE("every kind of layer is quantised, and stays so in each format") {
  const bool images = GENERATE(true, false);
  Net net = images ? Net({2, 3, 10, 12}) : Net({2, 9}, DataType::kInt64);
  const Model model = images ? Convolutions(net) : Products(net);
  const std::vector<Sample> samples = net.Samples();
  const std::vector<Sample> unseen = net.Samples(8);
  const Result result = Quantize(model, samples, {.max_error = kNoBudget});
  CHECK(Forms(result) == (images ? "float;int8;int8;int8;int8;float;int8;int8;"
                                 : "int8 weights;int8;int8;int8;int8;"));
  const Model quantized = Open(result.files);
  CHECK(CountOps(quantized, "quantize_linear") == (images ? 6 : 3));
  CHECK(Int8Weights(quantized) == (images ? 6 : 5));
  const double error = Distance(quantized, model, unseen);
  CHECK(error < 0.04);
  CHECK(error == Approx(result.error).epsilon(0.3));

  const convert::Files again =
      Quantize(model, samples, {.max_error = kNoBudget, .num_threads = 1}).files;
  CHECK((again.program == result.files.program && again.weights == result.files.weights));

  for (const auto target : {convert::Target::kLiteArm, convert::Target::kLiteX86}) {
    const Model lite = Open(convert::Convert(quantized, {target}));
    CHECK(Int8Weights(lite) == 5);  // The transposed convolution's are floats.
    CHECK(CountOps(lite, "fc") == (target == convert::Target::kLiteArm && !images ? 4 : 0));
    CHECK(Distance(lite, quantized, unseen) < error / 3);
    const Model back = Open(convert::Convert(lite, {}));
    CHECK(Int8Weights(back) == 5);
    CHECK(Distance(back, lite, unseen) < error / 3);
  }
  CHECK_ERROR(Quantize(quantized, samples, {}), kInvalidInput, "quantised already");
}

TEST_CASE("equalisation saves channels of very different sizes") {
  Net net({1, 8, 8, 8});
  std::vector<float> sizes = {30, 10, 3, 1, 0.3F, 0.5F, 1, 20};
  std::string x =
      net.Join("elementwise_mul", net.Map("relu", "x"), net.Weight({8}, sizes), {{"axis", 1}});
  for (float& size : sizes) size = 1 / size;
  x = net.Join("elementwise_mul", net.Conv(x, {8, 1, 3, 3}, 1, 8), net.Weight({8}, sizes),
               {{"axis", 1}});
  const Model model = net.Finish(x);
  const std::vector<Sample> samples = net.Samples();
  const auto error_with = [&](bool equalize) {
    const Result result = Quantize(model, samples, {.max_error = kNoBudget, .equalize = equalize});
    return Distance(Open(result.files), model, net.Samples(8));
  };
  CHECK(error_with(false) > 0.05);
  CHECK(error_with(true) < 0.015);
}

TEST_CASE("a percentile clips that share of the values") {
  Net net({256, 8});
  const Model model = net.Finish(net.Linear("x", 8, 4));
  std::vector<Sample> samples = net.Samples(3);
  for (Sample& sample : samples) {
    const std::span<float> values = sample.inputs[0].values<float>();
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i + 1) / 2048;
  }
  const double percentile = GENERATE(70, 100);
  const Model quantized = Open(Quantize(model, samples,
                                        {.max_error = kNoBudget,
                                         .ranges = Ranges::kPercentile,
                                         .percentile = percentile,
                                         .equalize = false})
                                   .files);
  const ParamDesc* stored = quantized.FindParam("x.levels.scale");
  REQUIRE(stored != nullptr);
  const analysis::Array range(DataType::kFloat32, {1}, stored->bytes().data());
  CHECK(range.values<float>()[0] == Approx(percentile / 100).epsilon(0.05));
}

TEST_CASE("rounding with the inputs in mind beats rounding to the nearest level") {
  // Each input is nearly the same number, around 3.
  Net net({1});
  const Layer layer{.kind = Layer::kProduct,
                    .weight = Constant::Of({32, 16}, net.Normal(512)),
                    .channels = 32,
                    .outputs = 16};
  std::vector<float> values = net.Normal(32'000, 0.1F);
  const std::vector<float> common = net.Normal(1000);
  for (size_t i = 0; i < values.size(); ++i) values[i] += 3 + common[i / 32];
  const Tensor x{.shape = {1000, 32}, .bytes = values.data()};
  TensorStatistics tensor(layer);
  tensor.AddExtents(x);
  PatchStatistics patches({}, layer);
  patches.Add(x, tensor, 1);

  const std::vector<float> weights = layer.weight->ToFloats();
  const auto squares_and_mean = [&](const RoundedLayer& rounded) {
    const std::vector<float> levels = rounded.levels->ToFloats();
    std::pair<double, double> total;
    for (size_t output = 0; output < 16; ++output) {
      double sum = 0;
      for (size_t row = 0; row < 1000; ++row) {
        double error = rounded.bias.empty() ? 0 : rounded.bias[output];
        for (size_t i = 0; i < 32; ++i) {
          const size_t at = i * 16 + output;
          error += values[row * 32 + i] * (levels[at] * rounded.scales[output] - weights[at]);
        }
        total.first += error * error;
        sum += error;
      }
      total.first -= sum * sum / 1000;
      total.second += std::abs(sum);
    }
    return total;
  };
  const auto nearest = squares_and_mean(RoundLayer(layer, Grid(32), nullptr));
  const auto ours = squares_and_mean(RoundLayer(layer, Grid(32), &patches));
  CHECK(ours.first < nearest.first / 5);
  CHECK(ours.second < nearest.second / 100);
}

TEST_CASE("the search leaves the harmful layer in float, and holds any budget") {
  // The second layer gives the small differences of numbers that are nearly equal.
  Net net({16, 8});
  const std::string large = net.Map("tanh", net.Linear("x", 8, 8));
  const std::string near =
      net.Join("elementwise_add", large, net.Map("scale", "x", {{"scale", 0.01F}}));
  std::vector<float> differences(size_t{16} * 8);
  for (size_t i = 0; i < 8; ++i) differences[64 + i * 9] = -(differences[i * 9] = 100);
  const std::string both = net.Op("concat", {{"X", {near, large}}}, {{"axis", 1}});
  const Model model =
      net.Finish(net.Linear(net.Join("matmul_v2", both, net.Weight({16, 8}, differences)), 8, 8));
  const std::vector<Sample> samples = net.Samples();
  const std::vector<Sample> unseen = net.Samples(8);

  CHECK(Distance(Open(Quantize(model, samples, {.max_error = kNoBudget}).files), model, unseen) >
        0.1);
  const Result result = Quantize(model, samples, {});
  CHECK(Forms(result) == "int8;float;int8;");
  CHECK(result.layers[1].error_alone > 0.1);
  CHECK(result.int8_share == Approx(0.5));
  CHECK(Distance(Open(result.files), model, unseen) < Options().max_error);

  const Result strict = Quantize(model, samples, {.max_error = 1e-4});
  CHECK(Forms(strict) ==
        "int8;float;float;");  // The first layer's error cancels in the difference.
  CHECK(Distance(Open(strict.files), model, unseen) < 1e-4);
}

TEST_CASE("what flows into a choice is compared, and what follows it stays in float") {
  Net net({4, 8});
  const std::string scores = net.Linear("x", 8, 200);
  const std::string best = net.Map("arg_max", scores, {{"axis", int64_t{1}}});
  const std::string row =
      net.Op("lookup_table_v2", {{"Ids", {best}}, {"W", {net.Weight({200, 32})}}});
  const std::vector<Sample> samples = net.Samples();
  const Result result = Quantize(net.Finish(net.Linear(row, 32, 4)), samples, {});
  CHECK(Forms(result) == "int8;float;float;");
  CHECK(result.error == Approx(Quantize(net.Finish(scores), samples, {}).error));
}

TEST_CASE("one sample, or samples of zeros, still give a model that runs") {
  Net net({2, 3, 10, 12});
  const Model model = Convolutions(net);
  std::vector<Sample> samples = net.Samples(1);
  CHECK(Distance(Open(Quantize(model, samples, {}).files), model, net.Samples(4)) < 0.1);
  std::ranges::fill(samples[0].inputs[0].values<float>(), 0);
  CHECK(Distance(Open(Quantize(model, samples, {}).files), model, samples) < 0.05);
}

TEST_CASE("bad samples and options are refused, and progress can stop the work") {
  Net net({4, 8});
  const Model model = net.Finish(net.Linear("x", 8, 4));
  std::vector<Sample> samples = net.Samples(2);
  CHECK_ERROR(Quantize(model, {}, {}), kInvalidInput, "no samples");
  CHECK_ERROR(Quantize(model, samples, {.max_error = 0}), kInvalidInput, "max_error");
  CHECK_ERROR(Quantize(model, samples, {.percentile = 0.99}), kInvalidInput, "percentile");
  CHECK_ERROR(Quantize(net.Finish(net.Map("relu", "x")), samples, {}), kUnsupported, "has no");
  const Progress stop = [](std::string_view stage, int64_t /*done*/, int64_t /*total*/) {
    if (stage == "rounding weights") Fail(ErrorCode::kCancelled, "enough");
  };
  CHECK_ERROR(Quantize(model, samples, {.progress = stop}), kCancelled, "enough");

  samples[1].name = "odd.npy";
  samples[1].inputs[0].values<float>()[3] = NAN;
  CHECK_ERROR(Quantize(model, samples, {}), kInvalidInput, "odd.npy: input 'x' holds 1 NaN");
  samples[1].inputs[0] = {DataType::kInt32, {4, 8}};
  CHECK_ERROR(Quantize(model, samples, {}), kInvalidInput, "odd.npy: input 'x' must be float32");
  samples[1].inputs[0] = {DataType::kFloat32, {4, 9}};
  CHECK_ERROR(Quantize(model, samples, {}), kInvalidInput, "odd.npy: ");
}

}  // namespace
}  // namespace oarlock::quantize
