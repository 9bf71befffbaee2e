// Ops on batches of sequences, which lie one after another along axis 0, as their LoD says.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/layout.h"
#include "lite/ops/common/lod.h"
#include "lite/ops/common/matrix_product.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

int64_t RowSize(const Tensor& tensor) { return tensor.shape.Product(1, tensor.rank()); }

Shape WithRows(Shape shape, int64_t rows) {
  shape[0] = rows;
  return shape;
}

// Writes a tensor from its start, with runs of elements from others of its type.
class Appender {
 public:
  explicit Appender(Tensor& out) : out_(out) {}

  void Elements(const Tensor& from, int64_t first, int64_t count) {
    if (count > 0) std::memcpy(At(out_, size_), At(from, first), count * SizeOf(out_.dtype));
    size_ += count;
  }
  void Rows(const Tensor& from, int64_t first, int64_t count) {
    Elements(from, first * RowSize(from), count * RowSize(from));
  }

 private:
  Tensor& out_;
  int64_t size_ = 0;
};

enum class PoolType : uint8_t { kSum, kAverage, kSqrt, kMax, kFirst, kLast };

PoolType ReadPoolType(const OpContext& op) {
  constexpr std::string_view kNames[] = {"SUM", "AVERAGE", "SQRT", "MAX", "FIRST", "LAST"};
  const std::string_view name = op.Attr<std::string>("pooltype", "AVERAGE");
  const auto* found = std::find(kNames, std::end(kNames), name);
  if (found == std::end(kNames)) Unsupported("the pooltype {} is not known", name);
  return static_cast<PoolType>(found - kNames);
}

// Reduces `count` values, at least one, that lie `step` apart.
template <typename T>
double PoolColumn(PoolType type, const T* values, int64_t count, int64_t step) {
  if (type == PoolType::kFirst) return values[0];
  if (type == PoolType::kLast) return values[(count - 1) * step];
  double result = values[0];
  for (int64_t i = 1; i < count; ++i) {
    const double value = values[i * step];
    result = type == PoolType::kMax ? std::max(result, value) : result + value;
  }
  if (type == PoolType::kAverage) return result / static_cast<double>(count);
  return type == PoolType::kSqrt ? result / std::sqrt(count) : result;
}

void SequencePool(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Sequences sequences(x, "X");
  const PoolType type = ReadPoolType(op);
  const auto pad = op.Attr<double>("pad_value", 0);
  Tensor& out = op.Output("Out", x.dtype, WithRows(x.shape, sequences.count()));
  out.lod.clear();
  if (!MustFill(op, out)) return;
  const int64_t width = RowSize(x);
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* from, T* to) {
    for (int64_t s = 0; s < sequences.count(); ++s) {
      const int64_t length = sequences.length(s);
      const T* first = from + sequences.start(s) * width;
      for (int64_t i = 0; i < width; ++i) {
        *to++ = static_cast<T>(length == 0 ? pad : PoolColumn(type, first + i, length, width));
      }
    }
  });
}

void SequenceSoftmax(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Sequences sequences(x, "X");
  Require(RowSize(x) == 1, "X must have one value in each row, but its shape is {}", x.shape);
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* from, T* to) {
    for (int64_t s = 0; s < sequences.count(); ++s) {
      const int64_t start = sequences.start(s);
      const int64_t end = sequences.end(s);
      const T* most = std::max_element(from + start, from + end);
      T sum = 0;
      for (int64_t i = start; i < end; ++i) sum += to[i] = std::exp(from[i] - *most);
      for (int64_t i = start; i < end; ++i) to[i] /= sum;
    }
  });
}

void SequenceConv(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& filter = op.Input("Filter");
  RequireRank(x, 2, "X");
  RequireRank(filter, 2, "Filter");
  const Sequences sequences(x, "X");
  const int64_t taps = SizeAttr(op, "contextLength", 1);
  const int64_t first_tap = SizeAttr(op, "contextStart", INT32_MIN, 0);
  Require(op.Attr<int64_t>("contextStride", 1) == 1, "contextStride must be 1");
  if (op.Attr<bool>("paddingTrainable", false)) Unsupported("trained padding is not implemented");
  const int64_t inputs = CheckedSize(x.shape[1], 1, "the width of X");
  const int64_t outputs = filter.shape[1];
  RequireShape(filter, {taps * inputs, outputs}, "Filter");
  Tensor& out = op.Output("Out", x.dtype, {x.shape[0], outputs});
  if (!MustFill(op, out)) return;
  Compute<RealTypes>(op, x, out, [&]<typename T>(const T* from, T* to) {
    const T* weights = Reals<T>(op, &filter);
    std::fill_n(to, out.size(), T{0});
    for (int64_t s = 0; s < sequences.count(); ++s) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t shift = first_tap + tap;
        const int64_t rows = sequences.length(s) - std::abs(shift);
        if (rows <= 0) continue;
        const int64_t row = sequences.start(s) + std::max<int64_t>(-shift, 0);
        AddProduct<T>({rows, outputs, inputs}, {from + (row + shift) * inputs, inputs},
                      {weights + tap * inputs * outputs, outputs}, {to + row * outputs, outputs});
      }
    }
  });
}

