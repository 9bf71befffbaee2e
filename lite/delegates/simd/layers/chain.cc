#include "lite/delegates/simd/layers/chain.h"

#include <array>
#include <cmath>
#include <utility>

#include "lite/core/cancellation.h"
#include "lite/delegates/simd/layers/formula.h"
#include "lite/delegates/simd/layers/narrow_layers.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/ops/common/broadcast.h"

namespace oarlock::simd {
namespace {

// Threads that stream each compute the rows at their borders anew, which only pays above this.
constexpr int64_t kStreamedRowsPerThread = 8;

// A layer and its post-ops at one input shape.
struct Stage {
  int64_t height() const { return schedule.geometry.h.out; }

  int64_t DenseSize() const { return output.Product(0, 3) * PixelSize(output[3], gives_levels); }
  int64_t StoredSize() const { return DenseSize() + output.Product(0, 3) * schedule.out_gap; }
  int64_t residual_row_size() const {
    return schedule.geometry.w.out * schedule.residual_pixel_size();
  }

  const Layer* layer = nullptr;
  Schedule schedule;
  PostOps post_ops;
  const float* residual = nullptr;  // Null unless it has the layer's shape.
  bool broadcasts = false;          // The residual has another.
  bool gives_levels = false;
  Shape output;       // Channels last, after the residual.
  int64_t slots = 0;  // Of its rows, when streamed.
};

// A chain's stages in one session.
struct ChainState : runtime::KernelState {
  std::vector<Stage> stages;
  // Both count the shapes that the chain has been given. The stages are for the first count.
  int64_t staged_for = 0;
  int64_t shapes_seen = 0;
};

// Sums of pixels, one for each task.
struct Sums {
  float* data = nullptr;
  int64_t stride = 0;
};

// Computes a range of one image's rows through all the stages, pulling rows as they are needed.
class Stream {
 public:
  Stream(std::span<const Stage> stages, int64_t image, const float* in, float* out, float* memory)
      : stages_(stages), image_(image), scratch_(memory) {
    const Schedule& first = stages.front().schedule;
    images_[0] = {const_cast<float*>(in), first.in_row_size(), first.geometry.h.in};  // Only read.
    memory += Scratch(stages);
    for (size_t i = 0; i < stages.size(); ++i) {
      const int64_t row_size = stages[i].schedule.out_row_size();
      images_[i + 1] = {memory, row_size, stages[i].slots};
      memory += Aligned(stages[i].slots * row_size);
    }
    images_[stages.size()].data = out;
    images_[stages.size()].slots = stages.back().height();
  }

  // The floats that one stream needs.
  static int64_t Memory(std::span<const Stage> stages) {
    int64_t size = Scratch(stages);
    for (const Stage& stage : stages) {
      size = CheckedAdd(size, Aligned(CheckedMul(stage.slots, stage.schedule.out_row_size())));
    }
    return size;
  }

