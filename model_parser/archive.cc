#include "model_parser/archive.h"

#include <archive.h>
#include <archive_entry.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <optional>

#include "model_parser/base/checks.h"
#include "model_parser/base/lazy_file.h"
#include "model_parser/base/text.h"
#include "model_parser/platform/path.h"
#include "model_parser/platform/utf8_locale.h"

namespace oarlock::parser {
namespace {

constexpr size_t kBlockBytes = 64 << 10;
// Deflate shrinks nothing by more, so a size that claims otherwise is never allocated.
constexpr uint64_t kBestCompression = 1032;

bool IsGzip(ByteSpan start) { return AsText(start).starts_with("\x1f\x8b"); }
bool IsZip(ByteSpan start) { return AsText(start).starts_with("PK\3\4"); }

[[noreturn]] void FailAsDamaged(const char* reason) {
  Invalid("the archive is truncated or damaged ({})", reason != nullptr ? reason : "no more data");
}

// Gives an archive's bytes block by block, so that a large one is never in memory beside its files.
// It inflates gzip itself, since libarchive does not verify that format's checksum.
class Source {
 public:
  Source(const Bytes& file, int64_t max_bytes) : file_(file), max_bytes_(max_bytes) {
    constexpr int kGzipWindow = 16 + MAX_WBITS;
    if (IsGzip(file.view) && inflateInit2(&gzip_.emplace(), kGzipWindow) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source() {
    if (gzip_) inflateEnd(&*gzip_);
  }

  // Empty at the end. It lasts until the next call.
  ByteSpan Next() { return gzip_ ? NextInflated(*gzip_) : NextStored(); }

  int64_t Seek(int64_t offset, int whence) {
    const int64_t size = std::ssize(file_.view);
    const int64_t base = whence == SEEK_END ? size : whence == SEEK_CUR ? offset_ : 0;
    if (offset < -base || offset > size - base) return ARCHIVE_FATAL;
    return offset_ = base + offset;
  }

  // The checksum comes after all that a tar reader asks for.
  void Finish() {
    while (gzip_ && !Next().empty()) continue;
  }

 private:
  ByteSpan NextStored() {
    ByteSpan part = file_.view.subspan(static_cast<size_t>(offset_));
    part = part.first(std::min(part.size(), kBlockBytes));
    offset_ += std::ssize(part);
    if (file_.lazy_file == nullptr || part.empty()) return part;
    file_.lazy_file->Copy(part, stored_.data());
    return std::span(stored_).first(part.size());
  }

  ByteSpan NextInflated(z_stream& stream) {
    stream.next_out = reinterpret_cast<Bytef*>(inflated_.data());
    stream.avail_out = kBlockBytes;
    while (stream.avail_out == kBlockBytes) {
      if (stream.avail_in == 0) {
        const ByteSpan part = NextStored();
        stream.next_in = reinterpret_cast<const Bytef*>(part.data());
        stream.avail_in = static_cast<uInt>(part.size());
      }
      if (stream_ended_) {
        // Another stream may follow, or zeros as padding.
        if (stream.avail_in == 0 || *stream.next_in == 0) break;
        inflateReset(&stream);
      }
      const int status = inflate(&stream, Z_NO_FLUSH);
      stream_ended_ = status == Z_STREAM_END;
      if (status != Z_OK && !stream_ended_) FailAsDamaged(stream.msg);
    }
    const size_t size = kBlockBytes - stream.avail_out;
    CheckLimit(inflated_bytes_ += size, max_bytes_, "the unpacked size", "max_file_bytes");
    return std::span(inflated_).first(size);
  }

  const Bytes& file_;
  int64_t max_bytes_;
  int64_t offset_ = 0;
  std::optional<z_stream> gzip_;
  bool stream_ended_ = false;
  uint64_t inflated_bytes_ = 0;
  std::vector<std::byte> stored_ = std::vector<std::byte>(kBlockBytes);
  std::vector<std::byte> inflated_ = std::vector<std::byte>(kBlockBytes);
};

class Reader {
 public:
  Reader(const Bytes& file, const Limits& limits) : source_(file, limits.max_file_bytes) {
    if (handle_ == nullptr) throw std::bad_alloc();
    // With one format and no filter, libarchive can start no other program.
    if (IsZip(file.view)) {
      Check(archive_read_support_format_zip_seekable(handle_.get()));
      archive_read_set_seek_callback(
          handle_.get(), [](archive*, void* self, la_int64_t by, int at) {
            return la_int64_t{static_cast<Reader*>(self)->source_.Seek(by, at)};
          });
    } else {
      Check(archive_read_support_format_tar(handle_.get()));
#ifdef _WIN32
      // A tar file does not say how its names are encoded, and most come from Linux.
      Check(archive_read_set_format_option(handle_.get(), "tar", "hdrcharset", "UTF-8"));
#endif
    }
    Check(archive_read_open(handle_.get(), this, nullptr, Supply, nullptr));
  }

  // Null after the last.
  archive_entry* NextEntry() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(handle_.get(), &entry);
    if (status == ARCHIVE_EOF) {
      source_.Finish();
      return nullptr;
    }
    // A warning is about a name's encoding or an owner.
    if (status != ARCHIVE_WARN) Check(status);
    return entry;
  }

  Bytes ReadEntry(size_t size) {
    // Asking for one byte more reaches the entry's end, where a zip file's checksum is verified.
    const std::shared_ptr<std::byte[]> memory =
        std::make_unique_for_overwrite<std::byte[]>(size + 1);
    size_t done = 0;
    while (done <= size) {
      const la_ssize_t count =
          archive_read_data(handle_.get(), memory.get() + done, size + 1 - done);
      if (count == 0) break;
      Check(count);
      done += static_cast<size_t>(count);
    }
    if (done != size) FailAsDamaged("a file has another size than it declares");
    return {{memory.get(), size}, memory};
  }

 private:
  // An exception must not pass through libarchive.
  static la_ssize_t Supply(archive*, void* self, const void** block) {
    auto& reader = *static_cast<Reader*>(self);
    try {
      const ByteSpan next = reader.source_.Next();
      *block = next.data();
      return std::ssize(next);
    } catch (...) {
      reader.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  void Check(int64_t status) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status < 0) FailAsDamaged(archive_error_string(handle_.get()));
  }

  Source source_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> handle_{archive_read_new(), archive_read_free};
};

#ifdef _WIN32
// There libarchive's narrow names are in a legacy code page.
const wchar_t* NameOf(archive_entry* entry) { return archive_entry_pathname_w(entry); }
const wchar_t* LinkOf(archive_entry* entry) { return archive_entry_hardlink_w(entry); }
#else
const char* NameOf(archive_entry* entry) { return archive_entry_pathname(entry); }
const char* LinkOf(archive_entry* entry) { return archive_entry_hardlink(entry); }
#endif

// Without "." and empty parts, and with Windows' separators turned; empty for a hidden file.
template <typename Char>
std::string TidyPath(const Char* name, const Limits& limits) {
  if (name == nullptr) Invalid("a name in the archive cannot be decoded: unpack it first");
  std::string path = platform::Path(std::filesystem::path(name));
  CheckNameSize(path, limits);
  std::ranges::replace(path, '\\', '/');
  std::vector<std::string> parts;
  for (const std::string_view part : SplitWords(path, '/')) {
    // On Windows, "C:x" would start a path anew.
    if (part == ".." || platform::Path(part).has_root_name())
      Invalid("the name '{}' leads out of the archive", path);
    if (part == ".") continue;
    if (IsHiddenName(part)) return {};
    parts.emplace_back(part);
  }
  return Join(parts, "/");
}

}  // namespace

bool IsHiddenName(std::string_view name) { return name.starts_with('.') || name == "__MACOSX"; }

bool LooksLikeArchive(ByteSpan start) {
  constexpr size_t kTarMagicAt = 257;
  const std::string_view text = AsText(start);
  return IsGzip(start) || IsZip(start) ||
         text.substr(std::min(text.size(), kTarMagicAt)).starts_with("ustar");
}

Members Unpack(const Bytes& archive, const Limits& limits) {
  const platform::Utf8Locale names_in_utf8;
  Reader reader(archive, limits);
  Members members;
  uint64_t count = 0;
  uint64_t total = 0;
  while (archive_entry* entry = reader.NextEntry()) {
    CheckLimit(++count, limits.max_variables, "the number of files", "max_variables");
    const std::string path = TidyPath(NameOf(entry), limits);
    if (path.empty()) continue;
    if (const auto* link = LinkOf(entry)) {
      const auto target = members.find(TidyPath(link, limits));
      if (target != members.end()) members[path] = target->second;
      continue;
    }
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    if (archive_entry_is_encrypted(entry) != 0) {
      Invalid("the archive needs a password: unpack it first");
    }
    const auto size = static_cast<uint64_t>(archive_entry_size(entry));
    if (size / kBestCompression > archive.view.size() ||
        (total += size) / kBestCompression > archive.view.size()) {
      FailAsDamaged("it declares more than it can hold");
    }
    CheckLimit(total, limits.max_file_bytes, "the unpacked size", "max_file_bytes");
    if (!std::in_range<ptrdiff_t>(size)) {
      Fail(ErrorCode::kLimit, "{} is too large for a 32-bit process", path);
    }
    // As in unpacking, a later file replaces one of the same name.
    members[path] = About(path, [&] { return reader.ReadEntry(size); });
  }
  return members;
}

}  // namespace oarlock::parser
