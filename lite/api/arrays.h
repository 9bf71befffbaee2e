// Between a session and arrays that own their elements.
#pragma once

#include <span>
#include <vector>

#include "lite/analysis/array.h"
#include "lite/ir/graph.h"
#include "oarlock/session.h"

namespace oarlock {

// The inputs of `graph`, which was made from `model`. It knows best what a file's are worth.
std::vector<Port> InputsOf(const ModelFile& model, const ir::Graph& graph);
std::vector<Port> InputsOf(const Session& session);

TensorView ViewOf(const analysis::Array& array);
analysis::Array CopyOf(const TensorView& tensor);

void SetInputs(Session& session, std::span<const analysis::Array> inputs);
analysis::Array OutputOf(const Session& session, size_t index);

}  // namespace oarlock
