#pragma once

#include "lite/delegates/vulkan/lowering/builder.h"
#include "lite/ops/common/arguments.h"

namespace oarlock::vulkan {

// `function` is one of those of reduce.comp. The result keeps each of the `axes`, with one element.
Work Reduce(Builder& builder, const View& x, ops::AxisSet axes, int function);
Work Mean(Builder& builder, const View& x, ops::AxisSet axes);

// `function` is one of those of normalize.comp.
Work Normalize(Builder& builder, const View& x, ops::AxisSet axes, int function, float epsilon = 0);

}  // namespace oarlock::vulkan
