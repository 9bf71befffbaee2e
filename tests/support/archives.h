#pragma once

#include <string>
#include <utility>
#include <vector>

namespace oarlock::testing {

enum class Packing { kTar, kTarGz, kZip, kStoredZip };

// An archive of these names and contents. A content of "=NAME" makes a hard link to NAME.
std::string Archive(Packing packing, const std::vector<std::pair<std::string, std::string>>& files);

}  // namespace oarlock::testing
