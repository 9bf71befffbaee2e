#include "lite/delegates/vulkan/lowering/builder.h"

#include <algorithm>

#include "lite/delegates/vulkan/failure.h"

namespace oarlock::vulkan {
namespace {

constexpr size_t kMostCoordinates = 8;

// The four coordinates that lie `skipped` from the end.
template <typename ValueOf>
ivec4 FourOf(const Coordinates& coordinates, size_t skipped, int absent, const ValueOf& value_of) {
  ivec4 values = {absent, absent, absent, absent};
  for (size_t i = 0; i < 4 && skipped + i < coordinates.size(); ++i) {
    values[3 - i] = Narrow(value_of(coordinates[coordinates.size() - 1 - skipped - i]));
  }
  return values;
}

ivec4 Dims(const Work& work, size_t skipped) {
  return FourOf(work.coordinates, skipped, 1,
                [&](const Shape& axes) { return Extent(work.shape, axes); });
}

// The elementwise shader walks its result in the order of memory.
void ChooseCoordinates(Work& work, const View& result) {
  std::vector<View> views = {result};
  for (const Work::Operand& operand : work.operands) views.push_back(operand.view);
  work.coordinates = Padded(MergeAxes(views, result.Order()), kMostCoordinates);
  if (work.coordinates.size() > kMostCoordinates) {
    GiveUp("a tensor has more than {} axes that do not merge", kMostCoordinates);
  }
  const ivec4 outer_dims = Dims(work, 4);
  std::memcpy(work.own.data() + offsetof(ElementwiseParams, outer_dims), &outer_dims,
              sizeof(outer_dims));
}

}  // namespace

int Narrow(int64_t value) {
  constexpr int64_t kMost = int64_t{1} << 30;
  if (std::abs(value) > kMost)
    GiveUp("a size of {} is above the shaders' limit of {}", value, kMost);
  return static_cast<int>(value);
}

View Builder::Add(Memory memory, const Shape& shape, const Shape& order) {
  memory.count = Narrow(shape.size());
  memory.is_wide |= !target_.halves;
  program_.memories.push_back(std::move(memory));
  return DenseView(static_cast<int>(program_.memories.size()) - 1, shape, order);
}

View Builder::NewTensor(const Shape& shape, const Shape& order, bool is_wide) {
  return Add({.is_wide = is_wide}, shape, order);
}

View Builder::AddInput(const Shape& shape) {
  const View view = Add({Memory::kInput}, shape, RowMajor(shape.rank()));
  program_.inputs.push_back({view.memory, 0, shape.size()});
  return view;
}

View Builder::AddTable(const Shape& shape, std::vector<float> elements) {
  return Add({.role = Memory::kTable, .make = [kept = std::move(elements)] { return kept; }}, shape,
             RowMajor(shape.rank()));
}

View Builder::AddWeights(WeightKey key, const Shape& shape, bool is_wide,
                         std::function<std::vector<float>()> make) {
  return Add({.role = Memory::kWeights, .is_wide = is_wide, .key = key, .make = std::move(make)},
             shape, RowMajor(shape.rank()));
}

void Builder::AddOutput(const View& view) {
  const int64_t count = view.shape.size();
  if (count == 0) return program_.outputs.push_back({});
  const Memory& memory = program_.memories[view.memory];
  const bool is_dense = count == 1 || MergedStride(view, RowMajor(view.rank())) == 1;
  if (!is_dense || !memory.is_wide || memory.role == Memory::kWeights) {
    return AddOutput(Elementwise(view));
  }
  program_.outputs.push_back({view.memory, view.offset, count});
}

void Builder::AddOutput(Work work) {
  const View result = NewTensor(work.shape, RowMajor(work.shape.rank()), /*is_wide=*/true);
  StoreIn(std::move(work), result);
  AddOutput(result);
}

Place Builder::PlaceOf(const View& view, const Coordinates& coordinates,
                       bool has_whole_vectors) const {
  const auto stride_of = [&](const Shape& axes) { return MergedStride(view, axes).value(); };
  Place place{.strides = FourOf(coordinates, 0, 0, stride_of),
              .outer_strides = FourOf(coordinates, 4, 0, stride_of),
              .offset = Narrow(view.offset),
              .is_wide = program_.memories[view.memory].is_wide ? 1 : 0};
  int others = place.offset | Narrow(Extent(view.shape, coordinates.back()));
  for (int i = 0; i < 4; ++i) others |= place.outer_strides[i] | (i < 3 ? place.strides[i] : 0);
  place.is_vector = has_whole_vectors && place.strides[3] == 1 && others % 4 == 0 ? 1 : 0;
  return place;
}

bool Builder::IsPacked(const View& view, const Coordinates& coordinates) const {
  if (!Fits(view, coordinates)) return false;
  const Place place = PlaceOf(view, coordinates);
  return place.is_vector != 0 && (place.is_wide == 0 || !target_.halves);
}

int Builder::LevelOf(const Work& work) const {
  int level = 0;
  for (const Work::Operand& operand : work.operands) {
    level = std::max(level, program_.memories[operand.view.memory].last_write);
  }
  return level + 1;
}

Work Builder::Elementwise(const View& view, int parts, int64_t part_stride) {
  Work work{kElementwise, parts > 1 ? "sum_of_parts" : "copy", view.shape, view.Order(), {},
            {{view}}};
  work.SetParams(ElementwiseParams{.parts = parts, .part_stride = Narrow(part_stride)});
  return work;
}

void Builder::Apply(Work& work, std::span<const PostOp> post_ops) {
  const auto is_rare = [](const PostOp& post_op) { return post_op.kind >= kTanh; };
  if (work.post_ops.size() + post_ops.size() > kMostPostOps ||
      (work.pipeline != kElementwise && std::ranges::any_of(post_ops, is_rare))) {
    work = Elementwise(Store(std::move(work)));
  }
  work.post_ops.insert(work.post_ops.end(), post_ops.begin(), post_ops.end());
  if (work.name == "copy") work.name = "elementwise";
}

void Builder::Apply(Work& work, PostOp post_op, const View& operand) {
  const View whole = operand.Broadcast(work.shape);
  if (work.operands.size() == kMostOperands || !Fits(whole, work.coordinates)) {
    work = Elementwise(Store(std::move(work)));
  }
  Apply(work, post_op);
  work.post_ops.back().operand = static_cast<int>(work.operands.size());
  work.operands.push_back({whole});
}

View Builder::Store(Work work, bool is_wide) {
  const View result = NewTensor(work.shape, work.order, is_wide);
  StoreIn(std::move(work), result);
  return result;
}

void Builder::StoreIn(Work work, const View& result) {
  if (!Fits(result, work.coordinates)) {
    work = Elementwise(Store(std::move(work), program_.memories[result.memory].is_wide));
  }
  if (work.pipeline == kElementwise) ChooseCoordinates(work, result);
  Emit(work, result.memory, PlaceOf(result, work.coordinates, work.has_whole_vectors));
}

void Builder::Emit(const Work& work, int memory, const Place& result) {
  // Dispatches that fill parts of one tensor take turns, since the validation layers cannot tell
  // that the parts do not overlap.
  Memory& written = program_.memories[memory];
  const int level = std::max(LevelOf(work), written.last_write + 1);
  if (written.first_write == 0) written.first_write = level;
  written.last_use = written.last_write = level;

  Dispatch dispatch{.pipeline = work.pipeline,
                    .level = level,
                    .params = {.own = work.own},
                    .result = memory,
                    .name = work.name,
                    .nodes = work.nodes,
                    .shape = work.shape};
  CommonParams& params = dispatch.params.common;
  params.dims = Dims(work, 0);
  const int64_t vectors = work.shape.size() / params.dims[3] * DivideUp(params.dims[3], 4);
  params.group_count =
      Narrow(work.group_count > 0 ? work.group_count : DivideUp(vectors, kGroupThreads));
  params.post_op_count = static_cast<int>(work.post_ops.size());
  params.result = result;
  std::ranges::copy(work.post_ops, params.post_ops);
  for (const auto& [view, place] : work.operands) {
    params.operands[dispatch.operands.size()] =
        place ? *place : PlaceOf(view, work.coordinates, work.has_whole_vectors);
    if (place || dispatch.operands.empty()) dispatch.input_shapes.push_back(view.shape);
    dispatch.operands.push_back(view.memory);
    Memory& read = program_.memories[view.memory];
    read.last_use = std::max(read.last_use, level);
  }
  program_.dispatches.push_back(std::move(dispatch));
}

View Builder::Reshape(const View& view, const Shape& shape) {
  if (const std::optional<View> same = view.Reshaped(shape)) return *same;
  // An image that has been shuffled keeps its channels last, for the convolution that will follow.
  const bool stays_image = shape.rank() == 4 && view.Order().back() != view.rank() - 1 &&
                           DenseView(0, shape, kChannelsLast).Reshaped(view.shape);
  const View result = NewTensor(shape, stays_image ? kChannelsLast : RowMajor(shape.rank()));
  StoreIn(Elementwise(view), result.Reshaped(view.shape).value());
  return result;
}

View Builder::Fitted(const View& view, const Coordinates& coordinates) {
  return Fits(view, coordinates) ? view : Copy(view, RowMajor(view.rank()));
}

}  // namespace oarlock::vulkan
