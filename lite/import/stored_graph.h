// A graph as bytes, for a cache. This is no file format: only the same build can read them, and
// only together with the same model, in whose file the weights stay.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "lite/import/state.h"
#include "model_parser/base/bytes.h"

namespace oarlock::ir {

// Nothing if the passes have derived so much from the weights that running them again is cheaper.
std::optional<std::vector<std::byte>> StoreGraph(const Graph& graph,
                                                 std::span<const ConstantPtr> initial_state);

// The result's constants keep `bytes` alive.
StatefulGraph RestoreGraph(const parser::Bytes& bytes, const ModelFile& file);

}  // namespace oarlock::ir
