// Well-formed models can still lie about their attributes and shapes.
#include "tests/ops/written_op.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

using enum ErrorCode;

struct Mistake {
  const char* changes;
  const char* message;
  ErrorCode code = kInvalidInput;
};

struct ValidOp {
  std::string text;
  std::vector<Mistake> mistakes;
};

std::vector<ValidOp> ImageOps() {
  return {
      {"conv2d Input:1,2,4,4 Filter:2,2,3,3 Bias:2 strides=1,1 paddings=1,1 dilations=1,1 groups=1 "
       ">Output",
       {{"strides=0,1", "strides must be at least 1"},
        {"strides=1,1,1", "strides must hold 2"},
        {"dilations=1,0", "dilations must be at least 1"},
        {"paddings=-1,0", "paddings must be at least 0"},
        {"groups=0", "groups must be at least 1"},
        {"groups=3", "does not divide into 3 groups"},
        {"Input:1,3,4,4", "has 3 channels, but the filter takes 2"},
        {"Input:2,4,4", "must have rank 4"},
        {"Input:1,2,4,4=1", "int64", kUnsupported},
        {"Filter:2,2,9,3", "does not fit a dimension of 4"},
        {"Filter:2,2,3", "the filter must have rank 4"},
        {"Filter", "Filter is missing", kInvalidModel},
        {"Bias:1", "Bias must hold 2"},
        {"padding_algorithm=FULL", "FULL", kUnsupported},
        {"data_format=HWCN", "HWCN", kUnsupported}}},
      {"conv2d_transpose Input:1,2,3,3 Filter:2,1,2,2 strides=2,2 paddings=0,0 output_padding=1,0 "
       "groups=2 >Output",
       {{"output_size=9,6", "outside 6 to 7"},
        {"output_size:3=6", "output_size must hold 2"},
        {"paddings=4,0", "a dimension of the output"},
        {"Input:1,4,3,3", "has 4 channels"}}},
      {"conv3d Input:1,1,2,2,2 Filter:1,1,2,1,2 strides=1,1,1 >Output"},
      {"pool2d X:1,2,4,4 ksize=2,2 strides=2,2 paddings=0,0 pooling_type=avg >Out",
       {{"strides=2,0", "strides must be at least 1"},
        {"ksize=-2,2", "ksize must be at least 1"},
        {"ksize", "ksize must hold 2"},
        {"ksize=9,9", "does not fit"},
        {"pooling_type=lp", "lp", kUnsupported}}},
      {"pool3d X:1,1,2,3,4 ksize=2,2,3 adaptive=1 pooling_type=max >Out"},
      {"max_pool2d_with_index X:1,1,3,3 ksize=2,2 paddings=1,1 >Out >Mask"},
      {"unpool X:1,2,1,1 Indices:1,2,1,1=3,0 output_size=2,2 >Out",
       {{"Indices:1,2,1,1=4", "the index 4 is outside 4 pixels"},
        {"output_size=0,0", "output_size must be at least 1"}}},
      {"bilinear_interp_v2 X:1,1,2,2 out_h=3 out_w=3 align_corners=0 >Out",
       {{"out_h=-1", "a dimension of the output"},
        {"scale=2.0,-1.0", "out of range"},
        {"Scale:1=0", "out of range"},
        {"OutSize:3=2", "does not fit 2 axes"},
        {"X:1,1,0,2", "a dimension of the input"},
        {"X:1,2,2", "must have rank 4"}}},
      {"bicubic_interp_v2 X:1,1,2,2 OutSize:2=3,4 Scale:1=2 align_corners=0 >Out"},
      {"nearest_interp_v2 X:1,1,2,2 SizeTensor:1=3 SizeTensor:1=4 >Out"},
      {"batch_norm X:1,2,3 Scale:2 Bias:2 Mean:2 Variance:2 >Y",
       {{"Variance:1", "Variance must hold 2"},
        {"Scale:3", "Scale must hold 2"},
        {"X:", "no channel axis"}}},
      {"layer_norm X:2,3 Scale:3 Bias:3 begin_norm_axis=1 >Y",
       {{"begin_norm_axis=2", "axis 2 is out of range"}, {"Bias:2", "Bias must hold 3"}}},
      {"group_norm X:1,4,2 Scale:4 groups=2 data_layout=NCHW >Y",
       {{"groups=3", "do not divide"}, {"groups=0", "do not divide"}}},
      {"instance_norm X:1,2,3 Scale:2 >Y"},
      {"softmax X:2,3 axis=1 >Out", {{"axis=-3", "axis -3 is out of range"}}},
      {"prelu X:1,2,3 Alpha:2 mode=channel >Out",
       {{"mode=element", "Alpha must hold 6"}, {"mode=row", "row", kUnsupported}}},
      {"lrn X:1,3,1,1 n=3 >Out",
       {{"n=2", "must be odd"}, {"norm_region=WithinChannel", "WithinChannel", kUnsupported}}},
      {"maxout X:1,4,1,1 groups=2 axis=1 >Out", {{"groups=3", "do not divide"}}},
      {"grid_sampler X:1,1,2,2 Grid:1,2,2,2 padding_mode=reflection >Output",
       {{"Grid:2,2,2,2", "does not fit X"},
        {"mode=bicubic", "bicubic", kUnsupported},
        {"padding_mode=wrap", "wrap", kUnsupported}}},
      {"affine_grid Theta:1,2,3 output_shape=1,1,2,2 >Output",
       {{"Theta:1,2,2", "Theta must have the shape"}, {"output_shape=2,2", "4 or 5 dimensions"}}},
      {"deformable_conv Input:1,2,2,2 Offset:1,2,2,2 Mask:1,1,2,2 Filter:1,2,1,1 "
       "deformable_groups=1 >Output",
       {{"Offset:1,2,2,1", "Offset must have the shape"},
        {"Mask:1,1,1,2", "Mask must have the shape"},
        {"deformable_groups=3", "do not divide"}}},
      {"pad X:2,2 paddings=1,0,0,1 >Out",
       {{"paddings=1,1", "do not fit rank 2"}, {"paddings=-3,0,0,0", "crop more"}}},
      {"pad2d X:1,1,2,2 paddings=1,0,0,1 mode=reflect >Out",
       {{"paddings=2,0,0,0", "too short"}, {"mode=mirror", "mirror", kUnsupported}}},
      {"pad3d X:1,1,1,2,2 Paddings:6=1,0,0,3,0,1 mode=circular >Out",
       {{"X:1,1,0,2,2", "too short"}, {"Paddings:4=1", "do not fit 3 axes"}}},
      {"pixel_shuffle X:1,4,1,2 upscale_factor=2 >Out", {{"upscale_factor=3", "do not divide"}}},
      {"pixel_unshuffle X:1,1,2,4 downscale_factor=2 >Out",
       {{"downscale_factor=4", "do not divide"}}},
      {"channel_shuffle X:1,4,1,1 groups=2 >Out", {{"groups=3", "do not divide"}}},
      {"temporal_shift X:2,4,1,1 seg_num=2 >Out",
       {{"seg_num=3", "do not divide"}, {"shift_ratio=0.7", "from 0 to 0.5"}}},
      {"unfold X:1,1,3,3 kernel_sizes=2,2 strides=1,1 paddings=0,1,0,1 dilations=1,1 >Y",
       {{"strides=0,0", "strides must be at least 1"}}},
      {"im2sequence X:1,1,3,3 kernels=2,2 strides=1,1 paddings=0,1,0,1 >Out"},
  };
}

