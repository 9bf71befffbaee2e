// Finding a model's files from the path that a user gives.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model_parser/file_tree.h"
#include "oarlock/descriptors.h"
#include "oarlock/model_file.h"

namespace oarlock::parser {

struct ModelPaths {
  std::string program;
  std::string weights;  // Empty unless the user named the weights.
};

// The files among which to look for the model at `path`.
FileTree TreeAround(const std::string& path, const Limits& limits);

// `path` is a program, its weights, a folder or an archive around them, or their shared prefix.
ModelPaths LocateProgram(const FileTree& tree, const std::string& path);

// At most one of the members is set.
struct WeightPaths {
  std::string combined;
  std::vector<std::string> separate;  // One for each variable.
  std::string missing;                // Says what was looked for in vain.
};

// Where the weights are looked for first, unless the user names them.
std::string UsualWeightsPath(const std::string& program, ModelFormat format);

// `paths.weights` is a combined file, a folder, or empty to look beside the program.
WeightPaths LocateWeights(const FileTree& tree, const ModelPaths& paths, ModelFormat format,
                          std::span<const VarDesc> vars);

}  // namespace oarlock::parser
