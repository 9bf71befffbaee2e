#include "lite/runtime/workspace.h"

#include <algorithm>

#include "lite/runtime/poison.h"
#include "model_parser/fail.h"

namespace oarlock::runtime {
namespace {

int64_t Capacity(const Buffer& buffer) { return static_cast<int64_t>(buffer.capacity()); }

auto FirstWithRoom(std::vector<Buffer>& buffers, int64_t size) {
  return std::partition_point(buffers.begin(), buffers.end(),
                              [&](const Buffer& buffer) { return Capacity(buffer) < size; });
}

}  // namespace

void Workspace::Grow(Buffer& buffer, int64_t size) {
  if (size < 0) Fail(ErrorCode::kInvalidInput, "a size is negative");
  if (buffer.data() != nullptr && size <= Capacity(buffer)) return;
  const int64_t others = total_bytes_ - Capacity(buffer);
  if (size > limits.max_arena_bytes - others) {
    Fail(ErrorCode::kLimit, "the run needs {} more bytes than the {} in use; max_arena_bytes is {}",
         size, others, limits.max_arena_bytes);
  }
  total_bytes_ = others;
  buffer.Reserve(size);
  total_bytes_ += size;
}

void* Workspace::Scratch(int64_t size) {
  if (scratch_used_ == scratch_.size()) scratch_.emplace_back();
  Grow(scratch_[scratch_used_], size);
  SetPoisoned(scratch_[scratch_used_], false);
  return scratch_[scratch_used_++].data();
}

std::shared_ptr<void> Workspace::Lasting(int64_t size) {
  if (slab_ == nullptr || size > Capacity(*slab_) - slab_used_) {
    // The first slab spares a tiny model a huge page. What a slab leaves unused is never resident.
    const int64_t least = slab_ == nullptr ? 256 << 10 : 16 << 20;
    slab_ = std::make_shared<Buffer>(std::max(size, least));
    slab_used_ = 0;
  }
  std::byte* bytes = slab_->data() + slab_used_;
  slab_used_ += size + (-size & (Buffer::kAlignment - 1));
  return {slab_, bytes};
}

void Workspace::Borrow(Buffer& buffer, int64_t size) {
  if (buffer.data() == nullptr && !idle_.empty()) {
    const auto best = std::min(FirstWithRoom(idle_, size), idle_.end() - 1);
    buffer = std::move(*best);
    idle_.erase(best);
  }
  Grow(buffer, size);
}

void Workspace::GiveBack(Buffer& buffer) {
  if (buffer.data() == nullptr) return;
  const auto place = FirstWithRoom(idle_, Capacity(buffer));
  idle_.insert(place, std::move(buffer));
}

}  // namespace oarlock::runtime
