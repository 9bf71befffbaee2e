#include "lite/delegates/simd/layers/chain.h"

#include <array>

#include "lite/delegates/simd/layers/operators.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/ops/common/broadcast.h"

namespace oarlock::simd {
namespace {

// A smaller batch of images is stored whole: it stays in the second cache anyway.
constexpr int64_t kStreamedElements = 32 * 1024;
// Threads that stream each compute the rows at their borders anew, which only pays above this.
constexpr int64_t kStreamedRowsPerThread = 8;

// One cache line.
constexpr int64_t kGap = 16;

// A link at one input shape.
struct Stage {
  int64_t height() const { return placement.geometry.h.out; }

  int64_t StoredSize() const { return output.Product(0, 3) * (output[3] + placement.out_gap); }

  const Layer* layer = nullptr;
  Placement placement;
  Epilogue epilogue;
  const float* residual = nullptr;  // Null unless it has the layer's shape.
  bool broadcasts = false;          // The residual has another.
  Shape output;                     // Channels last, after the residual.
  int64_t slots = 0;                // Of its rows, when streamed.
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
    const Placement& first = stages.front().placement;
    images_[0] = {const_cast<float*>(in), first.in_row_size(), first.geometry.h.in};  // Only read.
    memory += Scratch(stages);
    for (size_t i = 0; i < stages.size(); ++i) {
      const int64_t row_size = stages[i].placement.out_row_size();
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
      size = CheckedAdd(size, Aligned(CheckedMul(stage.slots, stage.placement.out_row_size())));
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
      const int64_t step = stages_[i - 1].placement.row_step;
      todo_[i - 1] = {needed.begin / step * step,
                      std::min(RoundUp(needed.end, step), stages_[i - 1].height())};
      images_[i].origin = todo_[i - 1].begin;
    }
    Advance(last, rows.end);
  }

 private:
  // With room for the vector that a kernel may read past the end.
  static int64_t Aligned(int64_t floats) { return RoundUp(CheckedAdd(floats, 32), 16); }

  static int64_t Scratch(std::span<const Stage> stages) {
    int64_t size = 0;
    for (const Stage& stage : stages) size = std::max(size, stage.placement.scratch);
    return Aligned(size);
  }

  RowRange InputRows(size_t index, RowRange rows) const {
    return stages_[index].layer->InputRows(stages_[index].placement, rows);
  }

  // Has the products fetch what a stage's next band will touch outside the cache.
  void Announce(size_t index, RowRange next) {
    if (next.size() <= 0) return;
    const auto set = [](Upcoming& upcoming, const float* rows, int64_t row_size, RowRange range) {
      const auto begin = reinterpret_cast<uintptr_t>(rows + range.begin * row_size);
      upcoming = {std::max(upcoming.next, begin),
                  reinterpret_cast<uintptr_t>(rows + range.end * row_size)};
    };
    const Stage& stage = stages_[index];
    const int64_t row_size = stage.placement.out_row_size();
    if (index == 0 && images_[0].data != nullptr) {
      const RowRange read = InputRows(0, {next.begin - 1, next.begin});
      set(upcoming_[0], images_[0].data, images_[0].row_size, {read.end, InputRows(0, next).end});
    }
    if (index + 1 < stages_.size() || parts_ > 1) return;
    set(upcoming_[2], images_[index + 1].data, row_size, next);
    if (stage.residual != nullptr) {
      set(upcoming_[1], stage.residual + image_ * stage.height() * row_size, row_size, next);
    }
  }

  // Computes whole bands of a stage until its rows before `end` are done.
  void Advance(size_t index, int64_t end) {
    const Stage& stage = stages_[index];
    const ops::WindowGeometry& g = stage.placement.geometry;
    for (RowRange& todo = todo_[index]; todo.begin < std::min(end, todo.end);) {
      const RowRange rows{todo.begin, std::min(todo.begin + stage.placement.band, todo.end)};
      if (index > 0) Advance(index - 1, InputRows(index, rows).end);
      Sink sink{images_[index + 1].Row(rows.begin), stage.residual, stage.epilogue};
      if (sink.residual != nullptr) {
        sink.residual += (image_ * g.h.out + rows.begin) * stage.placement.out_row_size();
      }
      Announce(index, {rows.end, std::min(rows.end + stage.placement.band, todo.end)});
      stage.layer->Compute(stage.placement, {image_, images_[index], rows, sink, scratch_,
                                             upcoming_, part_, parts_});
      if (sums_ != nullptr && index + 1 == stages_.size()) {
        AddPixels(sink.out, rows.size() * g.w.out, g.out_channels, sums_);
      }
      todo.begin = rows.end;
    }
  }

