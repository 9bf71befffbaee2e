#include "lite/convert/lite_kernels.h"

#include <algorithm>

#include "lite/convert/paddle_ops.h"

namespace oarlock::convert {
namespace {

// The aliases of an op's kernels for float32, int32, int64 and bool, in that order, with "-" for
// none. One alias after "*" serves every type. The type that counts is that of the input `slot`.
struct Kernels {
  std::string_view ops;
  std::string_view slot;
  std::string_view host;
  std::string_view arm;
  std::string_view x86;
};

// Paddle-Lite's numbers for the places where a kernel runs.
constexpr int kHost = 1;
constexpr int kX86 = 2;
constexpr int kArm = 4;
constexpr const char* kKernelAttr = "__@kernel_type_attr@__";

constexpr std::string_view kNumbers = "def int32 int64";

// clang-format off
constexpr Kernels kKernels[] = {
    {"feed fetch assign cast fill_any_like fill_constant fill_constant_batch_size_like "
     "flatten2 flatten_contiguous_range gather_nd increment is_empty reshape2 select_input shape "
     "squeeze2 unsqueeze2 where where_index conditional_block while", "", "*def"},
    {"logical_and logical_not logical_or logical_xor reduce_all reduce_any", "X", "- - - def"},
    {"ceil cos sin log1p shuffle_channel pad3d norm roll top_k_v2 sequence_softmax "
     "im2sequence", "X", "def"},
    {"prior_box density_prior_box anchor_generator box_clip", "Input", "def"},
    {"multiclass_nms multiclass_nms2 multiclass_nms3 matrix_nms", "Scores", "def"},
    {"yolo_box roi_align", "X", "def"},
    {"crf_decoding", "Emission", "def"},
    {"box_coder", "TargetBox", "def", "def", "def"},
    {"round", "X", "fp32"},
    {"abs elu exp floor hard_sigmoid log pad2d pixel_shuffle prelu reciprocal silu softplus swish "
     "thresholded_relu", "X", "def", "def"},
    {"batch_norm hard_swish leaky_relu relu relu6 rsqrt sigmoid square tanh", "X", "def", "def", "def"},
    {"bilinear_interp_v2 clip erf gelu grid_sampler group_norm instance_norm layer_norm matmul_v2 "
     "mish mul nearest_interp_v2 pool2d pow reduce_mean sequence_conv sequence_pool softmax sqrt "
     "bilinear_interp nearest_interp", "X", "", "def", "def"},
    {"conv2d conv2d_transpose depthwise_conv2d gru gru_unit rnn", "Input", "", "def", "def"},
    {"lrn sign", "X", "", "def"},
    {"lstm", "Input", "", "def"},
    {"softsign", "X", "", "", "def"},
    {"elementwise_add elementwise_div elementwise_mul elementwise_sub scale", "X", "", kNumbers, kNumbers},
    {"elementwise_max elementwise_min", "X", "", "def", kNumbers},
    {"elementwise_pow", "X", "", "def int32", kNumbers},
    {"elementwise_floordiv elementwise_mod", "X", "", "- int32 int64", "- int32 int64"},
    {"reduce_max reduce_min reduce_prod reduce_sum", "X", "", "def i32 i64", kNumbers},
    {"concat transpose2", "X", "", "*def", kNumbers},
    {"slice", "Input", "", "def int32_slice def_int64 bool_slice", kNumbers},
    {"strided_slice", "Input", "def def_int32 def_int64"},
    {"equal not_equal less_than less_equal split pad", "X", kNumbers},
    {"range", "Start", kNumbers},
    {"greater_than greater_equal", "X", "def def_int32 def_int64"},
    {"arg_max", "X", "fp32 int32 int64"},
    {"argsort", "X", "argsort_fp32 argsort_int32 argsort_int64"},
    {"cumsum meshgrid", "X", "float32 int32 int64"},
    {"expand_v2", "X", "def def_int32 def_int64 def_bool"},
    {"tile", "X", "def_float def_int32 def_int64 def_bool"},
    {"stack", "X", "def int32_def int64_def"},
    {"unstack", "X", "def unstack_int32"},
    {"unbind", "X", "def - def_int64"},
    {"flip", "X", "flip_fp32 - flip_i64"},
    {"index_select", "X", "fp32 int32 int64"},
    {"tril_triu", "X", "float32"},
    {"gather", "Index", "- int32int32 int64int32"},
    {"one_hot_v2", "X", "- one_hot_v2_int32 def"},
    {"lookup_table lookup_table_v2", "Ids", "", "- float_int32 def", "- float_int32 def"},
};
// clang-format on

// Empty if there is none.
std::string_view AliasFor(std::string_view aliases, DataType dtype) {
  if (aliases.starts_with('*')) return aliases.substr(1);
  constexpr DataType kOrder[] = {DataType::kFloat32, DataType::kInt32, DataType::kInt64,
                                 DataType::kBool};
  const std::vector<std::string_view> words = SplitWords(aliases);
  for (size_t i = 0; i < words.size(); ++i) {
    if (kOrder[i] == dtype && words[i] != "-") return words[i];
  }
  return {};
}

}  // namespace

void PickLiteKernel(build::Op& op, Target target,
                    const std::function<DataType(const std::string&)>& type_of) {
  const Kernels* kernels =
      std::ranges::find_if(kKernels, [&](const Kernels& row) { return HasWord(row.ops, op.type); });
  if (kernels == std::end(kKernels)) Fail(ErrorCode::kUnsupported, "");
  const DataType dtype = kernels->slot.empty()
                             ? DataType::kFloat32
                             : type_of(op.inputs.at(std::string(kernels->slot)).front());
  const std::pair<int, std::string_view> places[] = {
      target == Target::kLiteArm ? std::pair(kArm, kernels->arm) : std::pair(kX86, kernels->x86),
      {kHost, kernels->host}};
  for (const auto& [place, aliases] : places) {
    const std::string_view alias = AliasFor(aliases, dtype);
    if (alias.empty()) continue;
    // Asking for float and NCHW also finds the kernels that take any precision or layout.
    op.attrs[kKernelAttr] = fmt::format("{}/{}/{}/1/1", op.type, alias, place);
    return;
  }
  Fail(ErrorCode::kUnsupported, "on {}", dtype);
}

void NameInt8Kernel(build::Op& op, std::string_view alias) {
  op.attrs[kKernelAttr] = fmt::format("{}/{}/{}/2/1", op.type, alias, kArm);
}

}  // namespace oarlock::convert
