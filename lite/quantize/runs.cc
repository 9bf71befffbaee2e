#include "lite/quantize/runs.h"

#include <algorithm>
#include <exception>

#include "lite/delegates/providers.h"
#include "model_parser/platform/threads.h"

namespace oarlock::quantize {
namespace {

ir::Graph WithOutputs(ir::Graph graph, std::vector<ir::ValueId> outputs) {
  graph.outputs = std::move(outputs);
  return graph;
}

}  // namespace

Machine::Machine(int num_threads, const Limits& model_limits)
    : pool(std::min(num_threads > 0 ? num_threads : INT32_MAX, platform::AllowedCores())),
      limits(model_limits) {}

void Machine::ForEach(size_t count, const std::function<void(size_t)>& task) {
  std::vector<std::exception_ptr> failures(count);
  pool.For(static_cast<int64_t>(count), [&](int64_t index, int /*thread*/) {
    try {
      task(index);
    } catch (...) {
      failures[index] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

Runner::Runner(ir::Graph graph, Machine& machine)
    : plan_(runtime::BuildPlan(std::move(graph), delegates::MakePlanOptions({}, machine.limits))),
      executor_(plan_, machine.pool, machine.limits) {}

Runner::Runner(ir::Graph graph, std::vector<ir::ValueId> outputs, Machine& machine)
    : Runner(WithOutputs(std::move(graph), std::move(outputs)), machine) {}

void Runner::Run(const Sample& sample) {
  try {
    for (int index = 0; const analysis::Array& input : sample.inputs) {
      void* bytes = executor_.ResizeInput(index++, input.dtype, input.shape, input.lod);
      std::ranges::copy(input.bytes, static_cast<std::byte*>(bytes));
    }
    executor_.Seed(1);
    executor_.Run();
  } catch (const Error& error) {
    Fail(error.code(), "{}: {}", sample.name, error.what());
  }
}

}  // namespace oarlock::quantize
