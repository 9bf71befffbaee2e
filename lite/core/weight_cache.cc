#include "lite/core/weight_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "lite/core/log.h"
#include "model_parser/platform/fork.h"

namespace oarlock {
namespace {

thread_local WeightCache* current = nullptr;

}  // namespace

std::shared_ptr<const void> WeightCache::Slot::Find(size_t size) const {
  if (cache_ == nullptr) return nullptr;
  const platform::ForkGuard guard;
  const std::scoped_lock lock(cache_->mutex_);
  if (!cache_->entry_) cache_->entry_ = cache_->disk_->FindParts(cache_->key_);
  const std::shared_ptr<const DiskCache::Entry>& entry = *cache_->entry_;
  const std::optional<parser::ByteSpan> bytes = entry != nullptr ? entry->Find(id_) : std::nullopt;
  if (!bytes || bytes->size() != size) return nullptr;
  cache_->blocks_.push_back({{id_, *bytes}, entry, /*is_new=*/false});
  return {entry, bytes->data()};
}

void WeightCache::Slot::Fill(std::shared_ptr<const void> block, size_t size) const {
  if (cache_ == nullptr) return;
  const platform::ForkGuard guard;
  const std::scoped_lock lock(cache_->mutex_);
  const parser::ByteSpan bytes(static_cast<const std::byte*>(block.get()), size);
  cache_->blocks_.push_back({{id_, bytes}, std::move(block), /*is_new=*/true});
  cache_->has_new_blocks_ = true;
}

WeightCache::Scope::Scope(WeightCache* cache) : outer_(std::exchange(current, cache)) {}

WeightCache::Scope::~Scope() { current = outer_; }

WeightCache::WeightCache(std::shared_ptr<const DiskCache> disk, std::string key)
    : disk_(std::move(disk)), key_(std::move(key)) {}

bool WeightCache::IsInScope() { return current != nullptr; }

void WeightCache::DependOn(std::string_view fact) {
  if (current != nullptr) current->key_ += DigestOf(parser::AsBytes(fact)).ToHex();
}

WeightCache::Slot WeightCache::NewSlot() {
  Slot slot;
  if (current == nullptr) return slot;
  slot.cache_ = current->shared_from_this();
  slot.id_ = current->slot_count_++;
  return slot;
}

void WeightCache::Flush() {
  if (!has_new_blocks_.load(std::memory_order_relaxed)) return;
  const platform::ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  if (!has_new_blocks_.exchange(false)) return;
  Write();
  for (Block& block : blocks_) block.is_new = false;
}

void WeightCache::Write() {
  // Another process may have stored these blocks meanwhile, or those for other input shapes.
  const std::shared_ptr<const DiskCache::Entry> latest = disk_->FindParts(key_);
  const auto is_lacking = [&](const Block& block) {
    return block.is_new && (latest == nullptr || !latest->Find(block.part.id));
  };
  if (std::ranges::none_of(blocks_, is_lacking)) return;

  std::vector<DiskCache::Part> parts;
  std::unordered_set<uint64_t> own;
  for (const Block& block : blocks_) {
    parts.push_back(block.part);
    own.insert(block.part.id);
  }
  for (const uint64_t id : latest != nullptr ? latest->ids() : std::vector<uint64_t>()) {
    if (own.contains(id)) continue;
    if (const auto bytes = latest->Find(id)) parts.push_back({id, *bytes});
  }
  if (disk_->StoreParts(key_, parts)) {
    Log(LogLevel::kInfo, fmt::format("{} blocks of packed weights are now cached", parts.size()));
  }
}

}  // namespace oarlock
