// Paddle's attention ops for GPUs and phones, as the graph's attention op.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "lite/import/op_builder.h"
#include "lite/ops/layers/attention.h"

namespace oarlock::ir {

// As in ImportedOp.
inline constexpr std::string_view kAttention = "transpose2 scaled_attention";

// Queries, keys or values, as [batch, position, head, feature].
struct AttentionInput {
  ValueId value;
  std::optional<std::span<const int64_t>> declared_shape;
};

// The inputs are the queries, the keys and the values, as [batch, head, position, feature].
ValueId EmitAttention(OpBuilder& op, const std::array<ValueId, 3>& inputs, ValueId mask,
                      double scale, ops::Causal causal);

// Each adds the steps for the op of its name, and returns the result. The inputs are the queries,
// the keys and the values. `mask` is added to the scores unless it is kNoValue.
ValueId FlashAttention(OpBuilder& op, const std::array<AttentionInput, 3>& inputs, ValueId mask);
ValueId EfficientAttention(OpBuilder& op, const std::array<AttentionInput, 3>& inputs,
                           ValueId mask);

}  // namespace oarlock::ir