  void Run(RowRange rows, int64_t part, int64_t parts, float* sums) {
    part_ = part;
    parts_ = parts;
    sums_ = sums;
    const size_t last = stages_.size() - 1;
    todo_[last] = rows;
    for (size_t i = last; i > 0; --i) {
      const RowRange needed = todo_[i].size() > 0 ? InputRows(i, todo_[i]) : RowRange{};
      const int64_t step = stages_[i - 1].schedule.row_step;
      todo_[i - 1] = {needed.begin / step * step,
                      std::min(RoundUp(needed.end, step), stages_[i - 1].height())};
      images_[i].origin = todo_[i - 1].begin;
    }
    Advance(last, rows.end);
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

  // Has the matrix products prefetch what a stage's next band will touch outside the cache.
  void QueuePrefetch(size_t index, RowRange next) {
    if (next.size() <= 0) return;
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

  // Computes whole bands of a stage until its rows before `end` are done.
  void Advance(size_t index, int64_t end) {
    const Stage& stage = stages_[index];
    const ops::WindowGeometry& g = stage.schedule.geometry;
    for (RowRange& todo = todo_[index]; todo.begin < std::min(end, todo.end);) {
      const RowRange rows{todo.begin, std::min(todo.begin + stage.schedule.band, todo.end)};
      if (index > 0) Advance(index - 1, InputRows(index, rows).end);
      if (ShouldStop()) return;
      Sink sink{images_[index + 1].Row(rows.begin), stage.residual, stage.post_ops};
      if (sink.residual != nullptr) {
        sink.residual += (image_ * g.h.out + rows.begin) * stage.residual_row_size();
      }
      QueuePrefetch(index, {rows.end, std::min(rows.end + stage.schedule.band, todo.end)});
      stage.layer->Compute(
          stage.schedule, {image_, images_[index], rows, sink, scratch_, prefetch_, part_, parts_});
      if (sums_ != nullptr && index + 1 == stages_.size()) {
        AddPixels(sink.out, rows.size() * g.w.out, g.out_channels, sums_);
      }
      todo.begin = rows.end;
    }
  }

  std::span<const Stage> stages_;
  int64_t image_;
  float* scratch_;
  std::array<Image, kMostChainLayers + 1> images_;  // The input, and then each stage's output.
  std::array<RowRange, kMostChainLayers> todo_;
  int64_t part_ = 0;
  int64_t parts_ = 1;
  float* sums_ = nullptr;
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

Sums ZeroedSums(runtime::KernelContext& op, int64_t tasks, int64_t channels) {
  const int64_t stride = RoundUp(channels, kCacheLine);
  const std::span<float> sums = op.Scratch<float>(tasks * stride);
  std::ranges::fill(sums, 0);
  return {sums.data(), stride};
}

// Each image of `shape` has `pieces` sums, which are added in a fixed order.
void WriteMeans(const Sums& sums, int64_t pieces, const Shape& shape, float* means) {
  const PostOp divide{.kind = PostOp::kAffine, .a = 1 / static_cast<float>(shape[1] * shape[2])};
  for (int64_t image = 0; image < shape[0]; ++image) {
    float* first = sums.data + image * pieces * sums.stride;
    AddPixels(first + sums.stride, pieces - 1, sums.stride, first);
    ApplyPostOps({&divide, 1}, first, nullptr, means + image * shape[3], shape[3]);
  }
}

void Average(runtime::KernelContext& op, const Settings& settings, const float* images,
             const Shape& shape, float* means) {
  settings.Report("separate_mean");
  const int64_t pixels = shape[1] * shape[2];
  const int64_t pieces = TaskCount(op, 8 * pixels * shape[3]);
  const Sums sums = ZeroedSums(op, shape[0] * pieces, shape[3]);
  op.pool().For(shape[0] * pieces, [&](int64_t task, int /*thread*/) {
    const int64_t first = pixels * task / pieces;
    AddPixels(images + first * shape[3], pixels * (task + 1) / pieces - first, shape[3],
              sums.data + task * sums.stride);
  });
  WriteMeans(sums, pieces, shape, means);
}

// Runs stages as one stream for each task. `means` may be null.
void RunStages(runtime::KernelContext& op, const Settings& settings, std::span<Stage> stages,
               const float* in, float* out, float* means) {
  const Schedule& last = stages.back().schedule;
  const ops::WindowGeometry& g = last.geometry;
  const Shape shape = ChannelsLast(g.OutputShape());
  if (shape.size() == 0) return;
  int64_t work = 0;
  for (size_t i = 0; i < stages.size(); ++i) {
    const Schedule& schedule = stages[i].schedule;
    work += schedule.geometry.out_plane() * schedule.geometry.out_channels *
            std::min<int64_t>(schedule.cost, 4096);
    if (i + 1 == stages.size()) break;
    stages[i].slots = SlotsFor(stages[i], stages[i + 1]);
    if (stages[i].slots < stages[i].height()) settings.Report("streamed");
  }

  // An image is cut by rows or by channels. More pieces than threads even out their speeds.
  const int64_t wanted = TaskCount(op, work);
  const int64_t each_thread = std::min(wanted, CeilDiv(op.pool().size(), g.batch));
  const int64_t steps = CeilDiv(g.h.out, last.row_step);
  const int64_t parts = stages.size() == 1 && last.split_channels ? each_thread : 1;
  const int64_t rows_for_one = stages.size() == 1 ? last.band : 4 * kStreamedRowsPerThread;
  const int64_t plenty = std::min(wanted, g.h.out / rows_for_one) / each_thread * each_thread;
  const int64_t pieces = parts > 1 ? 1 : std::min(steps, std::max(each_thread, plenty));
  if (parts > 1) settings.Report("split_channels");
  if (pieces > 1) settings.Report("split_rows");

  const int64_t memory_size = Stream::Memory(stages);
  float* memory = op.Scratch<float>(CheckedMul(memory_size, op.pool().size())).data();
  const Sums sums =
      means != nullptr && parts == 1 ? ZeroedSums(op, g.batch * pieces, g.out_channels) : Sums{};
  const Schedule& first = stages.front().schedule;
  const int64_t in_size = in != nullptr ? first.geometry.h.in * first.in_row_size() : 0;
  op.pool().For(g.batch * pieces * parts, [&](int64_t task, int thread) {
    const int64_t image = task / (pieces * parts);
    const int64_t piece = task % pieces;
    Stream(stages, image, in + image * in_size, out + image * g.h.out * last.out_row_size(),
           memory + thread * memory_size)
        .Run({steps * piece / pieces * last.row_step,
              std::min(steps * (piece + 1) / pieces * last.row_step, g.h.out)},
             task % parts, parts, sums.data != nullptr ? sums.data + task * sums.stride : nullptr);
  });
  if (sums.data != nullptr) {
    settings.Report("fused_mean");
    WriteMeans(sums, pieces, shape, means);
  } else if (means != nullptr) {
    Average(op, settings, out, shape, means);
  }
}

// The memory of an image of floats or of levels.
float* WordsOf(const Tensor& image) {
  if (image.dtype != DataType::kInt8) image.Expect(DataType::kFloat32);
  return static_cast<float*>(image.bytes);
}

class Chain : public Operator {
 public:
  Chain(ir::ValueId input, std::vector<FusedLayer> layers, EmptyMean empty_mean)
      : input_(input), layers_(std::move(layers)), empty_mean_(empty_mean) {}

  void Run(runtime::KernelContext& op, const Settings& settings) const override {
    const Tensor* input = input_ != ir::kNoValue ? &op.tensor(input_) : nullptr;
    Shape shape = input != nullptr ? input->shape : Shape{0, 0, 0, 0};
    ChainState& state = op.State<ChainState>();
    const int64_t shape_number = op.Keep([&] { return ++state.shapes_seen; });
    const bool shapes_hold = std::exchange(state.staged_for, 0) == shape_number;
    state.stages.resize(layers_.size());
    const std::span<Stage> stages = state.stages;
    for (size_t i = 0; i < layers_.size(); ++i) {
      if (!shapes_hold || !stages[i].schedule.is_reusable) {
        stages[i] = StageOf(op, settings.budgets, layers_[i], shape);
      }
      const ir::ValueId residual = layers_[i].post_ops.residual();
      if (residual != ir::kNoValue && !stages[i].broadcasts) {
        stages[i].residual = WordsOf(op.tensor(residual));
      }
      shape = stages[i].output;
      if (i > 0 && layers_[i].layer->WantsGaps() && stages[i - 1].schedule.can_leave_gaps &&
          layers_[i - 1].post_ops.residual() == ir::kNoValue) {
        stages[i - 1].schedule.out_gap = stages[i].schedule.in_gap = kCacheLine;
      }
    }
    state.staged_for = shape_number;
    const bool gives_levels = !layers_.empty() && stages.back().gives_levels;
    if (gives_levels) shape[3] = RoundUp(shape[3], 4);
    const DataType dtype = gives_levels ? DataType::kInt8 : DataType::kFloat32;
    float* out = layers_.empty() ? nullptr : WordsOf(op.Output("Out", dtype, shape));
    float* means = nullptr;
    if (op.OutputCount("Mean") > 0) {
      ops::Require(shape[1] * shape[2] > 0 || empty_mean_ == EmptyMean::kNan,
                   "an empty image cannot be pooled");
      means = op.Output("Mean", DataType::kFloat32, {shape[0], 1, 1, shape[3]}).data<float>();
    }
    if (!op.computing()) return;
    if (shape.size() == 0) {
      if (means != nullptr) std::fill_n(means, shape[0] * shape[3], std::nanf(""));
      return;
    }
    if (settings.on_variant) Report(settings, stages);

    const float* in = input != nullptr ? WordsOf(*input) : nullptr;
    if (layers_.empty()) return Average(op, settings, in, shape, means);
    for (size_t first = 0, last = 0; first < stages.size(); first = ++last) {
      while (last + 1 < stages.size() &&
             IsStreamed(op, settings.budgets, stages[last], stages[last + 1]))
        ++last;
      const bool is_end = last + 1 == stages.size();
      float* result = is_end ? out : op.Scratch<float>(stages[last].StoredSize()).data();
      const std::span<Stage> segment = stages.subspan(first, last + 1 - first);
      if (stages[last].broadcasts) {
        RunAndBroadcast(op, settings, segment, layers_[last].post_ops, in, result);
        if (is_end && means != nullptr) Average(op, settings, out, shape, means);
      } else {
        RunStages(op, settings, segment, in, result, is_end ? means : nullptr);
      }
      in = result;
    }
  }

 private:
  void Report(const Settings& settings, std::span<const Stage> stages) const {
    for (size_t i = 0; i < stages.size(); ++i) {
      const Schedule& schedule = stages[i].schedule;
      settings.Report(stages[i].layer->name());
      if (!schedule.variant.empty()) settings.Report(schedule.variant);
      if (schedule.in_gap > 0) settings.Report("gaps");
      if (stages[i].broadcasts) settings.Report("broadcast_residual");
      layers_[i].post_ops.Report(settings);
    }
  }

  static Stage StageOf(runtime::KernelContext& op, const CacheBudgets& budgets,
                       const FusedLayer& fused, const Shape& input) {
    Stage stage{fused.layer.get(), fused.layer->ScheduleFor(op, budgets, ChannelsFirst(input)),
                fused.post_ops.Whole()};
    const Shape shape = stage.schedule.geometry.OutputShape();
    stage.output = ChannelsLast(shape);
    if (fused.post_ops.residual() != ir::kNoValue) {
      const Tensor& residual = op.tensor(fused.post_ops.residual());
      Shape added = residual.shape;
      if (fused.post_ops.levels().residual_step != 0) added[3] = shape[1];
      stage.broadcasts = added != stage.output;
      if (stage.broadcasts) {
        stage.output = ChannelsLast(ops::BroadcastShapes(shape, ChannelsFirst(added)).out);
        stage.post_ops = fused.post_ops.BeforeResidual();
      }
    }
    if (fused.layer->CanStoreLevels() && !stage.broadcasts)
      stage.schedule.levels = &fused.post_ops.levels();
    stage.gives_levels = stage.schedule.gives_levels() || fused.post_ops.levels().quantizer;
    // The limit holds for an image that is streamed as for one that is stored.
    if (ByteSize(DataType::kFloat32, stage.output) > op.limits().max_tensor_bytes) {
      Fail(ErrorCode::kLimit, "an image of shape {} is above max_tensor_bytes, which is {}", shape,
           op.limits().max_tensor_bytes);
    }
    return stage;
  }

  static bool IsStreamed(runtime::KernelContext& op, const CacheBudgets& budgets,
                         const Stage& stage, const Stage& next) {
    const int64_t threads = CeilDiv(op.pool().size(), std::max<int64_t>(stage.output[0], 1));
    return !stage.broadcasts && stage.DenseSize() > budgets.stored_image() &&
           (threads == 1 || next.height() >= threads * kStreamedRowsPerThread);
  }

  static void RunAndBroadcast(runtime::KernelContext& op, const Settings& settings,
                              std::span<Stage> stages, const PostOpList& post_ops, const float* in,
                              float* out) {
    Tensor result{.shape = ChannelsLast(stages.back().schedule.geometry.OutputShape())};
    result.bytes = op.Scratch<float>(result.size()).data();
    RunStages(op, settings, stages, in, result.data<float>(), nullptr);
    const LevelStore& levels = post_ops.levels();
    Tensor residual = op.tensor(post_ops.residual());
    if (levels.residual_step != 0) {
      Tensor floats{.shape = residual.shape};
      floats.shape[3] = result.shape[3];
      floats.bytes = op.Scratch<float>(floats.size()).data();
      DequantizePixels(levels.residual_step, WordsOf(residual), floats.shape.Product(0, 3),
                       floats.shape[3], floats.data<float>());
      residual = floats;
    }
    const Shape& shape = stages.back().output;
    float* sum = levels.quantizer ? op.Scratch<float>(shape.size()).data() : out;
    AddBroadcast(op, settings, result, residual, {sum, nullptr, post_ops.AfterResidual()});
    if (levels.quantizer) {
      QuantizePixels(levels, sum, shape.Product(0, 3), shape[3],
                     op.Scratch<float>(shape.size()).data(), out);
    }
  }

  ir::ValueId input_;
  std::vector<FusedLayer> layers_;
  EmptyMean empty_mean_;
};

}  // namespace

OperatorPtr MakeChain(ir::ValueId input, std::vector<FusedLayer> layers, EmptyMean empty_mean) {
  return std::make_shared<Chain>(input, std::move(layers), empty_mean);
}

}  // namespace oarlock::simd
