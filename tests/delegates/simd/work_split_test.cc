#include "lite/delegates/simd/layers/work_split.h"

#include <algorithm>
#include <random>
#include <vector>

#include "tests/support/catch.h"

namespace oarlock::simd {
namespace {

LayerWork Pointwise(int64_t height, int64_t width, int64_t in, int64_t out) {
  return {.rows = {height, height},
          .columns = {width, width, kStripeStep},
          .band = std::max<int64_t>(240 / width, 1),
          .has_stripes = true,
          .channels = out,
          .panel = 48,
          .split = ChannelSplit::kPanels,
          .pixel_cost = static_cast<double>(out * (in + kStoreCost)),
          .weights = in * out,
          .in_pixel_size = in,
          .out_pixel_size = out,
          .is_large = height * width * out > 32768};
}

LayerWork Depthwise(int64_t height, int64_t width, int64_t channels, int64_t kernel) {
  LayerWork work = Pointwise(height, width, channels, channels);
  work.rows.halo = work.columns.halo = kernel - 1;
  work.band = 1;
  work.split = ChannelSplit::kChannelwise;
  work.pixel_cost = static_cast<double>(channels * (2 * kernel * kernel + kStoreCost));
  work.weights = channels * kernel * kernel;
  return work;
}

std::vector<Cut> CutsOf(int threads, const std::vector<LayerWork>& layers, int64_t batch = 1) {
  std::vector<Cut> cuts(layers.size());
  cuts.resize(CutLayers(ThreadPool(threads), layers, batch, cuts));
  return cuts;
}

TEST_CASE("the threads grow with the work") {
  const ThreadPool pool(64);
  CHECK(TaskCount(pool, 100'000) == 1);
  CHECK(TaskCount(pool, 1'000'000) > 1);
  CHECK(TaskCount(pool, 1'000'000) < 16);
  CHECK(TaskCount(pool, INT64_MAX) == 4 * 64);
  CHECK(CutsOf(64, {Pointwise(1, 1, 96, 24), Pointwise(1, 1, 24, 96)}).back().threads == 1);
  CHECK(CutsOf(64, {Pointwise(14, 14, 40, 120)})[0].threads < 32);
  CHECK(CutsOf(64, {Pointwise(128, 128, 256, 256)})[0].threads == 64);
}

TEST_CASE("a block on a large image is one job, in slices of rows") {
  const auto cuts = CutsOf(
      4, {Pointwise(160, 160, 16, 64), Depthwise(160, 160, 64, 3), Pointwise(160, 160, 64, 16)});
  REQUIRE(cuts.size() == 1);
  CHECK(cuts[0].pieces == 4);
  CHECK(cuts[0].slices > 1);
  CHECK(!cuts[0].is_in_stripes);
}

TEST_CASE("a small, deep image is cut by channels, and a line of text into stripes") {
  const auto deep = CutsOf(8, {Pointwise(7, 7, 160, 960), Depthwise(7, 7, 960, 5)});
  REQUIRE(deep.size() == 1);
  CHECK(deep[0].parts > 1);
  CHECK(deep[0].first_parted == 0);
  const auto line = CutsOf(4, {Pointwise(2, 320, 32, 96), Depthwise(2, 320, 96, 5)});
  REQUIRE(line.size() == 1);
  CHECK(line[0].is_in_stripes);
}

TEST_CASE("with an image for each thread, no image is cut") {
  const auto cuts = CutsOf(4, {Pointwise(28, 28, 24, 88), Depthwise(28, 28, 88, 5)}, 4);
  REQUIRE(cuts.size() == 1);
  CHECK(cuts[0].threads == 4);
  CHECK(cuts[0].pieces * cuts[0].parts == 1);
}

TEST_CASE("the jobs cover each layer, and their tasks each pixel and part, once") {
  std::mt19937 random(0);
  const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  for (const int threads : {1, 2, 7, 64}) {
    const ThreadPool pool(threads);
    for (int turn = 0; turn < 100; ++turn) {
      const int64_t height = up_to(turn % 2 == 0 ? 6 : 70);
      const int64_t width = up_to(150);
      const int64_t channels = up_to(600);
      std::vector layers{Pointwise(height, width, up_to(200), channels),
                         Depthwise(height, width, channels, 3),
                         Pointwise(height, width, channels, up_to(200))};
      layers[2].rows.step = up_to(4);
      layers[2].band *= layers[2].rows.step;
      std::vector<Cut> cuts(layers.size());
      cuts.resize(CutLayers(pool, layers, up_to(3), cuts));
      size_t next = 0;
      for (const Cut& cut : cuts) {
        REQUIRE((cut.first == std::exchange(next, cut.end) && cut.threads <= threads));
        const LayerWork& last = layers[cut.end - 1];
        const Tasks tasks(cut, height, width, last.rows.step, last.band);
        std::vector<int> visits(cut.parts * height * width);
        for (int64_t task = 0; task < tasks.for_image(); ++task) {
          const RowRange rows = tasks.RowsOf(task);
          const RowRange columns = tasks.ColumnsOf(task);
          REQUIRE((rows.size() > 0 && columns.size() > 0 && rows.begin % last.rows.step == 0));
          for (int64_t y = rows.begin; y < rows.end; ++y) {
            for (int64_t x = columns.begin; x < columns.end; ++x) {
              ++visits[(tasks.PartOf(task) * height + y) * width + x];
            }
          }
        }
        REQUIRE(std::ranges::count(visits, 1) == std::ssize(visits));
      }
      REQUIRE(next == layers.size());
    }
  }
}

}  // namespace
}  // namespace oarlock::simd
