#include "model_parser/base/paddle_types.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "model_parser/base/fail.h"

namespace oarlock {
namespace {

// In the order of DataType.
constexpr std::array<int32_t, 10> kCodes = {0, 21, 20, 1, 2, 3, 4, 22, 5, 6};

// In the order of VarKind. The last is Paddle's RAW, a variable that holds anything.
constexpr std::array<int32_t, 6> kKindCodes = {7, 13, 9, 10, 11, 17};

constexpr std::pair<int32_t, std::string_view> kOtherTypes[] = {
    {19, "size_t"}, {23, "complex64"},     {24, "complex128"},
    {29, "string"}, {32, "float8_e4m3fn"}, {33, "float8_e5m2"},
    {36, "uint16"}, {37, "uint32"},        {38, "uint64"}};

}  // namespace

std::optional<DataType> FindPaddleType(int64_t code) {
  const auto found = std::find(kCodes.begin(), kCodes.end(), code);
  if (found == kCodes.end()) return std::nullopt;
  return static_cast<DataType>(found - kCodes.begin());
}

DataType FromPaddleType(int64_t code) {
  if (const auto type = FindPaddleType(code)) return *type;
  for (const auto& [other, name] : kOtherTypes) {
    if (other == code) Fail(ErrorCode::kUnsupported, "the element type {} is not supported", name);
  }
  Fail(ErrorCode::kInvalidModel, "{} is not the code of an element type", code);
}

int32_t ToPaddleType(DataType type) { return kCodes.at(static_cast<size_t>(type)); }

VarKind FromPaddleKind(int32_t code) {
  const auto found = std::find(kKindCodes.begin(), kKindCodes.end() - 1, code);
  return static_cast<VarKind>(found - kKindCodes.begin());
}

int32_t ToPaddleKind(VarKind kind) { return kKindCodes.at(static_cast<size_t>(kind)); }

}  // namespace oarlock
