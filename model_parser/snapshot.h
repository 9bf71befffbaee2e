// A whole model as one block of bytes, to hand to another process. It is made from what the model
// holds, so it serves every format and needs no file on the other side. It is not a file format:
// only the same version of Oarlock can read it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "oarlock/model_file.h"

namespace oarlock {

// It is an Error if weights are still to be read from a file that has changed.
std::vector<std::byte> WriteSnapshot(const ModelFile& model);
// Copies the bytes, and verifies them as it would a file's.
ModelFile ReadSnapshot(std::span<const std::byte> bytes, const Limits& limits);

}  // namespace oarlock
