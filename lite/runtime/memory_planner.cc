#include "lite/runtime/memory_planner.h"

#include <algorithm>

#include "lite/core/buffer.h"
#include "model_parser/base/fail.h"

namespace oarlock::runtime {
namespace {

// Further gaps stay unused, which costs memory but keeps the time linear.
constexpr size_t kMostGaps = 256;

int64_t Padded(int64_t size) {
  constexpr auto kAlignment = static_cast<int64_t>(Buffer::kAlignment);
  return CheckedAdd(size, kAlignment - 1) / kAlignment * kAlignment;
}

}  // namespace

int64_t MemoryPlanner::Place(std::span<Block> blocks) {
  top_ = 0;
  gaps_.clear();
  live_.clear();
  const auto dies_later = [](const Block* a, const Block* b) { return a->last > b->last; };
  for (Block& block : blocks) {
    while (!live_.empty() && live_.front()->last < block.first) {
      Release({live_.front()->offset, live_.front()->offset + Padded(live_.front()->size)});
      std::pop_heap(live_.begin(), live_.end(), dies_later);
      live_.pop_back();
    }
    block.offset = 0;
    if (block.size == 0) continue;
    block.offset = Take(Padded(block.size));
    live_.push_back(&block);
    std::push_heap(live_.begin(), live_.end(), dies_later);
  }
  return top_;
}

int64_t MemoryPlanner::Take(int64_t size) {
  auto best = gaps_.end();
  for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
    const int64_t room = gap->end - gap->begin;
    if (room >= size && (best == gaps_.end() || room < best->end - best->begin)) best = gap;
    if (room == size) break;
  }
  if (best != gaps_.end()) {
    const int64_t offset = best->begin;
    best->begin += size;
    if (best->begin == best->end) gaps_.erase(best);
    return offset;
  }
  int64_t offset = top_;
  if (!gaps_.empty() && gaps_.back().end == top_) {
    offset = gaps_.back().begin;
    gaps_.pop_back();
  }
  top_ = CheckedAdd(offset, size);
  return offset;
}

void MemoryPlanner::Release(Gap gap) {
  auto next = std::partition_point(gaps_.begin(), gaps_.end(),
                                   [&](Gap other) { return other.begin < gap.begin; });
  if (next != gaps_.end() && next->begin == gap.end) {
    gap.end = next->end;
    next = gaps_.erase(next);
  }
  if (next != gaps_.begin() && std::prev(next)->end == gap.begin) {
    std::prev(next)->end = gap.end;
  } else if (gaps_.size() < kMostGaps) {
    gaps_.insert(next, gap);
  }
}

}  // namespace oarlock::runtime
