#include "model_parser/program_builder.h"

#include <algorithm>

namespace oarlock::build {
namespace {

// Returns the column of the next op of `type`. Paddle also wants a variable of that name.
int32_t NextColumn(Block& body, const std::string& type, VarKind kind) {
  const auto column = static_cast<int32_t>(std::ranges::count(body.ops, type, &Op::type));
  if (column == 0) body.vars.push_back({.name = type, .kind = kind, .persistable = true});
  return column;
}

}  // namespace

void Program::AddInput(const std::string& name, DataType dtype, std::vector<int64_t> shape,
                       int32_t lod_level) {
  const int32_t column = NextColumn(blocks[0], "feed", VarKind::kFeed);
  blocks[0].vars.push_back(
      {.name = name, .dtype = dtype, .shape = std::move(shape), .lod_level = lod_level});
  AddOp({"feed", {{"X", {"feed"}}}, {{"Out", {name}}}, {{"col", column}}});
}

void Program::AddOutput(const std::string& name) {
  const int32_t column = NextColumn(blocks[0], "fetch", VarKind::kFetch);
  AddOp({"fetch", {{"X", {name}}}, {{"Out", {"fetch"}}}, {{"col", column}}});
}

void Program::AddWeight(const std::string& name, Weight weight) {
  blocks[0].vars.push_back(
      {.name = name, .dtype = weight.dtype, .shape = weight.shape, .persistable = true});
  weights[name] = std::move(weight);
}

int32_t Program::AddBlock(int32_t parent) {
  blocks.push_back({parent});
  return static_cast<int32_t>(blocks.size() - 1);
}

}  // namespace oarlock::build
