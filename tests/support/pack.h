// The cases that tests/conformance/differential writes: models, their inputs, and PaddlePaddle's
// outputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "oarlock/tensor_view.h"

namespace oarlock::testing {

struct RecordedTensor {
  TensorView view() const { return {dtype, bytes.data(), shape, lod}; }

  std::string name;
  DataType dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> lod;
  std::vector<std::byte> bytes;
};

struct RecordedRun {
  std::vector<RecordedTensor> inputs;
  std::vector<RecordedTensor> outputs;
};

struct RecordedCase {
  std::string name;
  std::vector<std::byte> program;
  std::vector<std::byte> weights;
  double rtol;
  double atol;
  std::vector<RecordedRun> runs;
};

inline constexpr const char* kRecordedFolder = "tests/data/recorded";

// The cases of every pack in a folder.
std::vector<RecordedCase> ReadPacks(const std::filesystem::path& folder);

// How `actual` departs from `expected`; empty if it does not. Only an expected LoD is compared.
std::string Difference(const TensorView& actual, const TensorView& expected, double rtol,
                       double atol);

}  // namespace oarlock::testing
