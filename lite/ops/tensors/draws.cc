// Random ops that take their shape or their distribution from an input, and permutations.
#include <cfloat>
#include <numeric>

#include "lite/ops/common/random.h"
#include "lite/ops/common/wide.h"
#include "lite/ops/families.h"
#include "model_parser/platform/per_thread.h"

namespace oarlock::ops {
namespace {

using Chance = std::mt19937_64;

// The standard library's counting distributions misbehave near the end of int64.
constexpr double kLargestCount = 1e15;

// Above 0 and below 1.
double Uniform(Chance& chance) { return (static_cast<double>(chance() >> 12) + 0.5) * 0x1p-52; }

double Gamma(Chance& chance, double shape) {
  Require(shape > 0 && std::isfinite(shape), "a concentration is {}", shape);
  return std::gamma_distribution<double>(shape)(chance);
}

double Probability(double value) {
  Require(value >= 0 && value <= 1, "a probability is {}", value);
  return value;
}

// Fills an output like X with `draw(chance, element of X)`.
template <typename Draw>
void DrawEach(OpContext& op, Draw draw) {
  const Tensor& x = RealInput(op, "X");
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!op.computing()) return;
  Chance chance = Engine(op);
  const std::span<double> values = CopyOfValues(op, x);
  for (double& value : values) value = draw(chance, value);
  Store(values, out);
}

void Bernoulli(OpContext& op) {
  DrawEach(op, [](Chance& chance, double p) { return Uniform(chance) < Probability(p) ? 1 : 0; });
}

void Poisson(OpContext& op) {
  DrawEach(op, [](Chance& chance, double rate) {
    Require(rate >= 0 && rate <= kLargestCount, "a rate is {}", rate);
    return rate == 0 ? 0 : static_cast<double>(std::poisson_distribution<int64_t>(rate)(chance));
  });
}

void Exponential(OpContext& op) {
  const auto rate = op.Attr<double>("lambda", 1);
  Require(rate > 0, "lambda is {}", rate);
  DrawEach(op, [=](Chance& chance, double) { return -std::log(Uniform(chance)) / rate; });
}

void Binomial(OpContext& op) {
  const Tensor& counts = op.Input("Count");
  const Tensor& probabilities = op.Input("Prob");
  RequireShape(probabilities, counts.shape, "Prob");
  Tensor& out = op.Output("Out", DataType::kInt64, counts.shape);
  if (!op.computing()) return;
  Chance chance = Engine(op);
  const Floats p = Values(op, probabilities);
  for (int64_t i = 0; const double count : Values(op, counts)) {
    Require(count >= 0 && count <= kLargestCount, "a count is {}", count);
    out.data<int64_t>()[i] =
        std::binomial_distribution<int64_t>(static_cast<int64_t>(count), Probability(p[i]))(chance);
    ++i;
  }
}

void Dirichlet(OpContext& op) {
  const Tensor& alpha = RealInput(op, "Alpha");
  Tensor& out = op.Output("Out", alpha.dtype, alpha.shape);
  if (!MustFill(op, out)) return;
  Chance chance = Engine(op);
  const std::span<double> values = CopyOfValues(op, alpha);
  for (double& value : values) value = std::max(Gamma(chance, value), 1e-300);
  const int64_t width = AtLeastVector(alpha.shape).back();
  for (int64_t at = 0; at < out.size(); at += width) {
    const std::span<double> row = values.subspan(at, width);
    const double total = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& value : row) value /= total;
  }
  Store(values, out);
}

// A softmax of X plus Gumbel noise. `hard` gives 1 for the largest and 0 for the others.
void GumbelSoftmax(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  const AroundAxis around(x.shape, op.Attr<int>("axis", -1));
  const auto temperature = op.Attr<double>("temperature", 1);
  Require(temperature > 0, "the temperature is {}", temperature);
  const bool hard = op.Attr<bool>("hard", false);
  Tensor& out = op.Output("Out", x.dtype, x.shape);
  if (!MustFill(op, out)) return;
  Chance chance = Engine(op);
  const std::span<double> values = CopyOfValues(op, x);
  for (double& value : values) value = (value - std::log(-std::log(Uniform(chance)))) / temperature;
  for (int64_t row = 0; row < around.rows(); ++row) {
    const auto at = [&](int64_t i) -> double& {
      return values[around.RowStart(row) + i * around.inner];
    };
    int64_t best = 0;
    for (int64_t i = 1; i < around.length; ++i) best = at(i) > at(best) ? i : best;
    const double peak = at(best);
    double total = 0;
    for (int64_t i = 0; i < around.length; ++i) {
      total += at(i) = hard ? (i == best ? 1 : 0) : std::exp(at(i) - peak);
    }
    for (int64_t i = 0; i < around.length; ++i) at(i) /= total;
  }
  Store(values, out);
}

