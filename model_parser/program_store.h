// Opening a model whose program an earlier process has already read.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model_parser/base/bytes.h"
#include "oarlock/model_file.h"

namespace oarlock::parser {

// Keeps protobuf and JSON programs as the FlatBuffers that the readers make of them.
class ProgramStore {
 public:
  virtual ~ProgramStore() = default;
  // Exactly the bytes that this build stored under `key`, if any. They are not verified again.
  virtual std::optional<Bytes> Find(std::string_view key) const = 0;
  virtual void Store(std::string_view key, ByteSpan program) const = 0;
};

// As ModelFile::Open(). `store` may be null.
ModelFile OpenModel(const std::string& path, const LoadOptions& options, const ProgramStore* store);

}  // namespace oarlock::parser
