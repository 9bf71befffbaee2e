// Running graphs on samples, and work that is spread over the same threads.
#pragma once

#include <functional>

#include "lite/quantize/options.h"
#include "lite/runtime/executor.h"

namespace oarlock::quantize {

struct Machine {
  Machine(int num_threads, const Limits& model_limits);

  // As ThreadPool::For(), but a task may throw.
  void ForEach(size_t count, const std::function<void(size_t)>& task);

  ThreadPool pool;
  const Limits limits;
};

// A graph as a session with default options would run it. The machine must outlive it.
class Runner {
 public:
  Runner(ir::Graph graph, Machine& machine);
  // Gives the values `outputs` in the place of the graph's own.
  Runner(ir::Graph graph, std::vector<ir::ValueId> outputs, Machine& machine);

  // An Error names the sample. Random ops draw the same numbers each time.
  void Run(const Sample& sample);
  const Tensor& output(size_t index) const { return executor_.output(static_cast<int>(index)); }

 private:
  const runtime::Plan plan_;
  runtime::Executor executor_;
};

}  // namespace oarlock::quantize
