#include "lite/delegates/simd/layers/stream.h"

#include <array>

#include "lite/core/cancellation.h"
#include "lite/delegates/simd/layers/operator.h"
#include "lite/delegates/simd/layers/packing.h"

namespace oarlock::simd {
namespace {

// What all the streams of a job share.
struct Pipeline {
  std::span<const Stage> stages;
  std::span<const int64_t> slots;  // For each stage but the last.
  size_t first_parted;
  int64_t parts;
  const float* in;
  float* out;
};

// Computes a range of one image's rows through all the stages, pulling rows as they are needed.
// The results do not depend on where the range starts or ends.
class Stream {
 public:
  Stream(const Pipeline& pipeline, int64_t image, int64_t part, RowRange rows, RowRange columns,
         float* memory)
      : stages_(pipeline.stages),
        first_parted_(pipeline.first_parted),
        image_(image),
        part_(part),
        parts_(pipeline.parts),
        is_stripe_(columns.size() < stages_.back().schedule.geometry.w.out),
        scratch_(memory) {
    const Schedule& first = stages_.front().schedule;
    auto* in = const_cast<float*>(pipeline.in);  // Only read.
    if (in != nullptr) in += image * first.geometry.h.in * first.in_row_size();
    images_[0] = {in, first.in_row_size(), first.geometry.h.in};
    memory += Scratch(stages_);
    const size_t last = stages_.size() - 1;
    for (size_t i = 0; i < last; ++i) {
      const int64_t row_size = stages_[i].schedule.out_row_size();
      images_[i + 1] = {memory, row_size, pipeline.slots[i]};
      memory += Aligned(pipeline.slots[i] * row_size);
    }
    const int64_t row_size = stages_[last].schedule.out_row_size();
    const int64_t height = stages_[last].height();
    images_[last + 1] = {pipeline.out + image * height * row_size, row_size, height};

    todo_[last] = rows;
    columns_[last] = columns;
    for (size_t i = last; i > 0; --i) {
      const RowRange needed = todo_[i].size() > 0 ? InputRows(i, todo_[i]) : RowRange{};
      const int64_t step = stages_[i - 1].schedule.row_step;
      todo_[i - 1] = {needed.begin / step * step,
                      std::min(RoundUp(needed.end, step), stages_[i - 1].height())};
      images_[i].origin = todo_[i - 1].begin;
      columns_[i - 1] = InputColumns(i);
    }
  }

  // The floats that one stream needs.
  static int64_t Memory(const Pipeline& pipeline) {
    int64_t size = Scratch(pipeline.stages);
    for (size_t i = 0; i < pipeline.slots.size(); ++i) {
      const int64_t row_size = pipeline.stages[i].schedule.out_row_size();
      size = CheckedAdd(size, Aligned(CheckedMul(pipeline.slots[i], row_size)));
    }
    return size;
  }

  // Goes on up to the row `end`. Unless `sums` is null, it gets the sum of the new pixels.
  void RunTo(int64_t end, float* sums) {
    sums_ = sums;
    if (sums != nullptr) {
      summed_ = ShareOfColumns(stages_.back().schedule.geometry.out_channels, part_, parts_);
      if (summed_.first == summed_.last) return;
      std::fill(sums + summed_.first, sums + Padded(summed_.last), 0);
    }
    Advance(stages_.size() - 1, end);
  }

 private:
  // With room for the vector that a kernel may read past the end.
  static int64_t Aligned(int64_t floats) {
    return RoundUp(CheckedAdd(floats, 2 * kCacheLine), kCacheLine);
  }

  static int64_t Scratch(std::span<const Stage> stages) {
    int64_t size = 0;
    for (const Stage& stage : stages) size = std::max(size, stage.schedule.scratch);
    return Aligned(size);
  }

  RowRange InputRows(size_t index, RowRange rows) const {
    return stages_[index].layer->InputRows(stages_[index].schedule, rows);
  }

  RowRange InputColumns(size_t index) const {
    if (!is_stripe_) return {0, stages_[index - 1].schedule.geometry.w.out};
    if (columns_[index].size() <= 0) return {};
    return stages_[index].layer->InputsAlong(stages_[index].schedule.geometry.w, columns_[index]);
  }

