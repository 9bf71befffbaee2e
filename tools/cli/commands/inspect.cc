#include <algorithm>
#include <ostream>

#include "lite/analysis/dot.h"
#include "lite/analysis/op_filter.h"
#include "lite/api/session_access.h"
#include "lite/import/import.h"
#include "lite/passes/passes.h"
#include "tools/cli/commands/commands.h"
#include "tools/cli/commands/flag_values.h"
#include "tools/cli/commands/model_flags.h"
#include "tools/cli/io/inputs.h"
#include "tools/cli/print/op_listing.h"
#include "tools/cli/print/summary.h"

namespace oarlock::cli {
namespace {

struct Totals {
  double flops = 0;
  int64_t weight_bytes = 0;
  int64_t arena_bytes = 0;
  int64_t unsized_ops = 0;
};

class Inspect {
 public:
  explicit Inspect(const Console& console) : console_(console) {}

  std::vector<Flag> Flags() {
    std::vector<Flag> flags = {
        {"--ops", "", "List the ops with their attributes", Into(list_ops_)},
        {"--full", "", "Do not shorten attributes and call stacks", Into(full_)},
        {"--weights", "", "Give each weight's statistics, and point out NaN and Inf",
         Into(weights_)},
        {"--op_type", "TYPE,...", "Only ops of these types; * matches any text",
         IntoList(filter_.types)},
        {"--name", "NAME,...", "Only these weights, and ops that read or write these names",
         IntoList(filter_.names)},
        {"--dot", "", "Print the graph for Graphviz", Into(as_dot_)},
        JsonFlag(as_json_)};
    inputs_.AddShapeFlags(flags);
    inputs_.AddLodFlag(flags);
    model_.AddTo(flags);
    return flags;
  }

  void Execute() {
    if (as_dot_ && (as_json_ || list_ops_ || weights_)) {
      Fail(ErrorCode::kInvalidInput, "--dot does not go with --json, --ops or --weights");
    }
    if ((full_ || !filter_.empty()) && !weights_ && !inputs_.has_shapes()) list_ops_ = true;
    const Model model = model_.Load();
    if (list_ops_ || inputs_.has_shapes()) ops_ = ListOps(model);
    if (inputs_.has_shapes() || as_dot_) {
      graph_ = ir::Import(model);
      ir::RemoveDeadNodes(graph_);
    }
    if (inputs_.has_shapes()) InferShapes(model);
    std::erase_if(ops_, [&](const ListedOp& listed) { return !filter_.Accepts(listed.op); });

    if (as_dot_) {
      console_.out << analysis::ToDot(model, graph_, costs_, filter_);
    } else if (as_json_) {
      console_.out << ToJson(model).Dump() << '\n';
    } else {
      Print(model);
    }
  }

 private:
  void InferShapes(const Model& model) {
    const std::vector<analysis::Array> inputs =
        inputs_.Make(model, InputsOf(model, graph_), console_).arrays;
    // In this format only the weights' own file has their shapes.
    if (model.format() == ModelFormat::kNb0Dir) model.RequireWeights();
    if (!model.has_weights()) analysis::InventWeights(graph_);
    try {
      costs_ = analysis::Costs(graph_, inputs, model.limits(), /*may_run=*/false);
      totals_.arena_bytes =
          analysis::ArenaBytes(graph_, inputs, SessionAccess::PlanOptionsFor(model, {}));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;
      console_.Note(fmt::format("shapes cannot be inferred: {}", error.what()));
    }
    AddCosts(ops_, graph_, costs_);
    for (const ListedOp& listed : ops_) {
      totals_.flops += listed.cost ? listed.cost->flops : 0;
      totals_.unsized_ops += listed.unsized ? 1 : 0;
      if (!model.has_weights()) {
        totals_.weight_bytes = CheckedAdd(totals_.weight_bytes, listed.weight_bytes);
      }
    }
    for (const ParamDesc& param : model.params())
      totals_.weight_bytes += static_cast<int64_t>(param.byte_size());
  }

  Json ToJson(const Model& model) const {
    Json json = SummaryToJson(model);
    if (list_ops_ || inputs_.has_shapes()) json.Set("ops", OpsToJson(ops_));
    if (inputs_.has_shapes()) {
      json.Set("totals", Json::Object({{"flops", totals_.flops},
                                       {"weight_bytes", totals_.weight_bytes},
                                       {"arena_bytes", totals_.arena_bytes},
                                       {"unsized_ops", totals_.unsized_ops}}));
    }
    if (weights_) json.Set("weight_statistics", WeightsToJson(model, filter_.names));
    return json;
  }

  void Print(const Model& model) const {
    PrintSummary(model, console_);
    if (list_ops_) {
      console_.Heading(filter_.empty() ? "Ops" : fmt::format("Matching ops: {}", ops_.size()));
      PrintOps(ops_, full_, console_);
    }
    if (weights_) PrintWeights(model, filter_.names, console_);
    if (!inputs_.has_shapes()) return;
    console_.Heading("Shapes");
    PrintCosts(ops_, console_);
    Table totals({"", ""});
    totals.Add({"FLOPs", FormatCount(totals_.flops)});
    totals.Add({"weights", FormatBytes(totals_.weight_bytes)});
    totals.Add({"arena", FormatBytes(totals_.arena_bytes)});
    if (totals_.unsized_ops > 0) {
      totals.Add({"not counted", Counted(totals_.unsized_ops, "op") +
                                     " marked ?, which only a run can size or which cannot run"});
    }
    console_.Heading("The whole model");
    totals.Print(console_);
  }

  const Console& console_;
  ModelFlags model_;
  InputFlags inputs_;
  analysis::OpFilter filter_;
  bool list_ops_ = false;
  bool full_ = false;
  bool weights_ = false;
  bool as_dot_ = false;
  bool as_json_ = false;

  ir::Graph graph_;
  analysis::Costs costs_;
  std::vector<ListedOp> ops_;
  Totals totals_;
};

}  // namespace

ExitStatus InspectCommand(const Invocation& call) {
  Inspect inspect(call.console);
  if (call.Parse(inspect.Flags())) inspect.Execute();
  return kDone;
}

}  // namespace oarlock::cli
