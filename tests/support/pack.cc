#include "tests/support/pack.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>

namespace oarlock::testing {
namespace {

template <typename T>
T Read(std::istream& in) {
  T value{};
  in.read(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

template <typename Container>
void ReadField(std::istream& in, Container& field) {
  const auto size = Read<uint32_t>(in);
  field.resize(size / sizeof(field[0]));
  in.read(reinterpret_cast<char*>(field.data()), size);
}

std::vector<RecordedTensor> ReadTensors(std::istream& in) {
  std::vector<RecordedTensor> tensors(Read<uint32_t>(in));
  for (RecordedTensor& tensor : tensors) {
    std::string dtype;
    ReadField(in, tensor.name);
    ReadField(in, dtype);
    ReadField(in, tensor.shape);
    ReadField(in, tensor.lod);
    ReadField(in, tensor.bytes);
    tensor.dtype = DataTypeNamed(dtype).value();
  }
  return tensors;
}

RecordedCase ReadCase(std::istream& in) {
  RecordedCase result;
  ReadField(in, result.name);
  ReadField(in, result.program);
  ReadField(in, result.weights);
  result.rtol = Read<double>(in);
  result.atol = Read<double>(in);
  result.runs.resize(Read<uint32_t>(in));
  for (RecordedRun& run : result.runs) run = {ReadTensors(in), ReadTensors(in)};
  return result;
}

bool IsClose(double actual, double expected, double rtol, double atol) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= atol + rtol * std::abs(expected);
}

}  // namespace

std::vector<RecordedCase> ReadPacks(const std::filesystem::path& folder) {
  const std::set<std::filesystem::path> packs(std::filesystem::directory_iterator(folder), {});
  std::vector<RecordedCase> cases;
  for (const std::filesystem::path& pack : packs) {
    std::ifstream in(pack, std::ios::binary);
    in.exceptions(std::ios::failbit);
    while (in.peek() != EOF) cases.push_back(ReadCase(in));
  }
  return cases;
}

std::string Difference(const TensorView& actual, const TensorView& expected, double rtol,
                       double atol) {
  if (actual.dtype() != expected.dtype() || !std::ranges::equal(actual.shape(), expected.shape())) {
    return fmt::format("it is {} {}, not {} {}", NameOf(actual.dtype()), actual.shape(),
                       NameOf(expected.dtype()), expected.shape());
  }
  if (!expected.lod().empty() && !std::ranges::equal(actual.lod(), expected.lod())) {
    return fmt::format("its LoD is {}, not {}", actual.lod(), expected.lod());
  }
  return VisitDataType(actual.dtype(), [&]<typename T>() -> std::string {
    using Number = std::conditional_t<std::is_integral_v<T>, int64_t, double>;
    const T* got = actual.values<T>().data();
    const T* wanted = expected.values<T>().data();
    for (size_t i = 0; i < actual.size(); ++i) {
      const auto a = static_cast<Number>(got[i]);
      const auto b = static_cast<Number>(wanted[i]);
      if (std::is_integral_v<T> ? a != b : !IsClose(a, b, rtol, atol)) {
        return fmt::format("element {} is {}, not {}", i, a, b);
      }
    }
    return "";
  });
}

}  // namespace oarlock::testing