std::vector<ValidOp> SequenceOps() {
  return {
      {"lookup_table W:5,3 Ids:2,1=4,0 padding_idx=2 >Out",
       {{"Ids:2,1=1,5", "the id 5 is outside the table of 5 rows"},
        {"Ids:2,1=-1", "the id -1 is outside"},
        {"Ids:2,2=1", "last dimension of Ids must be 1"}}},
      {"lookup_table_dequant W:2,3 Ids:1,1=1 >Out", {{"W:2,1", "the width of W"}}},
      {"rnn Input:2,1,3 PreState:1,1,2 WeightList:6,3 WeightList:6,2 WeightList:6 WeightList:6 "
       "SequenceLength:1=2 mode=GRU hidden_size=2 num_layers=1 >Out >State",
       {{"WeightList:6,2", "an input weight must have the shape [6, 3]"},
        {"num_layers=2 PreState:2,1,2", "WeightList must list 8"},
        {"mode=LSTM", "PreState must list 2"},
        {"mode=QRNN", "QRNN", kUnsupported},
        {"PreState:1,2,2", "PreState must have the shape"},
        {"SequenceLength:1=3", "does not fit 2 steps"}}},
      {"lstm Input:3,8@0,1,3 Weight:2,8 Bias:1,14 H0:2,2 >Hidden",
       {{"Input:3,8", "Input is a batch of sequences, but it has no LoD"},
        {"Bias:1,8", "Bias must hold 14"},
        {"H0:1,2", "H0 must hold 4"},
        {"gate_activation=gelu", "gelu", kUnsupported}}},
      {"gru Input:3,6@0,1,3 Weight:2,6 >Hidden",
       {{"Weight:2,4", "Weight must have the shape [2, 6]"},
        {"Input:3,7@0,3", "do not divide into 3 gates"}}},
      {"gru_unit Input:1,6 HiddenPrev:1,2 Weight:2,6 activation=2 >Hidden",
       {{"activation=4", "activation 4", kUnsupported}}},
      {"crf_decoding Emission:3,2@0,1,3 Transition:4,2 Label:3,1=1 >ViterbiPath",
       {{"Transition:2,2", "Transition must have the shape [4, 2]"},
        {"Emission:3,2", "no LoD"},
        {"Emission:1,3,2 Length:1=4", "does not fit 3 steps"}}},
      {"viterbi_decode Input:1,3,2 Transition:2,2 Length:1=2 >Scores >Path",
       {{"Length:1=-1", "does not fit 3 steps"}}},
      {"ctc_align Input:2,3=0,1,1 InputLength:2,1=3,2 blank=0 >Output >OutputLength",
       {{"InputLength", "no LoD"}}},
      {"gather_tree Ids:2,1,2=5 Parents:2,1,2=0,1 >Out",
       {{"Parents:2,1,2=2", "not one of 2 beams"}}},
      {"sequence_pool X:3,2@0,1,3 pooltype=MAX >Out",
       {{"X:3,2", "X is a batch of sequences, but it has no LoD"},
        {"pooltype=MEDIAN", "MEDIAN", kUnsupported}}},
      {"sequence_softmax X:3,1@0,1,3 >Out", {{"X:3,2@0,3", "one value in each row"}}},
      {"sequence_conv X:3,2@0,1,3 Filter:4,1 contextLength=2 contextStart=-1 >Out",
       {{"Filter:3,1", "Filter must have the shape"},
        {"paddingTrainable=1", "trained padding", kUnsupported}}},
      {"sequence_expand X:3,1@0,1,3 Y:3,1@0,2,3 ref_level=0 >Out",
       {{"Y:3,1@0,3", "X has 2 items, but Y has 1"},
        {"Y:999999,0@0,1,999999", "999999 sequences", kLimit},
        {"ref_level=1", "several levels", kUnsupported}}},
      {"sequence_concat X:3,1@0,1,3 X:2,1@0,1,2 >Out",
       {{"X:3,1@0,3", "number of sequences"}, {"X:3,2@0,1,3", "must have the shape"}}},
      {"sequence_reverse X:3,1@0,1,3 >Y"},
      {"sequence_reshape X:3,2@0,1,3 new_dim=1 >Out",
       {{"new_dim=3", "sequence 0 does not divide"}}},
      {"sequence_pad X:3,2@0,1,3 PadValue:1 padded_length=3 >Out >Length",
       {{"padded_length=1", "a sequence has 2 steps"}, {"PadValue:3", "one value or one row"}}},
      {"sequence_unpad X:2,3 Length:2=1,3 >Out", {{"Length:2=4", "does not fit 3 steps"}}},
      {"sequence_mask X:2=1,3 maxlen=-1 out_dtype=3 >Y"},
      {"lod_reset X:3,1 target_lod=0,1,3 >Out",
       {{"target_lod=0,2,1,3", "must rise from 0 to its 3 rows"},
        {"target_lod=0,4", "must rise from 0 to its 3 rows"},
        {"append=1", "several levels", kUnsupported}}},
  };
}

