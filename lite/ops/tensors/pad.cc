#include <algorithm>

#include "lite/ops/common/layout.h"
#include "lite/ops/families.h"
#include "lite/ops/tensors/geometry.h"

namespace oarlock::ops {
namespace {

Padding::Mode ReadPadMode(const OpContext& op) {
  const std::string_view name = op.Attr<std::string>("mode", "constant");
  if (name == "constant") return Padding::kConstant;
  if (name == "reflect") return Padding::kReflect;
  if (name == "edge" || name == "replicate") return Padding::kEdge;
  if (name == "circular") return Padding::kCircular;
  Unsupported("the mode {} is not known", name);
}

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
    if (!inside && padding.mode == Padding::kConstant) {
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

Padding ReadPadding(OpContext& op, const Shape& x) {
  const Ints amounts = op.IntsAttr("paddings");
  Require(x.rank() > 0 && std::ssize(amounts) == 2 * int64_t{x.rank()},
          "{} paddings do not fit rank {}", amounts.size(), x.rank());
  Padding padding{Padding::kConstant,
                  op.computing() ? FloatArgument(op, "pad_value", "pad_value", 0) : 0};
  for (size_t i = 0; i < amounts.size(); i += 2) {
    padding.before.push_back(amounts[i]);
    padding.after.push_back(amounts[i + 1]);
  }
  return padding;
}

// pad2d lists its pairs of paddings from the first spatial axis, and pad3d from the last.
Padding ReadImagePadding(OpContext& op, const Shape& x, int rank, Name value_attr) {
  Require(x.rank() == rank + 2, "X must have rank {}, but its shape is {}", rank + 2, x);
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
  return padding;
}

void Pad(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Padding padding = PaddingOf(op, x.shape);
  Tensor& out = op.Output("Out", x.dtype, padding.out);
  if (!MustFill(op, out)) return;
  Compute(op, x, out,
          [&](const auto* from, auto* to) { PadFrom(0, padding, x.shape, padding.out, from, to); });
}

}  // namespace

Padding PaddingOf(OpContext& op, const Shape& x) {
  Padding padding = op.Is("pad")     ? ReadPadding(op, x)
                    : op.Is("pad2d") ? ReadImagePadding(op, x, 2, "pad_value")
                                     : ReadImagePadding(op, x, 3, "value");
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = CheckedSize(padding.before[axis], INT32_MIN, "a padding");
    const int64_t after = CheckedSize(padding.after[axis], INT32_MIN, "a padding");
    const int64_t most = std::max(before, after);
    const int64_t least_dim = padding.mode == Padding::kReflect ? most + 1 : 1;
    Require(padding.mode == Padding::kConstant || most <= 0 || x[axis] >= least_dim,
            "a dimension of {} is too short to be padded by {} in this mode", x[axis], most);
    padding.out.push_back(CheckedAdd(x[axis], before + after));
    Require(padding.out[axis] >= 0, "the paddings crop more than the dimension of {}", x[axis]);
  }
  return padding;
}

std::span<const OpDef> PadOps() {
  static constexpr OpDef kOps[] = {
      {"pad", "X pad_value; paddings pad_value", "Out", Pad, SameRank, MovesData},
      {"pad2d", "X Paddings; paddings pad_value mode data_format", "Out", Pad, OfRank<4>,
       MovesData},
      {"pad3d", "X Paddings; paddings mode value data_format", "Out", Pad, OfRank<5>, MovesData},
  };
  return kOps;
}

}  // namespace oarlock::ops
