#pragma once

#include "lite/ir/graph.h"
#include "oarlock/model_file.h"

namespace oarlock::ir {

// Import() for PaddlePaddle 3's JSON programs.
Graph ImportPir(const ModelFile& file);

}  // namespace oarlock::ir
