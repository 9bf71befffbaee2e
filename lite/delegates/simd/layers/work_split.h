// How many threads a piece of work gets, and which part each takes. The parts are chosen by
// estimates from the sizes alone, so results never depend on timing. Costs count multiplications.
#pragma once

#include <cstdint>
#include <span>

#include "lite/core/thread_pool.h"

namespace oarlock::simd {

// What storing a result adds to its multiplications.
inline constexpr int64_t kStoreCost = 6;
// A stripe's width is a multiple of this, which is that of the kernels' tiles.
inline constexpr int64_t kStripeStep = 8;
inline constexpr size_t kMostChainLayers = 8;

// Into how many equal tasks to cut `work`.
int64_t TaskCount(const ThreadPool& pool, int64_t work);

// Whether threads can share out a layer's output channels.
enum class ChannelSplit : uint8_t {
  kNone,
  kOwnWay,       // Each share reads all the input channels.
  kPanels,       // The same, and the shares are those of ShareOfColumns().
  kChannelwise,  // Those shares again, but each reads only its own channels.
};

// What a layer does for one image. A matrix product is a layer whose rows have one pixel.
struct LayerWork {
  struct Axis {
    int64_t out = 1;
    int64_t in = 1;
    int64_t step = 1;  // The output can be cut at its multiples.
    int64_t halo = 0;  // What a part of the output reads beyond its own part of the input.
  };

  Axis rows;
  Axis columns;
  int64_t band = 1;          // So many rows are best computed together.
  bool has_stripes = false;  // It can compute a range of columns.

  int64_t channels = 1;
  int64_t panel = 1;  // The channels can be cut at about its multiples.
  ChannelSplit split = ChannelSplit::kNone;

  double pixel_cost = 0;
  double repeated_pixel_cost = 0;  // What each share of the channels pays in full.
  // These count floats.
  int64_t weights = 0;
  int64_t in_pixel_size = 0;
  int64_t out_pixel_size = 0;

  bool is_large = false;        // Its output would not stay in one core's cache.
  bool must_be_stored = false;  // The next layer cannot run in the same job.
  bool is_averaged = false;  // Each task adds up its pixels, and the caller then the tasks' sums.
};

// One job, which takes each image through some layers with no barrier between them. The image is
// cut into `pieces` and its channels into `parts`, as a rule one of each for a thread. The rows of
// a piece are cut again into `slices`, so that a faster thread can take over the last ones.
struct Cut {
  size_t first = 0;  // Of the layers.
  size_t end = 0;
  size_t first_parted = 0;  // Each part computes all the channels of the layers before it.
  int threads = 1;
  bool is_in_stripes = false;  // The pieces are ranges of columns, and not of rows.
  int64_t pieces = 1;
  int64_t parts = 1;
  int64_t slices = 1;
};

// Writes the jobs that take `batch` images through the layers soonest, and returns their number.
// `cuts` has room for one for each layer.
size_t CutLayers(const ThreadPool& pool, std::span<const LayerWork> layers, int64_t batch,
                 std::span<Cut> cuts);

// Or a range of columns.
struct RowRange {
  int64_t size() const { return end - begin; }
  int64_t begin;
  int64_t end;
};

// The tasks of a cut: one for each image, piece, part and slice, in that order.
class Tasks {
 public:
  // The sizes are those of the job's last layer.
  Tasks(const Cut& cut, int64_t height, int64_t width, int64_t row_step, int64_t band)
      : cut_(cut), height_(height), width_(width), row_step_(row_step), band_(band) {}

  int64_t for_image() const { return cut_.pieces * cut_.parts * cut_.slices; }
  int64_t ImageOf(int64_t task) const { return task / for_image(); }
  int64_t PartOf(int64_t task) const { return task / cut_.slices % cut_.parts; }
  RowRange RowsOf(int64_t task) const;
  RowRange ColumnsOf(int64_t task) const;
  // Numbers the slices of all the pieces and images.
  int64_t SliceOf(int64_t task) const {
    return task / (cut_.parts * cut_.slices) * cut_.slices + task % cut_.slices;
  }
  // The end of the tasks from `task` on that differ only in their rows, which follow each other.
  int64_t EndOfNeighbours(int64_t task) const;

 private:
  int64_t PieceOf(int64_t task) const { return task / (cut_.parts * cut_.slices) % cut_.pieces; }

  Cut cut_;
  int64_t height_;
  int64_t width_;
  int64_t row_step_;
  int64_t band_;
};

}  // namespace oarlock::simd
