// The attention ops that PaddlePaddle 2.6 writes on a GPU.
#include "lite/import/attention.h"

#include "lite/import/paddle/rules.h"

namespace oarlock::ir {
namespace {

AttentionInput Read(OpImport& op, std::string_view slot) {
  return {op.Input(slot), op.scope.source.DeclaredShape(op.block, op.InputName(slot))};
}

void Flash(OpImport& op) {
  const std::array inputs = {Read(op, "q"), Read(op, "k"), Read(op, "v")};
  op.Finish("out", FlashAttention(op, inputs, op.OptionalInput("attn_mask")));
}

void Efficient(OpImport& op) {
  for (const char* slot : {"cu_seqlens_q", "cu_seqlens_k", "causal_diagonal", "seqlen_k"}) {
    if (op.OptionalInput(slot) == kNoValue) continue;
    Fail(ErrorCode::kUnsupported, "packed sequences are not supported");
  }
  const std::array inputs = {Read(op, "query"), Read(op, "key"), Read(op, "value")};
  op.Finish("output", EfficientAttention(op, inputs, op.OptionalInput("bias")));
}

constexpr Rule kRules[] = {
    {"flash_attn", kAttention, Flash},
    {"memory_efficient_attention", kAttention, Efficient},
};

}  // namespace

std::span<const Rule> AttentionRules() { return kRules; }

}  // namespace oarlock::ir
