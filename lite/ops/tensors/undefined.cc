// The value of a variable that nothing has written yet.
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

void Undefined(OpContext& op) { op.Output("Out", DataType::kFloat32, {0}); }

void UndefinedTypes(TypeContext& op) { op.AllOutputs({DataType::kFloat32, 1, 0}); }

}  // namespace

std::span<const OpDef> UndefinedOps() {
  static constexpr OpDef kOps[] = {
      {"undefined", "", "Out", Undefined, UndefinedTypes, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
