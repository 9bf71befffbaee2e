// Ops that make a tensor from a rule or from chance.
#include <algorithm>
#include <charconv>
#include <cstring>
#include <random>

#include "lite/core/cancellation.h"
#include "lite/ops/common/arguments.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/common/random.h"
#include "lite/ops/families.h"
#include "model_parser/platform/reals.h"

namespace oarlock::ops {
namespace {

void FillWith(OpContext& op, Tensor& out, const Tensor& value) {
  Require(value.size() == 1, "one value is needed, not {}", value.size());
  CopyStrided({out.size()}, ElementsAs(op, value, out.dtype), {0}, out);
}

// The attribute `value` is a float in most files; str_value holds the same number in full.
void FillWithValue(OpContext& op, Tensor& out) {
  if (!op.computing()) return;
  const std::string_view text = op.Attr<std::string>("str_value", "");
  int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  if (const Tensor* tensor = op.OptionalInput("ValueTensor")) {
    FillWith(op, out, *tensor);
  } else if (const Tensor* variable = op.OptionalInput("value")) {
    FillWith(op, out, *variable);
  } else if (text.empty()) {
    const ir::Attribute value = op.FindAttr("value");
    FillWith(op, out, value ? AttributeElements(op, value) : Tensor{DataType::kInt64, {}, &whole});
  } else if (error == std::errc() && end == text.data() + text.size()) {
    FillWith(op, out, {DataType::kInt64, {}, &whole});
  } else {
    std::optional<double> real = platform::ParseReal(text);
    Require(real.has_value(), "str_value \"{:.40}\" is not a number", text);
    FillWith(op, out, {DataType::kFloat64, {}, &*real});
  }
}

// The output of an op that is told its shape, and perhaps to copy one dimension from an input.
// The input Like stands for both a type and a shape.
Tensor& ShapedOutput(OpContext& op, DataType fallback = DataType::kFloat32) {
  if (const Tensor* model = op.OptionalInput("Like"))
    return op.Output("Out", model->dtype, model->shape);
  Shape shape(op.IntsFrom("ShapeTensor", "ShapeTensorList", "shape"));
  if (const Tensor* like = op.OptionalInput("Input")) {
    const int from = NormalizeAxis(op.Attr<int>("input_dim_idx", 0), like->rank());
    const int to = NormalizeAxis(op.Attr<int>("output_dim_idx", 0), shape.rank());
    // The batch size of sequences is their number.
    shape[to] = from == 0 && !like->lod.empty() ? std::ssize(like->lod) - 1 : like->shape[from];
  }
  Tensor& out = op.Output("Out", TypeAttr(op, "dtype", fallback), ResultShape(op, shape));
  out.lod.clear();
  return out;
}

void FillConstant(OpContext& op) { FillWithValue(op, ShapedOutput(op)); }

void FillLike(OpContext& op) {
  const Tensor& x = op.Input("X");
  FillWithValue(op, op.Output("Out", TypeAttr(op, "dtype", x.dtype), x.shape));
}

void AssignValue(OpContext& op) {
  Tensor& out = ShapedOutput(op);
  const Tensor values = StoredValues(op);
  Require(values.size() == out.size(), "{} values cannot fill the shape {}", values.size(),
          out.shape);
  if (op.computing()) ConvertElements(values.dtype, values.bytes, out.dtype, out.bytes, out.size());
}

template <typename T, typename Function>
void Generate(OpContext& op, Tensor& out, Function element) {
  if (!op.computing()) return;
  FillAs<T>(op, out, [&](T* result) {
    for (int64_t i = 0, size = out.size(); i < size; ++i) result[i] = element(i);
  });
}

void IntegerRange(OpContext& op, DataType type, int64_t start, int64_t end, int64_t step) {
  Require(step != 0, "the step is 0");
  const auto span = static_cast<uint64_t>(step > 0 ? Minus(end, start) : Minus(start, end));
  const auto stride = static_cast<uint64_t>(step > 0 ? step : Minus<int64_t>(0, step));
  const bool empty = step > 0 ? end <= start : end >= start;
  const auto count = static_cast<int64_t>(empty ? 0 : (span - 1) / stride + 1);
  Generate<int64_t>(op, op.Output("Out", type, {count}),
                    [=](int64_t i) { return Plus(start, Times(i, step)); });
}

void Range(OpContext& op) {
  const Tensor& first = op.Input("Start");
  const DataType type = TypeAttr(op, "dtype", first.dtype);
  if (!IsReal(type)) {
    IntegerRange(op, type, op.IntValue(first), op.IntValue(op.Input("End")),
                 op.IntValue(op.Input("Step")));
    return;
  }
  const double start = op.FloatValue(first);
  const double end = op.FloatValue(op.Input("End"));
  const double step = op.FloatValue(op.Input("Step"));
  // The count is rounded as in the tensor's own type.
  const double count = std::ceil(type == DataType::kFloat64
                                     ? (end - start) / step
                                     : static_cast<float>(end - start) / static_cast<float>(step));
  Require(std::abs(count) < 0x1p62, "{} to {} in steps of {} has no end", start, end, step);
  Generate<double>(op, op.Output("Out", type, {static_cast<int64_t>(std::max(count, 0.0))}),
                   [=](int64_t i) { return start + static_cast<double>(i) * step; });
}

void Linspace(OpContext& op) {
  const int64_t count = op.IntValue(op.Input("Num"));
  Tensor& out = op.Output("Out", TypeAttr(op, "dtype", DataType::kFloat32), {count});
  if (!op.computing()) return;
  const auto read = [&](Name slot) {
    const double value = op.FloatValue(op.Input(slot));
    return IsReal(out.dtype) ? value : std::trunc(value);
  };
  const double start = read("Start");
  const double stop = read("Stop");
  const double step = (stop - start) / static_cast<double>(std::max<int64_t>(count - 1, 1));
  // Counting from the nearer end makes both ends exact.
  Generate<double>(op, out, [=](int64_t i) {
    return i == 0 || i < count / 2 ? start + step * static_cast<double>(i)
                                   : stop - step * static_cast<double>(count - 1 - i);
  });
}

void Eye(OpContext& op) {
  const int64_t rows = IntArgument(op, "num_rows", "num_rows", -1);
  const int64_t given = IntArgument(op, "num_columns", "num_columns", -1);
  const int64_t columns = given == -1 ? rows : given;
  Generate<float>(op, op.Output("Out", TypeAttr(op, "dtype", DataType::kFloat32), {rows, columns}),
                  [=](int64_t i) { return i / columns == i % columns ? 1.0F : 0.0F; });
}

// one_hot replaces a last dimension of 1 with the depth; one_hot_v2 appends it.
void OneHot(OpContext& op) {
  const Tensor& x = op.Input("X");
  const int64_t depth = IntArgument(op, "depth_tensor", "depth", -1);
  Require(depth > 0, "the depth is {}", depth);
  Shape shape = x.shape;
  if (op.Is("one_hot")) {
    Require(x.rank() > 0 && shape.back() == 1, "the last dimension of X must be 1");
    shape.Erase(x.rank() - 1);
  }
  shape.push_back(depth);
  Tensor& out = op.Output("Out", TypeAttr(op, "dtype", DataType::kFloat32), shape);
  if (!op.computing()) return;
  const bool lenient = op.Attr<bool>("allow_out_of_range", false);
  FillAs<float>(op, out, [&](float* row) {
    for (const int64_t id : Indices(op, x)) {
      const bool inside = id >= 0 && id < depth;
      Require(inside || lenient, "index {} is out of range for a depth of {}", id, depth);
      std::fill_n(row, depth, 0.0F);
      if (inside) row[id] = 1;
      row += depth;
    }
  });
}

template <typename T, typename Distribution>
void Draw(OpContext& op, Tensor& out, Distribution distribution) {
  if (!op.computing()) return;
  std::mt19937_64 engine = Engine(op);
  Generate<T>(op, out, [&](int64_t) { return distribution(engine); });
}

void UniformRandom(OpContext& op) {
  Tensor& out = ShapedOutput(op);
  if (!op.computing()) return;
  const double low = FloatArgument(op, "min", "min", -1);
  const double high = FloatArgument(op, "max", "max", 1);
  Require(low <= high, "min {} is above max {}", low, high);
  Draw<double>(op, out, std::uniform_real_distribution<double>(low, high));
  const int64_t count = op.Attr<int>("diag_num", 0);
  if (count <= 0) return;
  const int64_t step = int64_t{op.Attr<int>("diag_step", 0)} + 1;
  Require(step > 0 && (count - 1) * step < out.size(), "the diagonal lies outside the output");
  double value = op.Attr<double>("diag_val", 1);
  CopyStrided(out.dtype, {count}, ElementsAs(op, {DataType::kFloat64, {}, &value}, out.dtype), {0},
              out.bytes, {step});
}

void GaussianRandom(OpContext& op) {
  const double mean = op.Attr<double>("mean", 0);
  const double deviation = op.Attr<double>("std", 1);
  Draw<double>(op, ShapedOutput(op),
               [=, normal = std::normal_distribution<double>()](auto& engine) mutable {
                 return mean + deviation * normal(engine);
               });
}

// A normal distribution without what lies outside the bounds a and b.
void TruncatedGaussian(OpContext& op) {
  constexpr int kMostTries = 100'000;
  const double mean = op.Attr<double>("mean", 0);
  const double deviation = op.Attr<double>("std", 1);
  const double low = op.Attr<double>("a", mean - 2 * deviation);
  const double high = op.Attr<double>("b", mean + 2 * deviation);
  Draw<double>(op, ShapedOutput(op),
               [=, normal = std::normal_distribution<double>()](auto& engine) mutable {
                 for (int tries = 0; tries < kMostTries; ++tries) {
                   if (tries % 1024 == 1023) FailIfStopped();
                   const double value = mean + deviation * normal(engine);
                   if (value >= low && value <= high) return value;
                 }
                 Unsupported("hardly any of the distribution lies from {} to {}", low, high);
               });
}

void RandomIntegers(OpContext& op) {
  const int64_t low = op.Attr<int64_t>("low");
  const int64_t high = op.Attr<int64_t>("high");
  Require(low < high, "low {} is not below high {}", low, high);
  Draw<int64_t>(op, ShapedOutput(op, DataType::kInt64),
                std::uniform_int_distribution<int64_t>(low, high - 1));
}

// Draws a column for each row of probabilities.
void SamplingId(OpContext& op) {
  const Tensor& x = op.Input("X");
  Require(x.rank() == 2 && x.shape[1] > 0, "X must hold rows of probabilities");
  const double low = op.Attr<double>("min", 0);
  const double high = op.Attr<double>("max", 1);
  Require(low <= high, "min {} is above max {}", low, high);
  Tensor& out = op.Output("Out", DataType::kInt64, {x.shape[0]});
  if (!op.computing()) return;
  const double* row = op.FloatValues(x).data();
  Draw<int64_t>(op, out, [&](auto& engine) {
    double rest = std::uniform_real_distribution<double>(low, high)(engine);
    int64_t column = 0;
    while (column + 1 < x.shape[1] && (rest -= row[column]) >= 0) ++column;
    row += x.shape[1];
    return column;
  });
}

template <DataType kFallback>
void ShapedTypes(TypeContext& op) {
  if (op.Has("Like")) return op.AllOutputs({op.Input("Like").dtype, op.Input("Like").rank});
  ir::Type out = op.Result(op.TypeAttr("dtype", kFallback),
                           RankPlus(0, op.CountFrom("ShapeTensor", "ShapeTensorList", "shape")));
  const auto dims = op.IntsFrom("ShapeTensor", "ShapeTensorList", "shape");
  if (dims && dims->size() == 1 && !op.Has("Input")) out.length = dims->front();
  op.AllOutputs(out);
}

void FillLikeTypes(TypeContext& op) {
  op.AllOutputs(WithDtype(op.main(), op.TypeAttr("dtype", op.main().dtype)));
}

void RangeTypes(TypeContext& op) { op.AllOutputs({op.TypeAttr("dtype", op.main().dtype), 1}); }

template <int kRank>
void GeneratedTypes(TypeContext& op) {
  op.AllOutputs({op.TypeAttr("dtype", DataType::kFloat32), kRank});
}

void OneHotTypes(TypeContext& op) {
  op.AllOutputs({op.TypeAttr("dtype", DataType::kFloat32),
                 RankPlus(op.main().rank, op.node().Is("one_hot") ? 0 : 1)});
}

void SamplingIdTypes(TypeContext& op) { op.AllOutputs({DataType::kInt64, 1}); }

}  // namespace

std::span<const OpDef> FillOps() {
  static constexpr OpDef kOps[] = {
      {"fill_constant", "ValueTensor ShapeTensor ShapeTensorList; dtype shape value str_value",
       "Out", FillConstant, ShapedTypes<DataType::kFloat32>, MovesData},
      {"fill_constant_batch_size_like",
       "Input#; shape input_dim_idx output_dim_idx dtype value str_value", "Out", FillConstant,
       ShapedTypes<DataType::kFloat32>, MovesData},
      {"fill_any_like", "X# value; value dtype str_value", "Out", FillLike, FillLikeTypes,
       MovesData},
      {"assign_value", "; shape dtype values", "Out", AssignValue, ShapedTypes<DataType::kFloat32>,
       MovesData},
      {"range", "Start End Step; dtype", "Out", Range, RangeTypes, MovesData},
      {"linspace", "Start Stop Num; dtype", "Out", Linspace, GeneratedTypes<1>, PerElement},
      {"eye", "num_rows num_columns; num_rows num_columns dtype", "Out", Eye, GeneratedTypes<2>,
       MovesData},
      {"one_hot", "X depth_tensor; depth dtype allow_out_of_range", "Out", OneHot, OneHotTypes,
       MovesData},
      {"one_hot_v2", "X depth_tensor; depth dtype allow_out_of_range", "Out", OneHot, OneHotTypes,
       MovesData},
      {"uniform_random",
       "ShapeTensor ShapeTensorList Like# min max; shape dtype min max seed diag_num diag_step "
       "diag_val",
       "Out", UniformRandom, ShapedTypes<DataType::kFloat32>, PerElement, kRandom},
      {"gaussian_random", "ShapeTensor ShapeTensorList Like#; shape mean std seed dtype", "Out",
       GaussianRandom, ShapedTypes<DataType::kFloat32>, PerElement, kRandom},
      {"truncated_gaussian_random", "; shape mean std a b seed dtype", "Out", TruncatedGaussian,
       ShapedTypes<DataType::kFloat32>, PerElement, kRandom},
      {"uniform_random_batch_size_like",
       "Input#; shape input_dim_idx output_dim_idx dtype min max seed diag_num diag_step diag_val",
       "Out", UniformRandom, ShapedTypes<DataType::kFloat32>, PerElement, kRandom},
      {"randint", "ShapeTensor ShapeTensorList; low high shape dtype seed", "Out", RandomIntegers,
       ShapedTypes<DataType::kInt64>, PerElement, kRandom},
      {"sampling_id", "X; min max seed", "Out", SamplingId, SamplingIdTypes, PerElement, kRandom},
  };
  return kOps;
}

}  // namespace oarlock::ops
