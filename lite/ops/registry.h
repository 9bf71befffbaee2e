// The graph's ops. All that is known of an op is in its row, and each family's file ends in the
// table of its rows.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "lite/ops/cost_rules.h"
#include "lite/ops/op_context.h"
#include "lite/ops/type_rules.h"

namespace oarlock::ops {

// A row's traits are any of these, joined with |.
enum Trait : uint8_t {
  // An output's shape depends on the inputs' values, so the kernel is only called to compute.
  kSizedInRun = 1,
  // Equal inputs give different results, so the node is never folded or merged.
  kRandom = 2,
  // It can reduce a tensor to one number, for which models from before Paddle 2.5 expect the shape
  // [1]. Import marks such nodes, and the kernel passes its shape through ResultShape().
  kCanGiveScalar = 4,
  // A constant matrix among its inputs is a learned weight. Two models are compared by matching
  // such layers.
  kLayer = 8,
  // The kernel reads its first input only through OpContext::InputPart().
  kReadsInParts = 16,
};

struct OpDef {
  using Kernel = void (*)(OpContext&);

  // A constructor, so that a row which leaves out a rule does not compile. `arguments` lists the
  // inputs and then, after "; ", the attributes: "X AxisTensor; axis".
  constexpr OpDef(std::string_view op_type, std::string_view arguments,
                  std::string_view output_slots, Kernel reference, TypeRule type_rule,
                  CostRule cost_rule, int op_traits = 0)
      : type(op_type),
        inputs(arguments.substr(0, arguments.find(';'))),
        attributes(arguments.substr(std::min(inputs.size() + 2, arguments.size()))),
        outputs(output_slots),
        kernel(reference),
        types(type_rule),
        cost(cost_rule),
        traits(op_traits) {}

  bool Has(Trait trait) const { return (traits & trait) != 0; }
  bool HasInput(std::string_view slot) const;
  bool HasAttribute(std::string_view name) const;
  bool HasOutput(std::string_view slot) const;
  bool ReadsOnlyShapeOf(std::string_view slot) const;
  std::string_view FirstInput() const { return inputs.substr(0, inputs.find_first_of(" #")); }
  std::string_view FirstOutput() const { return outputs.substr(0, outputs.find(' ')); }

  std::string_view type;
  // Slot names separated by spaces. A node with any other input, or with any other output that is
  // used, is unsupported. "#" after an input says that its values are never read, only its shape.
  std::string_view inputs;
  // Those that the kernel reads. Import refuses an op with any other, unless that one is known to
  // be harmless; see lite/import/unread_attributes.cc.
  std::string_view attributes;
  std::string_view outputs;
  Kernel kernel;  // The shape rule and the reference arithmetic; see op_context.h.
  TypeRule types;
  CostRule cost;
  int traits;
};

// Null if there is no such op.
const OpDef* FindOp(std::string_view type);
// False for a node that has no row.
bool HasTrait(const ir::Node& node, Trait trait);
// The floating-point operations of one run of `node`; 0 if it has no row.
double Flops(const ir::Node& node, const std::function<Shape(ir::ValueId)>& shape_of);
// Sorted by type.
const std::vector<OpDef>& AllOps();

}  // namespace oarlock::ops
