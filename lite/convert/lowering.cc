#include "lite/convert/lowering.h"

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "lite/convert/expressible.h"
#include "lite/convert/legacy_ops.h"
#include "lite/convert/spellings.h"
#include "lite/ops/math/unary.h"
#include "model_parser/base/paddle_types.h"

namespace oarlock::convert {
namespace {

using Names = std::vector<std::string>;

// Each rule writes what must come before the op, and changes the op into the last step.
class Lowering {
 public:
  Lowering(Draft op, OpWriter& writer)
      : op_(std::move(op)), writer_(writer), context_(writer.context()) {}

  void Run() {
    if (!writer_.is_lite() && WriteInPlaceOfLegacyOp(op_, writer_)) return;
    RequireExpressible(op_, writer_);
    RespellAttributes(op_, writer_);
    NarrowSizes();
    const std::string type = op_.type;
    if (type.starts_with("conv")) Convolution();
    if (type == "batch_norm") BatchNorm();
    if (type == "cast") Set("in_dtype", context_.Int(ToPaddleType(TypeOf("X").dtype)));
    if (type == "fill_constant") FillConstant();
    if (type == "unpool") Set("unpooling_type", context_.Str("max"));
    if (type == "assert") op_.inputs["Data"] = op_.inputs["Cond"];
    if (type == "elementwise_floordiv" && writer_.is_lite()) FloorDivide();
    if (type == "elementwise_mod" && Flag("truncate_integers")) TruncatedRemainder();
    if (type.ends_with("_interp_v2")) Resize();
    if (type == "channel_shuffle" && writer_.is_lite()) ShuffleChannels();
    if (op_.attrs.HasAttr("tolerance") && TypeOf("X").dtype >= DataType::kFloat16) ExactEquality();
    if (Flag("loose_scalars")) MatchScalars();
    if (const auto unary = ops::ParseUnary(AsNode())) Unary(*unary);
    if (type == "slice" || type == "strided_slice") Slice();
    if (type == "index_select")
      op_.inputs["Index"] = {writer_.Cast(op_.Input("Index"), DataType::kInt64)};
    if (type == "softmax" && writer_.target() == Target::kLiteX86) SoftmaxOnLastAxis();
    if (type == "sum" && writer_.is_lite()) Sum();
    if (type == "split" && op_.inputs.contains("SectionsTensorList")) {
      Set("sections", context_.Ints(std::vector<int64_t>(op_.outputs.at("Out").size(), -1)));
    }
    if (type == "dot" && Flag("scalar_as_vector") && TypeOf("X").shape.rank() > 1) DotOfRows();
    if (type == "slogdeterminant" && Flag("scalar_as_vector")) SignAndLogarithmAsColumn();
    if (type == "shape" || type == "matrix_rank") WidenShape();
    if (writer_.is_lite()) AvoidZeroRank();
    if (Flag("scalar_as_vector") || (writer_.is_lite() && DropsLastAxis())) KeepOneAxis();
    writer_.Write(op_);
  }

 private:
  bool Flag(std::string_view name) const { return op_.attrs.GetAttr<bool>(name, false); }
  void Set(std::string_view name, ir::Attribute value) {
    op_.attrs = context_.With(op_.attrs, name, value);
  }
  const ValueType& TypeOf(const std::string& slot) const { return writer_.TypeOf(op_.Input(slot)); }

  ir::Node AsNode() const {
    ir::Node node{.type = context_.Str(op_.type), .attrs = op_.attrs};
    for (const auto& [slot, names] : op_.inputs) node.inputs.push_back({context_.Str(slot), 0});
    return node;
  }

  // Makes the op another that has the same result.
  void Become(const std::string& type, build::Slots inputs, OpWriter::Attrs attrs = {}) {
    op_ = {type, std::move(inputs), op_.outputs, context_.Dictionary(attrs)};
  }

  // Writes the op with its output `slot` going to a new variable, which is returned. The op must
  // then become the step from that variable to the old one, its Out.
  std::string WriteFirstStep(const std::string& slot, const std::optional<ValueType>& type) {
    const std::string result = op_.Output(slot);
    std::string between = writer_.AddVar("", type);
    op_.outputs[slot] = {between};
    writer_.Write(op_);
    op_.outputs = {{"Out", {result}}};
    return between;
  }

