#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace oarlock::platform {

#ifdef _WIN32
// A path that converts from and to UTF-8 strings, as std::filesystem::path does elsewhere. Windows'
// own converts only to wide strings, and may read narrow ones in a legacy code page.
class Path : public std::filesystem::path {
 public:
  using Native = std::filesystem::path;

  Path() = default;
  Path(Native native) : Native(std::move(native)) {}
  Path(std::string_view text);
  Path(const std::string& text) : Path(std::string_view(text)) {}
  Path(const char* text) : Path(std::string_view(text)) {}

  std::string string() const;
  operator std::string() const { return string(); }

  Path filename() const { return Native::filename(); }
  Path stem() const { return Native::stem(); }
  Path extension() const { return Native::extension(); }
  Path parent_path() const { return Native::parent_path(); }
  Path lexically_relative(const Path& base) const { return Native::lexically_relative(base); }
  Path& replace_filename(const Path& name) { return Self(Native::replace_filename(name)); }
  Path& replace_extension(const Path& ending) { return Self(Native::replace_extension(ending)); }
  Path& operator+=(const Path& more) { return Self(Native::operator+=(more.native())); }
  friend Path operator/(const Path& a, const Path& b) {
    return static_cast<const Native&>(a) / static_cast<const Native&>(b);
  }

 private:
  static Path& Self(Native& self) { return static_cast<Path&>(self); }
};
#else
using Path = std::filesystem::path;
#endif

}  // namespace oarlock::platform
