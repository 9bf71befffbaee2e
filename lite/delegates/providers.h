// From parameters to ranked delegates. Commands and sessions know no delegate but through this.
#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/disk_cache.h"
#include "lite/runtime/plan.h"
#include "oarlock/delegate_params.h"
#include "oarlock/limits.h"

namespace oarlock::delegates {

inline constexpr int kLastRank = std::numeric_limits<int>::max();

struct RankedDelegate {
  std::shared_ptr<const runtime::Delegate> delegate;  // Null if it is not enabled.
  int rank = 0;                                       // The lowest is applied first.
};

struct Provider {
  std::string name;
  std::vector<DelegateFlag> flags;
  // Gets a value of the right type for every flag.
  std::function<RankedDelegate(const DelegateParams&)> create;
};

// The position of an enabling flag. One that is on only by default comes after all that were given.
int RankOf(const DelegateParams& params, std::string_view flag);

// The folder that cache_dir names; null if it names none. `params` need not be complete.
std::shared_ptr<const DiskCache> CacheOf(const DelegateParams& params);

class ProviderList {
 public:
  // Has the flags for partitioning and for the cache, and no provider.
  ProviderList();
  // A copy of the process's list: the built-in providers, and then those that were registered.
  static ProviderList Registered();
  static void Register(Provider provider);

  // A provider or flag whose name is taken is an Error.
  void Add(Provider provider);

  // For a command to offer. It passes those that the user gave to DelegateParams::Set(), in the
  // order of the command line.
  const std::vector<DelegateFlag>& flags() const { return flags_; }
  // Takes a flag out of flags(). The parameter keeps its default and can still be set.
  void RemoveFlag(std::string_view name);

  // Creates the enabled delegates in rank order. An unknown name, a wrong type and a value out of
  // range are Errors.
  runtime::PlanOptions MakePlanOptions(const DelegateParams& given, const Limits& limits) const;

 private:
  void AddFlags(const std::vector<DelegateFlag>& flags);
  DelegateParams Complete(const DelegateParams& given) const;

  std::vector<Provider> providers_;
  std::vector<DelegateFlag> flags_;
  DelegateParams defaults_;
};

// The same with the process's list.
runtime::PlanOptions MakePlanOptions(const DelegateParams& given, const Limits& limits);

}  // namespace oarlock::delegates