std::vector<ValidOp> DetectionOps() {
  return {
      {"prior_box Input:1,1,2,2 Image:1,1,8,8 min_sizes=2.0 variances=0.1,0.1,0.2,0.2 >Boxes "
       ">Variances",
       {{"min_sizes=-2.0", "min_sizes must be positive"},
        {"min_sizes", "no box"},
        {"max_sizes=3.0,4.0", "do not match"},
        {"variances=0.1", "variances must hold 4"}}},
      {"density_prior_box Input:1,1,2,2 Image:1,1,8,8 fixed_sizes=2.0 fixed_ratios=1.0 densities=2 "
       "variances=0.1,0.1,0.2,0.2 >Boxes >Variances",
       {{"densities=0", "densities must be at least 1"}, {"densities=1,1", "do not match"}}},
      {"anchor_generator Input:1,1,2,2 anchor_sizes=8.0 aspect_ratios=1.0 stride=4.0,4.0 "
       "variances=0.1,0.1,0.2,0.2 >Anchors >Variances",
       {{"stride=4.0", "stride must hold 2"}}},
      {"box_coder PriorBox:3,4 PriorBoxVar:3,4 TargetBox:1,3,4 code_type=decode_center_size axis=0 "
       ">OutputBox",
       {{"TargetBox:1,4,4", "does not match 3 priors"},
        {"PriorBoxVar:2,4", "PriorBoxVar must hold 12"},
        {"axis=2", "axis must be 0 or 1"},
        {"code_type=corner", "corner", kUnsupported}}},
      {"box_clip Input:3,4@0,1,3 ImInfo:2,3 >Output", {{"ImInfo:1,3", "ImInfo must hold 6"}}},
      {"polygon_box_transform Input:1,2,2,2 >Output"},
      {"yolo_box X:1,7,2,2 ImgSize:1,2=8,8 anchors=2,3 class_num=2 downsample_ratio=4 >Boxes "
       ">Scores",
       {{"class_num=3", "the anchors and classes need 8"},
        {"anchors=2,3,4", "pairs"},
        {"ImgSize:2,2=8", "ImgSize must have the shape"}}},
      {"multiclass_nms3 BBoxes:1,3,4 Scores:1,2,3 score_threshold=0.1 nms_top_k=2 keep_top_k=2 "
       "background_label=0 >Out >Index >NmsRoisNum",
       {{"BBoxes:1,2,4", "BBoxes must have the shape [1, 3, 4]"},
        {"BBoxes:1,3,8", "polygons", kUnsupported},
        {"BBoxes:3,2,4 Scores:3,2", "no LoD"},
        {"BBoxes:3,2,4 Scores:3,2 RoisNum:2=2,2", "add up to 4"},
        {"BBoxes:3,2,4 Scores:3,2 RoisNum:2=4,-1", "negative"}}},
      {"matrix_nms BBoxes:1,3,4 Scores:1,2,3 score_threshold=0.1 nms_top_k=2 keep_top_k=2 >Out "
       ">Index"},
      {"nms Boxes:3,4 iou_threshold=0.5 >KeepBoxesIdxs", {{"Boxes:3,5", "must be [boxes, 4]"}}},
      {"generate_proposals_v2 Scores:1,1,2,2 BboxDeltas:1,4,2,2 ImShape:1,2 Anchors:2,2,1,4 "
       "Variances:2,2,1,4 pre_nms_topN=3 post_nms_topN=2 nms_thresh=0.5 min_size=0.0 eta=1.0 "
       ">RpnRois >RpnRoiProbs",
       {{"Anchors:3,4 Variances:3,4", "Anchors must hold 16"},
        {"ImShape:2,2", "do not fit 1 images"}}},
      {"distribute_fpn_proposals FpnRois:3,4 RoisNum:2=1,2 min_level=2 max_level=3 refer_level=2 "
       "refer_scale=4 >MultiFpnRois >MultiFpnRois >RestoreIndex",
       {{"max_level=5", "do not match 4 levels"}}},
      {"collect_fpn_proposals MultiLevelRois:3,4 MultiLevelScores:3,1@0,1,3 post_nms_topN=2 "
       ">FpnRois",
       {{"MultiLevelScores:2,1@0,2", "MultiLevelScores must have the shape"}}},
      {"roi_align X:2,1,3,3 ROIs:3,4 RoisNum:2=1,2 pooled_height=2 pooled_width=2 sampling_ratio=2 "
       ">Out",
       {{"RoisNum:3=1", "X has 2 images, but ROIs are given for 3"},
        {"RoisNum", "no LoD"},
        {"pooled_width=0", "pooled_width must be at least 1"},
        {"spatial_scale=1.0e30", "a region reaches to"}}},
      {"roi_pool X:1,1,3,3 ROIs:3,4 pooled_height=2 pooled_width=2 spatial_scale=2 >Out"},
  };
}

