#include "lite/ops/step_memo.h"

#include <cstring>

namespace oarlock::ops {

StepMemo::Answer StepMemo::Search(const ir::Node& node, Question question, Name name) {
  if (question == Question::kType) return {.is_type = node.Is(name)};
  if (question == Question::kAttribute) return {.attribute = node.attrs.Find(name)};
  return {.operands = question == Question::kInputs ? node.Inputs(name) : node.Outputs(name)};
}

void StepMemo::Seek(const ir::Node& node, Question question, Name name) {
  // A question is often asked twice in a row, as for each output in one slot.
  if (next_ > 0 && entries_[next_ - 1].Is(question, name)) {
    --next_;
    return;
  }
  size_t found = 0;
  while (found < entries_.size() && !entries_[found].Is(question, name)) ++found;
  if (found == entries_.size()) {
    entries_.push_back({name.data(), question, Search(node, question, name)});
  }
  next_ = found;
}

void StepMemo::Keep(const void* tag, const void* value, size_t size) {
  kept_tag_ = nullptr;
  kept_.resize(size / sizeof(std::max_align_t) + 1);
  std::memcpy(kept_.data(), value, size);
  kept_tag_ = tag;
}

}  // namespace oarlock::ops
