// Operators that only move elements.
#include "lite/ops/common/layout.h"
#include "lite/delegates/simd/kernels/pixels.h"
#include "lite/delegates/simd/layers/tensor_operators.h"
#include "lite/ops/tensors/geometry.h"

namespace oarlock::simd {
namespace {

// The output Out, which has the shape `shape` and is stored as an image if `is_image`.
struct Target {
  Target(runtime::KernelContext& op, const Shape& shape, bool is_image) {
    const Shape stored = is_image ? ChannelsLast(shape) : shape;
    data = op.Output("Out", DataType::kFloat32, stored).data<float>();
    strides = is_image ? ChannelsFirst(stored.Strides()) : stored.Strides();
  }

  float* data;
  Shape strides;
};

class Copy : public Operator {
 public:
  explicit Copy(Source source) : source_(std::move(source)) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const View view = source_.Read(op);
    const Tensor& stored = op.tensor(source_.stored());
    if (view.IsDense() && !view.is_copy && view.shape.size() == stored.size()) {
      op.OutputView("Out", stored, view.shape);
      if (op.computing()) settings.Report("view");
      return;
    }
    float* out = op.Output("Out", stored.dtype, view.shape).data<float>();
    if (!op.computing()) return;
    settings.Report(view.is_copy ? "copy_twice" : "copy");
    CopyDense(op, view, out);
  }

 private:
  Source source_;
};

class ShapeView : public Operator {
 public:
  explicit ShapeView(Source source) : source_(std::move(source)) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    op.OutputView("Out", op.tensor(source_.stored()), source_.Read(op).shape);
    if (op.computing()) settings.Report("shape_view");
  }

 private:
  Source source_;
};

class Join : public Operator {
 public:
  Join(std::vector<Source> parts, int axis, bool stacks, bool gives_image)
      : parts_(std::move(parts)), axis_(axis), stacks_(stacks), gives_image_(gives_image) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const std::span<View> views = op.Scratch<View>(std::ssize(parts_));
    Shape shape;
    for (size_t i = 0; i < parts_.size(); ++i) {
      View& view = *std::construct_at(&views[i], parts_[i].Read(op));
      if (stacks_) view.shape.Insert(axis_, 1);
      if (i == 0) shape = view.shape;
      Shape fitting = shape;
      fitting[axis_] = view.shape[axis_];
      ops::Require(view.shape == fitting, "the shapes {} and {} cannot be joined on axis {}",
                   views[0].shape, view.shape, axis_);
      if (i > 0) shape[axis_] = CheckedAdd(shape[axis_], view.shape[axis_]);
    }
    const Target out(op, shape, gives_image_);
    if (!op.computing() || shape.size() == 0) return;
    settings.Report(stacks_ ? "stack" : "concat");
    for (int64_t at = 0; const View& view : views) {
      CopyStrided(op, view, out.data + at * out.strides[axis_], out.strides);
      at += view.shape[axis_];
    }
  }

 private:
  std::vector<Source> parts_;
  int axis_;
  bool stacks_;
  bool gives_image_;
};

// Along one axis, a stretch of the output that reads the input at even steps, or else a constant.
struct Piece {
  int64_t count;
  int64_t start = 0;
  int64_t step = 1;
  bool is_constant = false;
};

// Fills an output from all the combinations of one piece for each axis. `piece_at(axis, index)`
// gives the piece that starts at that index of the output.
template <typename PieceAt>
struct PieceCopier {
  void Fill(int axis, float* to, bool is_constant) {
    if (axis == shape.rank()) {
      View part = is_constant ? View(constant, {}) : x;
      selection.out = selection.counts;
      is_constant ? part.BroadcastTo(op, selection.counts) : part.Select(op, selection);
      return CopyStrided(op, part, to, strides);
    }
    for (int64_t index = 0; index < shape[axis];) {
      Piece piece = is_constant ? Piece{shape[axis]} : piece_at(axis, index);
      piece.count = std::min(piece.count, shape[axis] - index);
      selection.starts[axis] = piece.start;
      selection.steps[axis] = piece.step;
      selection.counts[axis] = piece.count;
      Fill(axis + 1, to + index * strides[axis], is_constant || piece.is_constant);
      index += piece.count;
    }
  }

  runtime::KernelContext& op;
  const View& x;
  const float* constant;
  const Shape& shape;
  const Shape& strides;
  PieceAt piece_at;
  ops::Selection selection{shape};
};

template <typename PieceAt>
void CopyPieces(runtime::KernelContext& op, View x, float constant, const Shape& shape,
                const Target& out, PieceAt piece_at) {
  x.MakeStrided(op);  // So that no piece makes a copy of its own.
  PieceCopier<PieceAt>{op, x, &constant, shape, out.strides, piece_at}.Fill(0, out.data, false);
}

