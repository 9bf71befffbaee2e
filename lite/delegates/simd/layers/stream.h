// Running some layers of a chain as one job, each thread on its own part of the image.
#pragma once

#include <span>

#include "lite/delegates/simd/layers/layer.h"
#include "lite/delegates/simd/layers/work_split.h"
#include "lite/delegates/simd/settings.h"

namespace oarlock::simd {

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
  Shape output;  // Channels last, after the residual.
};

// The jobs of a chain at one input shape.
class ChainPlan {
 public:
  // The stages must have been scheduled for computing.
  void Make(const ThreadPool& pool, const CacheBudgets& budgets, std::span<const Stage> stages,
            bool is_averaged);

  std::span<const Cut> cuts() const { return std::span(cuts_).first(cut_count_); }

  // Runs one of the cuts. Unless `means` is null, it gets the mean pixel of each image of `out`.
  void Run(runtime::KernelContext& op, const Settings& settings, std::span<const Stage> stages,
           const Cut& cut, const float* in, float* out, float* means) const;

 private:
  std::array<Cut, kMostChainLayers> cuts_;
  size_t cut_count_ = 0;
  // How many of a stage's rows exist at once, if the next stage is in the same job.
  std::array<int64_t, kMostChainLayers> slots_{};
};

// Writes the mean pixel of each of the channels-last `images`.
void Average(runtime::KernelContext& op, const Settings& settings, const float* images,
             const Shape& shape, float* means);

}  // namespace oarlock::simd
