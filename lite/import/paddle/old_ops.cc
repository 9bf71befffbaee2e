// Ops that have a newer form, or that do nothing in inference.
#include "lite/import/paddle/rules.h"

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

// The old resizes step by input size over output size, where the new ones step by 1 / scale.
void Resize(OpImport& op) {
  Node node = op.Copy(op.new_type());
  node.attrs = op.context().With(node.attrs, "ratio_from_sides", op.context().Bool(true));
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
