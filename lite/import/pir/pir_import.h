#pragma once

#include "lite/import/state.h"

namespace oarlock::ir {

// ImportProgram() for PaddlePaddle 3's JSON programs.
ImportedProgram ImportPir(const ModelFile& file, std::span<const WrittenWeight> state);

}  // namespace oarlock::ir
