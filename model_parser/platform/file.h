// Reading files and folders. On Windows, paths are UTF-8. Errors leave the path out, for the caller
// to add.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace oarlock::platform {

// What the file system says of a file, for noticing that it has changed.
struct FileStamp {
  // These change with the bytes, although a program such as `cp -p` can set the time back.
  struct Content {
    uint64_t device;
    uint64_t inode;
    size_t size;
    int64_t modified_ns;
    bool operator==(const Content&) const = default;
  };
  // Deleting, renaming, chmod and chown change these and leave the bytes alone.
  struct Entry {
    uint64_t links;
    uint32_t mode;
    uint32_t user;
    uint32_t group;
    bool is_at_path;
    bool operator==(const Entry&) const = default;
  };

  // Whether the file system's clock has yet to tick since the last change, so that one more change
  // might leave the stamp as it is.
  bool IsTooRecent() const;
  // As on FAT and in most read-only images.
  bool HasWholeSeconds() const;

  Content content;
  Entry entry;
  int64_t changed_ns;  // The time of any change, which no program can set.
};

// A regular file, open for reading. Any thread may call it.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& path() const { return path_; }
  FileStamp Stamp() const;
  // Whether the times and the size are still those of `stamp`. It is quicker than a new Stamp().
  bool StillHas(const FileStamp& stamp) const;
  // Returns false if the file ends before `target` is full.
  bool Read(size_t offset, std::span<std::byte> target) const;
  // The first `size` bytes, in pages that processes share. They outlast this object, and change
  // with the file; reading one that the file no longer has ends the process.
  std::shared_ptr<const std::byte> Map(size_t size) const;
  // Sets the time of modification to now, if that is allowed.
  void Touch() const;

  // Whether so many of these are open that keeping more could leave the app short of descriptors.
  static bool AreTooManyOpen();

 private:
  std::string path_;
#ifdef _WIN32
  void* handle_ = nullptr;
  bool has_writer_ = false;
#else
  int number_;
  uint64_t inode_ = 0;
#endif
};

// std::fopen(), for a path in UTF-8.
std::FILE* OpenStream(const std::string& path, const char* mode);

// The names in a folder, in no order; none if it cannot be read.
std::vector<std::string> ListFolder(const std::string& path);

// Nothing unless a regular file, and no link to one, is at `path`.
std::optional<FileStamp::Content> StampAt(const std::string& path);

// Makes the folder and those above it that are missing, for this user alone. On Windows they
// inherit the rights of the folder that they are in.
void MakeFolder(const std::string& path);

// Does nothing if it cannot.
void RemoveFile(const std::string& path);

}  // namespace oarlock::platform