std::vector<ValidOp> FunctionOps() {
  return {
      {"fft Real:2,6 Imag:2,6 axes=0,1 onesided=1 normalization=ortho >OutReal >OutImag",
       {{"axes=1,-1", "none twice"},
        {"Real:2,0 Imag", "the length 0"},
        {"Imag:2,5", "Imag must have the shape"},
        {"normalization=half", "half", kUnsupported}}},
      {"fft Real:2,3 axes=1 hermitian=1 last_dim_size=67 >OutReal",
       {{"last_dim_size=-4", "the length -4"}}},
      {"frame X:2,5 frame_length=2 hop_length=2 axis=-1 >Out",
       {{"frame_length=6", "does not fit 5 samples"},
        {"hop_length=0", "at least 1"},
        {"axis=1", "0 or -1"}}},
      {"overlap_add X:2,3,2 hop_length=2 axis=0 >Out", {{"X:3", "must hold frames"}}},
      {"fold X:1,4,4 output_sizes=3,3 kernel_sizes=2,2 strides=1,1 paddings=0,0 dilations=1,1 >Y",
       {{"X:1,4,5", "2 by 2 patches"}}},
      {"polygamma x:2 n=2 >out"},
      {"bitwise_right_shift X:2=-5 Y:2,1=1,70 is_arithmetic=0 >Out",
       {{"X:2", "takes integers", kUnsupported}}},
      {"trunc_divide X:2=5 Y:1=-1 >Out", {{"Y:1=0", "divided by zero"}}},
      {"isclose Input:2 Other:2,1 rtol=0.1 >Out", {{"atol=tiny", "atol is not a number"}}},
      {"cummax x:2,3 axis=1 dtype=3 >out >indices", {{"dtype=5", "int32 or int64"}}},
      {"logcumsumexp X:2,3 axis=0 >Out"},
      {"mode X:2,3 axis=1 >Out >Indices", {{"X:2,0", "no elements"}}},
      {"nanmedian X:2,3,2 axis=0,2 >Out >MedianIndex", {{"X:0,3,2", "no elements"}}},
      {"bincount X:3=0,4,1 Weights:3 minlength=2 >Out", {{"X:3=-1", "at least 0"}}},
      {"histogram X:3=0,4,1 bins=3 min=0 max=4 >Out", {{"min=5", "from 5 to 4"}}},
      {"unique_consecutive X:2,3=1,1,2 axis=1 dtype=3 >Out >Index >Counts"},
      {"kron X:2,3 Y:2 >Out"},
      {"cross X:2,3 Y:2,3 dim=9 >Out",
       {{"dim=0", "2 elements, not 3"}, {"X:2 Y:2", "no axis of 3"}}},
      {"bilinear_tensor_product X:2,3 Y:2,1 Weight:4,3,1 Bias:1,4 >Out",
       {{"Y:1,1", "Y must have the shape"}}},
      {"spectral_norm Weight:2,3 U:3 V:2 dim=1 power_iters=2 >Out",
       {{"U:2", "U must hold 3"}, {"power_iters=5000", "above 1000", kUnsupported}}},
      {"renorm X:2,3 p=2 axis=1 max_norm=1 >Out"},
      {"diag_v2 X:3 offset=1 >Out", {{"X:2,2,2", "must have rank 2"}}},
      {"diag_v2 X:3,2 offset=-1 >Out"},
      {"diag_embed Input:2,3 offset=1 dim1=0 dim2=2 >Out", {{"dim1=-1", "axes are the same"}}},
      {"trace Input:2,3,2 offset=1 axis1=0 axis2=1 >Out"},
      {"fill_diagonal X:5,2 offset=1 wrap=1 >Out"},
      {"fill_diagonal_tensor X:2,3 Y:2 offset=1 dim1=0 dim2=1 >Out", {{"Y:3", "Y must hold 2"}}},
      {"tril_indices rows=3 cols=4 offset=-1 >out"},
      {"triu_indices row=3 col=4 offset=1 >out"},
      {"segment_pool X:3,2 SegmentIds:3=0,0,2 pooltype=MEAN >Out",
       {{"SegmentIds:3=1,0", "rising order"}}},
      {"graph_send_recv X:3,2 Src_index:2=0,2 Dst_index:2=1,1 out_size=2 reduce_op=MAX >Out",
       {{"Dst_index:2=2", "cannot go to row 2 of 2"}, {"reduce_op=PROD", "PROD", kUnsupported}}},
      {"combine_rows X:2,3 Y:2 >Out"},
      {"partial_concat X:2,3 X:2,3 start_index=1 length=2 >Out", {{"length=3", "do not fit 3"}}},
      {"data_norm X:2,4 BatchSize:4 BatchSum:4 BatchSquareSum:4 slot_dim=3 >Y"},
      {"cvm X:2,3 use_cvm=0 >Y", {{"X:2,1", "two counts"}}},
      {"row_conv X:3,2@0,1,3 Filter:2,2 >Out", {{"Filter:2,3", "rows of 2"}}},
      {"multiplex X:2,3 X:2,3 Ids:2,1=1,0 >Out", {{"Ids:2,1=2", "not one of 2"}}},
      {"shard_index X:2,1=3,8 index_num=9 nshards=2 shard_id=1 >Out"},
      {"lp_pool2d X:1,1,3,3 ksize=2,2 strides=1,1 norm_type=2 >Out"},
      {"fractional_max_pool2d X:1,1,4,5 output_size=3,2 kernel_size=0,2 random_u=0.5 >Out >Mask",
       {{"output_size=5,2", "must fit the input"}}},
      {"psroi_pool X:1,4,3,3 ROIs:2,4 pooled_height=2 pooled_width=1 output_channels=2 >Out",
       {{"output_channels=1", "must have 2 channels"}}},
      {"reduce_as X:2,3 Y:1,3 >Out"},
      {"unpool3d X:1,1,1,1,2 Indices:1,1,1,1,2=0,7 output_size=2,2,2 >Out"},
      {"space_to_depth X:1,4,2,2 blocksize=2 >Out", {{"X:1,2,2,2", "does not divide"}}},
      {"softmax_with_cross_entropy Logits:2,3 Label:2,1=0,2 axis=1 ignore_index=-100 >Loss",
       {{"Label:2,1=3", "not one of 3 classes"}, {"soft_label=1", "Label must hold 6"}}},
      {"nll_loss X:2,3 Label:2=0,2 Weight:3 reduction=mean >Out", {{"reduction=max", "not known"}}},
      {"sigmoid_cross_entropy_with_logits X:2,3 Label:2,3 pos_weight:3 >Out"},
      {"kldiv_loss X:2,3 Target:2,3 reduction=batchmean >Loss"},
      {"label_smooth X:2,3 PriorDist:3 epsilon=0.1 >Out"},
      {"accuracy Indices:2,2=0,1 Label:2,1=1 >Accuracy"},
      {"warpctc Logits:3,2,4 Label:2,2=1,2 LogitsLength:2=3,2 LabelLength:2=2,1 blank=0 >Loss",
       {{"LabelLength:2=3", "does not fit 2 ids"}, {"LogitsLength:2=4", "has 4 steps"}}},
      {"edit_distance Hyps:3,1=1,2@0,1,3 Refs:2,2=1 RefsLength:2=2,1 normalized=1 >Out",
       {{"RefsLength:2=0", "empty reference"}}},
      {"multinomial X:2,3 num_samples=2 replacement=0 seed=1 >Out",
       {{"num_samples=4", "fewer than 4 classes"}}},
      {"top_p_sampling x:2,3 ps:2,1 threshold:2 topp_seed:2=5 k=2 >out >ids >topk_ids"},
      {"gumbel_softmax X:2,3 axis=0 temperature=1 >Out",
       {{"temperature=0", "the temperature is 0"}}},
      {"binomial Count:2=3,9 Prob:2=1,0 >Out", {{"Prob:2=2", "a probability is 2"}}},
      {"dirichlet Alpha:2,3 >Out"},
      {"randperm n=3 dtype=3 >Out"},
      {"truncated_gaussian_random shape=2,3 mean=0 std=1 a=-1 b=1 >Out",
       {{"a=50 b=60", "hardly any", kUnsupported}}},
  };
}

