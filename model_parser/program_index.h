// Checking what a well-formed program means, and the tables that the descriptors look things up in.
#pragma once

#include <span>
#include <vector>

#include "model_parser/base/bytes.h"
#include "oarlock/descriptors.h"
#include "oarlock/model_file.h"

namespace oarlock::parser {

class ProgramIndex {
 public:
  // `program` is the result of one of the program readers.
  ProgramIndex(Bytes program, ModelFormat format, const Limits& limits);
  // The descriptors point into the members.
  ProgramIndex(const ProgramIndex&) = delete;
  ProgramIndex& operator=(const ProgramIndex&) = delete;
  ~ProgramIndex() = default;

  ProgramDesc program() const;
  ByteSpan bytes() const { return bytes_.view; }
  std::span<const Port> inputs() const { return inputs_; }
  std::span<const Port> outputs() const { return outputs_; }
  // The persistable tensors of block 0, once each and in byte order of their names.
  std::vector<VarDesc> WeightVars() const;

 private:
  void IndexBlocks(const Limits& limits);

  Bytes bytes_;
  std::vector<std::vector<VarDesc>> vars_by_name_;
  std::vector<BlockDesc> blocks_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace oarlock::parser
