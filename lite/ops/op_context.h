// What a kernel sees of its node.
//
// A kernel is one function that holds both the shape rule and the arithmetic:
//
//   void Flip(OpContext& op) {
//     const Tensor& x = op.Input("X");
//     ...check the inputs and attributes...
//     Tensor& out = op.Output("Out", x.dtype, x.shape);
//     if (!op.computing()) return;
//     ...fill `out`...
//   }
//
// It is called once for each new set of input shapes, when only the shapes are wanted and values
// may be unknown, and then once in each run. A call must not allocate: use Shape and Scratch().
// What the shape rule works out at some cost, it can hand to the runs with Keep().
// The executor adds the op's name and its inputs' shapes to any Error.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

#include "lite/core/tensor.h"
#include "lite/ir/graph.h"
#include "lite/ops/step_memo.h"
#include "oarlock/limits.h"

namespace oarlock::ops {

using Ints = std::span<const int64_t>;
using Floats = std::span<const double>;

// Refuses inputs or attributes that the op cannot take.
template <typename... Args>
void Require(bool holds, fmt::string_view format, const Args&... args) {
  if (!holds) [[unlikely]]
    Fail(ErrorCode::kInvalidInput, format, args...);
}

// Refuses a valid form that is not implemented.
template <typename... Args>
[[noreturn]] void Unsupported(fmt::string_view format, const Args&... args) {
  Fail(ErrorCode::kUnsupported, format, args...);
}

// Brings an axis in [-rank, rank) into [0, rank).
int NormalizeAxis(int64_t axis, int rank);
void RequireRank(const Tensor& tensor, int rank, std::string_view what);

// The bytes of a tensor. One that `limits` rule out is an Error.
int64_t CheckTensorSize(DataType dtype, const Shape& shape, const Limits& limits);

// The tensors in one slot.
class TensorList {
 public:
  struct Iterator {
    const Tensor& operator*() const { return tensors[operand->value]; }
    void operator++() { ++operand; }
    bool operator==(const Iterator&) const = default;
    const ir::Operand* operand;
    const Tensor* tensors;
  };

  TensorList(std::span<const ir::Operand> operands, const Tensor* tensors)
      : operands_(operands), tensors_(tensors) {}
  int64_t size() const { return static_cast<int64_t>(operands_.size()); }
  bool empty() const { return operands_.empty(); }
  const Tensor& operator[](int64_t index) const { return tensors_[operands_[index].value]; }
  Iterator begin() const { return {operands_.data(), tensors_}; }
  Iterator end() const { return {operands_.data() + operands_.size(), tensors_}; }

 private:
  std::span<const ir::Operand> operands_;
  const Tensor* tensors_;
};

// Thrown by a shape rule that needs values which only the run will bring. The executor then sizes
// the node, and those after it, during the run.
struct ValuesUnknown {};

class OpContext {
 public:
  virtual ~OpContext() = default;

  const ir::Node& node() const { return *node_; }
  bool Is(Name type) const { return Ask(StepMemo::Question::kType, type).is_type; }
  bool computing() const { return computing_; }
  const Limits& limits() const { return limits_; }

  const Tensor& Input(Name slot) const;  // A missing one is an Error.
  const Tensor* OptionalInput(Name slot) const;
  TensorList Inputs(Name slot) const {
    return {Ask(StepMemo::Question::kInputs, slot).operands, tensors_};
  }

  // The address of `count` elements of an input, from `first` on. An op with the trait
  // kReadsInParts reaches its first input only through this, so that the rest of a weight can stay
  // in its file.
  virtual const void* InputPart(const Tensor& input, int64_t first, int64_t count);

  // Null if there is none.
  ir::Attribute FindAttr(Name name) const {
    return Ask(StepMemo::Question::kAttribute, name).attribute;
  }
  template <typename T>
  auto Attr(Name name) const {
    return ir::ReadAttribute<T>(FindAttr(name), name);
  }
  template <typename T>
  auto Attr(Name name, AttrView<T> fallback) const {
    const ir::Attribute value = FindAttr(name);
    return value ? ir::ReadAttribute<T>(value, name) : fallback;
  }
  // Lists, which are empty if absent.
  Ints IntsAttr(Name name) const { return Attr<std::vector<int64_t>>(name, {}); }
  Floats FloatsAttr(Name name) const { return Attr<std::vector<double>>(name, {}); }