// Fills `totals` with the running sums of `weights`, which must be fit to draw from.
void Accumulate(Floats weights, std::span<double> totals) {
  Require(std::ranges::all_of(weights, [](double weight) { return weight >= 0; }),
          "a probability is negative or NaN");
  std::partial_sum(weights.begin(), weights.end(), totals.begin());
  Require(totals.back() > 0 && std::isfinite(totals.back()), "a row of probabilities sums to {}",
          totals.back());
}

// The first index whose running sum reaches `target`, which is above 0.
int64_t Reaching(Floats totals, double target) {
  return std::ranges::lower_bound(totals, std::clamp(target, DBL_TRUE_MIN, totals.back())) -
         totals.begin();
}

// Sorts `order` by falling key, and the earlier index first.
void OrderByKeys(Floats keys, std::span<int64_t> order) {
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(
      order, [&](int64_t a, int64_t b) { return keys[a] != keys[b] ? keys[a] > keys[b] : a < b; });
}

void Multinomial(OpContext& op) {
  const Tensor& x = RealInput(op, "X");
  Require((x.rank() == 1 || x.rank() == 2) && x.shape.back() > 0, "X must hold rows of weights");
  const int64_t classes = x.shape.back();
  const int64_t count =
      CheckedSize(IntArgument(op, "num_samples", "num_samples", 1), 1, "num_samples");
  const bool replaces = op.Attr<bool>("replacement", false) || count == 1;
  Shape shape = x.shape;
  shape[x.rank() - 1] = count;
  Tensor& out = op.Output("Out", DataType::kInt64, shape);
  if (!MustFill(op, out)) return;
  Chance chance = Engine(op);
  const Floats all = Values(op, x);
  const std::span<double> keys = op.Scratch<double>(classes);
  const std::span<int64_t> order = op.Scratch<int64_t>(classes);
  int64_t* drawn = out.data<int64_t>();
  for (int64_t at = 0; at < x.size(); at += classes, drawn += count) {
    const Floats weights = all.subspan(at, classes);
    Accumulate(weights, keys);
    if (replaces) {
      std::generate_n(drawn, count, [&] { return Reaching(keys, Uniform(chance) * keys.back()); });
      continue;
    }
    Require(classes - std::ranges::count(weights, 0) >= count,
            "a row has fewer than {} classes to draw without replacement", count);
    // The order of the logarithms plus Gumbel noise is that of successive draws.
    std::ranges::transform(weights, keys.begin(), [&](double weight) {
      return std::log(weight) - std::log(-std::log(Uniform(chance)));
    });
    OrderByKeys(keys, order);
    std::copy_n(order.begin(), count, drawn);
  }
}

