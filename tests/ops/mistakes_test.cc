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

TEST_CASE("a layer that runs again allocates nothing") {
  for (const ValidOp& op : GENERATE(ImageOps(), SequenceOps(), DetectionOps())) {
    CAPTURE(op.text);
    CHECK(RunWrittenOp(op.text) == 0);
  }
}

TEST_CASE("each mistake in a layer is named") {
  for (const ValidOp& op : GENERATE(ImageOps(), SequenceOps(), DetectionOps())) {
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
  for (const ValidOp& op : GENERATE(ImageOps(), SequenceOps(), DetectionOps())) {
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