  // Has the matrix products prefetch what a stage's next band will touch outside the cache.
  void QueuePrefetch(size_t index, RowRange next) {
    if (next.size() <= 0 || is_stripe_) return;
    const auto set = [](PrefetchRange& prefetch, const float* rows, int64_t row_size,
                        RowRange range) {
      const auto begin = reinterpret_cast<uintptr_t>(rows + range.begin * row_size);
      prefetch = {std::max(prefetch.next, begin),
                  reinterpret_cast<uintptr_t>(rows + range.end * row_size)};
    };
    const Stage& stage = stages_[index];
    const int64_t row_size = stage.schedule.out_row_size();
    if (index == 0 && images_[0].data != nullptr) {
      const RowRange read = InputRows(0, {next.begin - 1, next.begin});
      set(prefetch_[0], images_[0].data, images_[0].row_size, {read.end, InputRows(0, next).end});
    }
    if (index + 1 < stages_.size() || parts_ > 1) return;
    set(prefetch_[2], images_[index + 1].data, row_size, next);
    if (stage.residual != nullptr) {
      const int64_t size = stage.residual_row_size();
      set(prefetch_[1], stage.residual + image_ * stage.height() * size, size, next);
    }
  }

  // Computes bands of a stage until its rows before `end` are done. Only the last stops just there.
  void Advance(size_t index, int64_t end) {
    const Stage& stage = stages_[index];
    const ops::WindowGeometry& g = stage.schedule.geometry;
    const bool is_last = index + 1 == stages_.size();
    const bool is_parted = index >= first_parted_;
    if (is_stripe_ && columns_[index].size() <= 0) return;
    for (RowRange& todo = todo_[index]; todo.begin < std::min(end, todo.end);) {
      const RowRange rows{todo.begin,
                          std::min(todo.begin + stage.schedule.band, is_last ? end : todo.end)};
      if (index > 0) Advance(index - 1, InputRows(index, rows).end);
      if (ShouldStop()) return;
      Sink sink{images_[index + 1].Row(rows.begin), stage.residual, stage.post_ops};
      if (sink.residual != nullptr) {
        sink.residual += (image_ * g.h.out + rows.begin) * stage.residual_row_size();
      }
      QueuePrefetch(index, {rows.end, std::min(rows.end + stage.schedule.band, todo.end)});
      const Band band{image_,
                      images_[index],
                      rows,
                      columns_[index],
                      sink,
                      scratch_,
                      prefetch_,
                      is_parted ? part_ : 0,
                      is_parted ? parts_ : 1};
      stage.layer->Compute(stage.schedule, band);
      if (sums_ != nullptr && is_last) AddToSums(band, g);
      todo.begin = rows.end;
    }
  }

  void AddToSums(const Band& band, const ops::WindowGeometry& g) const {
    ForEachRun(band, g.w.out, [&](int64_t row, int64_t x, int64_t pixels) {
      AddPixels(band.sink.out + (row * g.w.out + x) * g.out_channels + summed_.first, pixels,
                g.out_channels, summed_.last - summed_.first, sums_ + summed_.first);
    });
  }