  std::string Scale(const std::string& x, double factor, double offset = 0) {
    return writer_.Apply("scale", {{"X", {x}}},
                         {{"scale", context_.Float(factor)}, {"bias", context_.Float(offset)}});
  }

  // PaddlePaddle 3 computes sizes in int64. Most older kernels read them as int32.
  void NarrowSizes() {
    constexpr std::string_view kSlots[] = {"AxesTensor",
                                           "AxesTensorList",
                                           "Axis",
                                           "AxisTensor",
                                           "K",
                                           "OutSize",
                                           "Paddings",
                                           "Shape",
                                           "ShapeTensor",
                                           "ShapeTensorList",
                                           "RepeatTimes",
                                           "SectionsTensorList",
                                           "SizeTensor",
                                           "depth_tensor",
                                           "expand_shapes_tensor",
                                           "repeat_times_tensor"};
    for (auto& [slot, names] : op_.inputs) {
      if (std::ranges::count(kSlots, slot) == 0) continue;
      for (std::string& name : names) name = ToInt32(name);
    }
  }

  std::string ToInt32(const std::string& name) {
    const ConstantPtr constant = writer_.ConstantOf(name);
    if (constant == nullptr || constant->dtype() == DataType::kInt32) {
      return writer_.Cast(name, DataType::kInt32);
    }
    const std::vector<int64_t> wide = constant->ToInts();
    return writer_.AddWeight(
        name, Constant::Of(constant->shape(), std::vector<int32_t>(wide.begin(), wide.end())));
  }

  void Convolution() {
    const bool channels_last = op_.attrs.GetAttr<std::string>("data_format", "").ends_with('C');
    if (!channels_last) Set("data_format", {});  // Old files say "AnyLayout".
    const auto groups = op_.attrs.GetAttr<int64_t>("groups", 1);
    const Shape filter = TypeOf("Filter").shape;
    if (op_.type == "conv2d" && groups > 1 && filter[0] == groups && filter[1] == 1) {
      op_.type = "depthwise_conv2d";
    }
    if (writer_.is_lite() || !op_.inputs.contains("Bias")) return;
    const std::string bias = op_.Input("Bias");
    op_.inputs.erase("Bias");
    const std::string sums = WriteFirstStep("Output", writer_.FindType(op_.Output("Output")));
    Become("elementwise_add", {{"X", {sums}}, {"Y", {bias}}},
           {{"axis", context_.Int(channels_last ? -1 : 1)}});
  }

  // Paddle insists that the statistics are written where they are read.
  void BatchNorm() {
    op_.outputs["MeanOut"] = {op_.Input("Mean")};
    op_.outputs["VarianceOut"] = {op_.Input("Variance")};
    Set("use_global_stats", context_.Bool(true));
    Set("trainable_statistics", {});
    const ValueType statistics = TypeOf("Mean");
    for (const auto& [slot, value] : {std::pair("Scale", 1.0F), std::pair("Bias", 0.0F)}) {
      if (op_.inputs.contains(slot) || statistics.dtype != DataType::kFloat32) continue;
      const std::vector<float> values(statistics.shape.size(), value);
      op_.inputs[slot] = {writer_.AddWeight(slot, Constant::Of(statistics.shape, values))};
    }
  }

  // The attribute `value` is only a float.
  void FillConstant() {
    const ir::Attribute value = op_.attrs.Find("value");
    if (!value || !op_.attrs.GetAttr<std::string>("str_value", "").empty()) return;
    if (const auto integer = value.As<ir::IntAttribute>()) {
      Set("str_value", context_.Str(fmt::format("{}", integer.value())));
    } else {
      Set("str_value", context_.Str(fmt::format("{}", op_.attrs.GetAttr<double>("value"))));
    }
  }

