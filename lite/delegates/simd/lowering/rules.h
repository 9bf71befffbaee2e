// Which nodes the delegate takes, and what it makes of each.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "lite/delegates/common/node_view.h"
#include "lite/ops/math/unary.h"

namespace oarlock::simd {

class Lowering;

using delegates::NodeView;

struct Rule {
  std::string_view type;
  const char* (*decline)(const NodeView&);  // Gives the reason, or null to take the node.
  void (*lower)(Lowering&, const NodeView&);
};

inline constexpr const char* kNotFloat = "its input is not known to be float32";
inline constexpr const char* kNotImage = "its input is not known to be a float32 NCHW image";

std::span<const Rule> ImageRules();
std::span<const Rule> TensorRules();
// For the ops that ParseUnary() knows, and for those that read only the shape of an image.
extern const Rule kUnaryRule;
extern const Rule kShapeReaderRule;

// What the node does to `x`, if it maps each element by one formula. That includes arithmetic with
// a constant that has one element.
std::optional<ops::Unary> AsUnary(const NodeView& view, ir::ValueId x);

}  // namespace oarlock::simd
