#include "model_parser/pir/json.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "model_parser/base/checks.h"

namespace oarlock::parser {
namespace {

using Kind = JsonNode::Kind;

// The method names are those of nlohmann's SAX interface.
class NodeCollector {
 public:
  NodeCollector(std::vector<JsonNode>& nodes, std::string& texts, size_t size, int64_t max_depth)
      : nodes_(nodes), texts_(texts), size_(size), max_depth_(max_depth) {}

  bool null() { return Add(Kind::kNull); }
  bool boolean(bool value) { return Add(Kind::kBool, value); }
  bool number_integer(int64_t value) { return Add(Kind::kInteger, value); }
  bool number_unsigned(uint64_t value) {
    if (std::in_range<int64_t>(value)) return number_integer(static_cast<int64_t>(value));
    return number_float(static_cast<double>(value), {});
  }
  bool number_float(double value, const std::string& /*text*/) {
    Add(Kind::kReal);
    nodes_.back().real = value;
    return true;
  }
  bool string(const std::string& value) {
    Add(Kind::kString);
    nodes_.back().text = Keep(value);
    return true;
  }
  static bool binary(const nlohmann::json::binary_t& /*value*/) { return false; }
  bool key(const std::string& name) {
    key_ = Keep(name);
    return true;
  }
  bool start_object(size_t /*size*/) { return Open(Kind::kObject); }
  bool end_object() { return Close(); }
  bool start_array(size_t /*size*/) { return Open(Kind::kArray); }
  bool end_array() { return Close(); }
  bool parse_error(size_t position, const std::string& /*token*/,
                   const std::exception& /*error*/) const {
    if (position > size_) Invalid("the JSON is truncated");
    Invalid("the JSON is damaged at byte {}", position);
  }

 private:
  bool Add(Kind kind, int64_t integer = 0) {
    nodes_.push_back({kind, 1, key_, {integer}});
    return true;
  }
  JsonNode::Text Keep(const std::string& text) {
    const auto start = static_cast<uint32_t>(texts_.size());
    texts_ += text;
    return {start, static_cast<uint32_t>(text.size())};
  }
  bool Open(Kind kind) {
    CheckLimit(open_.size() + 1, max_depth_, "the depth of the JSON", "max_json_depth");
    open_.push_back(nodes_.size());
    return Add(kind);
  }
  bool Close() {
    JsonNode& node = nodes_[open_.back()];
    node.extent = static_cast<uint32_t>(nodes_.size() - open_.back());
    key_ = node.key;  // So that an error about an array's item can name the array.
    open_.pop_back();
    return true;
  }

  std::vector<JsonNode>& nodes_;
  std::string& texts_;
  size_t size_;
  int64_t max_depth_;
  std::vector<size_t> open_;
  JsonNode::Text key_{};
};

}  // namespace

JsonDocument::JsonDocument(std::string_view text, int64_t max_depth) {
  if (text.size() >= std::numeric_limits<int32_t>::max()) Invalid("the program is over 2 GiB");
  // Paddle writes a value every 9 bytes or so.
  nodes_.reserve(text.size() / 7);
  texts_.reserve(text.size() / 2);
  NodeCollector collector(nodes_, texts_, text.size(), max_depth);
  nlohmann::json::sax_parse(text.data(), text.data() + text.size(), &collector);
}

void Json::Expect(Kind kind, std::string_view what) const {
  if (node_->kind != kind) Invalid("the JSON under \"{}\" should be {}", View(node_->key), what);
}

bool Json::Bool() const {
  Expect(Kind::kBool, "true or false");
  return node_->integer != 0;
}

int64_t Json::Integer() const {
  Expect(Kind::kInteger, "an integer");
  return node_->integer;
}

double Json::Real() const {
  if (kind() == Kind::kInteger) return static_cast<double>(node_->integer);
  Expect(Kind::kReal, "a number");
  return node_->real;
}

std::string_view Json::String() const {
  Expect(Kind::kString, "a string");
  return View(node_->text);
}

std::optional<Json> Json::Find(std::string_view key) const {
  Expect(Kind::kObject, "an object");
  for (Json member(node_ + 1, texts_); member != end(); ++member) {
    if (View(member.node_->key) == key) return member;
  }
  return std::nullopt;
}

Json Json::operator[](std::string_view key) const {
  const std::optional<Json> member = Find(key);
  if (!member) Invalid("the JSON under \"{}\" lacks \"{}\"", View(node_->key), key);
  return *member;
}

Json Json::At(size_t index) const {
  for (const Json item : *this) {
    if (index-- == 0) return item;
  }
  Invalid("the JSON list under \"{}\" is too short", View(node_->key));
}

Json Json::begin() const {
  Expect(Kind::kArray, "a list");
  return {node_ + 1, texts_};
}

}  // namespace oarlock::parser
