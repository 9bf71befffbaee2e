// Which nodes the delegate takes, and what it makes of each.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "lite/ops/math/unary.h"

namespace oarlock::simd {

class Lowering;

// A node, with what is known about its operands before any run.
struct Site {
  ir::Type TypeOf(std::string_view slot) const { return graph.TypeOf(node.Input(slot)); }
  // Null unless the input is a float32 constant with elements.
  const Constant* Weights(std::string_view slot) const {
    const Constant* constant = graph.ConstantOf(node.Input(slot));
    return constant != nullptr && TypeOf(slot).IsFloat() && constant->byte_size() > 0 ? constant
                                                                                      : nullptr;
  }
  ir::ValueId result() const { return node.outputs[0].value; }
  bool Has(std::string_view slot) const { return node.Input(slot) != ir::kNoValue; }
  template <typename T>
  auto Attr(std::string_view name, AttrView<T> fallback) const {
    return node.attrs.GetAttr<T>(name, fallback);
  }

  const ir::Graph& graph;
  const ir::Node& node;
};

struct Rule {
  std::string_view type;
  const char* (*decline)(const Site&);  // Gives the reason, or null to take the node.
  void (*lower)(Lowering&, const Site&);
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
std::optional<ops::Unary> AsUnary(const Site& site, ir::ValueId x);

}  // namespace oarlock::simd
