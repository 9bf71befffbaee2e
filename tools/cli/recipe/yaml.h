// Reading settings from YAML. Only yaml.cc sees yaml-cpp.
#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model_parser/base/fail.h"

namespace oarlock::cli {

// A value in a document. Asking for it as what it is not is an Error that names its line.
class Setting {
 public:
  using Member = std::pair<std::string, const Setting*>;

  // Whether it is there, and not null.
  explicit operator bool() const { return kind_ != Kind::kNull; }
  bool IsList() const { return kind_ == Kind::kList; }
  bool IsMap() const { return kind_ == Kind::kMap; }

  // A null counts as an empty list or map, and a member that is absent as null.
  std::span<const Setting* const> Items() const;
  std::span<const Member> Members() const;
  const Setting& operator[](std::string_view key) const;
  const Setting& Required(std::string_view key) const;
  // Refuses any other key as unsupported.
  void AllowOnly(std::initializer_list<std::string_view> keys) const;

  const std::string& Text() const;
  std::vector<std::string> Texts() const;
  bool Bool() const;
  // Also a quotient such as "1./255.", which Paddle's tools evaluate.
  double Real() const;
  // One number counts as a list.
  std::vector<double> Reals() const;
  int64_t Int(int64_t least = 1) const;

  // These give `otherwise` for a null.
  std::string TextOr(std::string_view otherwise) const;
  bool BoolOr(bool otherwise) const { return *this ? Bool() : otherwise; }
  double RealOr(double otherwise) const { return *this ? Real() : otherwise; }
  int64_t IntOr(int64_t otherwise, int64_t least = 1) const {
    return *this ? Int(least) : otherwise;
  }

  [[noreturn]] void Refuse(std::string_view why, ErrorCode code = ErrorCode::kInvalidInput) const;
  // Refuses a value that is valid, but that Oarlock cannot obey.
  [[noreturn]] void RefuseValue() const;

 private:
  friend class YamlBuilder;
  enum class Kind { kNull, kText, kList, kMap };

  Kind kind_ = Kind::kNull;
  int line_ = 0;
  std::string key_;  // Its own, or its list's.
  std::string text_;
  std::vector<const Setting*> items_;
  std::vector<Member> members_;
};

class YamlDocument {
 public:
  explicit YamlDocument(std::string_view text);
  const Setting& root() const { return settings_.front(); }

 private:
  // An alias shares its anchor's setting, so a document never grows beyond its text.
  std::deque<Setting> settings_;
};

}  // namespace oarlock::cli
