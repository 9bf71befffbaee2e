// Reading and writing the commands' own files. Failure is an Error that names the file.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace oarlock::cli {

struct NewFile {
  std::string path;
  std::string bytes;
};

std::string ReadFile(const std::string& path);
// No old file changes until all the new ones are on the disk. A link is followed, and a device or a
// pipe is written in place.
void WriteFiles(std::span<const NewFile> files);
void WriteFile(std::string path, std::string bytes);
void MakeFolder(const std::string& path);

// A name from a model as a short file name of letters, digits, "_", "-" and inner dots.
std::string SafeFileName(std::string_view name);

}  // namespace oarlock::cli
