// The attributes and shape rules of convolutions, for every kernel that computes one.
#pragma once

#include "lite/ops/common/window.h"

namespace oarlock::ops {

struct ConvAttrs : WindowAttrs {
  explicit ConvAttrs(ir::DictionaryAttribute attrs, int spatial_rank = 2);

  int64_t groups;
  // Only for transposed convolutions. A size, which has rank 0 if absent, outranks the padding.
  Shape output_padding;
  Shape output_size;
};

// `input` is channels first, and `filter` is [out_channels, in_channels / groups, kernel...].
WindowGeometry ConvGeometry(const ConvAttrs& attrs, const Shape& input, const Shape& filter);

// `filter` is [in_channels, out_channels / groups, kernel...]. Tap t of input i is added to output
// Source(i, t). Outputs that no tap reaches hold only the bias.
WindowGeometry ConvTransposeGeometry(const ConvAttrs& attrs, const Shape& input,
                                     const Shape& filter);

}  // namespace oarlock::ops
