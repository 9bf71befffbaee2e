// A formula is a tree of elementwise nodes. It is computed a chunk of elements at a time, so that
// only its inputs and its result reach memory.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "lite/delegates/simd/kernels/rows.h"
#include "lite/delegates/simd/layers/operator.h"
#include "lite/delegates/simd/layers/post_op_list.h"
#include "lite/delegates/simd/layers/source.h"

namespace oarlock::simd {

// Within a formula, bools are the floats 0 and 1.
struct Term {
  // Each kind's number is that of its operands.
  enum Kind : uint8_t { kInput, kUnary, kBinary, kSelect };

  Kind kind;
  std::array<int, 3> operands{};  // Earlier terms.
  BinaryKind binary = BinaryKind::kAdd;
  int64_t axis = -1;  // As in broadcasting. Unless it is -1, the operands are inputs.
  float tolerance = 0;
  PostOpList post_ops;  // They follow the operation, and have no residual.

  // An input is one of these.
  std::optional<Source> floats;
  ir::ValueId bools = ir::kNoValue;
};

struct Formula {
  static constexpr int kMostTerms = 32;

  std::vector<Term> terms;  // Each is used once, and the last is the result.
  bool gives_bools = false;
  bool on_images = false;  // All are channels last.
};

// Gives Out.
OperatorPtr MakeFormula(Formula formula);

// Adds two dense tensors, which are broadcast, and applies the sink's post-ops.
void AddBroadcast(runtime::KernelContext& op, const Settings& settings, const Tensor& x,
                  const Tensor& y, const Sink& sink);

}  // namespace oarlock::simd
