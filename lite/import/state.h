// State variables: the weights that a model both reads and writes. Paddle keeps what one run leaves
// in them for the next, which is how a streaming model remembers its earlier chunks.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "lite/import/builder.h"

namespace oarlock::ir {

struct StatefulGraph {
  // After the model's own inputs and outputs, it has one more of each for each state variable.
  Graph graph;
  std::vector<ConstantPtr> initial_state;  // The file's values.
};

// Import() gives the graph of a first run, in which every weight is a constant. This is for a
// session, which runs many times.
StatefulGraph ImportWithState(const ModelFile& file);

// The rest of this file is for the importer of each format.

// A weight that the program writes.
struct WrittenWeight {
  std::string_view name;  // The file's copy.
  ConstantPtr initial;
  ValueId last;  // What it holds when the run ends.
};

struct ImportedProgram {
  Graph graph;
  std::vector<WrittenWeight> written;
};

// Imports a file of any format. The weights in `state` become inputs, in the place of constants.
ImportedProgram ImportProgram(const ModelFile& file, std::span<const WrittenWeight> state);

ValueId AddStateInput(Builder& builder, const WrittenWeight& weight);

}  // namespace oarlock::ir