  // Writes an op of two operands whose result is like that of the op at hand.
  std::string Step(const std::string& type, const std::string& x, const std::string& y) {
    if (op_.attrs.GetAttr<int64_t>("axis", -1) != -1) Fail(ErrorCode::kUnsupported, "with an axis");
    std::string out = writer_.AddVar("", writer_.FindType(op_.Output("Out")));
    writer_.Write({type, {{"X", {x}}, {"Y", {y}}}, {{"Out", {out}}}});
    return out;
  }

  // Paddle-Lite rounds towards zero, which makes no difference once the remainder is taken away.
  void FloorDivide() {
    const std::string x = op_.Input("X");
    const std::string y = op_.Input("Y");
    if (TypeOf("X").dtype >= DataType::kFloat16) {
      Become("floor", {{"X", {Step("elementwise_div", x, y)}}});
    } else {
      op_.inputs["X"] = {Step("elementwise_sub", x, Step("elementwise_mod", x, y))};
    }
  }

  // x - (x / y) y, since a division of integers rounds towards zero.
  void TruncatedRemainder() {
    if (TypeOf("X").dtype >= DataType::kFloat16) return;
    const std::string x = op_.Input("X");
    const std::string y = op_.Input("Y");
    const std::string quotient = Step("elementwise_div", x, y);
    Become("elementwise_sub", {{"X", {x}}, {"Y", {Step("elementwise_mul", quotient, y)}}});
  }

  // The older `equal` takes numbers within 1e-8 for equal, but the ordering ops have no tolerance.
  void ExactEquality() {
    const std::string x = op_.Input("X");
    const std::string y = op_.Input("Y");
    const bool negated = op_.type == "not_equal";
    Become("logical_and",
           {{"X", {Step("less_equal", x, y)}}, {"Y", {Step("greater_equal", x, y)}}});
    if (!negated) return;
    const std::string equal = WriteFirstStep("Out", writer_.FindType(op_.Output("Out")));
    Become("logical_not", {{"X", {equal}}});
  }

  void Resize() {
    if (Flag("ratio_from_dims")) op_.type.resize(op_.type.rfind('_'));  // The first version.
    Set("interp_method", context_.Str(op_.type.substr(0, op_.type.find('_'))));
  }

  // Paddle-Lite has only the older op, which takes no layout.
  void ShuffleChannels() {
    if (op_.attrs.GetAttr<std::string>("data_format", "") == "NHWC") return;
    Become("shuffle_channel", op_.inputs, {{"group", op_.attrs.Find("groups")}});
  }

  // Gives parts of one number each the lowest rank among them, as the graph's op does.
  void MatchScalars() {
    Names& parts = op_.inputs.at("X");
    int rank = kMaxRank;
    for (const std::string& part : parts) {
      const Shape& shape = writer_.TypeOf(part).shape;
      if (std::ranges::count(shape, 1) != shape.rank()) return;
      rank = std::min(rank, shape.rank());
    }
    if (op_.type == "concat") rank = std::max(rank, 1);
    for (std::string& part : parts) {
      const ValueType type = writer_.TypeOf(part);
      if (type.shape.rank() == rank) continue;
      const Shape shape = Shape::Filled(rank, 1);
      const std::string matched = writer_.AddVar("", ValueType{type.dtype, shape});
      Lower({"reshape2",
             {{"X", {part}}},
             {{"Out", {matched}}},
             context_.Dictionary({{"shape", context_.Ints(shape.dims())}})},
            writer_);
      part = matched;
    }
  }

