#include "model_parser/platform/cache_sizes.h"

#include "tests/support/catch.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

TEST_CASE("cache sizes are read from a folder like Linux's") {
  const Folder folder;
  int count = 0;
  const auto add = [&](const char* level, const char* type, const char* size) {
    const std::string cache = "index" + std::to_string(count++);
    folder.Write(cache + "/level", ToBlob(level));
    folder.Write(cache + "/type", ToBlob(type));
    if (size != nullptr) folder.Write(cache + "/size", ToBlob(size));
  };
  CHECK(ReadCacheSizes(folder.Path()).l1_data == 0);

  add("1\n", "Data\n", "48K\n");
  add("1\n", "Instruction\n", "32K\n");
  const auto [text, bytes] =
      GENERATE(table<const char*, int64_t>({{"1280K\n", 1'310'720},
                                            {nullptr, 0},
                                            {"", 0},
                                            {"many\n", 0},
                                            {"-4K\n", 0},
                                            {"99999999999999999999K\n", 0}}));
  add("2\n", "Unified\n", text);
  add("3\n", "Unified\n", "49152K\n");
  const CacheSizes sizes = ReadCacheSizes(folder.Path());
  CHECK(sizes.l1_data == 49'152);
  CHECK(sizes.l2 == bytes);
}

}  // namespace
}  // namespace oarlock::testing
