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

// Network layers.
std::span<const OpDef> EmbeddingOps();
std::span<const OpDef> PadOps();
std::span<const OpDef> SamplingOps();
std::span<const OpDef> ShuffleOps();
std::span<const OpDef> ConvOps();
std::span<const OpDef> NormalizationOps();
std::span<const OpDef> PoolOps();
std::span<const OpDef> ResizeOps();
std::span<const OpDef> RnnOps();

// Sequences, detection and control flow.
std::span<const OpDef> AnchorOps();
std::span<const OpDef> BoxCodingOps();
std::span<const OpDef> DecodingOps();
std::span<const OpDef> NmsOps();
std::span<const OpDef> ProposalOps();
std::span<const OpDef> RoiOps();
std::span<const OpDef> SequenceOps();

// What import makes up.
std::span<const OpDef> UndefinedOps();

}  // namespace oarlock::ops