  std::span<const Stage> stages_;
  size_t first_parted_;
  int64_t image_;
  int64_t part_;
  int64_t parts_;
  bool is_stripe_;
  float* scratch_;
  std::array<Image, kMostChainLayers + 1> images_;  // The input, and then each stage's output.
  std::array<RowRange, kMostChainLayers> todo_;
  std::array<RowRange, kMostChainLayers> columns_;
  float* sums_ = nullptr;
  Columns summed_{};
  std::array<PrefetchRange, 3> prefetch_;
};

// How many of `producer`'s rows must exist at once. Whole bands never wrap around them.
int64_t SlotsFor(const Stage& producer, const Stage& consumer) {
  int64_t most = 0;
  for (int64_t y = 0; y < consumer.height(); y += consumer.schedule.row_step) {
    const RowRange band{y, std::min(y + consumer.schedule.band, consumer.height())};
    most = std::max(most, consumer.layer->InputRows(consumer.schedule, band).size());
  }
  const int64_t band = producer.schedule.band;
  return RoundUp(std::clamp<int64_t>(most + band - 1, 1, producer.height()), band);
}

// `inputs_of(outputs)` gives what a range of the outputs reads.
template <typename InputsOf>
LayerWork::Axis AxisOf(const ops::WindowAxis& axis, int64_t step, const InputsOf& inputs_of) {
  if (axis.out == 0) return {};
  const int64_t read = inputs_of(RowRange{axis.out / 2, axis.out / 2 + 1}).size();
  return {axis.out, axis.in, step, std::max<int64_t>(read - CeilDiv(axis.in, axis.out), 0)};
}

LayerWork WorkOf(const CacheBudgets& budgets, const Stage& stage) {
  const Layer& layer = *stage.layer;
  const Schedule& schedule = stage.schedule;
  const ops::WindowGeometry& g = schedule.geometry;
  const int64_t channels = std::max<int64_t>(g.out_channels, 1);
  const int64_t weights = schedule.weight_count > 0 ? schedule.weight_count : layer.weight_count();
  // Unlike the other layers, one with weights fills up its last vector.
  const auto lanes = static_cast<double>(weights > 0 ? Padded(channels) : channels);
  return {.rows = AxisOf(g.h, schedule.row_step,
                         [&](RowRange rows) { return layer.InputRows(schedule, rows); }),
          .columns = AxisOf(g.w, kStripeStep,
                            [&](RowRange columns) { return layer.InputsAlong(g.w, columns); }),
          .band = std::max<int64_t>(schedule.band, 1),
          .has_stripes = schedule.has_stripes,
          .channels = channels,
          .panel = PanelWidth(channels, VectorLanes()),
          .split = schedule.split,
          .pixel_cost = lanes * static_cast<double>(schedule.cost + kStoreCost),
          .repeated_pixel_cost = static_cast<double>(schedule.repeated_cost),
          .weights = weights,
          .in_pixel_size = PixelSize(g.in_channels, schedule.reads_levels),
          .out_pixel_size = schedule.out_pixel_size(),
          .is_large = stage.DenseSize() > budgets.stored_image(),
          .must_be_stored = stage.broadcasts};
}

// Sums of pixels, one for each range of rows.
struct Sums {
  Sums() = default;
  Sums(runtime::KernelContext& op, int64_t ranges, int64_t channels)
      : stride(RoundUp(channels, kCacheLine)),
        data(op.Scratch<float>(CheckedMul(ranges, stride)).data()) {}

  float* operator[](int64_t range) const {
    return data != nullptr ? data + range * stride : nullptr;
  }