class Pad : public Operator {
 public:
  Pad(ir::Node node, Source source, bool gives_image)
      : node_(std::move(node)), source_(std::move(source)), gives_image_(gives_image) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const View x = source_.Read(op);
    const ops::Padding padding = op.AsNode(node_, [&] { return ops::PaddingOf(op, x.shape); });
    const Target out(op, padding.out, gives_image_);
    if (!op.computing() || padding.out.size() == 0) return;
    settings.Report("pad");
    CopyPieces(op, x, static_cast<float>(padding.value), padding.out, out,
               [&](int axis, int64_t index) -> Piece {
                 const int64_t dim = x.shape[axis];
                 const int64_t at = index - padding.before[axis];
                 if (at >= 0 && at < dim) return {dim - at, at};
                 const int64_t outside = at < 0 ? -at : INT64_MAX;
                 if (padding.mode == ops::Padding::kConstant)
                   return {.count = outside, .is_constant = true};
                 const int64_t start = padding.Source(at, dim);
                 if (padding.mode == ops::Padding::kCircular) return {dim - start, start};
                 return {outside, start, padding.mode == ops::Padding::kReflect ? -1 : 0};
               });
  }

 private:
  ir::Node node_;
  Source source_;
  bool gives_image_;
};

class Roll : public Operator {
 public:
  Roll(ir::Node node, Source source, bool gives_image)
      : node_(std::move(node)), source_(std::move(source)), gives_image_(gives_image) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const View x = source_.Read(op);
    const Target out(op, x.shape, gives_image_);
    if (!op.computing() || x.shape.size() == 0) return;
    settings.Report("roll");
    const Shape moves = op.AsNode(node_, [&] { return ops::RollMoves(op, x.shape); });
    CopyPieces(op, x, 0, x.shape, out, [&](int axis, int64_t index) {
      const int64_t start = (index + x.shape[axis] - moves[axis]) % x.shape[axis];
      return Piece{x.shape[axis] - start, start};
    });
  }

 private:
  ir::Node node_;
  Source source_;
  bool gives_image_;
};

class Gather : public Operator {
 public:
  explicit Gather(ir::Node node) : node_(std::move(node)) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor& x = op.Input("X");
    const ops::Gathering gathering =
        op.AsNode(node_, [&] { return ops::GatheringOf(op, x.shape); });
    const float* in = x.data<float>();
    float* out = op.Output("Out", x.dtype, gathering.out).data<float>();
    if (!op.computing()) return;
    const ops::AroundAxis around(x.shape, gathering.axis);
    const ops::Ints given = ops::Indices(op, op.Input("Index"));
    const int64_t count = std::ssize(given);
    if (count == 0 || around.outer == 0) return;
    int64_t* rows = op.Scratch<int64_t>(count).data();
    for (int64_t i = 0; i < count; ++i) rows[i] = ops::NormalizeIndex(given[i], around.length);
    if (around.inner == 0) return;
    settings.Report("gather");
    ForRanges(op, around.outer * count, 8 * around.inner, [&](int64_t at, int64_t left) {
      for (int64_t taken = 0; left > 0; at += taken, left -= taken) {
        taken = std::min(left, count - at % count);
        CopyRuns(in + at / count * around.length * around.inner, rows + at % count, around.inner,
                 out + at * around.inner, around.inner, taken, around.inner);
      }
    });
  }

 private:
  ir::Node node_;
};

// An image of one channel has the same order of elements in either layout.
class Indices : public Operator {
 public:
  void Run(runtime::KernelContext& op, const Settings& /*settings*/) const override {
    const Tensor& x = op.Input("X");
    Shape shape = ChannelsFirst(x.shape);
    if (!op.Attr<bool>("keepdims", false)) shape.Erase(1);
    Tensor& out = op.Output("Out", ops::IndexTypeAttr(op, "dtype"), shape);
    if (!op.computing()) return;
    ops::ConvertElements(DataType::kInt32, x.bytes, out.dtype, out.bytes, out.size());
  }
};

}  // namespace

OperatorPtr MakeCopy(Source source) { return std::make_shared<Copy>(std::move(source)); }
OperatorPtr MakeShapeView(Source source) { return std::make_shared<ShapeView>(std::move(source)); }

OperatorPtr MakeJoin(std::vector<Source> parts, int axis, bool stacks, bool gives_image) {
  return std::make_shared<Join>(std::move(parts), axis, stacks, gives_image);
}

OperatorPtr MakePad(ir::Node node, Source source, bool gives_image) {
  return std::make_shared<Pad>(std::move(node), std::move(source), gives_image);
}

OperatorPtr MakeRoll(ir::Node node, Source source, bool gives_image) {
  return std::make_shared<Roll>(std::move(node), std::move(source), gives_image);
}

OperatorPtr MakeGather(ir::Node node) { return std::make_shared<Gather>(std::move(node)); }
OperatorPtr MakeIndices() { return std::make_shared<Indices>(); }

}  // namespace oarlock::simd
