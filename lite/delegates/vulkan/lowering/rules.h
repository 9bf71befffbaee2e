// The ops that the delegate takes. Each family's file ends in the table of its rules.
#pragma once

#include <span>
#include <string>

#include "lite/delegates/common/signature.h"

namespace oarlock::vulkan {

class Lowering;
using delegates::NodeView;

struct Rule {
  // Whether the device reads that input. The host must know each of the others before the run.
  bool IsData(ir::Operand input) const;

  std::string_view type;
  delegates::Signature signature;
  void (*lower)(Lowering& lowering);
  // Gives any further reason to decline. It may be null.
  std::string (*decline)(const NodeView& view) = nullptr;
};

// Null if there is none.
const Rule* FindRule(const ir::Node& node);
// Why the delegate will not run the node; empty if it will.
std::string ReasonToDecline(const NodeView& view);
// False for an input of which the node needs only the shape.
bool ReadsElements(const ir::Node& node, ir::Operand input);

extern const Rule kUnaryRule;
std::span<const Rule> ConvolutionRules();
std::span<const Rule> ElementwiseRules();
std::span<const Rule> ImageRules();
std::span<const Rule> LayoutRules();
std::span<const Rule> ProductRules();
std::span<const Rule> RowRules();

}  // namespace oarlock::vulkan