  int64_t stride = 0;
  float* data = nullptr;
};

// Each image of `shape` has `ranges` sums, which are added in a fixed order.
void WriteMeans(const Sums& sums, int64_t ranges, const Shape& shape, float* means) {
  const PostOp divide{.kind = PostOp::kAffine, .a = 1 / static_cast<float>(shape[1] * shape[2])};
  for (int64_t image = 0; image < shape[0]; ++image) {
    float* first = sums[image * ranges];
    AddPixels(first + sums.stride, ranges - 1, sums.stride, shape[3], first);
    ApplyPostOps({&divide, 1}, first, nullptr, means + image * shape[3], shape[3]);
  }
}

void Report(const Settings& settings, const Pipeline& pipeline, const Cut& cut) {
  for (size_t i = 0; i < pipeline.slots.size(); ++i) {
    const Stage& stage = pipeline.stages[i];
    // Threads join the layers of a small image too, but only to save a barrier.
    const bool is_large = stage.DenseSize() > settings.budgets.stored_image();
    if (is_large && pipeline.slots[i] < stage.height()) settings.Report("streamed");
  }
  if (cut.pieces > 1) settings.Report(cut.is_in_stripes ? "split_columns" : "split_rows");
  if (cut.slices > 1) settings.Report("sliced");
  if (cut.parts == 1) return;
  settings.Report("split_channels");
  if (cut.first_parted + 1 < cut.end) settings.Report("kept_channels");
  if (cut.first_parted > cut.first) settings.Report("repeated_layers");
}

}  // namespace

void ChainPlan::Make(const ThreadPool& pool, const CacheBudgets& budgets,
                     std::span<const Stage> stages, bool is_averaged) {
  std::array<LayerWork, kMostChainLayers> layers;
  for (size_t i = 0; i < stages.size(); ++i) layers[i] = WorkOf(budgets, stages[i]);
  layers[stages.size() - 1].is_averaged = is_averaged;
  const int64_t batch = std::max<int64_t>(stages.back().output[0], 1);
  cut_count_ = CutLayers(pool, std::span(layers).first(stages.size()), batch, cuts_);
  for (const Cut& cut : cuts()) {
    for (size_t i = cut.first; i + 1 < cut.end; ++i) slots_[i] = SlotsFor(stages[i], stages[i + 1]);
  }
}

void ChainPlan::Run(runtime::KernelContext& op, const Settings& settings,
                    std::span<const Stage> stages, const Cut& cut, const float* in, float* out,
                    float* means) const {
  const Schedule& last = stages[cut.end - 1].schedule;
  const Shape shape = ChannelsLast(last.geometry.OutputShape());
  if (shape.size() == 0) return;
  const Pipeline pipeline{.stages = stages.subspan(cut.first, cut.end - cut.first),
                          .slots = std::span(slots_).subspan(cut.first, cut.end - cut.first - 1),
                          .first_parted = cut.parts > 1 ? cut.first_parted - cut.first : 0,
                          .parts = cut.parts,
                          .in = in,
                          .out = out};
  if (settings.on_variant) Report(settings, pipeline, cut);
  const int64_t ranges = cut.pieces * cut.slices;
  const bool sums_bands =
      means != nullptr && (cut.parts == 1 || last.split != ChannelSplit::kOwnWay);
  const Sums sums = sums_bands ? Sums(op, shape[0] * ranges, shape[3]) : Sums();
  const auto memory = op.ThreadScratch<float>(Stream::Memory(pipeline));
  const Tasks tasks(cut, shape[1], shape[2], last.row_step, last.band);
  // It holds copies, which the other cores can fetch all at once.
  const auto run = [pipeline, tasks, sums, memory](Stretch& stretch) {
    for (bool has_task = true; has_task;) {
      const int64_t first = stretch.index();
      const int64_t end = std::min(tasks.EndOfNeighbours(first), stretch.end());
      Stream stream(pipeline, tasks.ImageOf(first), tasks.PartOf(first),
                    {tasks.RowsOf(first).begin, tasks.RowsOf(end - 1).end}, tasks.ColumnsOf(first),
                    memory[stretch.thread()]);
      do {
        stream.RunTo(tasks.RowsOf(stretch.index()).end, sums[tasks.SliceOf(stretch.index())]);
        has_task = stretch.Advance();
      } while (has_task && stretch.index() < end);
    }
  };
  op.pool().ForStretches(shape[0] * tasks.for_image(), cut.threads, run);
  if (sums_bands) {
    settings.Report("fused_mean");
    WriteMeans(sums, ranges, shape, means);
  } else if (means != nullptr) {
    Average(op, settings, out, shape, means);
  }
}

void Average(runtime::KernelContext& op, const Settings& settings, const float* images,
             const Shape& shape, float* means) {
  settings.Report("separate_mean");
  const int64_t pixels = shape[1] * shape[2];
  const int64_t ranges = TaskCount(op.pool(), 8 * pixels * shape[3]);
  const Sums sums(op, shape[0] * ranges, shape[3]);
  ForRanges(op, shape[0] * ranges, 8 * pixels * shape[3] / ranges,
            [&](int64_t from, int64_t count) {
              for (int64_t range = from; range < from + count; ++range) {
                const int64_t first = pixels * range / ranges;
                std::fill_n(sums[range], sums.stride, 0);
                AddPixels(images + first * shape[3], pixels * (range + 1) / ranges - first,
                          shape[3], shape[3], sums[range]);
              }
            });
  WriteMeans(sums, ranges, shape, means);
}

}  // namespace oarlock::simd
