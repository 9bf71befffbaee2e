#include "lite/import/attention.h"

#include <cmath>

namespace oarlock::ir {
namespace {

// Negative if it is open.
int64_t Dim(const AttentionInput& input, size_t axis) {
  return input.declared_shape && axis < input.declared_shape->size() ? (*input.declared_shape)[axis]
                                                                     : -1;
}

// Where a causal mask's diagonal lies if there are not as many queries as keys.
enum class Diagonal { kFromFirstKey, kToLastKey };

ValueId HideLaterKeys(OpBuilder& op, ValueId scores, Diagonal diagonal) {
  Context& context = op.context();
  const bool from_first = diagonal == Diagonal::kFromFirstKey;
  ValueId visible = op.Emit("fill_any_like", {{"X", scores}}, {{"value", context.Int(1)}});
  visible = op.Emit("tril_triu", {{"X", visible}}, {{"lower", context.Bool(from_first)}});
  if (!from_first) visible = op.Emit("flip", {{"X", visible}}, {{"axis", context.Ints({2, 3})}});
  return op.Binary("elementwise_add", scores, op.Emit("log", {{"X", visible}}));
}

// A negative `scale` stands for the usual one.
ValueId Attend(OpBuilder& op, const std::array<AttentionInput, 3>& inputs, ValueId mask,
               double scale, Diagonal diagonal) {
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

  const ValueId queries = op.Scale(swap_heads(inputs[0].value), scale);
  ValueId scores = op.Product(queries, keys_or_values(inputs[1]), false, true);
  if (mask != kNoValue) scores = op.Binary("elementwise_add", scores, mask);
  if (op.Take<bool>("causal")) scores = HideLaterKeys(op, scores, diagonal);
  const ValueId weights = op.Emit("softmax", {{"X", scores}}, {{"axis", op.context().Int(-1)}});
  return swap_heads(op.Product(weights, keys_or_values(inputs[2])));
}

}  // namespace

ValueId FlashAttention(OpBuilder& op, const std::array<AttentionInput, 3>& inputs, ValueId mask) {
  return Attend(op, inputs, mask, -1, Diagonal::kToLastKey);
}

ValueId EfficientAttention(OpBuilder& op, const std::array<AttentionInput, 3>& inputs,
                           ValueId mask) {
  return Attend(op, inputs, mask, op.Take<double>("scale"), Diagonal::kFromFirstKey);
}

}  // namespace oarlock::ir
