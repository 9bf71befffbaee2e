#include "lite/ops/common/elements.h"
#include "tools/cli/io/element_types.h"
#include "tools/cli/io/npy.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    const auto array = oarlock::cli::ParseNpy({reinterpret_cast<const char*>(data), size});
    Measure(array);
    oarlock::cli::Convert(array, oarlock::ops::IsReal(array.dtype) ? oarlock::DataType::kFloat32
                                                                   : oarlock::DataType::kInt32);
  } catch (const oarlock::Error&) {
    return 0;
  }
  return 0;
}
