// What a step remembers between calls of its kernel, so that a steady run searches for no name and
// parses no attribute.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "lite/ir/graph.h"

namespace oarlock::ops {

// A slot, an attribute's name or an op type as a kernel spells it: a literal or an interned string.
// Either keeps its address for as long as the step exists, so a name is known by that address.
struct Name : std::string_view {
  // NOLINTBEGIN(google-explicit-constructor)
  constexpr Name(const char* literal) : std::string_view(literal) {}
  Name(ir::StrAttribute interned) : std::string_view(interned.value()) {}
  // NOLINTEND(google-explicit-constructor)
};

class StepMemo {
 public:
  enum class Question : uint8_t { kType, kInputs, kOutputs, kAttribute };
  struct Answer {
    bool is_type = false;
    ir::Attribute attribute;
    std::span<const ir::Operand> operands;
  };

  static Answer Search(const ir::Node& node, Question question, Name name);

  // Searches `node` at the first call only. A kernel asks its questions in the same order each
  // time, so the answer is as a rule the one after the last.
  Answer Ask(const ir::Node& node, Question question, Name name) {
    if (next_ == entries_.size() || !entries_[next_].Is(question, name)) {
      Seek(node, question, name);
    }
    return entries_[next_++].answer;
  }
  void Rewind() { next_ = 0; }

  // Room for one value, which is known by the address `tag`. Null unless it has been kept.
  const void* Kept(const void* tag) const { return tag == kept_tag_ ? kept_.data() : nullptr; }
  void Keep(const void* tag, const void* value, size_t size);
  void Forget() { kept_tag_ = nullptr; }

 private:
  struct Entry {
    bool Is(Question asked, Name spelt) const { return name == spelt.data() && question == asked; }
    const char* name;
    Question question;
    Answer answer;
  };

  // Makes `next_` the entry for the question, which it adds if there is none.
  void Seek(const ir::Node& node, Question question, Name name);

  std::vector<Entry> entries_;
  size_t next_ = 0;
  std::vector<std::max_align_t> kept_;
  const void* kept_tag_ = nullptr;
};

}  // namespace oarlock::ops

template <>
struct fmt::formatter<oarlock::ops::Name> : fmt::formatter<std::string_view> {};
