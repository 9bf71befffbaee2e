// A model as the readers leave it, apart from where it came from.
#pragma once

#include <string>
#include <vector>

#include "model_parser/base/bytes.h"
#include "oarlock/model_file.h"

namespace oarlock::parser {

struct ModelParts {
  ModelFormat format;
  std::string producer;
  std::string missing_weights;  // Why there are none; empty if all is well.
  ByteSpan program;             // An fb::Program.
  std::vector<ParamDesc> params;
};

// They point into the model.
ModelParts PartsOf(const ModelFile& model);
ByteSpan ProgramBytesOf(const ModelFile& model);
// Those that hold the weights.
std::span<const Bytes> FilesOf(const ModelFile& model);
// Verifies parts that point into `memory`, which the model keeps.
ModelFile FromParts(ModelParts parts, const Bytes& memory, const Limits& limits);

}  // namespace oarlock::parser