// Draws, for each row, among the likeliest tokens that together have the probability `ps`, and
// gives way to the nearest likelier one if the token is less likely than `threshold`.
void TopPSampling(OpContext& op) {
  const Tensor& x = RealInput(op, "x");
  Require(x.rank() == 2 && x.shape[1] > 0, "x must hold rows of probabilities");
  const int64_t rows = x.shape[0];
  const int64_t classes = x.shape[1];
  const Tensor& ps = SizedInput(op, "ps", rows);
  const Tensor* thresholds = OptionalSizedInput(op, "threshold", rows);
  const Tensor* seeds = OptionalSizedInput(op, "topp_seed", rows);
  const bool truncates = op.Attr<std::string>("mode", "truncate") == "truncate";
  const int64_t k = SizeAttr(op, "k", 0, 0);
  Require(k <= classes, "k is {} for {} tokens", k, classes);
  Tensor& scores = op.Output("out", x.dtype, {rows, 1});
  Tensor& ids = op.Output("ids", DataType::kInt64, {rows, 1});
  Tensor& top_scores = op.Output("topk_scores", x.dtype, {rows, k});
  Tensor& top_ids = op.Output("topk_ids", DataType::kInt64, {rows, k});
  if (!MustFill(op, ids)) return;
  Chance chance = Engine(op);
  const Floats all = Values(op, x);
  const Floats masses = Values(op, ps);
  const Floats floors = thresholds != nullptr ? Values(op, *thresholds) : Zeros(op, rows);
  const Ints row_seeds = seeds != nullptr ? Values<int64_t>(op, *seeds) : Ints();
  const std::span<int64_t> order = op.Scratch<int64_t>(classes);
  const std::span<double> totals = op.Scratch<double>(classes);
  const std::span<double> chosen = op.Scratch<double>(rows);
  const std::span<double> best = op.Scratch<double>(rows * k);
  for (int64_t row = 0; row < rows; ++row) {
    const Floats weights = all.subspan(row * classes, classes);
    Accumulate(weights, totals);
    OrderByKeys(weights, order);
    double total = 0;
    for (int64_t i = 0; i < classes; ++i) totals[i] = total += weights[order[i]];
    if (!row_seeds.empty()) chance.seed(static_cast<uint64_t>(row_seeds[row]));
    const double mass = Probability(masses[row]);
    int64_t place =
        Reaching(totals, Uniform(chance) * (truncates ? mass : totals[Reaching(totals, mass)]));
    while (place > 0 && weights[order[place]] < floors[row]) --place;
    chosen[row] = weights[ids.data<int64_t>()[row] = order[place]];
    for (int64_t i = 0; i < k; ++i) {
      best[row * k + i] = weights[top_ids.data<int64_t>()[row * k + i] = order[i]];
    }
  }
  Store(chosen, scores);
  Store(best, top_scores);
}

void RandomPermutation(OpContext& op) {
  Tensor& out = op.Output("Out", TypeAttr(op, "dtype", DataType::kInt64), {SizeAttr(op, "n", 0)});
  if (!op.computing()) return;
  const std::span<int64_t> order = op.Scratch<int64_t>(out.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, Engine(op));
  Store(order, out);
}

void PositionTypes(TypeContext& op) { op.AllOutputs({DataType::kInt64, op.main().rank}); }

void TopPTypes(TypeContext& op) {
  OfRank<2>(op);
  for (const char* slot : {"ids", "topk_ids"}) op.Output(slot, {DataType::kInt64, 2});
}

void PermutationTypes(TypeContext& op) {
  op.AllOutputs({op.TypeAttr("dtype", DataType::kInt64), 1});
}

}  // namespace

Chance Engine(OpContext& op) {
  const auto seed = op.Attr<int64_t>("seed", 0);
  if (seed != 0 && seed != -1) return Chance(static_cast<uint64_t>(seed));
  if (const std::optional<uint64_t> next = op.NextSeed()) return Chance(*next);
  // A generator of seeds would be copied by fork(), and the processes would then draw alike.
  auto& device = platform::PerThread<std::random_device>();
  const uint64_t high = device();
  return Chance(high << 32 | device());
}

std::span<const OpDef> DrawOps() {
  static constexpr OpDef kOps[] = {
      {"bernoulli", "X; seed", "Out", Bernoulli, SameShape, PerElement, kRandom},
      {"binomial", "Count Prob; seed", "Out", Binomial, PositionTypes, PerElement, kRandom},
      {"dirichlet", "Alpha; seed", "Out", Dirichlet, SameShape, PerElement, kRandom},
      {"exponential", "X; lambda seed", "Out", Exponential, SameShape, PerElement, kRandom},
      {"gumbel_softmax", "X; temperature hard axis seed", "Out", GumbelSoftmax, SameShape,
       PerElement, kRandom},
      {"multinomial", "X num_samples; num_samples replacement seed", "Out", Multinomial,
       PositionTypes, PerElement, kRandom},
      {"poisson", "X; seed", "Out", Poisson, SameShape, PerElement, kRandom},
      {"randperm", "; n dtype seed", "Out", RandomPermutation, PermutationTypes, PerElement,
       kRandom},
      {"standard_gamma", "X; seed", "Out", [](OpContext& op) { DrawEach(op, Gamma); }, SameShape,
       PerElement, kRandom},
      {"top_p_sampling", "x ps threshold topp_seed; k mode seed", "out ids topk_scores topk_ids",
       TopPSampling, TopPTypes, PerElement, kRandom},
  };
  return kOps;
}

}  // namespace oarlock::ops
