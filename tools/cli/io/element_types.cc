#include "tools/cli/io/element_types.h"

#include "lite/analysis/cast.h"
#include "lite/ops/common/elements.h"

namespace oarlock::cli {
analysis::Array Convert(const analysis::Array& array, DataType dtype) {
  if (ops::IsReal(array.dtype) != ops::IsReal(dtype)) {
    const bool pixels = array.dtype == DataType::kUint8;
    Fail(ErrorCode::kInvalidInput, "it holds {}, but the model takes {}; {}", array.dtype, dtype,
         pixels ? "normalise raw pixels first, or give the PNG or JPEG file with --mean and --std"
                : fmt::format("if the values are right, save them with astype(\"{}\")", dtype));
  }
  return analysis::Cast(array, dtype);
}

}  // namespace oarlock::cli