  // PaddlePaddle 2.6 ignores the parameters of several activations, and lacks some old ones.
  void Unary(const ops::Unary& unary) {
    using enum ops::Unary::Kind;
    const std::string x = op_.Input("X");
    const auto times_x = [&](const std::string& y) {
      Become("elementwise_mul", {{"X", {x}}, {"Y", {y}}});
    };
    const bool is_whole = TypeOf("X").dtype < DataType::kFloat16;
    if (is_whole && (unary.kind == kFloor || unary.kind == kCeil || unary.kind == kTrunc)) {
      Become("assign", {{"X", {x}}});
    } else if (unary.kind == kClip && (op_.type != "relu6" || unary.b != 6)) {
      Become("clip", {{"X", {x}}},
             {{"min", context_.Float(std::max<double>(unary.a, -FLT_MAX))},
              {"max", context_.Float(std::min<double>(unary.b, FLT_MAX))}});
    } else if (unary.kind == kHardSwish && (unary.a != 6 || unary.b != 6 || unary.c != 3)) {
      const std::string gate =
          writer_.Apply("clip", {{"X", {Scale(x, 1, unary.c)}}},
                        {{"min", context_.Float(0)}, {"max", context_.Float(unary.a)}});
      times_x(Scale(gate, 1 / unary.b));
    } else if (unary.kind == kSwish && unary.a != 1) {
      times_x(writer_.Apply("sigmoid", {{"X", {Scale(x, unary.a)}}}));
    } else if (unary.kind == kThresholdedRelu && unary.b != 0) {
      Fail(ErrorCode::kUnsupported, "with a value other than 0");
    } else if (unary.kind == kRound || unary.kind == kRoundToEven) {
      if (unary.a != 1) Fail(ErrorCode::kUnsupported, "with decimals");
      if (is_whole) Become("assign", {{"X", {x}}});
      if (!is_whole && unary.kind == kRoundToEven) RoundToEven(x);
    }
  }

  // The older op rounds halves away from zero. At a half, the even neighbour is 2 round(x / 2).
  void RoundToEven(const std::string& x) {
    const auto apply = [&](const std::string& type, const std::string& operand) {
      return writer_.Apply(type, {{"X", {operand}}});
    };
    const std::string away = apply("round", x);
    const std::string error = writer_.Apply("elementwise_sub", {{"X", {away}}, {"Y", {x}}});
    const std::string is_half =
        writer_.Cast(apply("floor", Scale(apply("abs", error), 2)), DataType::kBool);
    Become("where", {{"Condition", {is_half}},
                     {"X", {Scale(apply("round", Scale(x, 0.5)), 2)}},
                     {"Y", {away}}});
  }

  // Older models keep the axis that is summed over.
  void DotOfRows() {
    ValueType sums = writer_.TypeOf(op_.Output("Out"));
    sums.shape.Erase(sums.shape.rank() - 1);
    const std::string dots = WriteFirstStep("Out", sums);
    Become("unsqueeze2", {{"X", {dots}}}, {{"axes", context_.Ints({sums.shape.rank()})}});
  }

  // The older op gives int32 only.
  void WidenShape() {
    const ValueType type = writer_.TypeOf(op_.Output("Out"));
    if (type.dtype == DataType::kInt32) return;
    const std::string dims = WriteFirstStep("Out", ValueType{DataType::kInt32, type.shape});
    Become("cast", {{"X", {dims}}},
           {{"in_dtype", context_.Int(ToPaddleType(DataType::kInt32))},
            {"out_dtype", context_.Int(ToPaddleType(type.dtype))}});
  }

  bool DropsLastAxis() const {
    if (op_.type == "reshape2" || !op_.outputs.contains("Out") || !op_.inputs.contains("X"))
      return false;
    return writer_.TypeOf(op_.Output("Out")).shape.rank() == 0 && TypeOf("X").shape.rank() > 0;
  }

  // Where one number is left, older models expect one axis, and newer engines give none.
  void KeepOneAxis() {
    const auto out = op_.outputs.find(op_.type == "unstack" ? "Y" : "Out");
    if (out == op_.outputs.end()) return;
    ValueType type = writer_.TypeOf(out->second.front());
    if (writer_.is_lite() && type.shape.rank() == 0) type.shape = {1};
    if (type.shape != Shape{1} && type.shape != Shape{-1}) return;
    const Names results = out->second;
    for (std::string& name : out->second) {
      name = writer_.AddVar("", ValueType{type.dtype, type.shape[0] == 1 ? Shape() : type.shape});
    }
    const Names numbers = out->second;
    for (size_t i = 0; i < results.size(); ++i) {
      writer_.Write(op_);
      op_.outputs = {{"Out", {results[i]}}};
      Reshape(numbers[i], type.shape);
    }
  }

