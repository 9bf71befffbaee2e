#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "model_parser/platform/file.h"

namespace oarlock::parser {

// A file whose parts are read when they are first needed. Like a mapping, it gives each byte an
// address and takes no memory for what is never read. Unlike one, it gives either the bytes that
// the file had when it was opened or an Error, whatever is done to the file later.
// Any thread may call it. Errors leave the path out.
class LazyFile {
 public:
  explicit LazyFile(const std::string& path);

  const std::string& path() const { return file_.path(); }
  size_t size() const { return first_stamp_.content.size; }
  // As it was when the file was opened.
  const platform::FileStamp& first_stamp() const { return first_stamp_; }
  // Whether a later change is sure to be noticed, and there are descriptors to spare.
  bool CanStayOpen() const;

  // Reserves the addresses of all the bytes. A part of them reads as zeros until it is fetched.
  std::span<const std::byte> Reserve();
  // Fills a part of the reserved bytes, for as long as this object lives.
  void Fetch(std::span<const std::byte> part) const;
  // Copies a part of the reserved bytes without keeping it.
  void Copy(std::span<const std::byte> part, std::byte* destination) const;

  // Needs no reservation.
  void Read(size_t offset, std::span<std::byte> target) const;

 private:
  struct Pages {
    size_t first;
    size_t end;
  };

  Pages PagesOf(std::span<const std::byte> part) const;
  std::span<std::byte> BytesOf(Pages pages) const;
  // These need the lock.
  void RequireUnchanged(bool was_read_whole) const;
  bool FetchedPagesMatch() const;

  platform::InputFile file_;
  platform::FileStamp first_stamp_;
  mutable platform::FileStamp stamp_;
  std::shared_ptr<std::byte> memory_;
  mutable std::mutex mutex_;
  mutable std::vector<bool> is_fetched_;  // For each page.
};

}  // namespace oarlock::parser
