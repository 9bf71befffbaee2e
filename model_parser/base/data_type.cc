#include "oarlock/data_type.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ostream>

#include "model_parser/base/fail.h"

namespace oarlock {
namespace {

constexpr std::array<std::string_view, 10> kNames = {"bool",    "int8",   "uint8",   "int16",
                                                     "int32",   "int64",  "float16", "bfloat16",
                                                     "float32", "float64"};

constexpr uint32_t kFloatInfinity = 0x7f800000;
// The difference between float's exponent bias and half's, in float's exponent field.
constexpr uint32_t kRebias = (127 - 15) << 23;

// Drops the low `count` bits, rounding to the nearest and ties to even.
uint32_t RoundOff(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

uint32_t HalfMagnitude(uint32_t magnitude) {
  if (magnitude > kFloatInfinity) return 0x7e00;
  const auto value = std::bit_cast<float>(magnitude);
  if (value >= 65520.0F) return 0x7c00;
  // Floats next to 0.5 lie as far apart as subnormal halves, so the addition does the rounding.
  if (value < 0x1p-14F) {
    return std::bit_cast<uint32_t>(value + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  }
  return RoundOff(magnitude - kRebias, 13);
}

}  // namespace

Float16::Float16(float value) {
  const auto wide = std::bit_cast<uint32_t>(value);
  bits = static_cast<uint16_t>(((wide >> 16) & 0x8000) | HalfMagnitude(wide & 0x7fffffff));
}

Float16::operator float() const {
  const uint32_t magnitude = bits & 0x7fffU;
  uint32_t wide = (magnitude << 13) + kRebias;
  if (magnitude >= 0x7c00) wide |= kFloatInfinity;
  if (magnitude < 0x400) wide = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(wide | (bits & 0x8000U) << 16);
}

BFloat16::BFloat16(float value) {
  const auto wide = std::bit_cast<uint32_t>(value);
  const bool is_nan = (wide & 0x7fffffff) > kFloatInfinity;
  bits = static_cast<uint16_t>(is_nan ? (wide >> 16) | 0x40 : RoundOff(wide, 16));
}

BFloat16::operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

size_t SizeOf(DataType type) {
  return VisitDataType(type, []<typename T>() { return sizeof(T); });
}

std::string_view NameOf(DataType type) {
  const auto index = static_cast<size_t>(type);
  return index < kNames.size() ? kNames[index] : "unknown";
}

std::optional<DataType> DataTypeNamed(std::string_view name) {
  const auto found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DataType>(found - kNames.begin());
}

std::ostream& operator<<(std::ostream& stream, DataType type) { return stream << NameOf(type); }

void detail::FailOnType(DataType type) {
  Fail(ErrorCode::kUnsupported, "the element type {} is not supported here", type);
}

}  // namespace oarlock
