// Writing a model in another format, from its imported and optimised graph.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "lite/core/shape.h"
#include "lite/ir/graph.h"
#include "oarlock/model_file.h"

namespace oarlock::convert {

enum class Target {
  kPaddle,  // Protobuf, for PaddlePaddle 2.6.
  kLiteArm,
  kLiteX86,
};

struct Options {
  Target target = Target::kPaddle;
  // Empty, or the shape to declare for each input, with -1 for an open dimension.
  std::vector<Shape> input_shapes;
};

struct Files {
  std::vector<std::byte> program;
  std::vector<std::byte> weights;  // Empty for Paddle-Lite, whose program holds them.
};

// All the ops that the target cannot express are listed in one Error with the code kUnsupported.
Files Convert(const ModelFile& model, const Options& options);
// Writes `graph`, which has the inputs and outputs of `model`, in the place of the model's own.
Files Convert(const ModelFile& model, ir::Graph graph, const Options& options);

}  // namespace oarlock::convert
