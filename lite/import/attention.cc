#include "lite/import/attention.h"

#include <cmath>

namespace oarlock::ir {
namespace {

// Negative if it is open.
int64_t Dim(const AttentionInput& input, size_t axis) {
  return input.declared_shape && axis < input.declared_shape->size() ? (*input.declared_shape)[axis]
                                                                     : -1;
}

// A negative `scale` stands for the usual one.
ValueId Attend(OpBuilder& op, const std::array<AttentionInput, 3>& inputs, ValueId mask,
               double scale, ops::Causal causal) {
  const auto swap_heads = [&](ValueId x) { return op.Transpose(x, {0, 2, 1, 3}); };
  const auto keys_or_values = [&](const AttentionInput& input) {
    const int64_t heads = Dim(inputs[0], 2);
    const int64_t shared = Dim(input, 2);
    if (shared <= 0 || heads <= shared) return swap_heads(input.value);
    return op.Emit("repeat_interleave", {{"X", swap_heads(input.value)}},
                   {{"Repeats", op.context().Int(heads / shared)}, {"dim", op.context().Int(1)}});
  };
  const int64_t features = Dim(inputs[0], 3);
  if (scale < 0 && features <= 0) Fail(ErrorCode::kUnsupported, "a head has no declared size");
  if (scale < 0) scale = 1 / std::sqrt(static_cast<double>(features));

  if (!op.Take<bool>("causal")) causal = ops::Causal::kNo;
  return swap_heads(EmitAttention(
      op, {swap_heads(inputs[0].value), keys_or_values(inputs[1]), keys_or_values(inputs[2])}, mask,
      scale, causal));
}

}  // namespace

ValueId EmitAttention(OpBuilder& op, const std::array<ValueId, 3>& inputs, ValueId mask,
                      double scale, ops::Causal causal) {
  Context& context = op.context();
  const std::vector<int64_t> steps(mask != kNoValue ? 1 : 0,
                                   static_cast<int>(ops::ScoreStep::kAdd));
  return op.Emit("scaled_attention",
                 {{"Q", inputs[0]}, {"K", inputs[1]}, {"V", inputs[2]}, {"Operands", mask}},
                 {{"scale", context.Float(scale)},
                  {"steps", context.Ints(steps)},
                  {"causal", context.Int(static_cast<int>(causal))}});
}

ValueId FlashAttention(OpBuilder& op, const std::array<AttentionInput, 3>& inputs, ValueId mask) {
  return Attend(op, inputs, mask, -1, ops::Causal::kToLastKey);
}

ValueId EfficientAttention(OpBuilder& op, const std::array<AttentionInput, 3>& inputs,
                           ValueId mask) {
  return Attend(op, inputs, mask, op.Take<double>("scale"), ops::Causal::kFromFirstKey);
}

}  // namespace oarlock::ir
