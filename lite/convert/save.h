// Putting a converted model on the disk.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lite/convert/convert.h"
#include "model_parser/platform/atomic_file.h"

namespace oarlock::convert {

// Of the program, and then of the weights if they have a file. `output` is the .nb file, or the
// prefix of PaddlePaddle's two.
std::vector<std::string> OutputPaths(std::string output, Target target);

// Refuses a path at which a new file would change `source` and, unless `replace` is set, one at
// which a file exists. `option` is how the user would have set it.
void RequireWritable(const ModelFile& source, std::span<const std::string> paths, bool replace,
                     std::string_view option);

// Writes as WriteFilesAtomically() does, and returns the files in the order of their writing.
std::vector<OutputFile> Save(const Files& converted, std::span<const std::string> paths,
                             bool replace);

}  // namespace oarlock::convert
