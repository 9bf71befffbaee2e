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
// The executor adds the op's name and its inputs' shapes to any Error.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "lite/core/tensor.h"
#include "lite/ir/graph.h"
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
  bool computing() const { return computing_; }
  const Limits& limits() const { return limits_; }

  const Tensor& Input(std::string_view slot) const;  // A missing one is an Error.
  const Tensor* OptionalInput(std::string_view slot) const;
  TensorList Inputs(std::string_view slot) const { return {node_->Inputs(slot), tensors_}; }

  template <typename T>
  auto Attr(std::string_view name) const {
    return node_->attrs.GetAttr<T>(name);
  }
  template <typename T>
  auto Attr(std::string_view name, AttrView<T> fallback) const {
    return node_->attrs.GetAttr<T>(name, fallback);
  }
  // Lists, which are empty if absent.
  Ints IntsAttr(std::string_view name) const { return Attr<std::vector<int64_t>>(name, {}); }
  Floats FloatsAttr(std::string_view name) const { return Attr<std::vector<double>>(name, {}); }

  // The values of a tensor of any numeric type, for use in a shape rule.
  Ints IntValues(const Tensor& tensor);
  Floats FloatValues(const Tensor& tensor);
  int64_t IntValue(const Tensor& tensor);  // It must hold exactly one.
  double FloatValue(const Tensor& tensor);
  // A list that may come as one tensor, as a list of one-element tensors or as an attribute; the
  // first that is present counts.
  Ints IntsFrom(std::string_view tensor_slot, std::string_view list_slot, std::string_view attr);

  // Declares an output, whose memory is there, uninitialised, when computing. It inherits the LoD
  // of the first input that has one and as many rows. An output that the node lacks gets scratch
  // memory. Every output that the node has must be declared.
  virtual Tensor& Output(std::string_view slot, DataType dtype, const Shape& shape,
                         int64_t index) = 0;
  Tensor& Output(std::string_view slot, DataType dtype, const Shape& shape) {
    return Output(slot, dtype, shape, 0);
  }
  // Declares an output with the elements of the input `source` under another shape. Nothing is
  // left to compute, and as a rule nothing is copied.
  virtual Tensor& OutputView(std::string_view slot, const Tensor& source, const Shape& shape) = 0;
  int64_t OutputCount(std::string_view slot) const {
    return static_cast<int64_t>(node_->Outputs(slot).size());
  }

  // A copy for a tensor array. It counts as the session's memory, and must not outlive the session.
  virtual ConstantPtr NewMember(DataType dtype, const Shape& shape, const void* elements) = 0;

  // Uninitialised aligned memory that lasts until the kernel returns.
  template <typename T>
  std::span<T> Scratch(int64_t count) {
    return {static_cast<T*>(ScratchBytes(CheckedMul(count, sizeof(T)))),
            static_cast<size_t>(count)};
  }

 protected:
  explicit OpContext(const Limits& limits) : limits_(limits) {}
  virtual void* ScratchBytes(int64_t size) = 0;

  Limits limits_;
  const ir::Node* node_ = nullptr;
  Tensor* tensors_ = nullptr;  // By ValueId.
  bool computing_ = false;
};

}  // namespace oarlock::ops