// Repeats each sequence of X, or each row, as often as Y's matching sequence is long.
void Expand(OpContext& op, bool by_rows) {
  const Tensor& x = op.Input("X");
  Require(x.rank() >= 1, "X has no rows");
  const Sequences repeats(op.Input("Y"), "Y");
  const int64_t count = by_rows ? x.shape[0] : Sequences(x, "X").count();
  Require(count == repeats.count(), "X has {} items, but Y has {} sequences", count,
          repeats.count());
  // Rows may be empty, so the limit on the output does not bound its LoD.
  if (op.Input("Y").shape[0] > op.limits().max_tensor_bytes / 8) {
    Fail(ErrorCode::kLimit, "the result would hold {} sequences", op.Input("Y").shape[0]);
  }
  const auto length = [&](int64_t i) { return by_rows ? 1 : x.lod[i + 1] - x.lod[i]; };
  int64_t rows = 0;
  for (int64_t i = 0; i < count; ++i) {
    rows = CheckedAdd(rows, CheckedMul(length(i), repeats.length(i)));
  }
  Tensor& out = op.Output("Out", x.dtype, WithRows(x.shape, rows));
  if (by_rows) {
    repeats.CopyTo(out);
  } else {
    out.lod.assign(1, 0);
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t r = 0; r < repeats.length(i); ++r) out.lod.push_back(out.lod.back() + length(i));
    }
  }
  if (!MustFill(op, out)) return;
  Appender appender(out);
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t r = 0; r < repeats.length(i); ++r) {
      appender.Rows(x, by_rows ? i : x.lod[i], length(i));
    }
  }
}

void SequenceExpand(OpContext& op) {
  const auto level = op.Attr<int64_t>("ref_level", -1);
  if (level != -1 && level != 0) Unsupported("ref_level {} needs several levels of LoD", level);
  Expand(op, op.Input("X").lod.empty());
}

void SequenceConcat(OpContext& op) {
  const Tensor& first = op.Input("X");
  const TensorList parts = op.Inputs("X");
  const int64_t count = Sequences(first, "X").count();
  int64_t rows = 0;
  for (const Tensor& part : parts) {
    Require(Sequences(part, "X").count() == count,
            "the inputs differ in their number of sequences");
    RequireShape(part, WithRows(first.shape, part.shape[0]), "each input");
    part.Expect(first.dtype);
    rows = CheckedAdd(rows, part.shape[0]);
  }
  Tensor& out = op.Output("Out", first.dtype, WithRows(first.shape, rows));
  out.lod.assign(count + 1, 0);
  Appender appender(out);
  for (int64_t s = 0; s < count; ++s) {
    for (const Tensor& part : parts) {
      out.lod[s + 1] += part.lod[s + 1];
      if (op.computing()) appender.Rows(part, part.lod[s], part.lod[s + 1] - part.lod[s]);
    }
  }
}

