#pragma once

#include <cstddef>
#include <span>

#include "oarlock/model_file.h"

namespace oarlock {

// Lets the system take back the memory behind `bytes`, such as a weight that has been packed. They
// stay readable, from the file. Does nothing unless they lie in a file that `model` has mapped.
void DropResidentPages(const ModelFile& model, std::span<const std::byte> bytes);

}  // namespace oarlock
