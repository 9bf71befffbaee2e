// The messages of schema/oarlock_program.proto as plain structs, which view the bytes that they
// were decoded from.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace oarlock::parser::message {

struct Tensor {
  int32_t data_type = 0;
  std::vector<int64_t> dims;
};

struct LodTensor {
  std::optional<Tensor> tensor;
  int32_t lod_level = 0;
};

struct VarType {
  std::optional<int32_t> kind;
  LodTensor lod_tensor;
  LodTensor tensor_array;
};

struct Var {
  std::string_view name;
  VarType type;
  bool persistable = false;
};

struct Slot {
  std::string_view name;
  std::vector<std::string_view> arguments;
};

struct Complex {
  double real = 0;
  double imaginary = 0;
};

struct Scalar {
  int32_t kind = 0;
  bool boolean = false;
  int64_t integer = 0;
  double real = 0;
  Complex complex;
};

struct Attr {
  std::string_view name;
  std::optional<int32_t> type;
  int32_t i = 0;
  float f = 0;
  std::string_view s;
  std::vector<int32_t> ints;
  std::vector<float> floats;
  std::vector<std::string_view> strings;
  bool b = false;
  std::vector<bool> bools;
  int32_t block = 0;
  int64_t l = 0;
  std::vector<int32_t> blocks;
  std::vector<int64_t> longs;
  std::vector<double> float64s;
  std::string_view var;
  std::vector<std::string_view> vars;
  double float64 = 0;
  Scalar scalar;
  std::vector<Scalar> scalars;
};

// An Attr is large, so they stay encoded and are decoded one at a time.
struct Op {
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::string_view type;
  std::vector<std::string_view> attrs;
};

// The variables and ops are left to a FieldReader, as a program's blocks are.
struct Block {
  int32_t parent = 0;
};

struct Version {
  int64_t version = 0;
};

struct OpVersion {
  std::string_view op_type;
  Version revision;
};

struct OpVersions {
  std::vector<OpVersion> ops;
};

struct Program {
  Version version;
  OpVersions op_versions;
};

void CheckSize(size_t size, std::string_view what);
[[noreturn]] void FailAsDamaged(std::string_view what);

// Follows protobuf's rules: unknown fields are passed over, the last value of a single field
// counts, and a list of numbers may be packed. Bytes that break them are an Error about `what`.
template <typename Message>
Message Decode(std::string_view bytes, std::string_view what);

}  // namespace oarlock::parser::message
