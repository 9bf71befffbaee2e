#include "tests/support/archives.h"

#include <archive.h>
#include <archive_entry.h>

#include "model_parser/platform/utf8_locale.h"

namespace oarlock::testing {

std::string Archive(Packing packing,
                    const std::vector<std::pair<std::string, std::string>>& files) {
  const platform::Utf8Locale names_in_utf8;
  archive* writer = archive_write_new();
  if (packing == Packing::kZip || packing == Packing::kStoredZip) {
    archive_write_set_format_zip(writer);
  } else {
    archive_write_set_format_pax_restricted(writer);
  }
  if (packing == Packing::kStoredZip) archive_write_zip_set_compression_store(writer);
  if (packing == Packing::kTarGz) archive_write_add_filter_gzip(writer);
  archive_write_set_bytes_in_last_block(writer, 1);
  std::string bytes;
  const auto append = [](archive*, void* target, const void* block, size_t size) {
    static_cast<std::string*>(target)->append(static_cast<const char*>(block), size);
    return static_cast<la_ssize_t>(size);
  };
  archive_write_open(writer, &bytes, nullptr, append, nullptr);
  for (const auto& [name, content] : files) {
    const bool is_link = content.starts_with('=');
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, is_link ? 0 : std::ssize(content));
    if (is_link) archive_entry_set_hardlink(entry, content.c_str() + 1);
    archive_write_header(writer, entry);
    if (!is_link) archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes;
}

}  // namespace oarlock::testing
