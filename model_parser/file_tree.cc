#include "model_parser/file_tree.h"

#include <algorithm>

#include "model_parser/base/checks.h"
#include "model_parser/base/text.h"
#include "model_parser/platform/file.h"

namespace oarlock::parser {
namespace {

namespace fs = std::filesystem;

// Also as downloaders number their copies: "det.tar.1", "det.tar (1).gz".
bool IsNamedAsArchive(const platform::Path& path) {
  const std::string name = Lower(path.filename());
  return std::ranges::any_of(std::initializer_list{".tar", ".tgz", ".zip"}, [&](const char* mark) {
    return name.find(mark) != std::string::npos;
  });
}

std::string AsFolder(const std::string& name) { return name.empty() ? name : name + "/"; }

}  // namespace

std::string Lower(std::string name) {
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return name;
}

FileTree::FileTree(const Path& path, const Limits& limits) {
  Path existing = path;
  std::error_code error;
  while (existing.has_relative_path() && !fs::exists(existing, error)) {
    existing = existing.parent_path();
  }
  if (!IsNamedAsArchive(existing) || !IsFile(existing)) return;
  if (!LooksLikeArchive(LoadFileStart(existing).view)) return;
  members_ = Unpack(LoadFile(existing, /*copy=*/false, limits.max_file_bytes), limits);
  archive_ = existing;
}

std::optional<std::string> FileTree::MemberName(const Path& path) const {
  if (archive_.empty()) return std::nullopt;
  const auto [unmatched, rest] =
      std::mismatch(archive_.begin(), archive_.end(), path.begin(), path.end());
  if (unmatched != archive_.end()) return std::nullopt;
  std::vector<std::string> parts;
  for (auto part = rest; part != path.end(); ++part) parts.push_back(Path(*part));
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  return Join(parts, "/");
}

bool FileTree::IsFile(const Path& path) const {
  if (const auto name = MemberName(path)) return members_.contains(*name);
  std::error_code error;
  return fs::is_regular_file(path, error);
}

bool FileTree::IsFolder(const Path& path) const {
  if (const auto name = MemberName(path)) {
    const auto first = members_.lower_bound(AsFolder(*name));
    return name->empty() || (first != members_.end() && first->first.starts_with(AsFolder(*name)));
  }
  std::error_code error;
  return fs::is_directory(path, error);
}

bool FileTree::IsAbsent(const Path& path) const {
  if (IsInArchive(path)) return !IsFile(path) && !IsFolder(path);
  std::error_code error;
  return !fs::exists(path, error) && !error;
}

std::vector<platform::Path> FileTree::List(const Path& folder) const {
  std::vector<std::string> names;
  if (const auto name = MemberName(folder)) {
    const std::string prefix = AsFolder(*name);
    for (auto member = members_.lower_bound(prefix);
         member != members_.end() && member->first.starts_with(prefix); ++member) {
      const std::string_view rest = std::string_view(member->first).substr(prefix.size());
      names.emplace_back(rest.substr(0, rest.find('/')));
    }
  } else {
    names = platform::ListFolder(folder.empty() ? "." : folder);
    std::erase_if(names, IsHiddenName);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  std::vector<Path> entries;
  entries.reserve(names.size());
  for (const std::string& name : names) entries.push_back(folder / name);
  return entries;
}

Bytes FileTree::Load(const Path& path, bool copy, int64_t max_bytes) const {
  const auto name = MemberName(path);
  if (!name) return LoadFile(path, copy, max_bytes);
  const auto member = members_.find(*name);
  if (member == members_.end()) Fail(ErrorCode::kIo, "the archive holds no such file");
  CheckLimit(member->second.view.size(), max_bytes, "the file's size", "max_file_bytes");
  return member->second;
}

Bytes FileTree::LoadStart(const Path& path) const {
  return IsInArchive(path) ? Load(path, false, INT64_MAX) : LoadFileStart(path);
}

void FileTree::KeepOnlySettings() {
  std::erase_if(members_, [](const Members::value_type& member) {
    return !member.first.ends_with(".yml") && !member.first.ends_with(".yaml");
  });
}

}  // namespace oarlock::parser
