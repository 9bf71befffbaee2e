#include "lite/delegates/simd/layers/formula.h"

#include <algorithm>

#include "lite/ops/common/broadcast.h"

namespace oarlock::simd {
namespace {

// A term in one run.
struct Value {
  const Term* term;
  Shape shape;
  // For an input, and for a term that has been computed by itself.
  bool is_stored = false;
  const float* floats = nullptr;
  const bool* bools = nullptr;
  Shape strides;
};

// Computes one term, and those below it that are not stored.
class Pass {
 public:
  Pass(std::span<Value> values, int root) : values_(values), root_(root) {
    slots_ = Collect(root);
    MergeAxes(values[root].shape);
  }

  // Exactly one of the two outputs is null.
  void Run(runtime::KernelContext& op, const CacheBudgets& budgets, float* floats,
           bool* bools) const {
    // The chunks of all the terms under way stay in L1 together.
    const int64_t total = shape_.size();
    const int64_t most = std::min(budgets.elementwise_chunk() / std::max(slots_ - 1, 1), total);
    const int64_t chunk = (most + kCacheLine - 1) / kCacheLine * kCacheLine;
    const int64_t memory_size = slots_ * chunk + kCacheLine;
    const auto memory = op.ThreadScratch<float>(memory_size);
    const int last = shape_.rank() - 1;
    const int64_t length = shape_[last];
    const int64_t tasks = std::min(total, TaskCount(op.pool(), 8 * total * input_count_));
    op.pool().For(tasks, [&](int64_t task, int thread) {
      // Each turn takes part of a long row, or several short ones that lie evenly.
      for (int64_t at = total * task / tasks, end = total * (task + 1) / tasks; at < end;) {
        Chunk part{.index = shape_, .memory = memory[thread], .slot_size = chunk};
        for (int64_t axis = last, rest = at; axis >= 0; rest /= shape_[axis--])
          part.index[axis] = rest % shape_[axis];
        const int64_t room = std::min(end - at, chunk);
        part.length = std::min(length - part.index[last], room);
        if (part.length == length && last > 0)
          part.rows = std::min(room / length, shape_[last - 1] - part.index[last - 1]);
        float* out = floats != nullptr ? floats + at : part.memory;
        Compute(root_, part, out, 1);
        if (bools != nullptr) FloatsToBools(out, bools + at, part.rows * part.length);
        at += part.rows * part.length;
      }
    });
  }

 private:
  struct Chunk {
    Shape index;
    int64_t rows = 1;
    int64_t length = 0;
    float* memory;
    int64_t slot_size;
  };

  // Returns how many chunks of memory the term needs, with that of its result.
  int Collect(int index) {
    const Value& value = values_[index];
    if (value.is_stored) {
      inputs_[input_count_++] = index;
      return 1;
    }
    int slots = 1;
    for (int i = 0; i < value.term->kind; ++i)
      slots = std::max(slots, i + Collect(value.term->operands[i]));
    return slots;
  }

  // Gives every input its strides along the result's axes, merged where all inputs allow it.
  void MergeAxes(const Shape& shape) {
    const std::span<const int> inputs(inputs_.data(), input_count_);
    for (const int input : inputs) {
      Shape& strides = values_[input].strides;
      while (strides.rank() < shape.rank()) strides.Insert(0, 0);
    }
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == 1) continue;
      const bool merges = shape_.rank() > 0 && std::ranges::all_of(inputs, [&](int input) {
                            const Shape& strides = values_[input].strides;
                            return strides[shape_.rank() - 1] == strides[axis] * shape[axis];
                          });
      if (!merges) shape_.push_back(1);
      shape_[shape_.rank() - 1] *= shape[axis];
      for (const int input : inputs)
        values_[input].strides[shape_.rank() - 1] = values_[input].strides[axis];
    }
    if (shape_.rank() > 0) return;
    shape_ = {1};
    for (const int input : inputs) values_[input].strides = {0};
  }

