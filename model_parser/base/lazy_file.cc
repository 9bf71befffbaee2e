#include "model_parser/base/lazy_file.h"

#include <algorithm>
#include <array>

#include "model_parser/base/fail.h"
#include "model_parser/platform/fork.h"
#include "model_parser/platform/memory.h"

namespace oarlock::parser {
namespace {

constexpr size_t kPageSize = 4096;

}  // namespace

LazyFile::LazyFile(const std::string& path)
    : file_(path), first_stamp_(file_.Stamp()), stamp_(first_stamp_) {}

bool LazyFile::CanStayOpen() const {
  return !stamp_.IsTooRecent() && !platform::InputFile::AreTooManyOpen();
}

std::span<const std::byte> LazyFile::Reserve() {
  memory_ = platform::ReservePages(size());
  is_fetched_.resize((size() + kPageSize - 1) / kPageSize);
  return {memory_.get(), size()};
}

LazyFile::Pages LazyFile::PagesOf(std::span<const std::byte> part) const {
  if (part.empty()) return {0, 0};
  const auto offset = static_cast<size_t>(part.data() - memory_.get());
  return {offset / kPageSize, (offset + part.size() - 1) / kPageSize + 1};
}

std::span<std::byte> LazyFile::BytesOf(Pages pages) const {
  return {memory_.get() + pages.first * kPageSize,
          memory_.get() + std::min(pages.end * kPageSize, size())};
}

void LazyFile::Fetch(std::span<const std::byte> part) const {
  const platform::ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  const Pages pages = PagesOf(part);
  const auto begin = is_fetched_.begin();
  const auto end = begin + pages.end;
  for (auto gap = std::find(begin + pages.first, end, false); gap != end;) {
    const auto gap_end = std::find(gap, end, true);
    const Pages missing{static_cast<size_t>(gap - begin), static_cast<size_t>(gap_end - begin)};
    RequireUnchanged(file_.Read(missing.first * kPageSize, BytesOf(missing)));
    std::fill(gap, gap_end, true);
    gap = std::find(gap_end, end, false);
  }
}

void LazyFile::Copy(std::span<const std::byte> part, std::byte* destination) const {
  const platform::ForkGuard guard;
  std::unique_lock lock(mutex_);
  const Pages pages = PagesOf(part);
  const auto end = is_fetched_.begin() + pages.end;
  const bool is_in_memory = std::find(is_fetched_.begin() + pages.first, end, false) == end;
  lock.unlock();
  if (is_in_memory) {
    std::ranges::copy(part, destination);
  } else {
    Read(part.data() - memory_.get(), {destination, part.size()});
  }
}

void LazyFile::Read(size_t offset, std::span<std::byte> target) const {
  const bool was_read_whole = file_.Read(offset, target);
  const platform::ForkGuard guard;
  const std::scoped_lock lock(mutex_);
  RequireUnchanged(was_read_whole);
}

// A write stamps the file before it changes a byte, so this is called after each read.
void LazyFile::RequireUnchanged(bool was_read_whole) const {
  if (was_read_whole && file_.StillHas(stamp_)) return;
  const platform::FileStamp now = file_.Stamp();
  bool is_unchanged = was_read_whole && now.content == stamp_.content;
  if (is_unchanged && now.changed_ns != stamp_.changed_ns) {
    // Either the file was renamed, say, or it was written and its old time put back. In case it was
    // both, the fetched pages serve as a sample: they hold the start of every weight.
    is_unchanged = now.entry != stamp_.entry && FetchedPagesMatch();
  }
  if (!is_unchanged) {
    Fail(ErrorCode::kIo,
         "the file has changed since it was opened, so load the model again; to update a model "
         "that is in use, rename the new file over the old one");
  }
  stamp_ = now;
}

bool LazyFile::FetchedPagesMatch() const {
  std::array<std::byte, kPageSize> buffer;
  for (size_t page = 0; page < is_fetched_.size(); ++page) {
    if (!is_fetched_[page]) continue;
    const std::span<const std::byte> held = BytesOf({page, page + 1});
    const std::span<std::byte> found(buffer.data(), held.size());
    if (!file_.Read(page * kPageSize, found) || !std::ranges::equal(held, found)) return false;
  }
  return true;
}

}  // namespace oarlock::parser
