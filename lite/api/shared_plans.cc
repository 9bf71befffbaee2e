#include "lite/api/shared_plans.h"

#include <algorithm>
#include <mutex>
#include <vector>

#include "model_parser/platform/fork.h"

namespace oarlock {
namespace {

struct Offer {
  std::weak_ptr<const PlannedModel> planned;
  // The plan keeps its model alive, so no other can have this address until the offer expires.
  const Port* identity;
  DelegateParams params;
};

struct Offers {
  std::mutex mutex;
  std::vector<Offer> all;
};

// Never destroyed, since other threads may still make sessions while the process exits.
Offers& TheOffers() {
  static auto* const offers = new Offers;
  return *offers;
}

// Copies of a model share their ports.
const Port* IdentityOf(const Model& model) { return model.outputs().data(); }

bool AreSame(const DelegateParams& a, const DelegateParams& b) {
  return std::ranges::equal(a.entries(), b.entries(), [](const auto& x, const auto& y) {
    return x.name == y.name && x.value == y.value && x.given == y.given;
  });
}

}  // namespace

std::shared_ptr<const PlannedModel> FindSharedPlan(const Model& model,
                                                   const DelegateParams& params) {
  const platform::ForkGuard guard;
  const std::scoped_lock lock(TheOffers().mutex);
  for (const Offer& offer : TheOffers().all) {
    if (offer.identity != IdentityOf(model) || !AreSame(offer.params, params)) continue;
    if (auto planned = offer.planned.lock()) return planned;
  }
  return nullptr;
}

void OfferSharedPlan(const std::shared_ptr<const PlannedModel>& planned,
                     const DelegateParams& params) {
  if (planned->model.outputs().empty()) return;
  const platform::ForkGuard guard;
  const std::scoped_lock lock(TheOffers().mutex);
  std::erase_if(TheOffers().all, [](const Offer& offer) { return offer.planned.expired(); });
  TheOffers().all.push_back({planned, IdentityOf(planned->model), params});
}

}  // namespace oarlock
