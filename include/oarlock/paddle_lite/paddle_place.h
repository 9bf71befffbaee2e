// Paddle-Lite's names for devices, precisions and power modes, with the values that its files and
// its apps rely on. This header needs only C++11.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>  // Apps rely on getting it from here.
#include <string>

#include "oarlock/export.h"

#define TARGET(name) paddle::lite_api::TargetType::name
#define PRECISION(name) paddle::lite_api::PrecisionType::name
#define DATALAYOUT(name) paddle::lite_api::DataLayoutType::name

namespace paddle {
namespace lite_api {

// clang-format off
enum class TargetType {
  kUnk, kHost, kX86, kCUDA, kARM, kOpenCL, kAny, kFPGA, kNPU, kXPU, kBM, kMLU, kRKNPU, kAPU,
  kHuaweiAscendNPU, kImaginationNNA, kIntelFPGA, kMetal, kNNAdapter, NUM
};
enum class PrecisionType {
  kUnk, kFloat, kInt8, kInt32, kAny, kFP16, kBool, kInt64, kInt16, kUInt8, kFP64, NUM
};
enum class DataLayoutType {
  kUnk, kNCHW, kAny, kNHWC, kImageDefault, kImageFolder, kImageNW, kMetalTexture2DArray,
  kMetalTexture2D, NUM
};
enum PowerMode {
  LITE_POWER_HIGH, LITE_POWER_LOW, LITE_POWER_FULL, LITE_POWER_NO_BIND, LITE_POWER_RAND_HIGH,
  LITE_POWER_RAND_LOW
};
// clang-format on
enum PrecisionMode { LITE_PRECISION_NORMAL, LITE_PRECISION_LOW };
enum CLTuneMode { CL_TUNE_NONE, CL_TUNE_RAPID, CL_TUNE_NORMAL, CL_TUNE_EXHAUSTIVE };
enum CLPrecisionType { CL_PRECISION_AUTO, CL_PRECISION_FP32, CL_PRECISION_FP16 };

// The bytes of one element; 0 for kUnk and kAny.
OARLOCK_API size_t PrecisionTypeLength(PrecisionType precision);
OARLOCK_API const std::string& PrecisionToStr(PrecisionType precision);
OARLOCK_API const std::string& TargetToStr(TargetType target);

template <typename T>
struct PrecisionTypeTrait {
  static constexpr PrecisionType Type() { return PrecisionType::kUnk; }
};
#define OARLOCK_PRECISION_OF(type, precision)                                  \
  template <>                                                                  \
  struct PrecisionTypeTrait<type> {                                            \
    static constexpr PrecisionType Type() { return PrecisionType::precision; } \
  }
OARLOCK_PRECISION_OF(bool, kBool);
OARLOCK_PRECISION_OF(int8_t, kInt8);
OARLOCK_PRECISION_OF(uint8_t, kUInt8);
OARLOCK_PRECISION_OF(int16_t, kInt16);
OARLOCK_PRECISION_OF(int32_t, kInt32);
OARLOCK_PRECISION_OF(int64_t, kInt64);
OARLOCK_PRECISION_OF(float, kFloat);
OARLOCK_PRECISION_OF(double, kFP64);
#undef OARLOCK_PRECISION_OF

// Only a wish: every model runs on the CPU or the GPU at hand.
struct Place {
  Place() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  Place(TargetType where, PrecisionType type = PrecisionType::kFloat,
        DataLayoutType order = DataLayoutType::kNCHW, int16_t device_id = 0)
      : target(where), precision(type), layout(order), device(device_id) {}

  bool is_valid() const {
    return target != TargetType::kUnk && precision != PrecisionType::kUnk &&
           layout != DataLayoutType::kUnk;
  }
  bool operator==(const Place& other) const {
    return device == other.device && layout == other.layout && precision == other.precision &&
           target == other.target;
  }
  bool operator!=(const Place& other) const { return !(*this == other); }

  TargetType target = TargetType::kUnk;
  PrecisionType precision = PrecisionType::kUnk;
  DataLayoutType layout = DataLayoutType::kUnk;
  int16_t device = 0;
};

}  // namespace lite_api
}  // namespace paddle
