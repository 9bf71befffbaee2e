// The graph ops that have a reference kernel. Each family's file ends in its table of them.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "lite/ops/op_context.h"

namespace oarlock::ops {

enum Trait : uint8_t {
  kPlain = 0,
  // An output's shape depends on the inputs' values, so the kernel is only called to compute.
  kSizedInRun = 1,
  // Equal inputs give different results, so the node is never folded or merged.
  kRandom = 2,
};

struct OpDef {
  std::string_view type;
  // Slot names separated by spaces. A node with any other input, or with any other output that is
  // used, is unsupported. "#" after an input says that its values are never read, only its shape.
  std::string_view inputs;
  std::string_view outputs;
  void (*kernel)(OpContext&);
  Trait trait = kPlain;

  bool HasInput(std::string_view slot) const;
  bool HasOutput(std::string_view slot) const;
  bool ReadsOnlyShapeOf(std::string_view slot) const;
};

// Null if there is no such op.
const OpDef* FindOp(std::string_view type);
// Sorted by type.
const std::vector<OpDef>& AllOps();

}  // namespace oarlock::ops
