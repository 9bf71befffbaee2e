#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "model_parser/archive.h"
#include "model_parser/platform/path.h"

namespace oarlock::parser {

// For comparing names. Only ASCII letters change.
std::string Lower(std::string name);

// The file system, in which one archive may stand as a folder: "ocr.tar/det/inference.json".
// Errors leave the path out.
class FileTree {
 public:
  using Path = platform::Path;

  FileTree() = default;
  // Unpacks the archive that `path` names or leads into, if there is one. That takes much memory,
  // so it is done only for a file that both starts and is named as an archive.
  FileTree(const Path& path, const Limits& limits);

  // Empty if there is none.
  const Path& archive() const { return archive_; }
  bool IsInArchive(const Path& path) const { return MemberName(path).has_value(); }

  bool IsFile(const Path& path) const;
  bool IsFolder(const Path& path) const;
  bool IsAbsent(const Path& path) const;
  // In order of name and without hidden files; none if the folder cannot be read.
  std::vector<Path> List(const Path& folder) const;

  // As LoadFile() and LoadFileStart().
  Bytes Load(const Path& path, bool copy, int64_t max_bytes) const;
  Bytes LoadStart(const Path& path) const;

  // Frees all the archive's files but the YAML ones, apart from what has been loaded.
  void KeepOnlySettings();

 private:
  // "" for the archive itself, and none outside it.
  std::optional<std::string> MemberName(const Path& path) const;

  Path archive_;
  Members members_;
};

}  // namespace oarlock::parser
