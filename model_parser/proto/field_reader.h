#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "model_parser/base/bytes.h"

namespace oarlock::parser {

// Walks a large protobuf message field by field. Of a lazy file it holds only a window, since
// bringing in fresh memory for all of it would take longer than parsing it.
class FieldReader {
 public:
  struct Range {
    size_t begin;
    size_t end;
  };
  struct Field {
    template <typename Number>
    bool IsMessage(Number wanted) const {
      return has_length && number == static_cast<uint32_t>(wanted);
    }

    uint32_t number;
    bool has_length;
    Range whole;
    Range content;  // If it has a length.
  };

  // Bytes that break protobuf's rules are an Error about `what`.
  FieldReader(const Bytes& bytes, std::string_view what);

  Range all() const { return {0, bytes_.view.size()}; }

  template <typename Visit>
  void ForEachField(Range message, const Visit& visit) {
    while (message.begin < message.end) {
      const Field field = FirstField(message);
      visit(field);
      message.begin = field.whole.end;
    }
  }

  // The bytes last until the next call.
  std::string_view Read(Range range);

 private:
  Field FirstField(Range message);

  const Bytes& bytes_;
  std::string_view what_;
  Range held_{0, 0};
  std::vector<std::byte> window_;
};

}  // namespace oarlock::parser
