// Ops that join tensors along an axis, or cut one into parts.
#include <algorithm>
#include <cstring>

#include "lite/ops/common/arguments.h"
#include "lite/ops/common/broadcast.h"
#include "lite/ops/common/elements.h"
#include "lite/ops/families.h"
#include "lite/ops/tensors/geometry.h"

namespace oarlock::ops {
namespace {

// The tensors in the slot X, or the members of the one array there.
class Parts {
 public:
  struct Part {
    DataType dtype;
    const Shape& shape;
    const void* bytes;
  };

  explicit Parts(const OpContext& op) : list_(op.Inputs("X")) {
    if (list_.size() == 1 && IsArray(op, list_[0])) members_ = list_[0].members;
    Require(size() > 0, "there is nothing to join");
  }
  int64_t size() const { return members_.empty() ? list_.size() : std::ssize(members_); }
  Part operator[](int64_t i) const {
    if (members_.empty()) return {list_[i].dtype, list_[i].shape, list_[i].bytes};
    return {members_[i]->dtype(), members_[i]->shape(), members_[i]->data()};
  }
  // Null for a member of an array.
  const Tensor* TensorAt(int64_t i) const { return members_.empty() ? &list_[i] : nullptr; }

 private:
  TensorList list_;
  std::span<const ConstantPtr> members_;
};

// Copies `rows` runs of `size` bytes. The last goes first, so that rows can spread out in place.
void CopyRows(int64_t rows, int64_t size, const void* source, int64_t source_step,
              void* destination, int64_t destination_step) {
  const auto* from = static_cast<const std::byte*>(source);
  auto* to = static_cast<std::byte*>(destination);
  if (size == 0) return;
  for (int64_t row = rows; row-- > (from == to ? 1 : 0);) {
    std::memmove(to + row * destination_step, from + row * source_step, size);
  }
}

// Whether runs are so short and so many that a call for each would cost more than the copying.
bool AreCrumbs(int64_t rows, int64_t width) { return rows > 4 && width < 8; }

// Paddle-Lite's converter gives an axis to some tensors that had none. With `loose_scalars`, parts
// that each hold one number therefore all count as having the lowest rank among them.
std::optional<Shape> CommonScalarShape(const OpContext& op, const Parts& parts) {
  if (!op.Attr<bool>("loose_scalars", false)) return std::nullopt;
  int rank = parts[0].shape.rank();
  for (int64_t i = 0; i < parts.size(); ++i) {
    if (parts[i].shape.size() != 1) return std::nullopt;
    rank = std::min(rank, parts[i].shape.rank());
  }
  return Shape::Filled(rank, 1);
}

struct Joined {
  DataType type;
  Shape shape;
  int64_t first;  // The parts before this one are nothing.
  int axis;
};

// Stacking is joining along a new dimension of 1. A part of shape [0] stands for nothing.
Joined SizeJoined(const OpContext& op, const Parts& parts, int64_t any_axis, bool stack) {
  const std::optional<Shape> common = CommonScalarShape(op, parts);
  const auto shape_of = [&](const Parts::Part& part) {
    Shape shape = common.value_or(part.shape);
    if (!stack) shape = AtLeastVector(shape);
    if (stack) shape.Insert(NormalizeAxis(any_axis, shape.rank() + 1), 1);
    return shape;
  };
  const auto is_nothing = [&](const Parts::Part& part) {
    return !stack && part.shape.rank() == 1 && part.shape[0] == 0;
  };
  int64_t first = 0;
  while (first + 1 < parts.size() && is_nothing(parts[first])) ++first;
  Shape shape = shape_of(parts[first]);
  DataType type = parts[first].dtype;
  const int axis = NormalizeAxis(any_axis, shape.rank());
  for (int64_t i = first + 1; i < parts.size(); ++i) {
    const Parts::Part part = parts[i];
    if (is_nothing(part)) continue;
    const Shape dims = shape_of(part);
    bool fits = dims.rank() == shape.rank();
    for (int k = 0; fits && k < shape.rank(); ++k) fits = k == axis || dims[k] == shape[k];
    Require(fits, "the shapes {} and {} cannot be joined on axis {}", parts[first].shape,
            part.shape, axis);
    shape[axis] = CheckedAdd(shape[axis], dims[axis]);
    type = CommonType(type, part.dtype);
  }
  return {type, shape, first, axis};
}

// A concat extends its first part in place if it may. Along an inner axis, all the rows of that
// part but the first must then move apart.
Tensor& Join(OpContext& op, Name slot, const Parts& parts, int64_t any_axis, bool stack) {
  const auto [type, shape, first, axis] =
      op.Keep([&] { return SizeJoined(op, parts, any_axis, stack); });
  const Tensor* head = parts.TensorAt(first);
  const bool extends = !stack && head != nullptr && head->dtype == type && head->members.empty();
  Tensor& out = extends ? op.OutputOver(slot, *head, shape) : op.Output(slot, type, shape);
  if (!op.computing() || shape.size() == 0) return out;
  const int64_t rows = shape.Product(0, axis);
  const int64_t row_length = shape.Product(axis, shape.rank());
  const auto size = static_cast<int64_t>(SizeOf(type));
  for (int64_t i = first, at = 0; i < parts.size(); ++i) {
    const Parts::Part part = parts[i];
    const int64_t width = part.shape.size() / rows;
    const void* source =
        part.dtype == type
            ? part.bytes
            : ElementsAs(op, {part.dtype, part.shape, const_cast<void*>(part.bytes)}, type);
    if (AreCrumbs(rows, width) && source != out.bytes) {
      CopyStrided(type, {rows, width}, source, {width, 1}, At(out, at), {row_length, 1});
    } else {
      CopyRows(rows, width * size, source, width * size, At(out, at), row_length * size);
    }
    at += width;
  }
  return out;
}

void Concat(OpContext& op) {
  const int64_t axis = IntArgument(op, "AxisTensor", "axis", 0);
  Tensor& out = Join(op, "Out", Parts(op), axis, false);
  if (NormalizeAxis(axis, out.rank()) != 0) return;
  // The sequences follow one another, if every input has some.
  out.lod.clear();
  for (const Tensor& x : op.Inputs("X")) {
    if (x.lod.empty()) {
      out.lod.clear();
      return;
    }
    if (out.lod.empty()) out.lod.push_back(0);
    const int64_t start = out.lod.back();
    for (size_t i = 1; i < x.lod.size(); ++i) out.lod.push_back(start + x.lod[i]);
  }
}

void Stack(OpContext& op) { Join(op, "Y", Parts(op), op.Attr<int>("axis", 0), true); }

// OutIndex gets each member's length along the axis.
void ArrayToTensor(OpContext& op) {
  Require(IsArray(op, op.Input("X")), "the tensor array is empty");
  const Parts parts(op);
  const int axis = op.Attr<int>("axis", 0);
  Join(op, "Out", parts, axis, op.Attr<bool>("use_stack", false));
  auto* dims = op.Output("OutIndex", DataType::kInt32, {parts.size()}).data<int32_t>();
  for (int64_t i = 0; i < parts.size(); ++i) {
    const Shape shape = parts[i].shape;
    const int at = axis < 0 ? axis + shape.rank() : axis;
    dims[i] = at >= 0 && at < shape.rank() ? static_cast<int32_t>(shape[at]) : 1;
  }
}

// Fills `out` with its share of each row of `x`, from `start` on the axis.
void CopyPart(const Tensor& x, const AroundAxis& around, int64_t start, Tensor& out) {
  if (out.size() == 0) return;
  const int64_t width = out.size() / around.outer;
  const int64_t row_length = around.length * around.inner;
  const std::byte* source = At(x, start * around.inner);
  if (AreCrumbs(around.outer, width)) {
    return CopyStrided({around.outer, width}, source, {row_length, 1}, out);
  }
  const auto size = static_cast<int64_t>(SizeOf(x.dtype));
  CopyRows(around.outer, width * size, source, row_length * size, out.bytes, width * size);
}

// Into `num` equal parts, or into sections, of which one may be -1 for the rest.
struct Sections {
  Sections(OpContext& op, const Shape& x) : around(x, IntArgument(op, "AxisTensor", "axis", 0)) {
    Require(x.rank() > 0, "a 0-D tensor cannot be split");
    const int64_t num = op.Attr<int>("num", 0);
    if (num <= 0) given = op.IntsFrom("SectionsTensor", "SectionsTensorList", "sections");
    rest = around.length;
    for (const int64_t section : given) {
      Require(section >= -1 && section <= rest, "the sections do not fit a dimension of {}",
              around.length);
      rest -= std::max<int64_t>(section, 0);
    }
    Require(num > 0 ? around.length % num == 0
                    : std::ranges::count(given, -1) == 1 ||
                          (rest == 0 && std::ranges::count(given, -1) == 0),
            "a dimension of {} cannot be split into these parts", around.length);
    count = num > 0 ? num : std::ssize(given);
    if (num > 0) rest /= num;
  }

