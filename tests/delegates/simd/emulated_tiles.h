#pragma once

#include "lite/delegates/simd/kernels/tiles.h"

namespace oarlock::testing {

// AMX in plain C++, written from the instructions' definitions in Intel's manual. It stops the
// process if a thread multiplies without having acquired the tiles, as the processor would.
const simd::TileUnit* EmulatedTiles();

}  // namespace oarlock::testing
