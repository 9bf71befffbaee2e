// Reading files and folders. Errors leave the path out, for the caller to add.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace oarlock::platform {

class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  // Anything but a regular file is an Error.
  size_t Size() const;
  // The first `size` bytes, read-only. The mapping outlives this object.
  std::shared_ptr<const void> Map(size_t size) const;
  void Read(std::span<std::byte> target) const;

 private:
  int number_;
};

// The names in a folder, in no order; none if it cannot be read.
std::vector<std::string> ListFolder(const std::string& path);

}  // namespace oarlock::platform