// Unlike the others, these allocate in each run. The matrices hold ones.
std::vector<ValidOp> LinearAlgebraOps() {
  return {
      {"solve X:2,1,1 Y:1,3 >Out",
       {{"X:2,2 Y:2", "a matrix is singular"},
        {"X:2,3", "must be square"},
        {"Y:2,3", "cannot have 2 right-hand sides"}}},
      {"triangular_solve X:2,2 Y:3,2,1 transpose=1 >Out"},
      {"cholesky X:2,1,1 upper=1 >Out", {{"X:2,2", "not positive definite"}}},
      {"cholesky_solve X:2,1 Y:2,2 >Out"},
      {"lu X:2,3,2 >Out >Pivots >Infos", {{"pivots=0", "always pivots", kUnsupported}}},
      {"lu_unpack X:3,2 Pivots:2=3,2 >Pmat >L >U", {{"Pivots:2=4", "outside 3 rows"}}},
      {"lu_solve Lu:2,2 X:2,1 Pivots:2=2,2 trans=T >Out"},
      {"determinant Input:2,3,3 >Out", {{"Input:3", "not that of matrices"}}},
      {"slogdeterminant Input:2,3,3 >Out"},
      {"matrix_power X:2,1,1 n=-3 >Out"},
      {"svd X:2,3,2 full_matrices=1 >U >S >VH", {{"X:0,2", "no elements"}}},
      {"qr X:2,2,3 mode=complete >Q >R", {{"mode=raw", "not known"}}},
      {"eigh X:2,3,3 UPLO=U >Eigenvalues >Eigenvectors"},
      {"matrix_rank X:2,3,2 TolTensor:2 >Out"},
      {"lstsq X:3,2 Y:3,1 driver=gelsd rcond=-1 >Solution >Residuals >Rank >SingularValues"},
  };
}

