#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lite/ir/graph.h"

namespace oarlock {
class ModelFile;
}

namespace oarlock::ir {

// Turns a file's program into graph ops; dialects end here. Op types that import does not know
// pass through unchanged, since a kernel or a delegate may, and an op that it knows but cannot
// understand gets a Node::refusal. If the file has no weights, reading a weight is an Error, but
// the graph can still be inspected. The graph is that of a first run: see state.h.
Graph Import(const ModelFile& file);

// An op type of some file format that import rewrites, and the graph ops that it becomes.
struct ImportedOp {
  std::string_view type;
  std::string becomes;  // Separated by spaces; empty if it leaves no node.
};
std::vector<ImportedOp> ImportedPaddleOps();  // Protobuf and Paddle-Lite.
std::vector<ImportedOp> ImportedPirOps();

}  // namespace oarlock::ir
