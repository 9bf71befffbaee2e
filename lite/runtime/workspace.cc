#include "lite/runtime/workspace.h"

#include <algorithm>

#include "lite/core/poison.h"
#include "model_parser/base/fail.h"
#include "model_parser/platform/memory.h"

namespace oarlock::runtime {
namespace {

int64_t Capacity(const Buffer& buffer) { return static_cast<int64_t>(buffer.capacity()); }

void Populate(const Buffer& buffer, int64_t first, int64_t size) {
  constexpr auto kHugePage = static_cast<int64_t>(platform::kHugePageSize);
  const int64_t end = first + size;
  const int64_t border = std::clamp(Capacity(buffer) / kHugePage * kHugePage, first, end);
  if (first < border) platform::PopulateHugePages({buffer.data() + first, buffer.data() + border});
  platform::PopulatePages({buffer.data() + border, buffer.data() + end});
}

}  // namespace

void Workspace::RequireRoom(int64_t size, int64_t in_use) const {
  if (size > limits.max_arena_bytes - in_use) {
    Fail(ErrorCode::kLimit, "the run needs {} more bytes than the {} in use; max_arena_bytes is {}",
         size, in_use, limits.max_arena_bytes);
  }
}

void Workspace::Grow(Buffer& buffer, int64_t size) {
  if (size < 0) Fail(ErrorCode::kInvalidInput, "a size is negative");
  if (buffer.data() != nullptr && size <= Capacity(buffer)) return;
  const int64_t others = total_bytes_ - Capacity(buffer);
  RequireRoom(size, others);
  total_bytes_ = others;
  buffer.Reserve(size);
  total_bytes_ += size;
  if (loop_iterations == 0) Populate(buffer, 0, size);
}

// What a loop has outgrown will as a rule grow again in the next turn. It gets half as much again,
// unless that would take much of what the limit leaves. Spare pages are never touched.
void Workspace::GrowAhead(Buffer& buffer, int64_t size) {
  if (loop_iterations > 0 && buffer.data() != nullptr && size > Capacity(buffer) &&
      size <= (limits.max_arena_bytes - total_bytes_) / 4) {
    Release(buffer);
    size += size / 2;
  }
  Grow(buffer, size);
}

void Workspace::Release(Buffer& buffer) {
  // The allocator may keep the block for later.
  platform::DropPages({buffer.data(), buffer.capacity()});
  total_bytes_ -= Capacity(buffer);
  buffer = Buffer();
}

void Workspace::Fit(Buffer& buffer, int64_t size) {
  if (size == Capacity(buffer)) return;
  Buffer fitted;
  try {
    fitted.Reserve(size);
  } catch (const std::bad_alloc&) {
    return;
  }
  std::copy_n(buffer.data(), size, fitted.data());
  Release(buffer);
  buffer = std::move(fitted);
  total_bytes_ += size;
}

void Workspace::ReleaseIdle() {
  for (Buffer& buffer : scratch_) Release(buffer);
  scratch_.clear();
  shared_states.clear();
  Release(thread_scratch_);
  buffers_.ReleaseIdle([&](Buffer& buffer) { Release(buffer); });
  scratch_used_ = 0;
  largest_request = 0;
}

Tensor Workspace::NewTensor() {
  return {.lod = std::pmr::vector<int64_t>(this), .members = TensorArray(this)};
}

ConstantPtr Workspace::NewMember(DataType dtype, const Shape& shape, const void* elements) {
  // With its overhead, or a loop could make empty members without bound.
  const int64_t size = CheckedAdd(ByteSize(dtype, shape), sizeof(Constant) + Buffer::kSlack);
  RequireRoom(size, total_bytes_);
  const ConstantPtr copy = Constant::Copy(dtype, shape, elements);
  total_bytes_ += size;
  // The deleter owns the copy, and is called even if this constructor fails.
  return {copy.get(), [this, size, copy](const Constant* /*member*/) { total_bytes_ -= size; }};
}

void* Workspace::do_allocate(size_t size, size_t alignment) {
  RequireRoom(static_cast<int64_t>(size), total_bytes_);
  void* bytes = std::pmr::new_delete_resource()->allocate(size, alignment);
  total_bytes_ += static_cast<int64_t>(size);
  return bytes;
}

void Workspace::do_deallocate(void* bytes, size_t size, size_t alignment) {
  std::pmr::new_delete_resource()->deallocate(bytes, size, alignment);
  total_bytes_ -= static_cast<int64_t>(size);
}

void* Workspace::Scratch(int64_t size) {
  largest_request = std::max(largest_request, size);
  if (scratch_used_ == scratch_.size()) scratch_.emplace_back();
  GrowAhead(scratch_[scratch_used_], size);
  SetPoisoned(scratch_[scratch_used_], false);
  return scratch_[scratch_used_++].data();
}

PerThread<std::byte> Workspace::ThreadScratch(int64_t size) {
  constexpr int64_t kLine = Buffer::kAlignment;
  const int64_t with_slack = CheckedAdd(size, Buffer::kSlack);
  const int64_t total = CheckedMul(CheckedAdd(with_slack, kLine) / kLine * kLine, pool.size());
  largest_request = std::max(largest_request, total);
  GrowAhead(thread_scratch_, total);
  const PerThread<std::byte> parts{thread_scratch_.data(),
                                   Capacity(thread_scratch_) / pool.size() / kLine * kLine};
  SetPoisoned(thread_scratch_, true);
  for (int thread = 0; kCanPoison && thread < pool.size(); ++thread) {
    SetPoisoned(parts[thread], with_slack, false);
  }
  return parts;
}

std::shared_ptr<void> Workspace::AllocateWeights(int64_t size) {
  if (slab_ == nullptr || size > Capacity(*slab_) - slab_used_) {
    // The first slab spares a small model a huge page. What a slab leaves unused is never resident,
    // apart from the rest of its last huge page, so the later ones are few.
    const int64_t least = slab_ == nullptr
                              ? 768 << 10
                              : std::clamp<int64_t>(4 * Capacity(*slab_), 32 << 20, 256 << 20);
    slab_ = std::make_shared<Buffer>(std::max(size, least));
    slab_used_ = 0;
  }
  Populate(*slab_, slab_used_, size);
  std::byte* bytes = slab_->data() + slab_used_;
  slab_used_ += size + (-size & (Buffer::kAlignment - 1));
  return {slab_, bytes};
}

void Workspace::Seed(int64_t seed) {
  seed_ = seed != 0 ? std::optional<uint64_t>(seed) : std::nullopt;
}

std::optional<uint64_t> Workspace::NextSeed() {
  // An odd step visits every number, and a large one keeps the sequences of nearby seeds apart.
  if (seed_) *seed_ += 0x9E3779B97F4A7C15;
  return seed_;
}

Lease Workspace::Borrow(int64_t size) {
  largest_request = std::max(largest_request, size);
  Lease lease = buffers_.Take(size);
  GrowAhead(lease.buffer(), size);
  SetPoisoned(lease.buffer(), false);
  return lease;
}

}  // namespace oarlock::runtime
