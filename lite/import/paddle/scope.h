#pragma once

#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lite/import/builder.h"
#include "lite/import/paddle/source.h"

namespace oarlock::ir {

// One graph or region under construction, and the value that each of the file's variables holds at
// this point of it. A write makes a new value, which is how single assignment comes about.
class Scope : public Builder {
 public:
  Scope(Source& program, std::shared_ptr<Context> shared)
      : Builder(program.file(), std::move(shared)), source(program) {}
  // A region of `outer`. What it reads from there becomes its inputs, apart from constants.
  explicit Scope(Scope* outer)
      : Builder(outer->file, outer->graph.context), source(outer->source), outer_(outer) {}

  // Imports the ops of `block`.
  void Import(BlockDesc block);

  // kNoValue if the variable is not a weight and nothing has written it.
  ValueId Find(BlockDesc block, std::string_view name);
  // The same for a variable that is about to be updated. If it has no value, it takes that of its
  // previous version, or else the result of a new `undefined` node.
  ValueId FindOrUndefined(BlockDesc block, std::string_view name);
  void Bind(std::string_view name, ValueId value) { values_[name] = value; }
  // Whether an op has written the variable, here or around.
  bool IsBound(std::string_view name) const;

  Source& source;
  std::vector<ValueId> captured;       // The outer values behind the last inputs of a region.
  std::map<int64_t, ValueId> fetched;  // By `col`.
  // Values that int8 code may meet, and what one unit of each stands for: its scale if it holds
  // whole numbers, or kReal if it comes from a subgraph, which is computed without them.
  std::unordered_map<ValueId, float> units;
  static constexpr float kReal = 0;
  bool IsReal(ValueId value) const { return units.contains(value) && units.at(value) == kReal; }
  bool IsWhole(ValueId value) const { return units.contains(value) && units.at(value) != kReal; }
  // For each result of a calib on an int8 weight, that weight.
  std::unordered_map<ValueId, ValueId> calibrated_weights;

 private:
  Scope* outer_ = nullptr;
  std::unordered_map<std::string_view, ValueId> values_;
};

}  // namespace oarlock::ir
