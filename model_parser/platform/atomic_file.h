#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace oarlock {

struct OutputFile {
  std::string path;
  std::span<const std::byte> bytes;
};

// Writes all the files to the disk under temporary names, and only then gives them their own. So a
// full disk or a kill leaves no partial file under any of the paths, and the old files whole. A
// path that exists is an Error, unless `replace` is set.
void WriteFilesAtomically(std::span<const OutputFile> files, bool replace);

}  // namespace oarlock
