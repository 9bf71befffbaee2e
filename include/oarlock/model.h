#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "oarlock/delegate_params.h"
#include "oarlock/export.h"
#include "oarlock/model_file.h"

namespace oarlock {

// A model that sessions can run. It is immutable, cheap to copy and safe to share between threads.
// ModelFile has its program, weights, inputs and outputs.
class OARLOCK_API Model : public ModelFile {
 public:
  // `path` is the program's file, the weights' file, their folder or their shared prefix. The
  // format is recognised by content.
  OARLOCK_ABI_TAG static Model Load(const std::string& path, const LoadOptions& options = {});
  // The same, and if `params` has a cache_dir, the parsed program is kept there for the next
  // process. Pass those of the sessions; the other parameters are not looked at.
  OARLOCK_ABI_TAG static Model LoadCached(const std::string& path, const LoadOptions& options,
                                          const DelegateParams& params);
  // `weights` holds a combined weights file. It is empty for a .nb file, which has its own.
  OARLOCK_ABI_TAG static Model FromBytes(std::span<const std::byte> program,
                                         std::span<const std::byte> weights = {},
                                         Ownership ownership = Ownership::kCopy,
                                         const Limits& limits = {});
  explicit Model(ModelFile file) : ModelFile(std::move(file)) {}

  // The ops that the outputs need and Oarlock lacks, sorted. Where only a form of the op is
  // lacking, the reason follows in brackets.
  std::vector<std::string> UnsupportedOps() const;
};

}  // namespace oarlock
