// What the names in a PaddlePaddle 3 program stand for. The program is in single assignment but for
// its in-place ops, whose result shares its storage with an operand.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "oarlock/descriptors.h"

namespace oarlock::ir {

// The blocks of an op's regions.
std::span<const int32_t> RegionsOf(OpDesc op);

// The type without the prefix that Paddle Inference gives to the ops it means to run with oneDNN.
std::string_view PlainType(OpDesc op);

class PirNames {
 public:
  explicit PirNames(ProgramDesc program);

  std::optional<VarDesc> Declaration(std::string_view name) const;
  // The first name of the storage that `name` refers to.
  std::string_view Storage(std::string_view name) const;
  // The names of a list's members; null if `name` is not a list.
  const std::vector<std::string_view>* Members(std::string_view name) const;
  // The storage that in-place ops change in a block, or in the blocks within it.
  const std::set<std::string_view>& Changed(size_t block) const { return changed_[block]; }
  // Whether any op has the name among its operands.
  bool IsRead(std::string_view name) const { return read_.contains(name); }

 private:
  void Scan(ProgramDesc program, size_t block);
  void ScanListOp(OpDesc op);
  void NameMembers(std::string_view list);

  std::unordered_map<std::string_view, VarDesc> declarations_;
  std::unordered_map<std::string_view, std::string_view> storage_;
  std::unordered_map<std::string_view, std::vector<std::string_view>> members_;
  std::vector<std::set<std::string_view>> changed_;
  std::unordered_set<std::string_view> read_;
  std::deque<std::string> made_names_;
};

}  // namespace oarlock::ir
