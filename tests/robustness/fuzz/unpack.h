#pragma once

#include "model_parser/program_builder.h"
#include "oarlock/model_file.h"

namespace oarlock::fuzz {

// A copy of a model that can be changed and written again.
build::Program Unpack(const ModelFile& model);

}  // namespace oarlock::fuzz