  std::span<const Stage> stages_;
  int64_t image_;
  float* scratch_;
  std::array<Image, kMostLinks + 1> images_;  // The input, and then each stage's output.
  std::array<RowRange, kMostLinks> todo_;
  int64_t part_ = 0;
  int64_t parts_ = 1;
  float* sums_ = nullptr;
  std::array<Upcoming, 3> upcoming_;
};

// How many of `producer`'s rows must exist at once. Whole bands never wrap around them.
int64_t SlotsFor(const Stage& producer, const Stage& consumer) {
  int64_t most = 0;
  for (int64_t y = 0; y < consumer.height(); y += consumer.placement.row_step) {
    const RowRange band{y, std::min(y + consumer.placement.band, consumer.height())};
    most = std::max(most, consumer.layer->InputRows(consumer.placement, band).size());
  }
  const int64_t band = producer.placement.band;
  return RoundUp(std::clamp<int64_t>(most + band - 1, 1, producer.height()), band);
}

Sums ZeroedSums(runtime::KernelContext& op, int64_t tasks, int64_t channels) {
  const int64_t stride = RoundUp(channels, 16);
  const std::span<float> sums = op.Scratch<float>(tasks * stride);
  std::ranges::fill(sums, 0);
  return {sums.data(), stride};
}

// Each image of `shape` has `pieces` sums, which are added in a fixed order.
void WriteMeans(const Sums& sums, int64_t pieces, const Shape& shape, float* means) {
  const Map divide{.kind = Map::kAffine, .a = 1 / static_cast<float>(shape[1] * shape[2])};
  for (int64_t image = 0; image < shape[0]; ++image) {
    float* first = sums.data + image * pieces * sums.stride;
    AddPixels(first + sums.stride, pieces - 1, sums.stride, first);
    ApplyMaps({&divide, 1}, first, nullptr, means + image * shape[3], shape[3]);
  }
}

void Average(runtime::KernelContext& op, const float* images, const Shape& shape, float* means) {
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
void RunStages(runtime::KernelContext& op, std::span<Stage> stages, const float* in, float* out,
               float* means) {
  const Placement& last = stages.back().placement;
  const ops::WindowGeometry& g = last.geometry;
  const Shape shape = ChannelsLast(g.OutputShape());
  if (shape.size() == 0) return;
  int64_t work = 0;
  for (size_t i = 0; i < stages.size(); ++i) {
    const Placement& placement = stages[i].placement;
    work += stages[i].height() * placement.out_row_size() * std::min<int64_t>(placement.cost, 4096);
    if (i + 1 < stages.size()) stages[i].slots = SlotsFor(stages[i], stages[i + 1]);
  }

  // An image is cut by rows or by channels. More pieces than threads even out their speeds.
  const int64_t wanted = TaskCount(op, work);
  const int64_t each_thread = std::min(wanted, CeilDiv(op.pool().size(), g.batch));
  const int64_t steps = CeilDiv(g.h.out, last.row_step);
  const int64_t parts = stages.size() == 1 && last.split_channels ? each_thread : 1;
  const int64_t rows_for_one = stages.size() == 1 ? last.band : 4 * kStreamedRowsPerThread;
  const int64_t plenty = std::min(wanted, g.h.out / rows_for_one) / each_thread * each_thread;
  const int64_t pieces = parts > 1 ? 1 : std::min(steps, std::max(each_thread, plenty));

  const int64_t memory_size = Stream::Memory(stages);
  float* memory = op.Scratch<float>(CheckedMul(memory_size, op.pool().size())).data();
  const Sums sums =
      means != nullptr && parts == 1 ? ZeroedSums(op, g.batch * pieces, g.out_channels) : Sums{};
  const Placement& first = stages.front().placement;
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
    WriteMeans(sums, pieces, shape, means);
  } else if (means != nullptr) {
    Average(op, out, shape, means);
  }
}

class Chain : public runtime::Kernel {
 public:
  Chain(ir::ValueId input, std::vector<Link> links) : input_(input), links_(std::move(links)) {}

