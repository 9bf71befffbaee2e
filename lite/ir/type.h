#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "oarlock/data_type.h"

namespace oarlock::ir {

// What holds for a value in every successful run, whatever the inputs' dimensions are. Each part is
// absent unless it is certain.
struct Type {
  struct Members {
    std::optional<DataType> dtype;
    std::optional<int> rank;
    friend bool operator==(const Members&, const Members&) = default;
  };

  std::optional<DataType> dtype;
  std::optional<int> rank;
  // The number of elements of a vector. That of a computed shape gives the rank of a reshape.
  std::optional<int64_t> length;
  // Present if the value may be a tensor array that is not empty. An array is also a tensor of the
  // shape [0], which is what the parts above describe.
  std::optional<Members> members;

  // The type of a value of which nothing is known, not even that it is no array.
  static Type Any() { return {.members = Members{}}; }

  bool IsFloat() const { return dtype == DataType::kFloat32; }
  bool IsFloatImage() const { return IsFloat() && rank == 4; }
  friend bool operator==(const Type&, const Type&) = default;
};

// What holds for a value that has one of the two types.
Type Either(const Type& a, const Type& b);

// For people: "float32 of rank 4", "int64 of unknown rank".
std::string ToString(const Type& type);

}  // namespace oarlock::ir
