// Where the time of a run goes.
#pragma once

#include <chrono>
#include <deque>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "lite/analysis/costs.h"
#include "lite/runtime/executor.h"

namespace oarlock::analysis {

// The plan must outlive it.
class Profiler : public runtime::Observer {
 public:
  using Clock = std::chrono::steady_clock;

  struct Record {
    const runtime::Plan* plan;
    const runtime::Step* step;
    std::vector<Shape> inputs;  // In the first call.
    std::vector<Shape> outputs;
    std::vector<double> milliseconds;  // For each run.
  };
  // Rows and events point at records, which last until the next run.
  struct Row {
    double gflops() const { return milliseconds > 0 ? flops / milliseconds / 1e6 : 0; }

    std::string type;
    std::string runner;
    const Record* record = nullptr;  // Null in a row that sums steps.
    int steps = 0;
    double milliseconds = 0;
    double share = 0;
    double flops = 0;
  };
  struct Event {
    const Record* record;
    double start;  // In milliseconds, from the run's first call.
    double milliseconds;
  };

  void Before(const runtime::Plan& plan, const runtime::Step& step) override;
  void After(const runtime::Plan& plan, const runtime::Step& step,
             std::span<const Tensor> tensors) override;
  void OnDevice(std::span<const runtime::DeviceCall> calls) override;
  // Call it after each run.
  void EndRun();

  // The steps in the order of their first calls. A step's time is its median over the runs, without
  // that of the steps in its regions, or of its kernels on a device, which have rows of their own.
  std::vector<Row> ByStep(const Costs& costs) const;
  // Sums the steps of each op type and runner, and puts the slowest first.
  static std::vector<Row> ByType(std::span<const Row> steps);
  // The calls of the last run, in the order in which they began.
  std::vector<Event> LastRun() const;

 private:
  struct Call {
    size_t record;
    Clock::time_point announced;  // Before the profiler's own work for this call.
    Clock::time_point start;
    Clock::duration duration{};
    Clock::duration nested{};
  };

  std::vector<Record> records_;
  std::unordered_map<const runtime::Step*, size_t> record_of_;
  // For each step that runs on a device, the records of its kernels, and the steps that stand for
  // those kernels.
  std::unordered_map<size_t, std::vector<size_t>> kernels_of_;
  std::deque<runtime::Step> kernel_steps_;
  std::vector<Call> open_;
  std::vector<Call> calls_;
  std::vector<Call> last_run_;
  size_t runs_ = 0;
};

// The value that `share` of the samples do not exceed, interpolated. There must be a sample.
double Quantile(std::vector<double> samples, double share);

}  // namespace oarlock::analysis
