#include "tests/robustness/fuzz/exercise.h"
#include "tests/robustness/fuzz/mutate.h"

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  return oarlock::fuzz::MutateInPlace(data, size, max_size, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  oarlock::fuzz::Exercise(std::as_bytes(std::span(data, size)));
  return 0;
}
