#include "lite/import/unread_attributes.h"

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "lite/ir/data_layout.h"
#include "lite/ops/registry.h"
#include "model_parser/base/text.h"

namespace oarlock::ir {
namespace {

// Both lists are separated by spaces. A type that ends in "*" stands for all that start like it.
// An attribute written as name=value is harmless with that value alone, where false is 0.
struct Harmless {
  std::string_view types;
  std::string_view attributes;
};

// Drawn from the op definitions of PaddlePaddle 1.8.5, 2.6.2 and 3.3.1, and from what the passes of
// Paddle-Lite's converter set or leave behind.
// clang-format off
constexpr Harmless kHarmless[] = {
    // Only training uses these.
    {"*", "moving_rate"},
    {"batch_norm", "momentum"},
    {"data_norm", "epsilon summary_decay_rate sync_stats"},
    {"warpctc", "norm_by_times"},
    {"dropout", "fix_seed seed"},
    {"fake_quantize_range_abs_max", "window_size"},
    {"flash_attn memory_efficient_attention", "dropout dropout_p return_softmax rng_name"},
    {"gather", "overwrite"},
    {"lookup_table*", "entry entry_config epmap grad_inplace height_sections is_distributed "
                      "is_sparse remote_prefetch slot table_class table_names trainer_id"},
    {"p_norm", "epsilon"},
    {"rnn", "dropout_prob seed"},

    // These repeat what the inputs, the outputs or other attributes say.
    {"*", "bit_length col in_dtype"},
    {"elementwise_heaviside", "axis=-1"},
    {"group_norm", "channels"},
    {"prior_box density_prior_box", "prior_num img_h=0 img_w=0"},
    {"quantize_linear dequantize_linear", "qmin"},
    {"reduce_* frobenius_norm", "out_dtype=-1"},
    {"repeat_interleave", "output_size"},
    {"rnn", "input_size"},
    {"set_value", "dtype"},
    {"slice strided_slice", "infer_flags input_num"},
    {"std var", "unbiased"},
    {"lu_unpack", "unpack_ludata=1 unpack_pivots=1"},
    {"unique unique_consecutive", "return_counts return_index return_inverse"},
    {"unpool*", "unpooling_type=max"},
    {"unstack", "num"},

    // These choose how Paddle computes, or what it prints.
    {"argsort", "stable"},
    {"assert", "summarize"},
    {"assign print", "dst_place_type first_n is_forward message print_phase print_tensor_layout "
                     "print_tensor_lod print_tensor_name print_tensor_shape print_tensor_type "
                     "summarize"},
    {"deformable_conv*", "im2col_step padding_algorithm=EXPLICIT"},
    {"softmax_with_cross_entropy", "numeric_stable_mode"},
    {"top_k_v2", "sorted"},

    // These belong to a form that is refused or not in use.
    {"*", "scale_in scale_in_eltwise scale_out scale_weights scale_x scale_y"},
    {"calib*", "scale"},
    {"fc", "padding_weights=0"},
    {"fused_transpose", "output_data_type=fp32 scale=1 shift=0"},
    {"im2sequence", "out_stride"},
    {"memory_efficient_attention", "max_seqlen_k max_seqlen_q"},

    // Paddle's kernels never read these.
    {"density_prior_box", "min_max_aspect_ratios_order"},
    {"gather_nd", "axis"},
    {"pad3d", "pad_value"},
    {"prior_box", "flatten_to_2d"},
    {"elementwise_* flatten* fused_transpose reshape2 scale sequence_softmax softmax squeeze2 "
     "transpose2", "data_format"},

    // A converter's pass left these from the ops that it fused.
    {"arg_max", "keep_dim"},
    {"conv2d* depthwise_conv2d* sparse_conv2d",
     "act_type hard_swish_offset hard_swish_scale hard_swish_threshold leaky_relu_alpha offset "
     "prelu_mode slope swish_scale"},
    {"elementwise_mul fused_matmul fusion_elementwise_* instance_norm", "alpha"},
    {"fc fused_attention matmul* mul", "alpha head_number=1 trans_x=0 trans_y=0 transpose_X=0 "
                                       "transpose_Y=0 x_num_col_dims y_num_col_dims"},
    {"fc", "transpose_Y"},  // The weight is already transposed.
    {"fused_attention", "scale"},
    {"fused_matmul", "head_number=1 transpose_X transpose_Y"},
    {"reduce_*", "keepdims"},
    {"scale", "alpha threshold"},
};
// clang-format on

bool HasValue(Attribute value, std::string_view text) {
  if (const auto flag = value.As<BoolAttribute>()) return text == (flag.value() ? "1" : "0");
  if (const auto word = value.As<StrAttribute>()) return text == word.value();
  if (const auto real = value.As<FloatAttribute>())
    return text == fmt::format("{:g}", real.value());
  return text == ToString(value);
}

bool IsListed(std::string_view type, std::string_view name, Attribute value) {
  const auto is_type = [&](std::string_view word) {
    return word.ends_with('*') ? type.starts_with(word.substr(0, word.size() - 1)) : type == word;
  };
  const auto is_attribute = [&](std::string_view word) {
    if (!word.starts_with(name)) return false;
    word.remove_prefix(name.size());
    return word.empty() || (word[0] == '=' && HasValue(value, word.substr(1)));
  };
  return std::ranges::any_of(kHarmless, [&](const Harmless& row) {
    return row.attributes.find(name) != std::string_view::npos &&
           !FindWord(row.types, is_type).empty() && !FindWord(row.attributes, is_attribute).empty();
  });
}

bool IsAboutFusion(std::string_view name) {
  return name.starts_with("fuse") || name.ends_with("activation_type") || name == "with_act";
}

// Whether such an attribute turns a fusion on. A number is as a rule only the parameter of one.
bool IsFusionOn(std::string_view name, Attribute value) {
  if (name == "fused_output_scale") return !HasValue(value, "1");
  if (const auto flag = value.As<BoolAttribute>()) return flag.value();
  return !value.As<IntAttribute>() && !value.As<FloatAttribute>() && value.storage()->count > 0;
}

// Such as X0_scale, Input_scale and Out1_threshold, which calibration leaves on any op.
bool IsCalibration(std::string_view name) {
  if (name.ends_with("_quant_scale") || name.ends_with("_input_scale")) return true;
  if (name.ends_with(".min") || name.ends_with(".max")) return true;
  const size_t end = name.rfind('_');
  if (end == 0 || (!name.ends_with("_scale") && !name.ends_with("_threshold"))) return false;
  return std::isupper(static_cast<uint8_t>(name[0])) != 0 ||
         std::isdigit(static_cast<uint8_t>(name[end - 1])) != 0;
}

}  // namespace

bool IsAnnotation(std::string_view name) {
  // clang-format off
  static const std::unordered_set<std::string_view> kNames = {
      // Where the op came from.
      "chunk_id", "name", "op_callstack", "op_dist_attr", "op_namescope", "op_role", "op_role_var",
      "origin_id", "struct_name",
      // Training.
      "is_test", "persistable", "skip_eager_deletion_vars", "stop_gradient", "trainable",
      "use_addto",
      // Devices, libraries and memory.
      "__@kernel_type_attr@__", "exhaustive_search", "force_cpu", "force_fp32_output", "in_place",
      "inplace", "ipu_index", "ipu_stage", "mkldnn_data_type", "onednn_data_type", "op_device",
      "place", "place_type", "use_cudnn", "use_mkldnn", "use_onednn", "workspace_size_MB",
      "x_data_format", "y_data_format",
      // Calibration. The rules for int8 read what they need of these from the file.
      "activation_bits", "enable_int16", "enable_int8", "input_scale", "out_max", "out_min",
      "out_threshold", "output_scale", "quantization_type", "quantize_weight_bits", "skip_quant",
      "support_int8", "use_quantizer", "weight_bits", "weight_scale", "with_quant_attr"};
  // clang-format on
  return kNames.contains(name) || name.starts_with('@') || name.starts_with("Scale_") ||
         name.ends_with("_fp16") || IsCalibration(name);
}

void RequireHarmless(std::string_view type, std::string_view name, Attribute value) {
  if (IsAboutFusion(name)) {
    if (!IsFusionOn(name, value)) return;
    Fail(ErrorCode::kUnsupported, "the fusion {} is not implemented", name);
  }
  const bool is_unset = value.storage()->count == 0;  // An empty list or text.
  const auto text = value.As<StrAttribute>();
  const bool is_usual_layout = (name == "data_format" || name == "data_layout") && text &&
                               LayoutNamed(text.value()) == DataLayout::kChannelsFirst;
  if (is_unset || is_usual_layout || IsAnnotation(name) || IsListed(type, name, value)) return;
  Fail(ErrorCode::kUnsupported, "the attribute {} = {:.60} is not implemented", name,
       ToString(value));
}

DictionaryAttribute CheckedAttributes(const Node& node, Context& context) {
  const std::string_view type = node.type.value();
  const ops::OpDef* row = ops::FindOp(type);
  std::vector<NamedAttribute> kept;
  for (const NamedAttribute& attr : node.attrs.key()) {
    const std::string_view name = attr.name.value();
    if (row == nullptr || !row->HasAttribute(name)) {
      if (row != nullptr || IsAboutFusion(name)) RequireHarmless(type, name, attr.value);
      if (IsAboutFusion(name) || IsAnnotation(name)) continue;
    }
    kept.push_back(attr);
  }
  return kept.size() == node.attrs.key().size() ? node.attrs : context.Dictionary(kept);
}

}  // namespace oarlock::ir