void SequenceReverse(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Sequences sequences(x, "X");
  Tensor& out = op.Output("Y", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  Appender appender(out);
  for (int64_t s = 0; s < sequences.count(); ++s) {
    for (int64_t row = sequences.end(s); row > sequences.start(s);) appender.Rows(x, --row, 1);
  }
}

void SequenceReshape(OpContext& op) {
  const Tensor& x = op.Input("X");
  RequireRank(x, 2, "X");
  const Sequences sequences(x, "X");
  const int64_t width = SizeAttr(op, "new_dim", 1);
  for (int64_t s = 0; s < sequences.count(); ++s) {
    Require(sequences.length(s) * x.shape[1] % width == 0,
            "sequence {} does not divide into rows of {}", s, width);
  }
  Tensor& out = op.OutputView("Out", x, {x.size() / width, width});
  sequences.CopyTo(out);
  for (int64_t& offset : out.lod) offset = offset * x.shape[1] / width;
}

void SequencePad(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor& pad = op.Input("PadValue");
  const Sequences sequences(x, "X");
  pad.Expect(x.dtype);
  Require(pad.size() == 1 || pad.size() == RowSize(x), "PadValue must be one value or one row");
  const auto wanted = op.Attr<int64_t>("padded_length", -1);
  const int64_t steps = wanted == -1 ? sequences.longest() : wanted;
  Require(steps >= sequences.longest(), "padded_length is {}, but a sequence has {} steps", steps,
          sequences.longest());
  Shape shape = WithRows(x.shape, steps);
  shape.Insert(0, sequences.count());
  Tensor& out = op.Output("Out", x.dtype, shape);
  Tensor& lengths = op.Output("Length", DataType::kInt64, {sequences.count()});
  out.lod.clear();
  lengths.lod.clear();
  if (!op.computing()) return;
  Appender appender(out);
  for (int64_t s = 0; s < sequences.count(); ++s) {
    lengths.data<int64_t>()[s] = sequences.length(s);
    appender.Rows(x, sequences.start(s), sequences.length(s));
    for (int64_t left = (steps - sequences.length(s)) * RowSize(x); left > 0; left -= pad.size()) {
      appender.Elements(pad, 0, pad.size());
    }
  }
}

void SequenceUnpad(OpContext& op) {
  const Tensor& x = op.Input("X");
  Require(x.rank() >= 2, "X must be [batch, steps, ...], but its shape is {}", x.shape);
  const Tensor& length_tensor = SizedInput(op, "Length", x.shape[0]);
  const Ints lengths = StepCounts(op, length_tensor, x.shape[1]);
  const Ints offsets = OffsetsFromCounts(op, length_tensor);
  Shape shape = WithRows(x.shape.Slice(1, x.rank()), offsets.back());
  if (shape.rank() == 1) shape.push_back(1);
  Tensor& out = op.Output("Out", x.dtype, shape);
  out.lod.assign(offsets.begin(), offsets.end());
  if (!MustFill(op, out)) return;
  Appender appender(out);
  for (int64_t s = 0; s < x.shape[0]; ++s) {
    appender.Elements(x, s * RowSize(x), lengths[s] * RowSize(out));
  }
}

void SequenceMask(OpContext& op) {
  const Tensor& x = op.Input("X");
  int64_t steps = IntArgument(op, "MaxLenTensor", "maxlen", -1);
  if (steps < 0) {
    steps = 0;
    for (const int64_t length : op.IntValues(x)) steps = std::max(steps, length);
  }
  Shape shape = x.shape;
  shape.push_back(steps);
  Tensor& out = op.Output("Y", TypeAttr(op, "out_dtype", DataType::kInt64), shape);
  if (!MustFill(op, out)) return;
  FillAs<bool>(op, out, [&](bool* mask) {
    for (const double length : op.FloatValues(x)) {
      for (int64_t i = 0; i < steps; ++i) *mask++ = static_cast<double>(i) < length;
    }
  });
}

void LodReset(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Tensor* y = op.OptionalInput("Y");
  if (op.Attr<bool>("append", false)) Unsupported("append needs several levels of LoD");
  Require(x.rank() >= 1, "X has no rows");
  Ints offsets = op.IntsAttr("target_lod");
  if (y != nullptr) offsets = y->lod.empty() ? op.IntValues(*y) : y->lod;
  const Sequences sequences(offsets, x.shape[0], "the result");
  sequences.CopyTo(op.OutputView("Out", x, x.shape));
}

void SequenceMaskTypes(TypeContext& op) {
  op.AllOutputs({op.TypeAttr("out_dtype", DataType::kInt64), RankPlus(op.main().rank, 1)});
}

void SequencePadTypes(TypeContext& op) {
  op.Output("Out", {op.main().dtype, RankPlus(op.main().rank, 1)});
  op.Output("Length", {DataType::kInt64, 1});
}

void SequenceUnpadTypes(TypeContext& op) {
  op.AllOutputs({op.main().dtype, LargerRank(RankPlus(op.main().rank, -1), 2)});
}

double SequenceConvCost(const CostContext& op) {
  return 2 * op.OutputSize() * static_cast<double>(AtLeastVector(op.Input("Filter"))[0]);
}

}  // namespace

std::span<const OpDef> SequenceOps() {
  static constexpr OpDef kOps[] = {
      {"lod_reset", "X Y; target_lod append", "Out", LodReset, SameRank, MovesData},
      {"sequence_concat", "X", "Out", SequenceConcat, SameRank, MovesData},
      {"sequence_conv", "X Filter; paddingTrainable contextLength contextStart contextStride",
       "Out", SequenceConv, OfRank<2>, SequenceConvCost, kLayer},
      {"sequence_expand", "X Y#; ref_level", "Out", SequenceExpand, SameRank, MovesData},
      {"sequence_expand_as", "X Y#", "Out", [](OpContext& op) { Expand(op, true); }, SameRank,
       MovesData},
      {"sequence_mask", "X MaxLenTensor; maxlen out_dtype", "Y", SequenceMask, SequenceMaskTypes,
       PerElement},
      {"sequence_pad", "X PadValue; padded_length", "Out Length", SequencePad, SequencePadTypes,
       MovesData},
      {"sequence_pool", "X; pooltype pad_value", "Out", SequencePool, SameRank, PerElement},
      {"sequence_reshape", "X; new_dim", "Out", SequenceReshape, OfRank<2>, MovesData},
      {"sequence_reverse", "X", "Y", SequenceReverse, SameRank, MovesData},
      {"sequence_softmax", "X", "Out", SequenceSoftmax, SameRank, PerElement},
      {"sequence_unpad", "X Length", "Out", SequenceUnpad, SequenceUnpadTypes, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
