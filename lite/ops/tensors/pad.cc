#include <algorithm>

#include "lite/ops/common/layout.h"
#include "lite/ops/families.h"

namespace oarlock::ops {
namespace {

enum class PadMode : uint8_t { kConstant, kReflect, kEdge, kCircular };

PadMode ReadPadMode(const OpContext& op) {
  const std::string_view name = op.Attr<std::string>("mode", "constant");
  if (name == "constant") return PadMode::kConstant;
  if (name == "reflect") return PadMode::kReflect;
  if (name == "edge" || name == "replicate") return PadMode::kEdge;
  if (name == "circular") return PadMode::kCircular;
  Unsupported("the mode {} is not known", name);
}

// Negative amounts crop.
struct Padding {
  // Which input index an index outside the axis repeats.
  int64_t Source(int64_t index, int64_t dim) const {
    if (mode == PadMode::kReflect) return index < 0 ? -index : 2 * (dim - 1) - index;
    if (mode == PadMode::kEdge) return index < 0 ? 0 : dim - 1;
    return (index % dim + dim) % dim;
  }

  PadMode mode;
  double value;
  Shape before;
  Shape after;
};

// Writes the output from `axis` inwards, and returns its end.
template <typename T>
T* PadFrom(int axis, const Padding& padding, const Shape& in, const Shape& out, const T* from,
           T* to) {
  const int64_t in_block = in.Product(axis + 1, in.rank());
  const int64_t out_block = out.Product(axis + 1, out.rank());
  const bool innermost = axis + 1 == in.rank();
  const int64_t end = in[axis] + padding.after[axis];
  for (int64_t i = -padding.before[axis]; i < end;) {
    const bool inside = i >= 0 && i < in[axis];
    const int64_t run = inside && innermost ? std::min(end, in[axis]) - i : 1;
    if (!inside && padding.mode == PadMode::kConstant) {
      to = std::fill_n(to, out_block, Convert<T>(padding.value));
    } else {
      const T* source = from + (inside ? i : padding.Source(i, in[axis])) * in_block;
      to = innermost ? std::copy_n(source, run, to)
                     : PadFrom(axis + 1, padding, in, out, source, to);
    }
    i += run;
  }
  return to;
}

void ApplyPadding(OpContext& op, const Tensor& x, const Padding& padding) {
  Shape shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = CheckedSize(padding.before[axis], INT32_MIN, "a padding");
    const int64_t after = CheckedSize(padding.after[axis], INT32_MIN, "a padding");
    const int64_t most = std::max(before, after);
    const int64_t least_dim = padding.mode == PadMode::kReflect ? most + 1 : 1;
    Require(padding.mode == PadMode::kConstant || most <= 0 || shape[axis] >= least_dim,
            "a dimension of {} is too short to be padded by {} in this mode", shape[axis], most);
    shape[axis] = CheckedAdd(shape[axis], before + after);
    Require(shape[axis] >= 0, "the paddings crop more than the dimension of {}", x.shape[axis]);
  }
  Tensor& out = op.Output("Out", x.dtype, shape);
  if (!MustFill(op, out)) return;
  Compute(op, x, out,
          [&](const auto* from, auto* to) { PadFrom(0, padding, x.shape, shape, from, to); });
}

void Pad(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Ints amounts = op.IntsAttr("paddings");
  Require(x.rank() > 0 && std::ssize(amounts) == 2 * int64_t{x.rank()},
          "{} paddings do not fit rank {}", amounts.size(), x.rank());
  Padding padding{PadMode::kConstant,
                  op.computing() ? FloatArgument(op, "pad_value", "pad_value", 0) : 0};
  for (size_t i = 0; i < amounts.size(); i += 2) {
    padding.before.push_back(amounts[i]);
    padding.after.push_back(amounts[i + 1]);
  }
  ApplyPadding(op, x, padding);
}

// pad2d lists its pairs of paddings from the first spatial axis, and pad3d from the last.
void PadImage(OpContext& op, int rank, Name value_attr) {
  const Tensor& x = op.Input("X");
  RequireRank(x, rank + 2, "X");
  const Ints amounts = op.IntsFrom("Paddings", "", "paddings");
  Require(std::ssize(amounts) == 2 * int64_t{rank}, "{} paddings do not fit {} axes",
          amounts.size(), rank);
  const int first = IsChannelsLast(op.node().attrs, "data_format") ? 1 : 2;
  const Shape none = Shape::Filled(x.rank(), 0);
  Padding padding{ReadPadMode(op), op.Attr<double>(value_attr, 0), none, none};
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t axis = first + (rank == 2 ? i : rank - 1 - i);
    padding.before[axis] = amounts[2 * i];
    padding.after[axis] = amounts[2 * i + 1];
  }
  ApplyPadding(op, x, padding);
}

}  // namespace

std::span<const OpDef> PadOps() {
  static constexpr OpDef kOps[] = {
      {"pad", "X pad_value; paddings pad_value", "Out", Pad, SameRank, MovesData},
      {"pad2d", "X Paddings; paddings pad_value mode data_format", "Out",
       [](OpContext& op) { PadImage(op, 2, "pad_value"); }, OfRank<4>, MovesData},
      {"pad3d", "X Paddings; paddings mode value data_format", "Out",
       [](OpContext& op) { PadImage(op, 3, "value"); }, OfRank<5>, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
