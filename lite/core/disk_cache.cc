// An entry is one file: a header, a row for each part, the parts, and slack. It gets its name only
// once it is whole, and is never written again.
#include "lite/core/disk_cache.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>

#include "lite/core/buffer.h"
#include "lite/core/log.h"
#include "model_parser/base/fail.h"
#include "model_parser/platform/atomic_file.h"
#include "model_parser/platform/build_id.h"
#include "model_parser/platform/file.h"
#include "model_parser/platform/path.h"

namespace oarlock {

struct DiskCache::Entry::Row {
  uint64_t id;
  uint64_t offset;
  uint64_t size;
  Digest content;
};

namespace {

using parser::ByteSpan;
using namespace std::chrono_literals;

constexpr std::string_view kSuffix = ".oarlock-cache";
constexpr size_t kNameDigits = 32;
// What a file takes on a disk is a multiple of this.
constexpr int64_t kDiskBlock = 4096;
// An entry's time of modification is that of its last use, to within this.
constexpr auto kTouchInterval = 1min;
// A temporary file of this age has lost its writer.
constexpr auto kLongestWrite = 1h;

struct Header {
  Digest name;
  Digest rows;
  uint64_t row_count;
  uint64_t file_size;
};

int64_t RoundUp(int64_t size, int64_t step) { return (size + step - 1) / step * step; }

std::chrono::nanoseconds AgeOf(const platform::FileStamp::Content& file) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return now - std::chrono::nanoseconds(std::max<int64_t>(file.modified_ns, 0));
}

// The folder may hold the user's files too, which are neither counted nor removed.
bool IsOwnName(std::string_view name) {
  return name.find_first_not_of("0123456789abcdef") == kNameDigits &&
         name.substr(kNameDigits).starts_with(kSuffix);
}

void NoteUnusable(const std::string& path, std::string_view reason) {
  Log(LogLevel::kInfo, fmt::format("the cache entry {} is not used: {}", path, reason));
}

// The app may change its working folder later.
std::string Absolute(const std::string& path) {
  std::error_code error;
  const platform::Path absolute = std::filesystem::absolute(platform::Path(path), error);
  return error ? path : absolute.string();
}

}  // namespace

std::optional<ByteSpan> DiskCache::Entry::Find(uint64_t id) const {
  const auto row = std::ranges::lower_bound(rows_, id, {}, &Row::id);
  if (row == rows_.end() || row->id != id) return std::nullopt;
  const ByteSpan bytes(pages_.get() + row->offset, row->size);
  if (DigestOf(bytes) == row->content) return bytes;
  NoteUnusable(path_, "a part of it is damaged");
  return std::nullopt;
}

std::vector<uint64_t> DiskCache::Entry::ids() const {
  std::vector<Row> rows = rows_;
  std::ranges::stable_sort(rows, {}, &Row::offset);
  std::vector<uint64_t> ids(rows.size());
  std::ranges::transform(rows, ids.begin(), &Row::id);
  return ids;
}

DiskCache::DiskCache(const std::string& folder, int64_t max_bytes)
    : folder_(Absolute(folder)), max_bytes_(max_bytes), build_(platform::BuildId()) {}

Digest DiskCache::NameOf(std::string_view key) const {
  return DigestOf(parser::AsBytes(fmt::format("{} {} {}", OARLOCK_VERSION, build_, key)));
}

std::string DiskCache::PathOf(const Digest& name) const {
  return fmt::format("{}/{}{}", folder_, name.ToHex(), kSuffix);
}

std::optional<parser::Bytes> DiskCache::Find(std::string_view key) const {
  const std::shared_ptr<const Entry> entry = FindParts(key);
  const std::optional<ByteSpan> bytes = entry != nullptr ? entry->Find(0) : std::nullopt;
  if (!bytes) return std::nullopt;
  return parser::Bytes{*bytes, entry};
}

bool DiskCache::Store(std::string_view key, ByteSpan bytes) const {
  return StoreParts(key, std::array{Part{0, bytes}});
}

