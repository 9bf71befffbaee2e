// What a model holds, as a digest that does not depend on where its files are or how it was loaded.
#pragma once

#include <optional>

#include "model_parser/base/digest.h"
#include "oarlock/model_file.h"

namespace oarlock {

// It reads all the weights, which is an Error if their file has changed.
Digest ContentDigest(const ModelFile& model);

// A quick stand-in, which trusts what the file system says of the files that are still to be read.
// Models that agree in it agree in their content. There is none where it would save nothing, or
// where the file system's times are too coarse to trust.
std::optional<Digest> StampDigest(const ModelFile& model);

// The same for one file. There is none for a file that has been read whole.
std::optional<Digest> StampDigest(const parser::Bytes& file);

}  // namespace oarlock