  int64_t Length(int64_t index) const {
    return given.empty() || given[index] < 0 ? rest : given[index];
  }

  AroundAxis around;
  Ints given;
  int64_t rest;  // The length of each part that is not given.
  int64_t count;
};

void Split(OpContext& op) {
  const Tensor& x = op.Input("X");
  const Sections sections(op, x.shape);
  const int axis = sections.around.axis;
  const int64_t count = std::min(sections.count, op.OutputCount("Out"));
  Shape shape = x.shape;
  for (int64_t i = 0, start = 0; i < count; start += shape[axis], ++i) {
    shape[axis] = sections.Length(i);
    Tensor& out = op.Output("Out", x.dtype, shape, i);
    if (op.computing()) CopyPart(x, sections.around, start, out);
  }
}

AroundAxis UnstackedAxis(OpContext& op, const Shape& x) {
  Require(x.rank() > 0, "a 0-D tensor cannot be split");
  const AroundAxis around(x, op.Attr<int>("axis", 0));
  const int64_t outputs = std::ssize(op.node().outputs);
  Require(outputs == around.length, "a dimension of {} cannot give {} outputs", around.length,
          outputs);
  return around;
}

void Unstack(OpContext& op) {
  const Name slot = op.Is("unstack") ? "Y" : "Out";
  const Tensor& x = op.Input("X");
  const AroundAxis around = UnstackedAxis(op, x.shape);
  const Shape shape = ResultShape(op, DropAxes(x.shape, AxisSet().set(around.axis)));
  for (int64_t i = 0; i < around.length; ++i) {
    Tensor& out = op.Output(slot, x.dtype, shape, i);
    if (op.computing()) CopyPart(x, around, i, out);
  }
}

// The result of joining all the members of an array.
ir::Type JoinedMembers(const ir::Type& array, bool stack) {
  const ir::Type::Members members = array.members.value_or(ir::Type::Members{});
  return {members.dtype, stack ? RankPlus(members.rank, 1) : LargerRank(members.rank, 1)};
}

// Parts of different ranks can be joined only if they hold one number each, or some hold nothing.
Rank LooseRank(const TypeContext& op, bool stack) {
  const std::vector<ir::Type> parts = op.Inputs("X");
  if (parts.empty()) return std::nullopt;
  const auto [lowest, highest] = std::ranges::minmax(parts, {}, &ir::Type::rank);
  if (stack) return RankPlus(lowest.rank, 1);
  const auto may_be_nothing = [](const ir::Type& part) {
    return part.rank == 1 && !(part.length > 0);
  };
  if (highest.rank > 1 && std::ranges::any_of(parts, may_be_nothing)) return std::nullopt;
  return LargerRank(lowest.rank, 1);
}

// A lone input that may be an array with members may also be an empty one, which is a tensor.
void OutputJoined(TypeContext& op, ir::Type of_tensors, bool stack) {
  if (op.Attr<bool>("loose_scalars", false)) of_tensors.rank = LooseRank(op, stack);
  const bool array = op.node().Inputs("X").size() == 1 && op.main().members;
  op.AllOutputs(array ? Either(of_tensors, JoinedMembers(op.main(), stack)) : of_tensors);
}

void ConcatTypes(TypeContext& op) {
  std::vector<ir::Type> parts = op.Inputs("X");
  const auto is_nothing = [](const ir::Type& part) { return part.length == 0; };
  if (!std::ranges::all_of(parts, is_nothing)) std::erase_if(parts, is_nothing);
  if (parts.empty()) return;
  ir::Type out{parts[0].dtype, 1, 0};
  Dtype without_doubtful;  // Of the parts that cannot turn out to be nothing.
  for (const ir::Type& part : parts) {
    out.dtype = CommonDtype(out.dtype, part.dtype);
    out.rank = out.rank > 1    ? out.rank
               : part.rank > 1 ? part.rank
                               : LargerRank(out.rank, part.rank);
    const Length size = ElementCount(part);
    out.length = out.length && size ? Length(CheckedAdd(*out.length, *size)) : std::nullopt;
    if (part.rank > 1 || size > 0) {
      without_doubtful = without_doubtful ? CommonDtype(without_doubtful, part.dtype) : part.dtype;
    }
  }
  const auto differs = [&](const ir::Type& part) { return part.dtype != out.dtype; };
  if (without_doubtful != out.dtype && std::ranges::any_of(parts, differs)) out.dtype.reset();
  OutputJoined(op, out, false);
}

void StackTypes(TypeContext& op) {
  ir::Type out{op.main().dtype, std::nullopt, std::ssize(op.node().Inputs("X"))};
  for (const ir::Type& part : op.Inputs("X")) {
    out.dtype = CommonDtype(out.dtype, part.dtype);
    if (!out.rank) out.rank = RankPlus(part.rank, 1);
  }
  OutputJoined(op, out, true);
}

void ArrayToTensorTypes(TypeContext& op) {
  op.Output("Out", JoinedMembers(op.main(), op.Attr<bool>("use_stack", false)));
  op.Output("OutIndex", {DataType::kInt32, 1});
}

void SplitTypes(TypeContext& op) {
  const ir::Type x = op.main();
  const int num = op.Attr<int>("num", 0);
  op.AllOutputs({x.dtype, x.rank, num > 0 && x.length ? Length(*x.length / num) : std::nullopt});
}

void UnstackTypes(TypeContext& op) {
  op.AllOutputs(op.Result(op.main().dtype, RankPlus(op.main().rank, -1)));
}

}  // namespace

Selection PartSelection(OpContext& op, const Shape& x, int64_t output) {
  Selection selection(x);
  if (op.Is("split")) {
    const Sections sections(op, x);
    if (sections.count < std::ssize(op.node().outputs)) {
      Fail(ErrorCode::kInvalidModel, "it has more Out outputs than it makes");
    }
    const int axis = sections.around.axis;
    for (int64_t i = 0; i < output; ++i) selection.starts[axis] += sections.Length(i);
    selection.counts[axis] = selection.out[axis] = sections.Length(output);
  } else {
    const int axis = UnstackedAxis(op, x).axis;
    selection.starts[axis] = output;
    selection.counts[axis] = 1;
    selection.out = ResultShape(op, DropAxes(x, AxisSet().set(axis)));
  }
  return selection;
}

std::span<const OpDef> JoinOps() {
  static constexpr OpDef kOps[] = {
      {"concat", "X AxisTensor; axis loose_scalars", "Out", Concat, ConcatTypes, MovesData},
      {"stack", "X; axis loose_scalars", "Y", Stack, StackTypes, MovesData},
      {"tensor_array_to_tensor", "X; axis use_stack", "Out OutIndex", ArrayToTensor,
       ArrayToTensorTypes, MovesData, kSizedInRun},
      {"split", "X AxisTensor SectionsTensor SectionsTensorList; sections num axis", "Out", Split,
       SplitTypes, MovesData},
      {"unstack", "X; axis", "Y", Unstack, UnstackTypes, MovesData, kCanGiveScalar},
      {"unbind", "X; axis", "Out", Unstack, UnstackTypes, MovesData, kCanGiveScalar},
  };
  return kOps;
}

}  // namespace oarlock::ops
