#include "lite/delegates/simd/layers/chain.h"

#include <cmath>
#include <utility>

#include "lite/delegates/simd/layers/formula.h"
#include "lite/delegates/simd/layers/narrow_layers.h"
#include "lite/delegates/simd/layers/packing.h"
#include "lite/delegates/simd/layers/stream.h"
#include "lite/ops/common/broadcast.h"

namespace oarlock::simd {
namespace {

// A chain's stages in one session.
struct ChainState : runtime::KernelState {
  std::vector<Stage> stages;
  ChainPlan plan;
  // These count the shapes that the chain has been given.
  alignas(64) int64_t staged_for = 0;
  int64_t planned_for = 0;
  int64_t shapes_seen = 0;
};

// Other cores keep their copies of what has not been written.
template <typename T>
void SetIfOther(T& field, T value) {
  if (field != value) field = value;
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
        SetIfOther<const float*>(stages[i].residual, WordsOf(op.tensor(residual)));
      }
      shape = stages[i].output;
      if (i > 0 && layers_[i].layer->WantsGaps() && stages[i - 1].schedule.can_leave_gaps &&
          layers_[i - 1].post_ops.residual() == ir::kNoValue) {
        SetIfOther(stages[i - 1].schedule.out_gap, kCacheLine);
        SetIfOther(stages[i].schedule.in_gap, kCacheLine);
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
    if (state.planned_for != shape_number) {
      state.plan.Make(op.pool(), settings.budgets, stages, means != nullptr);
      state.planned_for = shape_number;
    }
    for (const Cut& cut : state.plan.cuts()) {
      const Stage& last = stages[cut.end - 1];
      const bool is_end = cut.end == stages.size();
      float* result = is_end ? out : op.Scratch<float>(last.StoredSize()).data();
      if (last.broadcasts) {
        Tensor own{.shape = ChannelsLast(last.schedule.geometry.OutputShape())};
        own.bytes = op.Scratch<float>(own.size()).data();
        state.plan.Run(op, settings, stages, cut, in, own.data<float>(), nullptr);
        AddResidual(op, settings, own, layers_[cut.end - 1].post_ops, last.output, result);
        if (is_end && means != nullptr) Average(op, settings, out, shape, means);
      } else {
        state.plan.Run(op, settings, stages, cut, in, result, is_end ? means : nullptr);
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
      if (schedule.is_paired) settings.Report("paired");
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

  // Of another shape than `result`, so that their sum has `shape`.
  static void AddResidual(runtime::KernelContext& op, const Settings& settings,
                          const Tensor& result, const PostOpList& post_ops, const Shape& shape,
                          float* out) {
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