std::shared_ptr<const DiskCache::Entry> DiskCache::FindParts(std::string_view key) const {
  const Digest name = NameOf(key);
  const auto entry = std::make_shared<Entry>();
  entry->path_ = PathOf(name);
  if (!platform::StampAt(entry->path_)) return nullptr;
  try {
    const auto require = [](bool holds) {
      if (!holds) Fail(ErrorCode::kIo, "it is cut or damaged");
    };
    const platform::InputFile file(entry->path_);
    const platform::FileStamp::Content stamp = file.Stamp().content;
    Header header{};
    require(file.Read(0, std::as_writable_bytes(std::span(&header, 1))));
    require(header.name == name && header.file_size == stamp.size &&
            header.row_count <= stamp.size / sizeof(Entry::Row));
    entry->rows_.resize(header.row_count);
    const std::span<std::byte> rows = std::as_writable_bytes(std::span(entry->rows_));
    require(file.Read(sizeof(header), rows) && DigestOf(rows) == header.rows);
    for (const Entry::Row& row : entry->rows_) {
      require(row.offset % Buffer::kAlignment == 0 && row.offset <= stamp.size &&
              row.size <= stamp.size && row.offset + row.size + Buffer::kSlack <= stamp.size);
    }
    entry->pages_ = file.Map(stamp.size);
    if (AgeOf(stamp) > kTouchInterval) file.Touch();
    return entry;
  } catch (const Error& error) {
    NoteUnusable(entry->path_, error.what());
    return nullptr;
  }
}

bool DiskCache::StoreParts(std::string_view key, std::span<const Part> parts) const {
  try {
    if (build_.empty()) Fail(ErrorCode::kIo, "this program has no build ID");
    Write(NameOf(key), parts);
    return true;
  } catch (const Error& error) {
    if (!has_warned_.exchange(true)) {
      Log(LogLevel::kWarning,
          fmt::format("the cache in {} is not updated: {}", folder_, error.what()));
    }
    return false;
  }
}

void DiskCache::Write(const Digest& name, std::span<const Part> parts) const {
  static constexpr std::array<std::byte, Buffer::kSlack> kZeros{};
  Header header{.name = name, .row_count = parts.size()};
  std::vector<Entry::Row> rows(parts.size());
  std::vector<ByteSpan> pieces = {std::as_bytes(std::span(&header, 1)),
                                  std::as_bytes(std::span(rows))};
  uint64_t size = pieces[0].size() + pieces[1].size();
  for (size_t index = 0; const Part& part : parts) {
    const uint64_t gap = -size % Buffer::kAlignment;
    rows[index++] = {part.id, size + gap, part.bytes.size(), DigestOf(part.bytes)};
    pieces.insert(pieces.end(), {std::span(kZeros).first(gap), part.bytes});
    size += gap + part.bytes.size();
  }
  pieces.emplace_back(kZeros);
  std::ranges::sort(rows, {}, &Entry::Row::id);
  header.rows = DigestOf(pieces[1]);
  header.file_size = size + kZeros.size();

  const int64_t on_disk = RoundUp(static_cast<int64_t>(header.file_size), kDiskBlock);
  if (on_disk > max_bytes_) {
    Fail(ErrorCode::kLimit, "an entry needs {} bytes; cache_max_bytes is {}", on_disk, max_bytes_);
  }
  const std::string path = PathOf(name);
  platform::MakeFolder(folder_);
  Trim(max_bytes_ - on_disk, path);
  ReplaceWithoutSync(path, pieces);
  Trim(max_bytes_ - on_disk, path);  // Another process may have counted on the same room.
}

void DiskCache::Trim(int64_t max_bytes, const std::string& ignored_path) const {
  struct File {
    std::chrono::nanoseconds age;
    int64_t size;
    std::string path;
  };
  std::vector<File> files;
  for (const std::string& name : platform::ListFolder(folder_)) {
    std::string path = fmt::format("{}/{}", folder_, name);
    const auto stamp =
        IsOwnName(name) && path != ignored_path ? platform::StampAt(path) : std::nullopt;
    if (!stamp) continue;
    const bool is_temporary = !name.ends_with(kSuffix);
    if (is_temporary && AgeOf(*stamp) > kLongestWrite) {
      platform::RemoveFile(path);
    } else {
      const int64_t size = RoundUp(static_cast<int64_t>(stamp->size), kDiskBlock);
      files.push_back({AgeOf(*stamp), size, std::move(path)});
    }
  }
  std::ranges::sort(files, {}, &File::age);
  for (int64_t total = 0; const File& file : files) {
    if (total <= max_bytes) total += file.size;
    if (total > max_bytes) platform::RemoveFile(file.path);
  }
}

}  // namespace oarlock
