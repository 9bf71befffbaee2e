// One node with complex inputs or outputs, and the means of replacing it with real arithmetic.
#pragma once

#include <span>
#include <string_view>
#include <unordered_map>

#include "lite/import/builder.h"

namespace oarlock::ir {

// A real value has no imaginary part, which saves the arithmetic on zeros.
struct Parts {
  ValueId real = kNoValue;
  ValueId imag = kNoValue;
};

// A complex value keeps its id for its real part. This gives the imaginary part of each.
using ImaginaryParts = std::unordered_map<ValueId, ValueId>;

// New nodes go to the end of the graph. An Error with the code kUnsupported refuses the op.
class ComplexOp {
 public:
  ComplexOp(Graph& graph, ImaginaryParts& imaginary, Node replaced)
      : node(std::move(replaced)), graph_(graph), imaginary_(imaginary) {}

  Context& context() const { return *graph_.context; }
  void SetAttr(std::string_view name, Attribute value);  // A null value removes it.

  Parts PartsOf(ValueId value) const;
  Parts Input(std::string_view slot) const;  // A missing one is an Error.
  // The imaginary part, which for a real value is made of zeros.
  ValueId Imag(Parts z) { return z.imag != kNoValue ? z.imag : Unary("fill_any_like", z.real); }

  // Each adds a node, and returns its outputs.
  std::vector<ValueId> Emit(std::string_view type, Graph::Operands inputs,
                            DictionaryAttribute attrs,
                            std::initializer_list<std::string_view> outputs);
  ValueId Emit(std::string_view type, Graph::Operands inputs, Builder::Attrs attrs = {});
  ValueId Unary(std::string_view type, ValueId x) { return Emit(type, {{"X", x}}); }
  ValueId Binary(std::string_view type, ValueId x, ValueId y) {
    return Emit(type, {{"X", x}, {"Y", y}});
  }
  ValueId Negated(ValueId x) { return Emit("scale", {{"X", x}}, {{"scale", context().Float(-1)}}); }
  // An op of the node's own type and attributes, on other operands.
  ValueId Again(ValueId x, ValueId y);

  // Makes `z` the node's one output.
  void Give(Parts z);
  // Adds the node itself, on the real parts.
  void Keep() { graph_.nodes.push_back(node); }
  // Adds a copy of the node that gives the imaginary parts of its outputs, from those of the inputs
  // in `slots`. Other inputs must be real.
  void KeepForImaginaryParts(std::span<const std::string_view> slots);

  Node node;

 private:
  ValueId NewValue();

  Graph& graph_;
  ImaginaryParts& imaginary_;
};

struct ComplexRule {
  std::string_view type;
  void (*apply)(ComplexOp& op);
  // For an op that has no meaning without complex values: the graph ops that it becomes.
  std::string_view becomes;
};

std::span<const ComplexRule> ComplexRules();

}  // namespace oarlock::ir
