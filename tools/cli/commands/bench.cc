#include <ostream>

#include "lite/analysis/type_names.h"
#include "lite/api/session_access.h"
#include "lite/api/session_costs.h"
#include "lite/delegates/plan_report.h"
#include "model_parser/platform/memory.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/commands/flag_values.h"
#include "tools/cli/commands/model_flags.h"
#include "tools/cli/io/files.h"
#include "tools/cli/io/fitting_size.h"
#include "tools/cli/io/inputs.h"
#include "tools/cli/print/profile_report.h"

namespace oarlock::cli {
namespace {

using Clock = analysis::Profiler::Clock;

double MillisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

struct Timings {
  double load = 0;
  double first_run = 0;
  std::vector<double> runs;
  double peak_mebibytes = 0;
};

class Bench {
 public:
  explicit Bench(const Console& console) : console_(console) {}

  std::vector<Flag> Flags() {
    std::vector<Flag> flags = {
        {"--warmup", "N", "Runs that are not timed, after the first [5]", Into(warmup_, 0)},
        {"--repeats", "N", "Timed runs [30]", Into(repeats_, 1)},
        {"--profile", "", "Also time each node, in further runs", Into(profile_)},
        {"--trace", "FILE", "Write one run's nodes for ui.perfetto.dev", Into(trace_path_)},
        JsonFlag(as_json_)};
    inputs_.AddAllFlags(flags);
    model_.AddTo(flags);
    session_.AddTo(flags);
    return flags;
  }

  void Execute() {
    Timings timings;
    const Clock::time_point start = Clock::now();
    Session session(model_.Load(session_.options.delegates), session_.options);
    timings.load = MillisecondsSince(start);

    const Inputs made =
        inputs_.Make(session.model(), InputsOf(session), console_, session_.options.seed);
    const std::vector<analysis::Array>& inputs = made.arrays;
    SetInputs(session, inputs);
    try {
      timings.first_run = Time(session, 1, "first run")[0];
    } catch (const Error& error) {
      FailWithFittingSize(error, session, inputs, made.picture && !inputs_.has_shapes());
    }
    Time(session, warmup_, "warming up");
    timings.runs = Time(session, repeats_, "timing");
    timings.peak_mebibytes = static_cast<double>(platform::PeakResidentBytes()) / (1 << 20);

    Json json = ToJson(session, inputs, timings);
    session_.ShowPlan(session, console_, as_json_ ? &json : nullptr);
    if (!as_json_) Print(session, inputs, timings);
    if (profile_ || !trace_path_.empty()) Profile(session, json);
    if (as_json_) console_.out << json.Dump() << '\n';
  }

 private:
  std::vector<double> Time(Session& session, int count, std::string_view phase,
                           analysis::Profiler* profiler = nullptr) const {
    constexpr double kMillisecondsBetweenUpdates = 100;
    std::vector<double> times;
    Clock::time_point shown;
    for (int run = 0; run < count; ++run) {
      if (run == 0 || MillisecondsSince(shown) > kMillisecondsBetweenUpdates) {
        console_.Progress(fmt::format("{} {}/{} {}", phase, run + 1, count,
                                      Bar(static_cast<double>(run) / count, 20)));
        shown = Clock::now();
      }
      const Clock::time_point start = Clock::now();
      SessionAccess::Run(session, profiler);
      times.push_back(MillisecondsSince(start));
      if (profiler != nullptr) profiler->EndRun();
    }
    console_.Progress("");
    return times;
  }

  void Profile(Session& session, Json& json) const {
    analysis::Profiler profiler;
    Time(session, repeats_, "profiling", &profiler);
    if (!trace_path_.empty()) WriteFile(trace_path_, TraceToJson(profiler).Dump() + "\n");
    if (!profile_) return;
    const analysis::Costs costs = CostsOf(session);
    if (as_json_) {
      json.Set("profile", ProfileToJson(profiler, costs));
    } else {
      PrintProfile(profiler, costs, console_);
    }
  }

  Json ToJson(const Session& session, std::span<const analysis::Array> inputs,
              const Timings& timings) const {
    Json shapes = Json::Array();
    for (size_t i = 0; i < inputs.size(); ++i) {
      shapes.Add(Json::Object({{"name", session.model().inputs()[i].name},
                               {"dtype", NameOf(inputs[i].dtype)},
                               {"shape", Json::Array(inputs[i].shape)}}));
    }
    Json used = Json::Array();
    for (const auto& use : delegates::DelegateUses(SessionAccess::PlanOf(session))) {
      used.Add(Json::Object({{"name", use.name}, {"nodes", use.nodes}}));
    }
    return Json::Object(
        {{"inputs", shapes},
         {"num_threads", session.num_threads()},
         {"warmup", warmup_},
         {"repeats", repeats_},
         {"latency_ms", Json::Object({{"median", analysis::Quantile(timings.runs, 0.5)},
                                      {"min", analysis::Quantile(timings.runs, 0)},
                                      {"p90", analysis::Quantile(timings.runs, 0.9)}})},
         {"load_ms", timings.load},
         {"first_run_ms", timings.first_run},
         {"peak_rss_mb", timings.peak_mebibytes},
         {"arena_bytes", SessionAccess::ExecutorOf(session).arena_bytes()},
         {"delegates", used}});
  }

  void Print(const Session& session, std::span<const analysis::Array> inputs,
             const Timings& timings) const {
    Table table({"", ""});
    for (size_t i = 0; i < inputs.size(); ++i) {
      table.Add({"input", fmt::format("{} {}", session.model().inputs()[i].name,
                                      analysis::TypeOf(inputs[i].dtype, inputs[i].shape))});
    }
    std::vector<std::string> used;
    for (const auto& use : delegates::DelegateUses(SessionAccess::PlanOf(session))) {
      used.push_back(fmt::format("{} ({})", use.name, Counted(use.nodes, "node")));
    }
    table.Add({"delegates", used.empty() ? "none" : Join(used)});
    table.Add({"threads", std::to_string(session.num_threads())});
    table.Add({"load", fmt::format("{:.3f} ms", timings.load)});
    table.Add({"first run", fmt::format("{:.3f} ms", timings.first_run)});
    table.Add(
        {"latency",
         fmt::format("{:.3f} ms median, {:.3f} min, {:.3f} p90, of {}",
                     analysis::Quantile(timings.runs, 0.5), analysis::Quantile(timings.runs, 0),
                     analysis::Quantile(timings.runs, 0.9), Counted(repeats_, "run"))},
        Style::kBold);
    table.Add({"memory",
               fmt::format("{:.1f} MiB at the peak, with an arena of {}", timings.peak_mebibytes,
                           FormatBytes(SessionAccess::ExecutorOf(session).arena_bytes()))});
    table.Print(console_);
  }

  const Console& console_;
  ModelFlags model_;
  SessionFlags session_;
  InputFlags inputs_;
  int warmup_ = 5;
  int repeats_ = 30;
  bool profile_ = false;
  std::string trace_path_;
  bool as_json_ = false;
};

}  // namespace

ExitStatus BenchCommand(const Invocation& call) {
  Bench bench(call.console);
  if (call.Parse(bench.Flags())) bench.Execute();
  return kDone;
}

}  // namespace oarlock::cli
