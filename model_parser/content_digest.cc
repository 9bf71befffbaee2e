#include "model_parser/content_digest.h"

#include <algorithm>
#include <vector>

#include "model_parser/base/checks.h"
#include "model_parser/base/lazy_file.h"
#include "model_parser/model_parts.h"

namespace oarlock {
namespace {

using parser::AppendNumber;

// Stays in L2 between reading and hashing.
constexpr size_t kChunkSize = 128 << 10;

void AppendDigests(std::vector<std::byte>& summary, const parser::Bytes& bytes) {
  AppendNumber<uint64_t>(summary, bytes.view.size());
  std::vector<std::byte> buffer;
  for (size_t offset = 0; offset < bytes.view.size(); offset += kChunkSize) {
    parser::ByteSpan chunk =
        bytes.view.subspan(offset, std::min(kChunkSize, bytes.view.size() - offset));
    if (const parser::LazyFile* file = bytes.lazy_file) {
      buffer.resize(chunk.size());
      parser::About(file->path(), [&] { file->Copy(chunk, buffer.data()); });
      chunk = buffer;
    }
    AppendNumber(summary, DigestOf(chunk));
  }
}

std::vector<std::byte> ProgramSummary(const ModelFile& model) {
  std::vector<std::byte> summary;
  AppendNumber(summary, model.format());
  AppendNumber(summary, DigestOf(parser::ProgramBytesOf(model)));
  return summary;
}

}  // namespace

Digest ContentDigest(const ModelFile& model) {
  std::vector<std::byte> summary = ProgramSummary(model);
  for (const parser::Bytes& file : parser::FilesOf(model)) AppendDigests(summary, file);
  return DigestOf(summary);
}

std::optional<Digest> StampDigest(const ModelFile& model) {
  const std::span<const parser::Bytes> files = parser::FilesOf(model);
  if (std::ranges::none_of(files, &parser::Bytes::lazy_file)) return std::nullopt;
  std::vector<std::byte> summary = ProgramSummary(model);
  for (const parser::Bytes& file : files) {
    AppendNumber(summary, file.lazy_file != nullptr);
    if (file.lazy_file == nullptr) {
      AppendDigests(summary, file);
      continue;
    }
    const std::optional<Digest> stamp = StampDigest(file);
    if (!stamp) return std::nullopt;
    AppendNumber(summary, *stamp);
  }
  return DigestOf(summary);
}

std::optional<Digest> StampDigest(const parser::Bytes& file) {
  if (file.lazy_file == nullptr) return std::nullopt;
  const platform::FileStamp& stamp = file.lazy_file->first_stamp();
  // Two versions of a system image may give a file the same number, size and made-up time.
  if (stamp.HasWholeSeconds()) return std::nullopt;
  std::vector<std::byte> summary;
  const auto [device, inode, size, modified_ns] = stamp.content;
  for (const uint64_t number : {device, inode, uint64_t{size}}) AppendNumber(summary, number);
  for (const int64_t time : {modified_ns, stamp.changed_ns}) AppendNumber(summary, time);
  return DigestOf(summary);
}

}  // namespace oarlock
