#pragma once

#include "lite/delegates/vulkan/lowering/builder.h"

namespace oarlock::vulkan {

// A product of one layer whose result has the coordinates of its rows and columns.
ProductParams PlainProduct(int64_t rows, int64_t columns, int64_t channels);

// Finishes work that has the two operands of `params`, and no pipeline yet. The right operand must
// be packed, with each row padded to whole vectors.
Work Multiply(Builder& builder, Work work, ProductParams params);

// A view whose last coordinate is that of the channels, copied if that lets a product read it as
// vectors. `order` is that of the copy.
View PackedIfWorthIt(Builder& builder, const View& view, const Coordinates& coordinates,
                     const Shape& order);

}  // namespace oarlock::vulkan