TEST_CASE("a layer that runs again allocates nothing") {
  for (const ValidOp& op : GENERATE(ImageOps(), SequenceOps(), DetectionOps(), FunctionOps())) {
    CAPTURE(op.text);
    CHECK(RunWrittenOp(op.text) == 0);
  }
}

TEST_CASE("each mistake in a layer is named") {
  for (const ValidOp& op :
       GENERATE(ImageOps(), SequenceOps(), DetectionOps(), FunctionOps(), LinearAlgebraOps())) {
    CAPTURE(op.text);
    for (const Mistake& mistake : op.mistakes) {
      CAPTURE(mistake.changes);
      CHECK_THROWS_MATCHES(RunWrittenOp(Changed(op.text, mistake.changes)), Error,
                           ErrorMatcher(mistake.code, mistake.message));
    }
  }
}

void RunOrRefuse(const std::string& op) try { RunWrittenOp(op); } catch (const Error&) {
  return;
}

TEST_CASE("any number in a layer gives a result or an Error") {
  for (const ValidOp& op :
       GENERATE(ImageOps(), SequenceOps(), DetectionOps(), FunctionOps(), LinearAlgebraOps())) {
    const std::string& text = op.text;
    for (size_t mark = 0; (mark = text.find_first_of(":=@,", mark + 1)) != std::string::npos;) {
      const size_t end = text.find_first_not_of("-.0123456789", mark + 1);
      if (end == mark + 1) continue;
      for (const char* number : {"0", "1", "-1", "7", "2147483647", "-2147483648",
                                 "9223372036854775807", "-9223372036854775808"}) {
        const std::string changed = text.substr(0, mark + 1) + number + text.substr(end);
        CAPTURE(changed);
        CHECK_NOTHROW(RunOrRefuse(changed));
      }
    }
  }
}

}  // namespace
}  // namespace oarlock::testing
