// The ops of protobuf and Paddle-Lite files that are not graph ops as they stand.
#pragma once

#include <span>
#include <string_view>

#include "lite/import/paddle/op_import.h"

namespace oarlock::ir {

struct Rule {
  std::string_view type;
  std::string_view becomes;  // As in ImportedOp.
  void (*apply)(OpImport& op);
};

std::span<const Rule> AttentionRules();
std::span<const Rule> ControlFlowRules();
std::span<const Rule> FusionRules();
std::span<const Rule> OldOpRules();
std::span<const Rule> QuantizationRules();
std::span<const Rule> RecurrentRules();
std::span<const Rule> VersionRules();

// Null for an op that passes through.
const Rule* FindRule(std::string_view type);

// The block that an op such as `while` runs. A missing one is an Error.
BlockDesc BodyOf(const OpImport& op);

// Rounds x / scale to a whole number from -127 to 127, which stays a float.
ValueId QuantizeToInt8(OpImport& op, ValueId x, float scale);

// The dense filter of a sparse_conv2d. If the input's channels are not known, the filter ends with
// the last one in use, and `input` is cut to match.
ConstantPtr DenseFilter(OpImport& op, ValueId& input);

}  // namespace oarlock::ir
