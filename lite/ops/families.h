// The table of each op family, defined in the file of its name.
#pragma once

#include <span>

#include "lite/ops/registry.h"

namespace oarlock::ops {

// Arithmetic and the handling of tensors.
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
std::span<const OpDef> ConvOps();
std::span<const OpDef> NormalizationOps();
std::span<const OpDef> PoolOps();
std::span<const OpDef> ResizeOps();
std::span<const OpDef> RnnOps();

// Sequences, detection and control flow.

// What import makes up.
std::span<const OpDef> UndefinedOps();

}  // namespace oarlock::ops
