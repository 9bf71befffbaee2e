// A read-only JSON document in two flat arrays. It is built several times faster than nlohmann's
// tree, whose destructor also allocates and so cannot unwind from std::bad_alloc.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oarlock::parser {

struct JsonNode {
  enum class Kind : uint8_t { kNull, kBool, kInteger, kReal, kString, kArray, kObject };
  struct Text {
    uint32_t start;
    uint32_t size;
  };

  Kind kind;
  uint32_t extent;  // The number of nodes that it spans: itself, and then all that it holds.
  Text key;
  union {
    int64_t integer;
    double real;
    Text text;
  };
};

// A view of one value. Asking for what it is not is an Error (kInvalidModel).
class Json {
 public:
  using Kind = JsonNode::Kind;

  Json(const JsonNode* node, const char* texts) : node_(node), texts_(texts) {}

  Kind kind() const { return node_->kind; }
  bool Bool() const;
  int64_t Integer() const;
  double Real() const;
  std::string_view String() const;

  std::optional<Json> Find(std::string_view key) const;
  Json operator[](std::string_view key) const;
  // Takes time in proportion to `index`.
  Json At(size_t index) const;

  // A Json is also its own iterator over the items of an array.
  Json begin() const;
  Json end() const { return {node_ + node_->extent, texts_}; }
  bool empty() const { return begin() == end(); }
  Json operator*() const { return *this; }
  void operator++() { node_ += node_->extent; }
  bool operator==(const Json&) const = default;

 private:
  std::string_view View(JsonNode::Text text) const { return {texts_ + text.start, text.size}; }
  void Expect(Kind kind, std::string_view what) const;

  const JsonNode* node_;
  const char* texts_;
};

class JsonDocument {
 public:
  JsonDocument(std::string_view text, int64_t max_depth);
  Json root() const { return {nodes_.data(), texts_.data()}; }

 private:
  std::vector<JsonNode> nodes_;
  std::string texts_;
};

}  // namespace oarlock::parser
