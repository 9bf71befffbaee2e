// Unpacking tar, gzipped tar and zip files into memory.
#pragma once

#include <map>
#include <string>

#include "model_parser/base/bytes.h"
#include "oarlock/limits.h"

namespace oarlock::parser {

// An archive's files by their paths, such as "det/inference.json".
using Members = std::map<std::string, Bytes>;

// Such as .git, or the ._model.pdmodel and __MACOSX that macOS adds.
bool IsHiddenName(std::string_view name);

// Whether a file starts as a tar, gzip or zip file does.
bool LooksLikeArchive(ByteSpan start);

// Leaves out hidden files and symbolic links. max_file_bytes bounds the files together, and
// max_variables their number. Errors leave the archive's path out.
Members Unpack(const Bytes& archive, const Limits& limits);

}  // namespace oarlock::parser
