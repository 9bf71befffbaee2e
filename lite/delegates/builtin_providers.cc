#include "lite/delegates/builtin_providers.h"

#include "lite/delegates/simd/simd_delegate.h"

namespace oarlock::delegates {
namespace {

RankedDelegate CreateSimd(const DelegateParams& params) {
  if (!params.GetBool("use_simd")) return {};
  return {simd::MakeSimdDelegate(), RankOf(params, "use_simd")};
}

RankedDelegate CreateXnnpack(const DelegateParams& params) {
  if (!params.GetBool("use_xnnpack")) return {};
  Fail(ErrorCode::kInvalidInput, "use_xnnpack is set, but this Oarlock was built without XNNPACK");
}

}  // namespace

std::vector<Provider> BuiltinProviders() {
  return {{"simd", {{"use_simd", true, "Use Oarlock's own vector kernels"}}, CreateSimd},
          {"xnnpack", {{"use_xnnpack", false, "Use the XNNPACK library"}}, CreateXnnpack}};
}

}  // namespace oarlock::delegates
