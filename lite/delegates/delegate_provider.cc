#include "oarlock/delegate_provider.h"

#include <algorithm>

#include "lite/delegates/external/external_delegate.h"
#include "lite/delegates/providers.h"

namespace oarlock {

void RegisterDelegateProvider(DelegateProvider provider) {
  if (provider.name.empty() || !provider.create) {
    Fail(ErrorCode::kInvalidInput, "a delegate provider needs a name and a create function");
  }
  auto create = [provide = std::move(provider.create)](
                    const DelegateParams& params) -> delegates::RankedDelegate {
    const ProvidedDelegate provided = provide(params);
    if (provided.delegate == nullptr) return {};
    return {external::MakeDelegate(*provided.delegate, provided.options),
            std::min(provided.rank, delegates::kLastRank - 1)};
  };
  delegates::ProviderList::Register(
      {std::move(provider.name), std::move(provider.flags), std::move(create)});
}

}  // namespace oarlock
