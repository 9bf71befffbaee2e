#include "lite/delegates/builtin_providers.h"

#include "lite/delegates/external/external_delegate.h"
#include "lite/delegates/simd/simd_delegate.h"
#include "lite/delegates/xnnpack/xnnpack_delegate.h"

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
          {"xnnpack", {{"use_xnnpack", false, "Use the XNNPACK library"}}, CreateXnnpack},
          {"external",
           {{"external_delegate_path", "", "Load a delegate from this shared library"},
            {"external_delegate_options", "", "Options for that delegate, as key:value;key:value"}},
           CreateExternal}};
}

}  // namespace oarlock::delegates
