#include "model_parser/base/digest.h"

#include <string>
#include <vector>

#include "tests/support/catch.h"

namespace oarlock {
namespace {

// The expected values are from Python's package xxhash. Vectors are used above 240 bytes.
TEST_CASE("a digest is XXH3's, whichever instructions compute it") {
  const auto [size, expected] = GENERATE(table<size_t, std::string>({
      {0, "99aa06d3014798d86001c324468d497f"},
      {16, "ddf6c1254d70f76794eaa17b20756f46"},
      {240, "17ffe035d71c1ec8e6bf81617aad6c4a"},
      {241, "29bc1e9cffb6d79bc614c8c3575348c1"},
      {1024, "07fe8eadab1cf098f22ef3dc84ff47ea"},
      {5000, "5ecbf80121973a82ce29a19460ee1bfc"},
  }));
  std::vector<std::byte> bytes(size);
  for (size_t i = 0; i < size; ++i) bytes[i] = static_cast<std::byte>(i * 7 % 251);
  CHECK(DigestOf(bytes).ToHex() == expected);
}

}  // namespace
}  // namespace oarlock
