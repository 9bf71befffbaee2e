#include "model_parser/archive.h"
#include "oarlock/error.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    oarlock::parser::Unpack({std::as_bytes(std::span(data, size))}, {.max_file_bytes = 1 << 24});
  } catch (const oarlock::Error&) {
    return 0;
  }
  return 0;
}
