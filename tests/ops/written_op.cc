#include "tests/ops/written_op.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "lite/core/thread_pool.h"
#include "lite/runtime/executor.h"
#include "model_parser/base/text.h"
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

void SetInput(runtime::Executor& executor, int index, const std::string& word) {
  const Shape shape(Integers(Part(word, ':')));
  const std::vector<int64_t> values = Integers(Part(word, '='));
  void* memory = executor.ResizeInput(index, values.empty() ? DataType::kFloat32 : DataType::kInt64,
                                      shape, Integers(Part(word, '@')));
  for (int64_t i = 0; i < shape.size(); ++i) {
    if (values.empty()) {
      static_cast<float*>(memory)[i] = 1;
    } else {
      static_cast<int64_t*>(memory)[i] = values[i % values.size()];
    }
  }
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
  ir::Graph graph{.context = std::make_shared<ir::Context>()};
  ir::Context& context = *graph.context;
  ir::Node node = graph.MakeNode(words[0], {}, {});
  std::vector<std::string> inputs;
  for (const std::string& word : std::span(words).subspan(1)) {
    if (word[0] == '>') {
      graph.outputs.push_back(graph.AddValue(word));
      node.outputs.push_back({context.Str(word.substr(1)), graph.outputs.back()});
    } else if (word.find(':') != std::string::npos) {
      inputs.push_back(word);
      graph.inputs.push_back(graph.AddValue(word));
      node.inputs.push_back({context.Str(NameIn(word)), graph.inputs.back()});
    } else {
      node.attrs = context.With(node.attrs, NameIn(word), ParseAttribute(context, Part(word, '=')));
    }
  }
  graph.nodes.push_back(node);

  const Limits limits{.max_tensor_bytes = 1 << 20, .max_arena_bytes = 16 << 20};
  const runtime::Plan plan = runtime::BuildPlan(std::move(graph), {.limits = limits});
  ThreadPool pool(1);
  runtime::Executor executor(plan, pool, limits);
  for (int i = 0; i < std::ssize(inputs); ++i) SetInput(executor, i, inputs[i]);
  executor.Run();
  const int64_t before = AllocationCount();
  executor.Run();
  return AllocationCount() - before;
}

}  // namespace oarlock::testing
