// Ops that serve control flow.
#include <algorithm>

#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

// The value of a variable that nothing has written yet.
void Undefined(OpContext& op) { op.Output("Out", DataType::kFloat32, {0}); }

void Assert(OpContext& op) {
  if (!op.computing()) return;
  const Floats condition = op.FloatValues(op.Input("Cond"));
  Require(std::ranges::count(condition, 0) == 0, "{}",
          op.Attr<std::string>("message", "the model's assertion is false"));
}

void NoOutputs(TypeContext& /*op*/) {}

void UndefinedTypes(TypeContext& op) { op.AllOutputs({DataType::kFloat32, 1, 0}); }

}  // namespace

std::span<const OpDef> UndefinedOps() {
  static constexpr OpDef kOps[] = {
      {"assert", "Cond; message", "", Assert, NoOutputs, MovesData},
      {"undefined", "", "Out", Undefined, UndefinedTypes, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
