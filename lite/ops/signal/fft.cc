// The discrete Fourier transform. Complex tensors come and go as their two real parts.
#include <bit>
#include <complex>
#include <numbers>
#include <unsupported/Eigen/FFT>

#include "lite/core/cancellation.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"
#include "model_parser/platform/per_thread.h"

namespace oarlock::ops {
namespace {

using Complex = std::complex<double>;

// Eigen takes lengths as int, and Bluestein's method may need four times the length.
constexpr int64_t kLongest = int64_t{1} << 27;

// Eigen's transform keeps a table for each length that it meets. A thread holds on to those of its
// latest lengths, so that a steady run allocates nothing.
class Tables {
 public:
  // `length` must be at least 2.
  void Transform(const Complex* in, Complex* out, int64_t length) {
    if (std::ranges::count(lengths_, length) == 0) {
      if (count_ == lengths_.size()) Clear();
      lengths_[count_++] = length;
    }
    try {
      fft_.fwd(out, in, length);
    } catch (...) {
      Clear();  // A failed allocation leaves a table half made.
      throw;
    }
    if (length > kLongestKept) Clear();
  }

 private:
  // A table has 16 bytes for each point, and no session's limit counts it.
  static constexpr int64_t kLongestKept = 1 << 17;

  void Clear() {
    fft_.impl().clear();
    lengths_ = {};
    count_ = 0;
  }

  Eigen::FFT<double> fft_;
  std::array<int64_t, 16> lengths_{};
  size_t count_ = 0;
};

// Eigen's time grows with the length times its largest prime factor.
bool HasOnlySmallFactors(int64_t length) {
  for (int64_t factor = 2; factor < 64; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

// The forward transform of one length. An awkward length becomes a convolution with a chirp, which
// is done with transforms of a power of two (Bluestein's method).
class Dft {
 public:
  Dft(OpContext& op, int64_t length) : length_(length) {
    if (HasOnlySmallFactors(length)) return;
    const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length)));
    chirp_ = op.Scratch<Complex>(length);
    signal_ = Zeros<Complex>(op, padded);
    spectrum_ = op.Scratch<Complex>(padded);
    filter_ = op.Scratch<Complex>(padded);
    for (int64_t i = 0; i < length; ++i) {
      const double turns = static_cast<double>(i * i % (2 * length)) / static_cast<double>(length);
      chirp_[i] = std::polar(1.0, -std::numbers::pi * turns);
      signal_[i] = signal_[(padded - i) % padded] = conj(chirp_[i]) / static_cast<double>(padded);
    }
    Direct(signal_, filter_);
  }

  void operator()(std::span<const Complex> in, std::span<Complex> out) const {
    if (chirp_.empty()) return Direct(in, out);
    std::ranges::fill(signal_, Complex());
    for (int64_t i = 0; i < length_; ++i) signal_[i] = in[i] * chirp_[i];
    Direct(signal_, spectrum_);
    for (size_t i = 0; i < signal_.size(); ++i) signal_[i] = conj(spectrum_[i] * filter_[i]);
    Direct(signal_, spectrum_);
    for (int64_t i = 0; i < length_; ++i) out[i] = conj(spectrum_[i]) * chirp_[i];
  }

 private:
  static void Direct(std::span<const Complex> in, std::span<Complex> out) {
    auto& tables = platform::PerThread<Tables>();
    if (in.size() == 1) {
      out[0] = in[0];
    } else {
      tables.Transform(in.data(), out.data(), std::ssize(in));
    }
  }

