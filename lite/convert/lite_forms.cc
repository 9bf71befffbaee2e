#include "lite/convert/lite_forms.h"

#include <algorithm>
#include <cmath>

#include "lite/convert/paddle_ops.h"

namespace oarlock::convert {
namespace {

using Ints = std::vector<int32_t>;

// An op that has every attribute of its definition.
struct Facts {
  template <typename T>
  const T& Attr(const std::string& name) const {
    return std::get<T>(op.attrs.at(name));
  }
  bool Has(const std::string& slot) const { return op.inputs.contains(slot); }
  Shape ShapeOf(const std::string& slot) const {
    return find_type(op.inputs.at(slot).front()).value_or(ValueType()).shape;
  }

  const build::Op& op;
  const std::function<std::optional<ValueType>(const std::string&)>& find_type;
};

bool HasNegative(const Ints& values) {
  return std::ranges::any_of(values, [](int32_t value) { return value < 0; });
}

bool BroadcastsBatches(const Facts& op) {
  const Shape x = op.ShapeOf("X");
  const Shape y = op.ShapeOf("Y");
  if (x.rank() <= 2 || y.rank() <= 2) return false;
  if (x.rank() != y.rank()) return true;
  for (int axis = 0; axis < x.rank() - 2; ++axis) {
    if (x[axis] != y[axis] && x[axis] > 0 && y[axis] > 0) return true;
  }
  return false;
}

bool HasTwoSizes(const Facts& op) {
  const auto* scales = std::get_if<std::vector<float>>(&op.op.attrs.at("scale"));
  return op.Has("OutSize") && scales != nullptr && !scales->empty() && scales->front() > 0;
}

// Paddle steps by 1 / scale, and Paddle-Lite by the ratio of the two sizes.
bool HasUnevenScale(const Facts& op) {
  const Shape x = op.ShapeOf("X");
  const auto& scales = op.Attr<std::vector<float>>("scale");
  if (op.Attr<bool>("align_corners") || op.Has("SizeTensor")) return false;
  for (int i = 0; i < std::min<int>(x.rank() - 2, static_cast<int>(scales.size())); ++i) {
    const float dim = scales[i] * static_cast<float>(std::max<int64_t>(x[i + 2], 1));
    if (dim > 0 && dim != std::floor(dim)) return true;
  }
  return false;
}

struct Form {
  std::string_view ops;
  std::string_view description;
  bool (*applies)(const Facts& op);
};

constexpr std::string_view kResizes =
    "bilinear_interp bilinear_interp_v2 nearest_interp nearest_interp_v2";

// clang-format off
constexpr Form kForms[] = {
    {"arg_max", "with flatten", [](const Facts& op) { return op.Attr<bool>("flatten"); }},
    {"grid_sampler group_norm", "of a rank other than 4",
     [](const Facts& op) { return op.ShapeOf("X").rank() != 4; }},
    {"grid_sampler", "with reflection",
     [](const Facts& op) { return op.Attr<std::string>("padding_mode") == "reflection"; }},
    {"gru", "without Bias", [](const Facts& op) { return !op.Has("Bias"); }},
    {"layer_norm", "without Scale or Bias",
     [](const Facts& op) { return !op.Has("Scale") || !op.Has("Bias"); }},
    {"leaky_relu", "with alpha above 1", [](const Facts& op) { return op.Attr<float>("alpha") > 1; }},
    {"matmul_v2", "of a vector",
     [](const Facts& op) { return op.ShapeOf("X").rank() < 2 || op.ShapeOf("Y").rank() < 2; }},
    {"matmul_v2", "with broadcast batches", BroadcastsBatches},
    {"mish", "with a low threshold", [](const Facts& op) { return op.Attr<float>("threshold") < 20; }},
    {"pad2d pow scale split strided_slice", "with a computed parameter",
     [](const Facts& op) { return op.op.inputs.size() > 1; }},
    {"pad3d", "that crops, or pads the depth", [](const Facts& op) {
       const Ints& paddings = op.Attr<Ints>("paddings");
       return HasNegative(paddings) || (paddings.size() == 6 && (paddings[4] > 0 || paddings[5] > 0));
     }},
    {"prelu", "by element", [](const Facts& op) { return op.Attr<std::string>("mode") == "element"; }},
    {"reduce_sum", "with out_dtype", [](const Facts& op) { return op.Attr<int32_t>("out_dtype") >= 0; }},
    {"rnn", "with SequenceLength", [](const Facts& op) { return op.Has("SequenceLength"); }},
    {"rnn", "with a hidden size that is no multiple of 8",
     [](const Facts& op) { return op.Attr<int32_t>("hidden_size") % 8 != 0; }},
    {"rnn", "without gates",
     [](const Facts& op) { return op.Attr<std::string>("mode").starts_with("RNN"); }},
    {"roll", "without an axis",
     [](const Facts& op) { return op.Attr<std::vector<int64_t>>("axis").empty(); }},
    {"sequence_conv", "whose window leaves out its own row", [](const Facts& op) {
       const int32_t start = op.Attr<int32_t>("contextStart");
       return start > 0 || start <= -op.Attr<int32_t>("contextLength");
     }},
    {"strided_slice", "backwards", [](const Facts& op) { return HasNegative(op.Attr<Ints>("strides")); }},
    {"top_k_v2", "of the smallest", [](const Facts& op) { return !op.Attr<bool>("largest"); }},
    {"yolo_box", "with iou_aware or without clip_bbox",
     [](const Facts& op) { return op.Attr<bool>("iou_aware") || !op.Attr<bool>("clip_bbox"); }},
    {kResizes, "of a rank other than 4", [](const Facts& op) { return op.ShapeOf("X").rank() != 4; }},
    {kResizes, "with a computed scale", [](const Facts& op) { return op.Has("Scale"); }},
    {"bilinear_interp_v2 nearest_interp_v2", "with a scale that may not give a whole number of pixels", HasUnevenScale},
    {kResizes, "with both a size and a scale", HasTwoSizes},
};
// clang-format on

void CheckTensor(const ValueType& type) {
  constexpr DataType kTypes[] = {DataType::kFloat32, DataType::kInt32, DataType::kInt64,
                                 DataType::kBool, DataType::kUint8};
  if (std::ranges::count(kTypes, type.dtype) == 0)
    Fail(ErrorCode::kUnsupported, "on {}", type.dtype);
  if (std::ranges::count(type.shape, 0) > 0) Fail(ErrorCode::kUnsupported, "on an empty tensor");
}

}  // namespace

void CheckLiteForm(const build::Op& op,
                   const std::function<std::optional<ValueType>(const std::string&)>& find_type) {
  for (const build::Slots* slots : {&op.inputs, &op.outputs}) {
    for (const auto& [slot, names] : *slots) {
      for (const std::string& name : names) CheckTensor(find_type(name).value_or(ValueType()));
    }
  }
  for (const auto& [name, value] : op.attrs) {
    const auto* layout = std::get_if<std::string>(&value);
    if (name.starts_with("data_") && layout != nullptr && layout->ends_with('C')) {
      Fail(ErrorCode::kUnsupported, "with the layout {}", *layout);
    }
  }
  for (const Form& form : kForms) {
    if (HasWord(form.ops, op.type) && form.applies({op, find_type})) {
      Fail(ErrorCode::kUnsupported, "{}", form.description);
    }
  }
}

}  // namespace oarlock::convert
