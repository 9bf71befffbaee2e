#include "lite/delegates/providers.h"

#include <algorithm>
#include <array>
#include <limits>
#include <mutex>

#include "lite/core/log.h"
#include "lite/delegates/builtin_providers.h"
#include "lite/runtime/delegate.h"
#include "model_parser/platform/fork.h"

namespace oarlock::delegates {
namespace {

using Entry = DelegateParams::Entry;

constexpr int kMaxInt = std::numeric_limits<int>::max();
// By the index of a DelegateParams::Value.
constexpr std::array<std::string_view, 3> kTypeNames = {"true or false", "an integer", "a string"};

struct Registry {
  Registry() {
    for (Provider& provider : BuiltinProviders()) list.Add(std::move(provider));
  }
  std::mutex mutex;
  ProviderList list;
};

Registry& TheRegistry() {
  static Registry registry;
  return registry;
}

std::vector<DelegateFlag> PartitionFlags() {
  const runtime::PartitionOptions defaults;
  return {{"max_delegated_partitions", defaults.max_delegated_partitions,
           "Partitions that each delegate may take, the largest first; 0 for no bound"},
          {"min_nodes_per_partition", defaults.min_nodes_per_partition,
           "Leave smaller partitions to the next delegate"},
          {"first_delegate_node_index", defaults.first_delegate_node_index,
           "The first node to delegate, as --print_plan numbers them"},
          {"last_delegate_node_index", defaults.last_delegate_node_index,
           "The last node to delegate; -1 for no bound"},
          {"require_full_delegation", defaults.require_full_delegation,
           "Fail if a node is left to its reference kernel"}};
}

std::vector<DelegateFlag> CacheFlags() {
  return {{"cache_dir", "", "Keep prepared weights in this folder, for the next process"},
          {"cache_max_bytes", int64_t{4} << 30, "The most that the cache may hold"}};
}

runtime::PartitionOptions ReadPartitionOptions(const DelegateParams& params) {
  const auto at_least = [&](std::string_view name, int least) {
    const int64_t value = params.GetInt(name);
    if (value < least) {
      Fail(ErrorCode::kInvalidInput, "{} must be at least {}, not {}", name, least, value);
    }
    return static_cast<int>(std::min<int64_t>(value, kMaxInt));
  };
  return {.max_delegated_partitions = at_least("max_delegated_partitions", 0),
          .min_nodes_per_partition = at_least("min_nodes_per_partition", 0),
          .first_delegate_node_index = at_least("first_delegate_node_index", 0),
          .last_delegate_node_index = at_least("last_delegate_node_index", -1),
          .require_full_delegation = params.GetBool("require_full_delegation")};
}

}  // namespace

int RankOf(const DelegateParams& params, std::string_view flag) {
  return params.Position(flag).value_or(kLastRank);
}

std::shared_ptr<const DiskCache> CacheOf(const DelegateParams& params) {
  DelegateParams all = params;
  for (const DelegateFlag& flag : CacheFlags()) all.SetDefault(flag.name, flag.default_value);
  const std::string& folder = all.GetString("cache_dir");
  const int64_t max_bytes = all.GetInt("cache_max_bytes");
  if (max_bytes < 1) {
    Fail(ErrorCode::kInvalidInput, "cache_max_bytes must be at least 1, not {}", max_bytes);
  }
  if (folder.find('\0') != folder.npos) Fail(ErrorCode::kInvalidInput, "cache_dir holds a NUL");
  return folder.empty() ? nullptr : std::make_shared<DiskCache>(folder, max_bytes);
}

ProviderList::ProviderList() {
  AddFlags(PartitionFlags());
  AddFlags(CacheFlags());
}

ProviderList ProviderList::Registered() {
  const platform::ForkGuard guard;
  const std::scoped_lock lock(TheRegistry().mutex);
  return TheRegistry().list;
}

void ProviderList::Register(Provider provider) {
  const platform::ForkGuard guard;
  const std::scoped_lock lock(TheRegistry().mutex);
  ProviderList longer = TheRegistry().list;  // So that a refused provider leaves nothing behind.
  longer.Add(std::move(provider));
  TheRegistry().list = std::move(longer);
}

void ProviderList::Add(Provider provider) {
  if (std::ranges::find(providers_, provider.name, &Provider::name) != providers_.end()) {
    Fail(ErrorCode::kInvalidInput, "there is already a delegate provider '{}'", provider.name);
  }
  AddFlags(provider.flags);
  providers_.push_back(std::move(provider));
}

void ProviderList::AddFlags(const std::vector<DelegateFlag>& flags) {
  for (const DelegateFlag& flag : flags) {
    const auto known = defaults_.entries();
    if (std::ranges::find(known, flag.name, &Entry::name) != known.end()) {
      Fail(ErrorCode::kInvalidInput, "there is already a delegate parameter '{}'", flag.name);
    }
    defaults_.SetDefault(flag.name, flag.default_value);
    flags_.push_back(flag);
  }
}

void ProviderList::RemoveFlag(std::string_view name) {
  if (std::erase_if(flags_, [&](const DelegateFlag& flag) { return flag.name == name; }) == 0) {
    Fail(ErrorCode::kInvalidInput, "there is no delegate flag '{}'", name);
  }
}

DelegateParams ProviderList::Complete(const DelegateParams& given) const {
  const auto known = defaults_.entries();
  for (const Entry& entry : given.entries()) {
    const auto match = std::ranges::find(known, entry.name, &Entry::name);
    if (match == known.end()) {
      std::string names;
      for (const Entry& other : known) names += (names.empty() ? "" : ", ") + other.name;
      Fail(ErrorCode::kInvalidInput, "there is no delegate parameter '{}'; there are {}",
           entry.name, names);
    }
    if (match->value.index() != entry.value.index()) {
      Fail(ErrorCode::kInvalidInput, "the delegate parameter '{}' must be {}", entry.name,
           kTypeNames[match->value.index()]);
    }
  }
  return DelegateParams(defaults_).Merge(given);
}

runtime::PlanOptions ProviderList::MakePlanOptions(const DelegateParams& given,
                                                   const Limits& limits) const {
  const DelegateParams params = Complete(given);
  runtime::PlanOptions options{.limits = limits, .partitioning = ReadPartitionOptions(params)};
  std::vector<RankedDelegate> enabled;
  for (const Provider& provider : providers_) {
    RankedDelegate made = provider.create(params);
    if (made.delegate == nullptr) continue;
    // After all of its own rank, so that ties keep the providers' order.
    enabled.insert(std::ranges::upper_bound(enabled, made.rank, {}, &RankedDelegate::rank),
                   std::move(made));
  }
  for (RankedDelegate& made : enabled) {
    Log(LogLevel::kInfo, fmt::format("created the delegate {}", made.delegate->name()));
    options.delegates.push_back(std::move(made.delegate));
  }
  return options;
}

runtime::PlanOptions MakePlanOptions(const DelegateParams& given, const Limits& limits) {
  return ProviderList::Registered().MakePlanOptions(given, limits);
}

}  // namespace oarlock::delegates