  // A stored value is read in place if it can be. Anything else goes to `out`.
  BinaryOperand Read(const Value& value, const Chunk& part, float* out) const {
    const int last = shape_.rank() - 1;
    int64_t offset = 0;
    for (int axis = 0; axis <= last; ++axis) offset += part.index[axis] * value.strides[axis];
    const int64_t row_stride = last > 0 ? value.strides[last - 1] : 0;
    const bool varies = value.strides[last] != 0;
    if (value.bools == nullptr) return {value.floats + offset, row_stride, varies};
    for (int64_t row = 0; row < part.rows; ++row) {
      const bool* flags = value.bools + offset + row * row_stride;
      if (varies) {
        BoolsToFloats(flags, out + row * part.length, part.length);
      } else {
        std::fill_n(out + row * part.length, part.length, *flags ? 1 : 0);
      }
    }
    return {out, part.length, true};
  }

  // The chunks of memory from `free` on are not in use.
  BinaryOperand Compute(int index, const Chunk& part, float* out, int free) const {
    const Value& value = values_[index];
    if (value.is_stored) return Read(value, part, out);
    const Term& term = *value.term;
    std::array<BinaryOperand, 3> in{};
    for (int i = 0; i < term.kind; ++i) {
      float* place = i == 0 ? out : part.memory + (free + i - 1) * part.slot_size;
      in[i] = Compute(term.operands[i], part, place, free + i);
    }
    const int64_t count = part.rows * part.length;
    const float* mapped = out;
    if (term.kind == Term::kBinary) {
      BinaryRows(term.binary, in[0], in[1], out, part.rows, part.length, term.tolerance);
    } else if (term.kind == Term::kSelect) {
      SelectRows(in[0], in[1], in[2], out, part.rows, part.length);
    } else if (in[0].varies && (part.rows == 1 || in[0].row_stride == part.length)) {
      mapped = in[0].data;
    } else {
      SelectRows(in[0], in[0], in[0], out, part.rows, part.length);  // A copy.
    }
    if (mapped != out || !term.post_ops.empty())
      ApplyPostOps(term.post_ops.all(), mapped, nullptr, out, count);
    return {out, part.length, true};
  }

  std::span<Value> values_;
  int root_;
  std::array<int, Formula::kMostTerms> inputs_;
  int input_count_ = 0;
  int slots_;
  Shape shape_;  // Merged.
};

void Store(Value& value, const float* floats) {
  value.is_stored = true;
  value.floats = floats;
  value.strides = ops::BroadcastStrides(value.shape, value.shape);
}

// An operand that is broadcast is computed first, and only once for each of its elements.
void StoreSmallerTerms(runtime::KernelContext& op, const CacheBudgets& budgets,
                       std::span<Value> values, int index) {
  const Value& value = values[index];
  for (int i = 0; i < value.term->kind; ++i) {
    const int operand = value.term->operands[i];
    StoreSmallerTerms(op, budgets, values, operand);
    const int64_t size = values[operand].shape.size();
    if (values[operand].is_stored || size == value.shape.size()) continue;
    float* floats = op.Scratch<float>(size).data();
    Pass(values, operand).Run(op, budgets, floats, nullptr);
    Store(values[operand], floats);
  }
}

// Gives a stored value the shape `padded`, which differs from its own by dimensions of 1.
void Align(Value& value, const Shape& padded) {
  Shape strides = Shape::Filled(padded.rank(), 0);
  for (int axis = 0, own = 0; axis < padded.rank(); ++axis) {
    if (padded[axis] == 1) continue;
    while (value.shape[own] == 1) ++own;
    strides[axis] = value.strides[own++];
  }
  value.shape = padded;
  value.strides = strides;
}

