#pragma once

#include "lite/import/op_builder.h"
#include "lite/ops/math/quantization.h"

namespace oarlock::ir {

// Emits the steps that give the levels of `x` as floats. `factors`, if given, are broadcast from
// `axis` and take the place of the quantiser's one factor.
ValueId EmitLevels(OpBuilder& op, ValueId x, const ops::Quantizer& quantizer,
                   ValueId factors = kNoValue, int64_t axis = -1);

}  // namespace oarlock::ir