  // The values of a tensor of any numeric type, for use in a shape rule.
  Ints IntValues(const Tensor& tensor);
  Floats FloatValues(const Tensor& tensor);
  int64_t IntValue(const Tensor& tensor);  // It must hold exactly one.
  double FloatValue(const Tensor& tensor);
  // A list that may come as one tensor, as a list of one-element tensors or as an attribute; the
  // first that is present counts.
  Ints IntsFrom(Name tensor_slot, Name list_slot, Name attr);

  // Declares an output, whose memory is there, uninitialised, when computing. It inherits the LoD
  // of the first input that has one and as many rows. An output that the node lacks gets scratch
  // memory. Every output that the node has must be declared.
  virtual Tensor& Output(Name slot, DataType dtype, const Shape& shape, int64_t index) = 0;
  Tensor& Output(Name slot, DataType dtype, const Shape& shape) {
    return Output(slot, dtype, shape, 0);
  }
  // Declares an output with the elements of the input `source` under another shape. Nothing is
  // left to compute, and as a rule nothing is copied.
  virtual Tensor& OutputView(Name slot, const Tensor& source, const Shape& shape) = 0;
  // Declares an output that is a changed form of the input `source`, and starts with its members.
  // If nothing else needs that input and its memory has room, the two get the same `bytes`, and the
  // kernel must work in place. The kernel may not read the members of `source` afterwards.
  virtual Tensor& OutputOver(Name slot, const Tensor& source, const Shape& shape);
  int64_t OutputCount(Name slot) const { return std::ssize(OutputOperands(slot)); }

  // The result of `derive()`, which must be called before the kernel returns from its shape rule
  // and must not point into scratch memory. The runs get a copy for as long as the shapes hold. A
  // kernel keeps one such result.
  template <typename Derive>
  auto Keep(const Derive& derive) {
    using Result = std::invoke_result_t<Derive>;
    static_assert(std::is_trivially_copyable_v<Result>);
    static char tag = 0;
    const void* kept = HasMemo() && computing_ ? memo_->Kept(&tag) : nullptr;
    if (kept != nullptr) return *static_cast<const Result*>(kept);
    const Result result = derive();
    if (HasMemo() && !computing_) memo_->Keep(&tag, &result, sizeof(result));
    return result;
  }

  // A copy for a tensor array. It counts as the session's memory, and must not outlive the session.
  virtual ConstantPtr NewMember(DataType dtype, const Shape& shape, const void* elements) = 0;

  // The next number of the session's sequence of seeds, if it was given one.
  virtual std::optional<uint64_t> NextSeed() { return std::nullopt; }

  // Uninitialised aligned memory that lasts until the kernel returns.
  template <typename T>
  std::span<T> Scratch(int64_t count) {
    return {static_cast<T*>(ScratchBytes(CheckedMul(count, sizeof(T)))),
            static_cast<size_t>(count)};
  }

 protected:
  explicit OpContext(const Limits& limits) : limits_(limits) {}
  virtual void* ScratchBytes(int64_t size) = 0;
  void InheritLod(Tensor& output) const;  // As Output() promises.
  std::span<const ir::Operand> OutputOperands(Name slot) const {
    return Ask(StepMemo::Question::kOutputs, slot).operands;
  }

  Limits limits_;
  const ir::Node* node_ = nullptr;
  Tensor* tensors_ = nullptr;  // By ValueId.
  bool computing_ = false;
  // The memo serves one node, although a delegate's kernel may look at others.
  StepMemo* memo_ = nullptr;
  const ir::Node* memo_node_ = nullptr;

 private:
  bool HasMemo() const { return node_ == memo_node_; }
  StepMemo::Answer Ask(StepMemo::Question question, Name name) const;
};

}  // namespace oarlock::ops