void ReadInput(runtime::KernelContext& op, Value& value) {
  if (!value.term->floats) {
    const Tensor& tensor = op.tensor(value.term->bools);
    value.shape = tensor.shape;
    value.bools = tensor.data<bool>();
    return Store(value, nullptr);
  }
  View view = value.term->floats->Read(op);
  value.shape = view.shape;
  value.is_stored = true;
  if (!view.IsDense()) {
    value.strides = view.MakeStrided(op);
    int last = view.shape.rank() - 1;
    while (view.shape[last] == 1) --last;
    if (value.strides[last] != 0 && value.strides[last] != 1) view.MakeDense(op);
  }
  if (view.IsDense()) value.strides = ops::BroadcastStrides(view.shape, view.shape);
  if (op.computing()) value.floats = view.data();
}

class FormulaOperator : public Operator {
 public:
  explicit FormulaOperator(Formula formula) : formula_(std::move(formula)) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const std::span<Value> values = op.Scratch<Value>(std::ssize(formula_.terms));
    for (size_t i = 0; i < values.size(); ++i) {
      Value& value = *std::construct_at(&values[i], Value{&formula_.terms[i]});
      value.term->kind == Term::kInput ? ReadInput(op, value) : Broadcast(op, values, value);
    }
    const int root = static_cast<int>(values.size()) - 1;
    const bool bools = formula_.gives_bools;
    Tensor& out =
        op.Output("Out", bools ? DataType::kBool : DataType::kFloat32, values[root].shape);
    if (!op.computing()) return;
    if (settings.on_variant) Report(settings);
    if (out.size() == 0) return;
    StoreSmallerTerms(op, settings.budgets, values, root);
    Pass(values, root)
        .Run(op, settings.budgets, bools ? nullptr : out.data<float>(),
             bools ? out.data<bool>() : nullptr);
  }

 private:
  void Broadcast(runtime::KernelContext& op, std::span<Value> values, Value& value) const {
    const Term& term = *value.term;
    Value& x = values[term.operands[0]];
    value.shape = x.shape;
    for (int i = 1; i < term.kind; ++i) {
      Value& y = values[term.operands[i]];
      if (y.shape == value.shape) continue;
      // The Error shows the shapes channels first, as the model has them.
      if (formula_.on_images)
        ops::BroadcastShapes(ChannelsFirst(value.shape), ChannelsFirst(y.shape));
      const ops::Broadcast shapes = ops::BroadcastShapes(value.shape, y.shape, term.axis);
      ops::Require(term.binary != BinaryKind::kPrelu || shapes.out == x.shape,
                   "Alpha does not fit");
      ops::CheckTensorSize(DataType::kBool, shapes.out, op.limits());
      value.shape = shapes.out;
      if (term.axis == -1) continue;
      Align(x, shapes.x);
      Align(y, shapes.y);
    }
  }

  void Report(const Settings& settings) const {
    constexpr std::string_view kNames[] = {"", "map", "binary", "select"};
    for (const Term& term : formula_.terms) {
      if (term.kind != Term::kInput) settings.Report(kNames[term.kind]);
      term.post_ops.Report(settings);
    }
  }

  Formula formula_;
};

}  // namespace

OperatorPtr MakeFormula(Formula formula) {
  return std::make_shared<FormulaOperator>(std::move(formula));
}

void AddBroadcast(runtime::KernelContext& op, const Settings& settings, const Tensor& x,
                  const Tensor& y, const Sink& sink) {
  const ops::Broadcast shapes = ops::BroadcastShapes(x.shape, y.shape);
  if (shapes.out.size() == 0) return;
  const Term sum{Term::kBinary, {0, 1}};
  std::array values{Value{nullptr, shapes.x}, Value{nullptr, shapes.y}, Value{&sum, shapes.out}};
  Store(values[0], x.data<float>());
  Store(values[1], y.data<float>());
  Pass(values, 2).Run(op, settings.budgets, sink.out, nullptr);
  ForRanges(op, shapes.out.size(), 8,
            [&](int64_t first, int64_t count) { ApplyPostOpsInPlace(sink.At(first), count); });
}

}  // namespace oarlock::simd
