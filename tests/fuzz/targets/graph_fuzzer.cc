#include <cstring>

#include "tests/fuzz/exercise.h"
#include "tests/fuzz/mutate.h"

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  const auto changed = oarlock::fuzz::Mutate(std::as_bytes(std::span(data, size)), seed);
  if (changed.empty() || changed.size() > max_size) return size;
  std::memcpy(data, changed.data(), changed.size());
  return changed.size();
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  oarlock::fuzz::Exercise(std::as_bytes(std::span(data, size)));
  return 0;
}
