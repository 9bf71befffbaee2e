// Built once for each reader. FUZZ_FORMATS starts the names of the formats that it takes.
#include "model_parser/recognise.h"
#include "tests/robustness/fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto bytes = std::as_bytes(std::span(data, size));
  const auto format = oarlock::parser::RecogniseProgram(bytes);
  if (format && !NameOf(*format).starts_with(FUZZ_FORMATS)) return -1;
  oarlock::fuzz::Exercise(bytes);
  return 0;
}
