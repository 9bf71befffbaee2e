#include "lite/core/disk_cache.h"

#include <sys/resource.h>

#include <filesystem>
#include <thread>

#include "lite/core/buffer.h"
#include "model_parser/platform/build_id.h"
#include "tests/support/catch.h"
#include "tests/support/samples.h"

namespace oarlock::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using parser::AsBytes;
using parser::AsText;

constexpr int64_t kRoomy = 1 << 30;

std::string Found(const DiskCache& cache, std::string_view key) {
  const std::optional<parser::Bytes> bytes = cache.Find(key);
  return bytes ? std::string(AsText(bytes->view)) : "nothing";
}

std::vector<fs::path> FilesIn(const Folder& folder) {
  return {fs::directory_iterator(folder.Path()), fs::directory_iterator()};
}

void MakeOlder(const Folder& folder, std::chrono::minutes time) {
  for (const fs::path& file : FilesIn(folder)) {
    fs::last_write_time(file, fs::last_write_time(file) - time);
  }
}

TEST_CASE("a cache gives back what was stored under a key") {
  const Folder folder;
  const DiskCache cache(folder.Path("made/on/demand"), kRoomy);
  CHECK(Found(cache, "a") == "nothing");
  CHECK(FilesIn(folder).empty());
  CHECK(cache.Store("a", AsBytes("first")));
  CHECK(cache.Store("../b", AsBytes("")));
  CHECK(Found(DiskCache(folder.Path("made/on/demand/"), kRoomy), "a") == "first");
  CHECK(Found(cache, "../b").empty());
  CHECK(fs::status(folder.Path("made")).permissions() == fs::perms::owner_all);
  CHECK_FALSE(platform::BuildId().empty());

  const parser::Bytes held = cache.Find("a").value();
  CHECK(cache.Store("a", AsBytes("second")));
  CHECK(Found(cache, "a") == "second");
  fs::remove_all(folder.Path("made"));
  CHECK(AsText(held.view) == "first");
}

TEST_CASE("an entry's parts are aligned and keep their order") {
  const Folder folder;
  const DiskCache cache(folder.Path(), kRoomy);
  std::vector<std::string> texts;
  std::vector<DiskCache::Part> parts;
  std::vector<uint64_t> ids;
  // More than one call to the system can write.
  for (int i = 0; i < 1500; ++i) texts.emplace_back(1 + i % 130, static_cast<char>(i));
  for (const std::string& text : texts) {
    parts.push_back({ids.emplace_back(ids.size() * 7919 % 1500), AsBytes(text)});
  }
  REQUIRE(cache.StoreParts("key", parts));
  const auto entry = cache.FindParts("key");
  CHECK(entry->ids() == ids);
  CHECK_FALSE(entry->Find(1500));
  CHECK(std::ranges::all_of(parts, [&](const DiskCache::Part& part) {
    const parser::ByteSpan found = entry->Find(part.id).value();
    return std::ranges::equal(found, part.bytes) &&
           reinterpret_cast<uintptr_t>(found.data()) % Buffer::kAlignment == 0;
  }));
}

TEST_CASE("a cut, damaged or misplaced entry is not believed") {
  const Folder folder;
  const DiskCache cache(folder.Path(), kRoomy);
  const std::string text(100, 'x');
  cache.Store("key", AsBytes(text));
  const std::string name = FilesIn(folder).at(0).filename();
  const Blob whole = folder.Read(name);
  size_t refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    folder.Write(name, {whole.begin(), whole.begin() + at});
    REQUIRE(Found(cache, "key") == "nothing");
    Blob damaged = whole;
    damaged[at] ^= std::byte{1} << at % 8;
    folder.Write(name, damaged);
    // Nothing depends on the padding.
    const std::string found = Found(cache, "key");
    REQUIRE((found == "nothing" || found == text));
    refused += found == "nothing" ? 1 : 0;
  }
  CHECK(refused > text.size());

  fs::remove(folder.Path(name));
  cache.Store("other", AsBytes(text));
  folder.Write(FilesIn(folder).at(0).filename(), whole);
  CHECK(Found(cache, "other") == "nothing");
  CHECK(cache.Store("other", AsBytes("mended")));
  CHECK(Found(cache, "other") == "mended");
}

TEST_CASE("a cache that cannot be written stores nothing and throws nothing") {
  const Folder folder;
  const std::string file = folder.Write("file", {});
  for (const std::string& path : {file, file + "/below"}) {
    const DiskCache cache(path, kRoomy);
    CHECK_FALSE(cache.Store("key", AsBytes("text")));
    CHECK(Found(cache, "key") == "nothing");
  }

  rlimit old{};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit low{100, old.rlim_max};
  setrlimit(RLIMIT_FSIZE, &low);
  const bool stored = DiskCache(folder.Path(), kRoomy).Store("key", AsBytes("text"));
  setrlimit(RLIMIT_FSIZE, &old);
  CHECK_FALSE(stored);
  CHECK(FilesIn(folder).size() == 1);
}

TEST_CASE("a full cache drops what was used longest ago, and only its own files") {
  const Folder folder;
  const std::string foreign = folder.Write("notes.oarlock-cache", Blob(100'000));
  const DiskCache cache(folder.Path(), 70'000);
  const std::string text(20'000, 'x');
  for (const char* key : {"a", "b", "c"}) {
    CHECK(cache.Store(key, AsBytes(text)));
    MakeOlder(folder, 5min);
  }
  CHECK(Found(cache, "a") == text);
  CHECK(cache.Store("d", AsBytes(text)));
  CHECK(Found(cache, "b") == "nothing");
  CHECK(cache.Store("d", AsBytes(text)));
  CHECK_FALSE(cache.Store("huge", AsBytes(std::string(70'000, 'x'))));
  for (const char* key : {"a", "c", "d"}) CHECK(Found(cache, key) == text);
  CHECK(fs::exists(foreign));

  const std::string left = folder.Write(std::string(32, '0') + ".oarlock-cache-0.tmp", {});
  cache.Store("e", {});
  CHECK(fs::exists(left));  // Its writer may be at work.
  MakeOlder(folder, 61min);
  cache.Store("e", {});
  CHECK_FALSE(fs::exists(left));
}

TEST_CASE("writers of one key never leave a mixture") {
  const Folder folder;
  std::atomic<int> faults = 0;
  const auto work = [&](char letter) {
    const DiskCache cache(folder.Path("new"), kRoomy);
    for (int turn = 0; turn < 30; ++turn) {
      faults += cache.Store("key", AsBytes(std::string(70'000, letter))) ? 0 : 1;
      const std::string found = Found(cache, "key");
      faults += found == std::string(70'000, found[0]) ? 0 : 1;
    }
  };
  std::thread other(work, 'a');
  work('b');
  other.join();
  CHECK(faults == 0);
}

}  // namespace
}  // namespace oarlock::testing
