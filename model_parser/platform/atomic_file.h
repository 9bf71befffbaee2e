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

// The same for one file that can be made again, and so is not worth waiting for the disk: after a
// crash of the machine it may hold anything. Its temporary name is its own and a suffix.
void ReplaceWithoutSync(const std::string& path,
                        std::span<const std::span<const std::byte>> pieces);

}  // namespace oarlock
