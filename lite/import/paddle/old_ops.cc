// Ops that are another graph op under an older or a second name, or that do nothing in inference.
#include <algorithm>

#include "lite/import/paddle/rules.h"
#include "lite/import/resize_form.h"

namespace oarlock::ir {
namespace {

using Renamings = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// Keeps the op under its new type, with new names for some inputs and attributes.
void KeepRenamed(OpImport& op, Renamings renamings) {
  for (const auto& [from, to] : renamings) op.RenameAttr(from, to);
  Node node = op.Copy(op.new_type());
  for (Operand& input : node.inputs) {
    for (const auto& [from, to] : renamings) {
      if (input.slot.value() == from) input.slot = op.context().Str(to);
    }
  }
  op.Keep(std::move(node));
}

void Rename(OpImport& op) { op.Keep(op.new_type()); }

void Print(OpImport& op) {
  if (!op.desc.Output("Out").empty()) op.Finish("Out", op.Input("In"));
}

void BoundedRelu(OpImport& op) {
  const auto low = op.Take<double>("t_min", 0);
  op.Finish("Out", op.Clip(op.Input("X"), low, op.Take<double>("t_max", 24)));
}

void Expand(OpImport& op) {
  KeepRenamed(op, {{"expand_times", "repeat_times"},
                   {"ExpandTimes", "RepeatTimes"},
                   {"expand_times_tensor", "repeat_times_tensor"}});
}

void Mean(OpImport& op) {
  op.SetAttr("reduce_all", op.context().Bool(true));
  op.Keep("reduce_mean");
}

// Paddle goes by interp_method, whichever of the resize ops it is on. The first version of these
// ops steps by input size over output size, where the second steps by 1 / scale.
void Resize(OpImport& op) {
  const std::string_view type = op.desc.type();
  if (!type.ends_with("_v2")) op.SetAttr("ratio_from_dims", op.context().Bool(true));
  constexpr std::string_view kMethods[] = {"bicubic", "bilinear", "linear", "nearest", "trilinear"};
  std::string_view method = op.Take<std::string>("interp_method", "");
  if (std::ranges::count(kMethods, method) == 0) method = type.substr(0, type.find('_'));
  if (!op.scope.source.IsBefore(3'003'000)) MarkResizeOfPaddle33(op, method);
  op.Keep(fmt::format("{}_interp_v2", method));
}

constexpr Rule kRules[] = {
    {"bicubic_interp", "bicubic_interp_v2", Resize},
    {"bicubic_interp_v2", "bicubic_interp_v2", Resize},
    {"bilinear_interp", "bilinear_interp_v2", Resize},
    {"bilinear_interp_v2", "bilinear_interp_v2", Resize},
    {"bmm", "matmul_v2", Rename},
    {"brelu", "clip", BoundedRelu},
    {"empty", "fill_constant", Rename},
    {"expand", "tile", Expand},
    {"fill_any", "fill_any_like", Rename},
    {"fill_zeros_like", "fill_any_like", Rename},
    {"flatten", "flatten2", Rename},
    {"linear_interp", "linear_interp_v2", Resize},
    {"linear_interp_v2", "linear_interp_v2", Resize},
    {"mean", "reduce_mean", Mean},
    {"memcpy", "assign", Rename},
    {"memcpy_d2h", "assign", Rename},
    {"memcpy_h2d", "assign", Rename},
    {"mv", "matmul_v2", [](OpImport& op) { KeepRenamed(op, {{"Vec", "Y"}}); }},
    {"nearest_interp", "nearest_interp_v2", Resize},
    {"nearest_interp_v2", "nearest_interp_v2", Resize},
    {"negative", "scale", [](OpImport& op) { op.Finish("Out", op.Scale(op.Input("X"), -1)); }},
    {"print", "", Print},
    {"reduce_amax", "reduce_max", Rename},
    {"reduce_amin", "reduce_min", Rename},
    {"relu_clipped", "relu6",
     [](OpImport& op) { KeepRenamed(op, {{"Relu_clipped_coef", "threshold"}}); }},
    {"reshape", "reshape2", Rename},
    {"reverse", "flip", Rename},
    {"share_data", "assign", Rename},
    {"shuffle_channel", "channel_shuffle",
     [](OpImport& op) {
       op.SetAttr("groups", op.context().Int(op.Take<int64_t>("group", 1)));
       op.Keep("channel_shuffle");
     }},
    {"squeeze", "squeeze2", Rename},
    {"sync_batch_norm", "batch_norm", Rename},
    {"top_k", "top_k_v2", Rename},
    {"transpose", "transpose2", Rename},
    {"trilinear_interp", "trilinear_interp_v2", Resize},
    {"trilinear_interp_v2", "trilinear_interp_v2", Resize},
    {"unsqueeze", "unsqueeze2", Rename},
};

}  // namespace

std::span<const Rule> OldOpRules() { return kRules; }

}  // namespace oarlock::ir
