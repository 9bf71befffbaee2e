// A model as plain structs, and the writers of its files. Nothing is checked, so tests can also
// write models that lie. The same model always gives the same bytes.
//
//   build::Program program;
//   program.AddInput("x", DataType::kFloat32, {-1, 4});
//   program.AddWeight<float>("w", {4}, {1, 2, 3, 4});
//   program.AddOp({"elementwise_add", {{"X", {"x"}}, {"Y", {"w"}}}, {{"Out", {"y"}}}, {{"axis",
//   1}}}); program.AddOutput("y"); ModelFile model = ModelFile::FromBytes(WriteProto(program),
//   WriteProtoWeights(program));
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "oarlock/data_type.h"
#include "oarlock/descriptors.h"

namespace oarlock::build {

struct BlockIndex {
  int32_t index;
};
struct BlockIndices {
  std::vector<int32_t> indices;
};
struct VarName {
  std::string name;
};
struct VarNames {
  std::vector<std::string> names;
};
struct ScalarValue {
  Scalar value;
};

// In the order of AttrType.
using Attr = std::variant<int32_t, float, std::string, std::vector<int32_t>, std::vector<float>,
                          std::vector<std::string>, bool, std::vector<bool>, BlockIndex, int64_t,
                          BlockIndices, std::vector<int64_t>, std::vector<double>, VarName,
                          VarNames, double, ScalarValue, std::vector<Scalar>>;

using Slots = std::map<std::string, std::vector<std::string>>;

struct Op {
  std::string type;
  Slots inputs;
  Slots outputs;
  std::map<std::string, Attr> attrs;
};

struct Var {
  std::string name;
  DataType dtype = DataType::kFloat32;
  std::vector<int64_t> shape;
  VarKind kind = VarKind::kTensor;
  bool persistable = false;
  int32_t lod_level = 0;
};

struct Block {
  int32_t parent = -1;
  std::vector<Var> vars;
  std::vector<Op> ops;
};

struct Weight {
  DataType dtype = DataType::kFloat32;
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;
};

struct Program {
  std::vector<Block> blocks = std::vector<Block>(1);
  std::map<std::string, Weight> weights;
  int64_t version = 0;
  std::map<std::string, int32_t> op_versions;

  // Declares the variable and appends the next feed op.
  void AddInput(const std::string& name, DataType dtype, std::vector<int64_t> shape,
                int32_t lod_level = 0);
  // Appends the next fetch op.
  void AddOutput(const std::string& name);
  // Declares the persistable variable too.
  void AddWeight(const std::string& name, Weight weight);
  template <typename T>
  void AddWeight(const std::string& name, std::vector<int64_t> shape, const std::vector<T>& values);
  // Declares no variables: Oarlock needs none but the inputs and the weights.
  void AddOp(Op op, size_t block = 0) { blocks.at(block).ops.push_back(std::move(op)); }
  int32_t AddBlock(int32_t parent = 0);
};

// The contents of a .pdmodel and of its .pdiparams.
std::vector<std::byte> WriteProto(const Program& program);
std::vector<std::byte> WriteProtoWeights(const Program& program);

// The contents of an nb2 file. What it cannot hold, such as more than 65535 weights, is an Error.
std::vector<std::byte> WriteNb(const Program& program, std::string_view producer = "v2.14-rc");

template <typename T>
void Program::AddWeight(const std::string& name, std::vector<int64_t> shape,
                        const std::vector<T>& values) {
  std::vector<std::byte> bytes(values.size() * sizeof(T));
  for (size_t i = 0; i < values.size(); ++i) {
    const T value = values[i];
    std::memcpy(&bytes[i * sizeof(T)], &value, sizeof(T));
  }
  AddWeight(name, {kDataTypeOf<T>, std::move(shape), std::move(bytes)});
}

}  // namespace oarlock::build
