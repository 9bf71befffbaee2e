// Choosing ops of a file by their types and by the names that they read or write.
#pragma once

#include <string>
#include <vector>

#include "oarlock/descriptors.h"

namespace oarlock::analysis {

// Each list of patterns that is not empty must match.
struct OpFilter {
  bool empty() const { return types.empty() && names.empty(); }
  bool Accepts(OpDesc op) const;

  std::vector<std::string> types;
  std::vector<std::string> names;  // Of any input or output.
};

}  // namespace oarlock::analysis