  int64_t length_;
  std::span<Complex> chirp_, signal_, spectrum_, filter_;
};

// One transform along one axis.
struct Pass {
  int axis;
  int64_t length;
  int64_t kept;    // How many of the results go on.
  bool hermitian;  // The input holds the first half of a spectrum whose transform is real.
};

// Transforms `values`, and changes `shape` to that of the result.
std::span<Complex> Apply(OpContext& op, const Pass& pass, std::span<const Complex> values,
                         Shape& shape) {
  const AroundAxis from(shape, pass.axis);
  shape[pass.axis] = pass.kept;
  const AroundAxis to(shape, pass.axis);
  const std::span<Complex> results = op.Scratch<Complex>(shape.size());
  const std::span<Complex> line = Zeros<Complex>(op, pass.length);
  const std::span<Complex> spectrum = op.Scratch<Complex>(pass.length);
  const Dft dft(op, pass.length);
  const int64_t given = pass.hermitian ? std::min(from.length, pass.length / 2 + 1) : from.length;
  for (int64_t row = 0; row < from.rows(); ++row) {
    FailIfStopped();
    const Complex* in = values.data() + from.RowStart(row);
    for (int64_t i = 0; i < given; ++i) line[i] = in[i * from.inner];
    for (int64_t i = 1; pass.hermitian && i < given; ++i) line[pass.length - i] = conj(line[i]);
    dft(line, spectrum);
    Complex* out = results.data() + to.RowStart(row);
    for (int64_t i = 0; i < pass.kept; ++i) out[i * to.inner] = spectrum[i];
  }
  return results;
}

double ScaleOf(const OpContext& op, bool forward, double count) {
  const std::string_view name = op.Attr<std::string>("normalization", "backward");
  if (name == "ortho") return 1 / std::sqrt(count);
  if (name != "forward" && name != "backward")
    Unsupported("the normalization {} is not known", name);
  return (name == "forward") == forward ? 1 / count : 1;
}

// Without Imag the input is real. `onesided` keeps half of the last of `axes`, and `hermitian` is
// given such a half, of a signal whose length is last_dim_size.
void Fft(OpContext& op) {
  const Tensor& real = RealInput(op, "Real");
  const Tensor* imaginary = op.OptionalInput("Imag");
  if (imaginary != nullptr) RequireShape(*imaginary, real.shape, "Imag");
  const Ints axes = op.IntsAttr("axes");
  Require(
      !axes.empty() && real.rank() > 0 && NormalizeAxes(axes, real.rank()).count() == axes.size(),
      "there must be axes to transform, and none twice");

  std::array<Pass, kMaxRank> passes{};
  Shape out_shape = real.shape;
  double count = 1;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = NormalizeAxis(axes[i], real.rank());
    const bool last = i + 1 == axes.size();
    const bool hermitian = last && op.Attr<bool>("hermitian", false);
    int64_t length = real.shape[axis];
    if (hermitian) {
      const auto given = op.Attr<int64_t>("last_dim_size", 0);
      length = given != 0 ? given : 2 * (length - 1);
    }
    Require(length > 0 && length <= kLongest, "a transform cannot have the length {}", length);
    out_shape[axis] = last && op.Attr<bool>("onesided", false) ? length / 2 + 1 : length;
    passes[i] = {axis, length, out_shape[axis], hermitian};
    count *= static_cast<double>(length);
  }
  const bool forward = op.Attr<bool>("forward", true);
  const double scale = ScaleOf(op, forward, count);
  Tensor& out_real = op.Output("OutReal", real.dtype, out_shape);
  Tensor& out_imaginary = op.Output("OutImag", real.dtype, out_shape);
  if (!MustFill(op, out_real)) return;

  // The backward transform is the forward one between two conjugations.
  const double sign = forward ? 1 : -1;
  std::span<Complex> values = op.Scratch<Complex>(real.size());
  const Floats x = Values(op, real);
  const Floats y = imaginary != nullptr ? Values(op, *imaginary) : Floats();
  for (size_t i = 0; i < x.size(); ++i) values[i] = {x[i], y.empty() ? 0 : sign * y[i]};
  Shape shape = real.shape;
  for (const Pass& pass : std::span(passes).first(axes.size())) {
    values = Apply(op, pass, values, shape);
  }
  const std::span<double> part = op.Scratch<double>(out_real.size());
  std::ranges::transform(values, part.begin(), [=](Complex z) { return scale * z.real(); });
  Store(part, out_real);
  // Adding 0 turns -0 into 0, which keeps the angle of a negative real number at pi.
  std::ranges::transform(values, part.begin(),
                         [=](Complex z) { return sign * scale * z.imag() + 0.0; });
  Store(part, out_imaginary);
}

double FftCost(const CostContext& op) {
  const Shape shape = op.Input("Real");
  double depth = 0;
  for (const int64_t axis : op.node.attrs.GetAttr<std::vector<int64_t>>("axes", {})) {
    depth +=
        std::log2(std::max(1.0, static_cast<double>(shape[NormalizeAxis(axis, shape.rank())])));
  }
  return 5 * PerElement(op) * depth;
}

}  // namespace

std::span<const OpDef> FftOps() {
  static constexpr OpDef kOps[] = {
      {"fft", "Real Imag; axes normalization forward onesided hermitian last_dim_size",
       "OutReal OutImag", Fft, SameRank, FftCost}};
  return kOps;
}

}  // namespace oarlock::ops
