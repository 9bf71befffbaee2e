// Ops that have a newer form, or that do nothing in inference.
#include <cmath>

#include "lite/ir/import/rules.h"

namespace oarlock::ir {
namespace {

void Rename(OpImport& op) { op.Keep(op.new_type()); }

void Print(OpImport& op) {
  if (!op.desc.Output("Out").empty()) op.Finish("Out", op.Input("In"));
}

void Dropout(OpImport& op) {
  const std::string_view form =
      op.Take<std::string>("dropout_implementation", "downgrade_in_infer");
  const float kept = form == "upscale_in_train" ? 1 : 1 - op.Take<float>("dropout_prob", 0.5F);
  op.Finish("Out", op.Scale(op.Input("X"), kept));
}

// The sides of `x` that a resize changes, as floats.
ValueId SpatialSides(OpImport& op, ValueId x, int64_t count, bool channels_last) {
  Context& context = op.context();
  const int64_t first = channels_last ? 1 : 2;
  const ValueId sides = op.Emit("slice", {{"Input", op.Emit("shape", {{"Input", x}})}},
                                {{"axes", context.Ints({0})},
                                 {"starts", context.Ints({first})},
                                 {"ends", context.Ints({first + count})}});
  return op.Cast(sides, DataType::kFloat32);
}

// The old resizes step by input size over output size, where the new ones step by 1 / scale. The
// two agree for a whole scale; any other is turned into a size.
void Resize(OpImport& op) {
  Context& context = op.context();
  const float scale = op.Take<float>("scale", 0);
  const ValueId scale_tensor = op.OptionalInput("Scale");
  Node node = op.Copy(op.new_type());
  std::erase_if(node.inputs, [](Operand input) { return input.slot.value() == "Scale"; });
  const bool sized = node.Input("OutSize") != kNoValue || node.Input("SizeTensor") != kNoValue;
  if (!sized && (scale > 0 || scale_tensor != kNoValue)) {
    const int count = node.Is("linear_interp_v2") ? 1 : node.Is("trilinear_interp_v2") ? 3 : 2;
    if (scale_tensor == kNoValue && scale == std::floor(scale)) {
      node.attrs =
          context.With(node.attrs, "scale", context.Floats(std::vector<double>(count, scale)));
    } else {
      const bool channels_last =
          node.attrs.GetAttr<std::string>("data_layout", "NCHW").ends_with('C');
      const ValueId sides = SpatialSides(op, op.Input("X"), count, channels_last);
      const ValueId size = scale_tensor == kNoValue
                               ? op.Scale(sides, scale)
                               : op.Emit("elementwise_mul", {{"X", sides}, {"Y", scale_tensor}});
      node.inputs.push_back({context.Str("OutSize"), op.Cast(size, DataType::kInt32)});
    }
  }
  op.Keep(std::move(node));
}

constexpr Rule kRules[] = {
    {"bicubic_interp", "bicubic_interp_v2", Resize},
    {"bilinear_interp", "bilinear_interp_v2", Resize},
    {"dropout", "scale", Dropout},
    {"flatten", "flatten2", Rename},
    {"linear_interp", "linear_interp_v2", Resize},
    {"memcpy", "assign", Rename},
    {"memcpy_d2h", "assign", Rename},
    {"memcpy_h2d", "assign", Rename},
    {"nearest_interp", "nearest_interp_v2", Resize},
    {"print", "", Print},
    {"reshape", "reshape2", Rename},
    {"share_data", "assign", Rename},
    {"squeeze", "squeeze2", Rename},
    {"sync_batch_norm", "batch_norm", Rename},
    {"transpose", "transpose2", Rename},
    {"trilinear_interp", "trilinear_interp_v2", Resize},
    {"unsqueeze", "unsqueeze2", Rename},
};

}  // namespace

std::span<const Rule> OldOpRules() { return kRules; }

}  // namespace oarlock::ir
