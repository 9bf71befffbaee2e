// What the rarer ops do where PaddlePaddle's results cannot be recorded.
#include <cmath>

#include "tests/ops/one_op.h"
#include "tests/support/catch.h"

namespace oarlock::testing {
namespace {

TEST_CASE("a random op repeats its draws for one seed, and for no other") {
  const ConstantPtr halves = Reals({8, 8}, std::vector(64, 0.5));
  const ConstantPtr rows = Reals({32, 4}, std::vector(128, 0.25));
  const std::vector<OpCall> calls = {
      {"bernoulli", {{"X", halves}}},
      {"binomial", {{"Count", Reals({8, 8})}, {"Prob", halves}}},
      {"dirichlet", {{"Alpha", halves}}},
      {"exponential", {{"X", halves}}},
      {"gumbel_softmax", {{"X", halves}}},
      {"multinomial", {{"X", rows}}},
      {"poisson", {{"X", halves}}},
      {"randperm", {}, {{"n", 32}}},
      {"standard_gamma", {{"X", halves}}},
      {"top_p_sampling", {{"x", rows}, {"ps", Reals({32}, std::vector(32, 1.0))}}, {}, {"ids"}},
      {"truncated_gaussian_random", {}, {{"shape", Shape{32}}}},
  };
  for (const OpCall& call : calls) {
    CAPTURE(call.type);
    const auto draw = [&](int seed) {
      OpCall seeded = call;
      seeded.attrs.emplace_back("seed", seed);
      return OneOp(seeded).Results();
    };
    CHECK(draw(7) == draw(7));
    CHECK(draw(7) != draw(8));
    CHECK(draw(0) != draw(0));
  }
}

// Paddle has this op only on a GPU.
TEST_CASE("top-p sampling draws each token of the nucleus, and no other") {
  std::vector<double> probabilities;
  for (int row = 0; row < 200; ++row)
    probabilities.insert(probabilities.end(), {0.1, 0.3, 0.2, 0.4});
  const auto tokens = [&](double mass, double threshold) {
    const std::string text = OneOp({"top_p_sampling",
                                    {{"x", Reals({200, 4}, probabilities)},
                                     {"ps", Reals({200}, std::vector(200, mass))},
                                     {"threshold", Reals({200}, std::vector(200, threshold))}},
                                    {{"seed", 1}},
                                    {"ids"}})
                                 .Results();
    std::string drawn;
    for (const char token : std::string("0123")) {
      if (text.find(token, text.find(':')) != std::string::npos) drawn += token;
    }
    return drawn;
  };
  CHECK(tokens(0, 0) == "3");
  CHECK(tokens(0.6, 0) == "13");
  CHECK(tokens(1, 0) == "0123");
  CHECK(tokens(1, 0.15) == "123");
}

TEST_CASE("a matrix with NaN has no singular values and no eigenvalues") {
  const ConstantPtr matrix = Reals({2, 2}, {1, 0, NAN, 1});
  CHECK_ERROR(OneOp({"svd", {{"X", matrix}}, {}, {"S"}}).Run(), kInvalidInput, "NaN");
  CHECK_ERROR(OneOp({"eigh", {{"X", matrix}}, {}, {"Eigenvalues"}}).Run(), kInvalidInput,
              "converge");
}

}  // namespace
}  // namespace oarlock::testing