  void Run(runtime::KernelContext& op) const override {
    const Tensor* input = input_ != ir::kNoValue ? &op.tensor(input_) : nullptr;
    Shape shape = input != nullptr ? input->shape : Shape{0, 0, 0, 0};
    const std::span<Stage> stages = op.Scratch<Stage>(std::ssize(links_));
    for (size_t i = 0; i < links_.size(); ++i) {
      shape = std::construct_at(&stages[i], Place(op, links_[i], shape))->output;
      if (i > 0 && links_[i].layer->WantsGaps() && stages[i - 1].placement.can_leave_gaps &&
          links_[i - 1].tail.residual() == ir::kNoValue) {
        stages[i - 1].placement.out_gap = stages[i].placement.in_gap = kGap;
      }
    }
    float* out =
        links_.empty() ? nullptr : op.Output("Out", DataType::kFloat32, shape).data<float>();
    float* means = nullptr;
    if (op.OutputCount("Mean") > 0) {
      ops::Require(shape[1] * shape[2] > 0, "an empty image cannot be pooled");
      means = op.Output("Mean", DataType::kFloat32, {shape[0], 1, 1, shape[3]}).data<float>();
    }
    if (!op.computing() || shape.size() == 0) return;

    const float* in = input != nullptr ? input->data<float>() : nullptr;
    if (links_.empty()) return Average(op, in, shape, means);
    for (size_t first = 0, last = 0; first < stages.size(); first = ++last) {
      while (last + 1 < stages.size() && IsStreamed(op, stages[last], stages[last + 1])) ++last;
      const bool is_end = last + 1 == stages.size();
      float* result = is_end ? out : op.Scratch<float>(stages[last].StoredSize()).data();
      const std::span<Stage> segment = stages.subspan(first, last + 1 - first);
      if (stages[last].broadcasts) {
        RunAndBroadcast(op, segment, links_[last].tail, in, result);
        if (is_end && means != nullptr) Average(op, out, shape, means);
      } else {
        RunStages(op, segment, in, result, is_end ? means : nullptr);
      }
      in = result;
    }
  }

 private:
  static Stage Place(runtime::KernelContext& op, const Link& link, const Shape& input) {
    Stage stage{link.layer.get(), link.layer->Place(op, ChannelsFirst(input)), link.tail.Whole()};
    const Shape shape = stage.placement.geometry.OutputShape();
    stage.output = ChannelsLast(shape);
    if (link.tail.residual() != ir::kNoValue) {
      const Tensor& residual = op.tensor(link.tail.residual());
      stage.broadcasts = residual.shape != stage.output;
      if (stage.broadcasts) {
        stage.output = ChannelsLast(ops::BroadcastShapes(shape, ChannelsFirst(residual.shape)).out);
        stage.epilogue = link.tail.BeforeResidual();
      } else {
        stage.residual = residual.data<float>();
      }
    }
    // The limit holds for an image that is streamed as for one that is stored.
    if (ByteSize(DataType::kFloat32, stage.output) > op.limits().max_tensor_bytes) {
      Fail(ErrorCode::kLimit, "an image of shape {} is above max_tensor_bytes, which is {}", shape,
           op.limits().max_tensor_bytes);
    }
    return stage;
  }

  static bool IsStreamed(runtime::KernelContext& op, const Stage& stage, const Stage& next) {
    const int64_t threads = CeilDiv(op.pool().size(), std::max<int64_t>(stage.output[0], 1));
    return !stage.broadcasts && stage.output.size() > kStreamedElements &&
           (threads == 1 || next.height() >= threads * kStreamedRowsPerThread);
  }

  static void RunAndBroadcast(runtime::KernelContext& op, std::span<Stage> stages, const Tail& tail,
                              const float* in, float* out) {
    Tensor result{.shape = ChannelsLast(stages.back().placement.geometry.OutputShape())};
    result.bytes = op.Scratch<float>(result.size()).data();
    RunStages(op, stages, in, result.data<float>(), nullptr);
    const Tensor& residual = op.tensor(tail.residual());
    RunBinary(op, BinaryKind::kAdd, ops::BroadcastShapes(result.shape, residual.shape),
              result.data<float>(), residual.data<float>(), {out, nullptr, tail.AfterResidual()});
  }

  ir::ValueId input_;
  std::vector<Link> links_;
};

}  // namespace

std::shared_ptr<const runtime::Kernel> MakeChain(ir::ValueId input, std::vector<Link> links) {
  return std::make_shared<Chain>(input, std::move(links));
}

}  // namespace oarlock::simd
