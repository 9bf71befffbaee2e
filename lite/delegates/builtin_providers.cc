#include "lite/delegates/builtin_providers.h"

#include "lite/delegates/external/external_delegate.h"
#include "lite/delegates/simd/simd_delegate.h"
#include "lite/delegates/vulkan/entry_points.h"
#include "lite/delegates/xnnpack/xnnpack_delegate.h"
#include "lite/runtime/fallback.h"

namespace oarlock::delegates {
namespace {

RankedDelegate CreateSimd(const DelegateParams& params) {
  simd::Settings settings;
  settings.precision = simd::PrecisionNamed(params.GetString("precision"));
  if (!params.GetBool("use_simd")) return {};
  simd::ApplyInstructionLimit();
  const std::vector<simd::Arithmetic> narrow = simd::FloatArithmetics(settings.precision);
  if (!narrow.empty()) settings.floats = narrow[0];
  return {simd::MakeSimdDelegate(std::move(settings)), RankOf(params, "use_simd")};
}

RankedDelegate CreateVulkan(const DelegateParams& params) {
  const int64_t adapter = params.GetInt("vulkan_device");
  ops::Require(adapter >= -1, "vulkan_device must be at least -1, not {}", adapter);
  if (!params.GetBool("use_vulkan")) return {};
  const vulkan::Request request{adapter, params.GetString("precision") == "float16",
                                CacheOf(params)};
  try {
    return {vulkan::OpenVulkanDelegate(request), RankOf(params, "use_vulkan")};
  } catch (const runtime::DeviceFailure& failure) {
    if (params.GetBool("require_full_delegation")) runtime::RefuseFallback(failure);
    runtime::WarnOfFallback(failure);
    return {};
  }
}

RankedDelegate CreateXnnpack(const DelegateParams& params) {
  if (!params.GetBool("use_xnnpack")) return {};
#ifdef OARLOCK_HAVE_XNNPACK
  return {xnnpack::MakeXnnpackDelegate(), RankOf(params, "use_xnnpack")};
#else
  Fail(ErrorCode::kInvalidInput, "use_xnnpack is set, but this Oarlock was built without XNNPACK");
#endif
}

RankedDelegate CreateExternal(const DelegateParams& params) {
  const std::string& path = params.GetString("external_delegate_path");
  const external::Options options =
      external::ParseOptions(params.GetString("external_delegate_options"));
  if (path.empty()) {
    ops::Require(options.empty(), "external_delegate_options needs an external_delegate_path");
    return {};
  }
  return {external::LoadDelegate(path, options), RankOf(params, "external_delegate_path")};
}

}  // namespace

std::vector<Provider> BuiltinProviders() {
  return {{"simd",
           {{"use_simd", true, "Use Oarlock's own vector kernels"},
            {"precision", "float32",
             "The narrowest floats to compute in: float32, bfloat16 or float16"}},
           CreateSimd},
          {"vulkan",
           {{"use_vulkan", false, "Use a GPU, through Vulkan"},
            {"vulkan_device", int64_t{-1},
             "Which GPU, as `oarlock devices` numbers them; -1 for the best"}},
           CreateVulkan},
          {"xnnpack", {{"use_xnnpack", false, "Use the XNNPACK library"}}, CreateXnnpack},
          {"external",
           {{"external_delegate_path", "", "Load a delegate from this shared library"},
            {"external_delegate_options", "", "Options for that delegate, as key:value;key:value"}},
           CreateExternal}};
}

}  // namespace oarlock::delegates
