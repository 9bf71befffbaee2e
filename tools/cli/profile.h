// Where the time of a run goes.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "lite/runtime/executor.h"
#include "tools/cli/costs.h"
#include "tools/cli/print/console.h"
#include "tools/cli/print/json.h"

namespace oarlock::cli {

// The plan must outlive it.
class Profiler : public runtime::Observer {
 public:
  using Clock = std::chrono::steady_clock;

  void Before(const runtime::Plan& plan, const runtime::Step& step) override;
  void After(const runtime::Plan& plan, const runtime::Step& step,
             std::span<const Tensor> tensors) override;
  // Call it after each run.
  void EndRun();

  // A step's time is its median over the runs, without that of the steps in its regions.
  void Print(const Costs& costs, const Console& console) const;
  Json ToJson(const Costs& costs) const;
  // The last run in the Trace Event format, which Perfetto opens.
  Json Trace() const;

 private:
  struct Record {
    const runtime::Plan* plan;
    const runtime::Step* step;
    std::vector<Shape> inputs;  // In the first call.
    std::vector<Shape> outputs;
    std::vector<double> milliseconds;  // For each run.
  };
  struct Call {
    size_t record;
    Clock::time_point start;
    Clock::duration duration{};
    Clock::duration nested{};
  };
  struct Row;

  std::vector<Row> ByStep(const Costs& costs) const;
  static std::vector<Row> ByType(std::span<const Row> steps);

  std::vector<Record> records_;
  std::unordered_map<const runtime::Step*, size_t> record_of_;
  std::vector<Call> open_;
  std::vector<Call> calls_;
  std::vector<Call> last_run_;
  size_t runs_ = 0;
};

// The value that `share` of the samples do not exceed, interpolated. There must be a sample.
double Quantile(std::vector<double> samples, double share);

}  // namespace oarlock::cli
