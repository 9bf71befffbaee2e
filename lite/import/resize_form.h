#pragma once

#include "lite/import/op_builder.h"

namespace oarlock::ir {

// PaddlePaddle 3.3 multiplies by a resize's scale in double precision. Its methods linear and
// trilinear also take an output of one pixel from the middle of the input.
inline void MarkResizeOfPaddle33(OpBuilder& op, std::string_view method) {
  op.SetAttr("scale_in_double", op.context().Bool(true));
  if (method == "linear" || method == "trilinear") {
    op.SetAttr("centre_lone_pixel", op.context().Bool(true));
  }
}

}  // namespace oarlock::ir
