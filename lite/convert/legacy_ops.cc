#include "lite/convert/legacy_ops.h"

#include <algorithm>

namespace oarlock::convert {
namespace {

// The product of the dimensions, or -1 if one is open.
int64_t SizeOf(const Shape& shape) { return std::ranges::count(shape, -1) > 0 ? -1 : shape.size(); }

class Steps {
 public:
  Steps(const Draft& op, OpWriter& writer) : op_(op), writer_(writer), context_(writer.context()) {}

  bool Write() {
    if (op_.type == "flatten2") return Flatten2();
    if (op_.type == "lookup_table") return LookupTable();
    if (op_.type == "mul") return Mul();
    return op_.type == "pad2d" && Pad2d();
  }

 private:
  Shape ShapeOf(const std::string& name) const { return writer_.TypeOf(name).shape; }
  // The newer ops do not pass on a LoD, which the sequence ops after them would need.
  bool IsPlain(const std::string& name) const {
    const std::optional<ValueType>& type = writer_.FindType(name);
    return type && type->has_rank && type->lod_level == 0;
  }

  // Writes an op whose output is a new variable like `x`, but of the given shape.
  std::string Step(const std::string& type, const std::string& x, const Shape& shape,
                   OpWriter::Attrs attrs) {
    std::string out = writer_.AddVar("", ValueType{writer_.TypeOf(x).dtype, shape});
    writer_.Write({type, {{"X", {x}}}, {{"Out", {out}}}, context_.Dictionary(attrs)});
    return out;
  }

  bool LastStep(const std::string& type, const build::Slots& inputs, OpWriter::Attrs attrs = {}) {
    writer_.Write({type, inputs, {{"Out", {op_.Output("Out")}}}, context_.Dictionary(attrs)});
    return true;
  }

  // Makes one axis of those from `first` up to, but not including, `end`.
  std::string Merge(const std::string& x, int first, int end) {
    if (end - first == 1) return x;
    const Shape shape = ShapeOf(x);
    Shape merged = shape.Slice(0, first);
    merged.push_back(SizeOf(shape.Slice(first, end)));
    for (int axis = end; axis < shape.rank(); ++axis) merged.push_back(shape[axis]);
    return Step("flatten_contiguous_range", x, merged,
                {{"start_axis", context_.Int(first)}, {"stop_axis", context_.Int(end - 1)}});
  }

  bool Flatten2() {
    const std::string x = op_.Input("X");
    if (!IsPlain(x)) return false;
    const int rank = ShapeOf(x).rank();
    int axis = op_.attrs.GetAttr<int>("axis", 1);
    if (axis < 0) axis += rank;
    if (axis <= 0 || axis >= rank) {
      const ir::Attribute shape = axis <= 0 ? context_.Ints({1, -1}) : context_.Ints({-1, 1});
      return LastStep("reshape2", {{"X", {x}}}, {{"shape", shape}});
    }
    return LastStep("flatten_contiguous_range", {{"X", {Merge(x, 0, axis)}}},
                    {{"start_axis", context_.Int(1)}, {"stop_axis", context_.Int(rank - axis)}});
  }

  bool Mul() {
    const std::string x = op_.Input("X");
    const std::string y = op_.Input("Y");
    if (!IsPlain(x) || !IsPlain(y)) return false;
    const int row_axes = op_.attrs.GetAttr<int>("x_num_col_dims", 1);
    const int depth_axes = op_.attrs.GetAttr<int>("y_num_col_dims", 1);
    const int x_rank = ShapeOf(x).rank();
    // With more axes after its depth, Y gives a result that no matrix product has.
    if (row_axes < 1 || row_axes >= x_rank || depth_axes < 1 ||
        depth_axes != ShapeOf(y).rank() - 1) {
      return false;
    }
    const std::string rows = Merge(x, row_axes, x_rank);
    return LastStep("matmul_v2", {{"X", {rows}}, {"Y", {Merge(y, 0, depth_axes)}}});
  }

  bool LookupTable() {
    const std::string ids = op_.Input("Ids");
    if (!IsPlain(ids) || ShapeOf(ids).rank() < 2) return false;
    const int rank = ShapeOf(ids).rank();
    return LastStep("lookup_table_v2",
                    {{"Ids", {Merge(ids, rank - 2, rank)}}, {"W", {op_.Input("W")}}},
                    {{"padding_idx", context_.Int(op_.attrs.GetAttr<int64_t>("padding_idx", -1))}});
  }

  // An image is a volume of depth 1. pad3d lists its paddings from the last axis.
  bool Pad2d() {
    const std::string x = op_.Input("X");
    const auto amounts = op_.attrs.GetAttr<std::vector<int64_t>>("paddings", {});
    if (op_.inputs.size() > 1 || amounts.size() != 4 || !IsPlain(x) || ShapeOf(x).rank() != 4) {
      return false;
    }
    const bool channels_last = op_.attrs.GetAttr<std::string>("data_format", "") == "NHWC";
    const int depth_axis = channels_last ? 1 : 2;
    const auto with_depth = [&](Shape shape) {
      shape.Insert(depth_axis, 1);
      return shape;
    };
    const ir::Attribute axes = context_.Ints({depth_axis});
    const std::string_view mode = op_.attrs.GetAttr<std::string>("mode", "constant");
    const std::string padded =
        Step("pad3d", Step("unsqueeze2", x, with_depth(ShapeOf(x)), {{"axes", axes}}),
             with_depth(ShapeOf(op_.Output("Out"))),
             {{"paddings", context_.Ints({amounts[2], amounts[3], amounts[0], amounts[1], 0, 0})},
              {"mode", context_.Str(mode == "edge" ? "replicate" : mode)},
              {"value", context_.Float(op_.attrs.GetAttr<double>("pad_value", 0))},
              {"data_format", context_.Str(channels_last ? "NDHWC" : "NCDHW")}});
    return LastStep("squeeze2", {{"X", {padded}}}, {{"axes", axes}});
  }

  const Draft& op_;
  OpWriter& writer_;
  ir::Context& context_;
};

}  // namespace

bool WriteInPlaceOfLegacyOp(const Draft& op, OpWriter& writer) { return Steps(op, writer).Write(); }

}  // namespace oarlock::convert
