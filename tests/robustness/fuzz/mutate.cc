#include "tests/robustness/fuzz/mutate.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "lite/core/shape.h"
#include "model_parser/base/overloaded.h"
#include "tests/robustness/fuzz/exercise.h"
#include "tests/robustness/fuzz/mutate_json.h"
#include "tests/robustness/fuzz/unpack.h"

namespace oarlock::fuzz {
namespace {

class Mutator {
 public:
  Mutator(build::Program& program, unsigned seed) : program_(program), random_(seed) {}

  void Run() {
    for (size_t count = 1 + Below(3); count > 0; --count) {
      build::Block& block = Pick(program_.blocks);
      const size_t choice = Below(10);
      if (choice < 3 && !block.vars.empty()) {
        ChangeVar(PickSource(block));
      } else if (choice == 3 && !block.ops.empty()) {
        Rewire(Pick(block.ops), block);
      } else if (!block.ops.empty()) {
        ChangeAttr(Pick(block.ops));
      }
    }
  }

 private:
  size_t Below(size_t bound) { return random_() % bound; }

  template <typename Items>
  auto Pick(Items& items) -> decltype(*std::begin(items)) {
    return *std::next(std::begin(items), static_cast<ptrdiff_t>(Below(std::size(items))));
  }

  template <typename T>
  T Number(T old) {
    using Range = std::numeric_limits<T>;
    if constexpr (std::is_same_v<T, bool>) {
      return !old;
    } else {
      const T extremes[] = {Range::max(),     Range::lowest(),    Range::max() / 2,  Range::min(),
                            Range::epsilon(), Range::quiet_NaN(), Range::infinity(), 127};
      if (Below(4) == 0) return Pick(extremes);
      const double small = static_cast<double>(Below(40)) / (Below(2) ? 2 : 8) - 2;
      return static_cast<T>(std::is_signed_v<T> ? small : std::abs(small));
    }
  }

  template <typename T>
  void ChangeList(std::vector<T>& list) {
    const size_t choice = Below(5);
    if (list.empty() || choice == 0) {
      list.push_back(Number(T{}));
    } else if (choice == 1) {
      list.pop_back();
    } else {
      const size_t index = Below(list.size());
      list[index] = Number<T>(list[index]);
    }
  }

  void ChangeAttr(build::Op& op) {
    if (op.attrs.empty()) return;
    auto& [name, value] = Pick(op.attrs);
    if (Below(12) == 0) {
      op.attrs.erase(std::string(name));
      return;
    }
    static constexpr const char* kWords[] = {"",        "NCHW",    "NHWC",    "SAME",
                                             "VALID",   "max",     "avg",     "all",
                                             "channel", "element", "reflect", "1e99"};
    std::visit(Overloaded{[&](std::string& text) { text = Pick(kWords); },
                          [&]<typename T>(std::vector<T>& list) {
                            if constexpr (std::is_arithmetic_v<T>) ChangeList(list);
                          },
                          [&]<typename T>(T& number) {
                            if constexpr (std::is_arithmetic_v<T>) number = Number(number);
                          }},
               value);
  }

  // An input or a weight if one is found soon: the other declarations have no effect.
  build::Var& PickSource(build::Block& block) {
    for (int tries = 0; tries < 8; ++tries) {
      build::Var& var = Pick(block.vars);
      const auto feeds = [&](build::Op& op) {
        return op.type == "feed" && op.outputs["Out"] == std::vector{var.name};
      };
      if (program_.weights.contains(var.name) || std::ranges::any_of(block.ops, feeds)) return var;
    }
    return Pick(block.vars);
  }

  void ChangeVar(build::Var& var) {
    const auto weight = program_.weights.find(var.name);
    const size_t choice = Below(8);
    if (choice == 0) {
      var.dtype = static_cast<DataType>(Below(static_cast<size_t>(DataType::kFloat64) + 1));
    } else if (choice < 4 && weight != program_.weights.end()) {
      ChangeElement(weight->second);
    } else {
      ChangeList(var.shape);
      for (int64_t& dim : var.shape) dim = dim < -1 || dim > 4096 ? 1 : dim;
    }
    if (weight == program_.weights.end()) return;
    std::ranges::replace(var.shape, -1, 0);
    weight->second.dtype = var.dtype;
    weight->second.shape = var.shape;
    weight->second.bytes.resize(std::min<int64_t>(ByteSize(var.dtype, Shape(var.shape)), 1 << 17));
  }

  void ChangeElement(build::Weight& weight) {
    VisitDataType(weight.dtype, [&]<typename T>() {
      if constexpr (std::is_arithmetic_v<T>) {
        if (weight.bytes.size() < sizeof(T)) return;
        const T value = Number(T{});
        std::memcpy(&weight.bytes[Below(weight.bytes.size() / sizeof(T)) * sizeof(T)], &value,
                    sizeof(T));
      }
    });
  }

  void Rewire(build::Op& op, build::Block& block) {
    build::Slots& slots = Below(4) ? op.inputs : op.outputs;
    if (slots.empty() || block.vars.empty()) return;
    std::vector<std::string>& arguments = Pick(slots).second;
    const size_t choice = Below(4);
    if (choice > 0 && !arguments.empty()) arguments.pop_back();
    if (choice < 3) arguments.push_back(Pick(block.vars).name);
  }

  build::Program& program_;
  std::mt19937 random_;
};

}  // namespace

std::vector<std::byte> Mutate(std::span<const std::byte> joined, unsigned seed) {
  try {
    const Model model = OpenJoined(joined);
    if (model.format() == ModelFormat::kPir) {
      const auto [text, weights] = Split(joined);
      return Join(MutateJson(text, seed), weights);
    }
    build::Program program = Unpack(model);
    Mutator(program, seed).Run();
    if (model.format() != ModelFormat::kPb) return WriteNb(program);
    return Join(WriteProto(program), WriteProtoWeights(program));
  } catch (const Error&) {
    return {joined.begin(), joined.end()};
  }
}

size_t MutateInPlace(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  const std::vector<std::byte> changed = Mutate(std::as_bytes(std::span(data, size)), seed);
  if (changed.empty() || changed.size() > max_size) return size;
  std::memcpy(data, changed.data(), changed.size());
  return changed.size();
}

}  // namespace oarlock::fuzz
