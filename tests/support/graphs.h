// Made-up graphs, and running them with and without delegates.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "lite/runtime/delegate.h"
#include "lite/runtime/executor.h"
#include "oarlock/delegate.h"
#include "oarlock/delegate_params.h"

namespace oarlock::testing {

using Attrs = std::initializer_list<std::pair<std::string_view, ir::Attribute>>;

// A graph with one float32 input, `x`.
struct Net {
  explicit Net(int rank = 4, unsigned seed = 1);

  ir::ValueId Weights(const Shape& shape, float least = -1, float most = 1);
  // Adds a node, whose result becomes the graph's only output.
  ir::ValueId Op(std::string_view type, ir::Graph::Operands inputs, Attrs attrs = {});
  int Pick(int least, int most) { return least + static_cast<int>(random() % (most - least + 1)); }

  ir::Graph graph;
  ir::Context& c;
  ir::ValueId x;
  std::mt19937 random;
  bool optimize = false;  // Whether a comparison runs the passes for the delegate.
};

// A tangle of ops on [N, 4, H, W] images, with several outputs.
ir::Graph RandomGraph(unsigned seed, int node_count);

// Without passes, and with `simd` off unless `params` turns it on.
runtime::PlanOptions OptionsFor(const DelegateParams& params = {});

struct Output {
  Shape shape;
  std::vector<float> values;
};

class Runner {
 public:
  Runner(const ir::Graph& graph, const runtime::PlanOptions& options, int threads = 1);
  // The input's values are seeded, in [-2, 2].
  std::vector<Output> Run(const Shape& shape, unsigned seed = 0);

  const runtime::Plan plan;

 private:
  ThreadPool pool_;
  runtime::Executor executor_;
};

// The largest error, relative where the expected value is above 1. Infinite for other shapes.
double Difference(const std::vector<Output>& actual, const std::vector<Output>& expected);

// Who runs each node, as in "a0 a0 - b0": the delegate and its partition, or a dash.
std::string Runners(const runtime::Plan& plan);

// A delegate behind the C interface that runs whole partitions of relu, scale and elementwise_add
// on equal shapes. Its options are `ops`, the op types that it takes, and `fail`, which makes it
// fail in "prepare" or in "run".
oarlock_delegate Interpreter(const char* name);
// How many of its instances, kernels and states exist.
int InterpreterObjects();

}  // namespace oarlock::testing
