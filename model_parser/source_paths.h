#pragma once

#include <optional>
#include <span>
#include <string>

#include "oarlock/model_file.h"

namespace oarlock {

// The paths at which a new file would change the model: those that it was read from, and the one at
// which its weights are looked for first. There are none for a model that came from bytes.
std::span<const std::string> SourcePaths(const ModelFile& model);

// The YAML file `name` that lies beside the program, on the disk or in its archive, if there is
// one.
std::optional<std::string> ReadSettingsBeside(const ModelFile& model, std::string_view name,
                                              int64_t max_bytes);

}  // namespace oarlock
