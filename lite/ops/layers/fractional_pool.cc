// Fractional max pooling, whose windows step by a ratio that need not be whole.
#include "lite/core/cancellation.h"
#include "lite/ops/common/random.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"
#include "lite/ops/layers/pool.h"

namespace oarlock::ops {
namespace {

// `phase`, from 0 to 1, decides where the longer steps fall. Without a kernel the windows meet.
// The arithmetic is in float, as in Paddle, since rounding decides where a window starts.
std::span<const PoolWindow> Windows(OpContext& op, int64_t in, int64_t out, int64_t kernel,
                                    float phase) {
  const auto real = [](int64_t whole) { return static_cast<float>(whole); };
  const float step = real(in - kernel) / real(kernel > 0 ? std::max<int64_t>(out - 1, 1) : out);
  if (kernel == 0) {
    const int64_t base = in / out;
    phase *= std::min(real(base + 2) / step - 1, real(in + 1 - base) / step - real(out - 1));
  }
  const auto start = [&](int64_t index) {
    return static_cast<int64_t>((real(index) + phase) * step) - static_cast<int64_t>(phase * step);
  };
  const std::span<PoolWindow> windows = op.Scratch<PoolWindow>(out);
  for (int64_t i = 0; i < out; ++i) {
    windows[i] = {std::max<int64_t>(start(i), 0),
                  std::min(kernel > 0 ? start(i) + kernel : start(i + 1), in)};
  }
  return windows;
}

// A random_u of 0 asks for a phase by chance.
void FractionalMaxPool(OpContext& op) {
  const int rank = op.Is("fractional_max_pool2d") ? 2 : 3;
  const Tensor& x = RealInput(op, "X");
  RequireRank(x, rank + 2, "X");
  const Shape sizes = ReadSizes(op.node().attrs, "output_size", rank, 1);
  const Shape kernel = ReadSizes(op.node().attrs, "kernel_size", rank, 0);
  Shape shape = x.shape;
  for (int i = 0; i < rank; ++i) {
    Require(std::max(sizes[i], kernel[i]) <= x.shape[2 + i],
            "the output and the kernel must fit the input");
    shape[2 + i] = sizes[i];
  }
  auto phase = op.Attr<float>("random_u", 0);
  Require(phase >= 0 && phase < 1, "random_u is {}", phase);
  Tensor& out = op.Output("Out", x.dtype, shape);
  Tensor& mask = op.Output("Mask", DataType::kInt32, shape);
  if (!MustFill(op, out)) return;
  if (phase == 0) phase = static_cast<float>(Engine(op)() >> 40) * 0x1p-24F;

  static constexpr PoolWindow kOnePlane[] = {{0, 1}};
  std::span<const PoolWindow> windows[3] = {kOnePlane};
  for (int i = 0; i < rank; ++i)
    windows[3 - rank + i] = Windows(op, x.shape[2 + i], sizes[i], kernel[i], phase);
  const int64_t height = x.shape[rank], width = x.shape.back();
  const int64_t in_plane = x.shape.Product(2, x.rank());
  const Floats values = Values(op, x);
  const std::span<double> peaks = op.Scratch<double>(out.size());
  for (int64_t at = 0; at < out.size(); ++at) {
    const int64_t row = at / shape.back(), layer = row / shape[rank];
    const PoolWindow d = windows[0][layer % windows[0].size()];
    const PoolWindow h = windows[1][row % shape[rank]];
    const PoolWindow w = windows[2][at % shape.back()];
    const Floats plane = values.subspan(at / sizes.size() * in_plane, in_plane);
    peaks[at] = kMaxPoolStart;
    int32_t& place = mask.data<int32_t>()[at] = -1;
    if (w.start == 0) FailIfStopped();
    for (int64_t z = d.start; z < d.end; ++z) {
      for (int64_t y = h.start; y < h.end; ++y) {
        for (int64_t i = (z * height + y) * width + w.start, end = i + w.end - w.start; i < end;
             ++i) {
          if (!(plane[i] > peaks[at])) continue;
          peaks[at] = plane[i];
          place = static_cast<int32_t>(i);
        }
      }
    }
  }
  Store(peaks, out);
}

void FractionalTypes(TypeContext& op) {
  SameRank(op);
  op.Output("Mask", {DataType::kInt32, op.main().rank});
}

}  // namespace

std::span<const OpDef> FractionalPoolOps() {
  constexpr std::string_view kArguments = "X; output_size kernel_size random_u seed";
  static constexpr OpDef kOps[] = {
      {"fractional_max_pool2d", kArguments, "Out Mask", FractionalMaxPool, FractionalTypes,
       PerElement, kRandom},
      {"fractional_max_pool3d", kArguments, "Out Mask", FractionalMaxPool, FractionalTypes,
       PerElement, kRandom},
  };
  return kOps;
}

}  // namespace oarlock::ops