  // Those of one matrix had the shape [2, 1].
  void SignAndLogarithmAsColumn() {
    const ValueType input = TypeOf("Input");
    if (input.shape.rank() != 2) return;
    Reshape(WriteFirstStep("Out", ValueType{input.dtype, {2}}), {2, 1});
  }

  // Paddle-Lite holds a 0-D tensor as a vector of one, so ops that count its axes must change.
  void AvoidZeroRank() {
    const auto is_scalar = [&](const std::string& name) {
      return writer_.TypeOf(name).shape.rank() == 0;
    };
    if (op_.type == "stack" && is_scalar(op_.Input("X"))) {
      op_.outputs = {{"Out", {op_.Output("Y")}}};
      Become("concat", op_.inputs);
    } else if (op_.type == "unsqueeze2" && is_scalar(op_.Input("X"))) {
      Reshape(op_.Input("X"), Shape::Filled(writer_.TypeOf(op_.Output("Out")).shape.rank(), 1));
    } else if ((op_.type == "reshape2" || op_.type == "squeeze2") && is_scalar(op_.Output("Out"))) {
      Reshape(op_.Input("X"), {1});
    } else if (op_.type == "fill_constant" && is_scalar(op_.Output("Out"))) {
      Set("shape", context_.Ints({1}));
    } else if (op_.type == "gather" && is_scalar(op_.Input("Index")) &&
               !is_scalar(op_.Output("Out"))) {
      if (op_.inputs.contains("Axis")) Fail(ErrorCode::kUnsupported, "with a computed axis");
      const auto axis = op_.attrs.GetAttr<int64_t>("axis", 0);
      const std::string rows = WriteFirstStep("Out", writer_.FindType(op_.Output("Out")));
      Become("squeeze2", {{"X", {rows}}}, {{"axes", context_.Ints({axis})}});
    }
  }

  void Reshape(const std::string& x, const Shape& shape) {
    Become("reshape2", {{"X", {x}}}, {{"shape", context_.Ints(shape.dims())}});
  }

  // A flag of -1 tells shape inference that the bounds of an axis are tensors.
  void Slice() {
    const size_t axes = op_.attrs.GetAttr<std::vector<int64_t>>("axes").size();
    Set("infer_flags", context_.Ints(std::vector<int64_t>(axes, op_.inputs.size() > 1 ? -1 : 1)));
  }

  // Paddle-Lite's x86 kernel is wrong along any other axis.
  void SoftmaxOnLastAxis() {
    const ValueType type = TypeOf("X");
    const int last = type.shape.rank() - 1;
    int64_t axis = op_.attrs.GetAttr<int64_t>("axis", -1);
    if (axis < 0) axis += last + 1;
    if (axis < 0 || axis >= last) return;
    Shape order = type.shape;
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[axis], order[last]);
    ValueType swapped = type;
    std::swap(swapped.shape[axis], swapped.shape[last]);
    const std::string x = op_.Input("X");
    Become("transpose2", {{"X", {x}}}, {{"axis", context_.Ints(order.dims())}});
    const std::string scores = WriteFirstStep("Out", swapped);
    op_.inputs["X"] = {writer_.Apply("softmax", {{"X", {scores}}})};
  }

  // Paddle-Lite has no kernel for it on x86.
  void Sum() {
    Names terms = op_.inputs.at("X");
    const auto is_empty = [&](const std::string& term) {
      return std::ranges::count(writer_.TypeOf(term).shape, 0) > 0;
    };
    if (!std::ranges::all_of(terms, is_empty)) std::erase_if(terms, is_empty);
    Become("assign", {{"X", {terms[0]}}});
    for (size_t i = 1; i < terms.size(); ++i) {
      const std::string total =
          i == 1 ? terms[0] : WriteFirstStep("Out", writer_.FindType(op_.Output("Out")));
      Become("elementwise_add", {{"X", {total}}, {"Y", {terms[i]}}});
    }
  }

  Draft op_;
  OpWriter& writer_;
  ir::Context& context_;
};

}  // namespace

void Lower(Draft op, OpWriter& writer) { Lowering(std::move(op), writer).Run(); }

}  // namespace oarlock::convert
