#include "tools/cli/io/npy.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    const auto array = oarlock::cli::ParseNpy({reinterpret_cast<const char*>(data), size});
    Measure(array);
    Convert(array, oarlock::cli::IsReal(array.dtype) ? oarlock::DataType::kFloat32
                                                     : oarlock::DataType::kInt32);
  } catch (const oarlock::Error&) {
    return 0;
  }
  return 0;
}
