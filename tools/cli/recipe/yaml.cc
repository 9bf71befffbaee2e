#include "tools/cli/recipe/yaml.h"

#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <sstream>

#include "model_parser/base/text.h"
#include "model_parser/file_tree.h"
#include "tools/cli/commands/flag_values.h"

namespace oarlock::cli {
namespace {

constexpr size_t kLongestQuoted = 40;

// yaml-cpp gives the escapes \_ and \N, which dictionaries hold, as one byte of Latin-1.
std::string MendEscapes(const std::string& text) {
  std::string mended;
  int expected = 0;  // Bytes that the last character still lacks.
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    if (expected == 0 && (byte == 0xa0 || byte == 0x85)) mended += '\xc2';
    expected = byte >= 0xf0 ? 3 : byte >= 0xe0 ? 2 : byte >= 0xc0 ? 1 : std::max(expected - 1, 0);
    mended += c;
  }
  return mended;
}

}  // namespace

class YamlBuilder : public YAML::EventHandler {
 public:
  explicit YamlBuilder(std::deque<Setting>& settings) : settings_(settings) {}

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Complete(Make(Kind::kNull, mark), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) Make(Kind::kNull, mark).Refuse("holds itself");
    Complete(*found->second, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                const std::string& text) override {
    Setting& setting = Make(Kind::kText, mark);
    setting.text_ = MendEscapes(text);
    Complete(setting, anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    Begin(Make(Kind::kList, mark), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    Begin(Make(Kind::kMap, mark), anchor);
  }
  void OnSequenceEnd() override { End(); }
  void OnMapEnd() override { End(); }

 private:
  using Kind = Setting::Kind;
  struct Open {
    Setting* setting;
    YAML::anchor_t anchor;
    const Setting* key = nullptr;  // That waits for its value.
    std::set<std::string_view> keys;
  };

  Setting& Make(Kind kind, const YAML::Mark& mark) {
    Setting& setting = settings_.emplace_back();
    setting.kind_ = kind;
    setting.line_ = mark.line + 1;
    if (open_.empty()) {
      setting.key_ = "the file";
    } else if (const Setting* key = open_.back().key) {
      setting.key_ = Shorten(key->text_, kLongestQuoted);
      setting.line_ = key->line_;
    } else {
      setting.key_ = open_.back().setting->key_;
    }
    return setting;
  }

  // yaml-cpp recurses for each level.
  void Begin(Setting& setting, YAML::anchor_t anchor) {
    constexpr size_t kDeepest = 64;
    if (open_.size() == kDeepest) setting.Refuse("is nested too deeply", ErrorCode::kLimit);
    open_.push_back({&setting, anchor});
  }

  void End() {
    const Open ended = std::move(open_.back());
    open_.pop_back();
    Complete(*ended.setting, ended.anchor);
  }

  void Complete(const Setting& setting, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = &setting;
    if (open_.empty()) return;
    Open& parent = open_.back();
    if (parent.setting->IsList()) {
      parent.setting->items_.push_back(&setting);
    } else if (parent.key != nullptr) {
      parent.setting->members_.emplace_back(std::exchange(parent.key, nullptr)->text_, &setting);
    } else if (parent.keys.insert(setting.text_).second) {
      parent.key = &setting;
    } else {
      setting.Refuse(fmt::format("has {} twice", Shorten(setting.text_, kLongestQuoted)));
    }
  }

  std::deque<Setting>& settings_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, const Setting*> anchors_;
};

YamlDocument::YamlDocument(std::string_view text) {
  try {
    std::istringstream stream{std::string(text)};
    YAML::Parser parser(stream);
    YamlBuilder builder(settings_);
    parser.HandleNextDocument(builder);
    if (settings_.empty() || !root()) Fail(ErrorCode::kInvalidInput, "the file is empty");
    const size_t count = settings_.size();
    if (parser.HandleNextDocument(builder) && settings_[count]) {
      settings_[count].Refuse("goes on after its document has ended");
    }
  } catch (const YAML::Exception& error) {
    Fail(ErrorCode::kInvalidInput, "line {}: this is not valid YAML ({})", error.mark.line + 1,
         error.msg);
  }
}

std::span<const Setting* const> Setting::Items() const {
  if (*this && !IsList()) Refuse("must be a list");
  return items_;
}

std::span<const Setting::Member> Setting::Members() const {
  if (*this && !IsMap()) Refuse("must hold names with values, as in \"name: value\"");
  return members_;
}

const Setting& Setting::operator[](std::string_view key) const {
  static const Setting absent;
  const auto members = Members();
  const auto found = std::ranges::find(members, key, &Member::first);
  return found != members.end() ? *found->second : absent;
}

const Setting& Setting::Required(std::string_view key) const {
  if (!(*this)[key]) Refuse(fmt::format("lacks {}", key));
  return (*this)[key];
}

void Setting::AllowOnly(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : Members()) {
    if (std::ranges::find(keys, key) != keys.end()) continue;
    Fail(ErrorCode::kUnsupported, "line {}: Oarlock does not know the setting \"{}\" here",
         value->line_, Shorten(key, kLongestQuoted));
  }
}

const std::string& Setting::Text() const {
  if (kind_ == Kind::kNull) Refuse("has no value here; put text such as ~ or null in quotes");
  if (kind_ != Kind::kText) Refuse("must be a single value here");
  return text_;
}

std::string Setting::TextOr(std::string_view otherwise) const {
  return *this ? Text() : std::string(otherwise);
}

std::vector<std::string> Setting::Texts() const {
  // Aliases could otherwise repeat a long text without bound.
  constexpr size_t kLongestLabel = 1024;
  std::vector<std::string> texts;
  for (const Setting* item : Items()) {
    if (item->Text().size() > kLongestLabel)
      item->Refuse("has too long an item", ErrorCode::kLimit);
    texts.push_back(item->Text());
  }
  return texts;
}

bool Setting::Bool() const {
  const std::string word = parser::Lower(Text());
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  Refuse(fmt::format("must be true or false, not \"{}\"", Shorten(text_, kLongestQuoted)));
}

double Setting::Real() const {
  const std::vector<std::string> parts = Split(Text(), '/');
  const auto number = [](const std::string& part) {
    return ParseReal(part.substr(0, part.find_last_not_of(' ') + 1));
  };
  double value = NAN;
  try {
    if (parts.size() <= 2) value = number(parts[0]) / (parts.size() == 2 ? number(parts[1]) : 1);
  } catch (const Error&) {
    value = NAN;
  }
  if (std::isfinite(value)) return value;
  Refuse(fmt::format("must be a number, not \"{}\"", Shorten(text_, kLongestQuoted)));
}

std::vector<double> Setting::Reals() const {
  if (!IsList()) return {Real()};
  if (items_.empty()) Refuse("is an empty list");
  std::vector<double> numbers;
  for (const Setting* item : items_) numbers.push_back(item->Real());
  return numbers;
}

int64_t Setting::Int(int64_t least) const {
  // Far more than any side of a picture, and small enough that no product of two overflows.
  constexpr double kMost = 1e6;
  const double value = Real();
  if (value != std::floor(value) || value < static_cast<double>(least) || value > kMost) {
    Refuse(fmt::format("must be a whole number from {} to {}, not {}", least, kMost, value));
  }
  return static_cast<int64_t>(value);
}

void Setting::Refuse(std::string_view why, ErrorCode code) const {
  Fail(code, "line {}: {} {}", line_, key_, why);
}

void Setting::RefuseValue() const {
  Refuse(fmt::format("is \"{}\", which Oarlock does not support", Shorten(text_, kLongestQuoted)),
         ErrorCode::kUnsupported);
}

}  // namespace oarlock::cli
