#include "tests/ops/written_op.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "model_parser/base/text.h"
#include "tests/ops/one_op.h"
#include "tests/support/allocations.h"

namespace oarlock::testing {
namespace {

std::string NameIn(const std::string& word) { return word.substr(0, word.find_first_of(":=")); }

// What follows `mark` in `word`, up to the next mark.
std::string Part(const std::string& word, char mark) {
  const size_t at = word.find(mark);
  return at == std::string::npos ? ""
                                 : word.substr(at + 1, word.find_first_of("=@", at + 1) - at - 1);
}

std::vector<int64_t> Integers(const std::string& text) {
  std::vector<int64_t> values;
  for (const auto item : SplitWords(text, ',')) values.push_back(std::stoll(std::string(item)));
  return values;
}

ir::Attribute ParseAttribute(ir::Context& context, const std::string& text) {
  if (!text.empty() && std::isalpha(text[0]) != 0) return context.Str(text);
  if (text.find('.') == std::string::npos) {
    const std::vector<int64_t> values = Integers(text);
    if (values.size() == 1) return context.Int(values[0]);
    return context.Ints(values);
  }
  std::vector<double> values;
  for (const auto item : SplitWords(text, ',')) values.push_back(std::stod(std::string(item)));
  if (values.size() == 1) return context.Float(values[0]);
  return context.Floats(values);
}

// The elements are made on demand, so a shape that is too large meets the limits first.
ConstantPtr ParseTensor(const std::string& word) {
  const Shape shape(Integers(Part(word, ':')));
  const std::vector<int64_t> values = Integers(Part(word, '='));
  const DataType dtype = values.empty() ? DataType::kFloat32 : DataType::kInt64;
  return Constant::Lazy(dtype, shape, [=](void* memory) {
    for (int64_t i = 0; i < shape.size(); ++i) {
      if (values.empty()) {
        static_cast<float*>(memory)[i] = 1;
      } else {
        static_cast<int64_t*>(memory)[i] = values[i % values.size()];
      }
    }
  });
}

}  // namespace

std::string Changed(const std::string& op, const std::string& changes) {
  std::vector<std::string> words = Split(op, ' ');
  for (const std::string& change : Split(changes, ' ')) {
    if (change.empty()) continue;
    const auto found = std::find_if(words.begin() + 1, words.end(), [&](const std::string& word) {
      return NameIn(word) == NameIn(change);
    });
    if (found == words.end()) {
      words.push_back(change);
    } else if (change == NameIn(change)) {
      words.erase(found);
    } else {
      *found = change;
    }
  }
  return Join(words, " ");
}

int64_t RunWrittenOp(const std::string& op) {
  const std::vector<std::string> words = Split(op, ' ');
  ir::Context& context = *SharedContext();
  const auto name_in = [&](const std::string& word) { return context.Str(NameIn(word)).value(); };
  OpCall call{.type = words[0], .outputs = {}};
  for (const std::string& word : std::span(words).subspan(1)) {
    if (word[0] == '>') {
      call.outputs.push_back(name_in(word.substr(1)));
    } else if (word.find(':') != std::string::npos) {
      call.inputs.emplace_back(name_in(word), ParseTensor(word));
      call.lods.push_back(Integers(Part(word, '@')));
    } else {
      call.attrs.emplace_back(name_in(word), ParseAttribute(context, Part(word, '=')));
    }
  }
  OneOp runner(call, {.max_tensor_bytes = 1 << 20, .max_arena_bytes = 16 << 20});
  runner.Run();
  const int64_t before = AllocationCount();
  runner.Run();
  return AllocationCount() - before;
}

}  // namespace oarlock::testing
