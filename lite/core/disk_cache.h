// A folder in which processes leave each other work that is slow to repeat.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model_parser/base/bytes.h"
#include "model_parser/base/digest.h"

namespace oarlock {

// A key is any text, and must tell all that the entry depends on but the build of Oarlock. An entry
// that is missing, cut or damaged is not found, and a folder that cannot be written gives one
// warning, so nothing here throws but std::bad_alloc. Storing removes the entries that were used
// longest ago, as far as the folder would exceed `max_bytes`.
// Any threads and processes may use one folder at once. Of two that store one key, the later wins.
class DiskCache {
 public:
  // An entry may have several parts, so that a reader verifies only those that it needs.
  struct Part {
    uint64_t id;
    parser::ByteSpan bytes;
  };

  // A mapped entry. It keeps its content when it is replaced or removed.
  class Entry {
   public:
    // Verifies the part at each call. The bytes last as long as the entry, and are aligned and
    // followed by slack as a Buffer's are.
    std::optional<parser::ByteSpan> Find(uint64_t id) const;
    // In the order in which they were stored.
    std::vector<uint64_t> ids() const;

   private:
    friend class DiskCache;
    struct Row;

    std::string path_;
    std::shared_ptr<const std::byte> pages_;
    std::vector<Row> rows_;  // By id.
  };

  // The folder is made when something is first stored.
  DiskCache(const std::string& folder, int64_t max_bytes);

  // The verified bytes, which last as long as their `owner`.
  std::optional<parser::Bytes> Find(std::string_view key) const;
  // Returns whether the entry was written.
  bool Store(std::string_view key, parser::ByteSpan bytes) const;

  // The same for an entry of several parts, whose ids differ. Null if it is not found.
  std::shared_ptr<const Entry> FindParts(std::string_view key) const;
  bool StoreParts(std::string_view key, std::span<const Part> parts) const;

 private:
  Digest NameOf(std::string_view key) const;
  std::string PathOf(const Digest& name) const;
  void Write(const Digest& name, std::span<const Part> parts) const;
  void Trim(int64_t max_bytes, const std::string& ignored_path) const;

  std::string folder_;
  int64_t max_bytes_;
  std::string build_;
  mutable std::atomic<bool> has_warned_{false};
};

}  // namespace oarlock
