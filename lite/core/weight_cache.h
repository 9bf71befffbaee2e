// Keeps the weights that one plan's kernels pack, as one entry of a DiskCache.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "lite/core/disk_cache.h"

namespace oarlock {

// Planning is repeatable, so a block of weights is known by the order in which the plan asked for
// its slot. Once planning is over, any thread may call it.
class WeightCache : public std::enable_shared_from_this<WeightCache> {
 public:
  // The place of one block. Without a cache it holds nothing.
  class Slot {
   public:
    // The verified block that an earlier process has left, or null.
    std::shared_ptr<const void> Find(size_t size) const;
    // Offers the block that had to be made, for Flush().
    void Fill(std::shared_ptr<const void> block, size_t size) const;

   private:
    friend class WeightCache;
    std::shared_ptr<WeightCache> cache_;
    uint64_t id_ = 0;
  };

  // While it lives, what this thread plans belongs to `cache`, which may be null.
  class Scope {
   public:
    explicit Scope(WeightCache* cache);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    WeightCache* outer_;
  };

  // `key` tells the model and the options.
  WeightCache(std::shared_ptr<const DiskCache> disk, std::string key);

  // These three are for planning, and concern the Scope's cache if there is one.
  static bool IsInScope();
  // Adds to the key whatever else decides which slots there are and how blocks are laid out.
  static void DependOn(std::string_view fact);
  static Slot NewSlot();

  // Writes the entry, if blocks were made that it lacks. Otherwise it costs nothing.
  void Flush();

 private:
  struct Block {
    DiskCache::Part part;
    std::shared_ptr<const void> owner;
    bool is_new;
  };

  void Write();

  std::shared_ptr<const DiskCache> disk_;
  std::string key_;
  uint64_t slot_count_ = 0;
  std::atomic<bool> has_new_blocks_{false};
  std::mutex mutex_;
  std::optional<std::shared_ptr<const DiskCache::Entry>> entry_;  // Looked for at first use.
  std::vector<Block> blocks_;  // In the order of first use, in which runs read them.
};

}  // namespace oarlock
