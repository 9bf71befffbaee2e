// The table of each op family, defined in the file of its name.
#pragma once

#include <span>

#include "lite/ops/registry.h"

namespace oarlock::ops {

// Arithmetic and the handling of tensors.
std::span<const OpDef> IndexOps();
std::span<const OpDef> SortOps();
std::span<const OpDef> EinsumOps();
std::span<const OpDef> ReshapeOps();
std::span<const OpDef> RearrangeOps();
std::span<const OpDef> JoinOps();
std::span<const OpDef> SliceOps();
std::span<const OpDef> FillOps();
std::span<const OpDef> ReduceOps();
std::span<const OpDef> TensorArrayOps();
std::span<const OpDef> UnaryOps();
std::span<const OpDef> ElementwiseOps();
std::span<const OpDef> MatmulOps();
std::span<const OpDef> DrawOps();
std::span<const OpDef> MatrixOps();
std::span<const OpDef> PairwiseOps();
std::span<const OpDef> ProductOps();
std::span<const OpDef> SolverOps();
std::span<const OpDef> SpecialOps();
std::span<const OpDef> SpectrumOps();
std::span<const OpDef> StatisticsOps();

// Network layers.
std::span<const OpDef> AttentionOps();
std::span<const OpDef> EmbeddingOps();
std::span<const OpDef> QuantizationOps();
std::span<const OpDef> PadOps();
std::span<const OpDef> SamplingOps();
std::span<const OpDef> ShuffleOps();
std::span<const OpDef> ConvOps();
std::span<const OpDef> NormalizationOps();
std::span<const OpDef> PoolOps();
std::span<const OpDef> ResizeOps();
std::span<const OpDef> RnnOps();
std::span<const OpDef> FractionalPoolOps();
std::span<const OpDef> LossOps();
std::span<const OpDef> RecommendationOps();
std::span<const OpDef> SegmentOps();

// Sequences, detection and control flow.
std::span<const OpDef> AnchorOps();
std::span<const OpDef> BoxCodingOps();
std::span<const OpDef> DecodingOps();
std::span<const OpDef> NmsOps();
std::span<const OpDef> ProposalOps();
std::span<const OpDef> RoiOps();
std::span<const OpDef> SequenceOps();
std::span<const OpDef> AlignmentOps();

// Signals.
std::span<const OpDef> FftOps();
std::span<const OpDef> FrameOps();

// What import makes up.
std::span<const OpDef> UndefinedOps();

}  // namespace oarlock::ops
