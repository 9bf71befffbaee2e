// Holds the facts in each op's row against what its kernel does on the recorded cases.
#include <fmt/core.h>

#include <cstring>
#include <map>
#include <set>

#include "lite/import/import.h"
#include "lite/ops/registry.h"
#include "lite/runtime/executor.h"
#include "oarlock/oarlock.h"
#include "tests/support/catch.h"
#include "tests/support/pack.h"

namespace oarlock::testing {
namespace {

using runtime::Plan;
using runtime::Step;

template <typename Claim, typename Fact>
bool Allows(const std::optional<Claim>& claim, Fact fact) {
  return !claim || *claim == fact;
}

bool Fits(const ir::Type& type, const Tensor& tensor) {
  return Allows(type.dtype, tensor.dtype) && Allows(type.rank, tensor.rank()) &&
         Allows(type.length, tensor.size()) &&
         std::ranges::all_of(tensor.members, [&](const ConstantPtr& member) {
           return type.members && Allows(type.members->dtype, member->dtype()) &&
                  Allows(type.members->rank, member->shape().rank());
         });
}

// Whether a rule had all that it could ask for.
bool HasTypedInputs(const ir::Graph& graph, const ir::Node& node) {
  return std::ranges::all_of(node.inputs, [&](ir::Operand input) {
    const ir::Type type = graph.TypeOf(input.value);
    return type.dtype && type.rank && !type.members;
  });
}

class Judge : public runtime::Observer {
 public:
  void Before(const Plan& /*plan*/, const Step& /*step*/) override {}

  void After(const Plan& plan, const Step& step, std::span<const Tensor> tensors) override {
    const ir::Node& node = step.node;
    for (const auto& operands : {node.inputs, node.outputs}) {
      for (const auto [slot, value] : operands) {
        const ir::Type type = plan.graph.TypeOf(value);
        if (Fits(type, tensors[value])) continue;
        faults.insert(fmt::format("{} of {} is {} {}, but was typed as {}", slot.value(),
                                  node.type.value(), tensors[value].dtype, tensors[value].shape,
                                  ir::ToString(type)));
      }
    }
    if (const ops::OpDef* op = ops::FindOp(node.type.value())) {
      NoteWhatIsKnown(plan.graph, node);
      CheckScalars(*op, node, tensors);
      const double flops = ops::Flops(node, [&](ir::ValueId id) { return tensors[id].shape; });
      if (!(flops >= 0)) faults.insert(fmt::format("{} costs {}", op->type, flops));
    }
  }

  std::set<std::string> faults;
  std::set<std::string>
      without_dtype;  // Ops that once left it open although their inputs had types.
  std::map<std::string, bool> has_rank;  // Whether the op ever gave all its outputs one.

 private:
  void NoteWhatIsKnown(const ir::Graph& graph, const ir::Node& node) {
    if (!HasTypedInputs(graph, node)) return;
    const std::string type(node.type.value());
    bool all_ranked = true;
    for (const ir::Operand& output : node.outputs) {
      if (!graph.TypeOf(output.value).dtype) without_dtype.insert(type);
      all_ranked = all_ranked && graph.TypeOf(output.value).rank;
    }
    has_rank[type] |= all_ranked;
  }

  // An op that is told its shape gives what it is told, in old models too.
  void CheckScalars(const ops::OpDef& op, const ir::Node& node, std::span<const Tensor> tensors) {
    const auto is_scalar = [&](ir::Operand operand) { return tensors[operand.value].rank() == 0; };
    const bool is_told = node.attrs.HasAttr("shape") || op.HasInput("ShapeTensor");
    if (std::ranges::any_of(node.outputs, is_scalar) &&
        std::ranges::none_of(node.inputs, is_scalar) && !is_told && !op.Has(ops::kCanGiveScalar) &&
        tensors[node.inputs.at(0).value].members.empty()) {
      faults.insert(fmt::format("{} gives a scalar, but lacks kCanGiveScalar", op.type));
    }
  }
};

void Watch(const RecordedCase& recorded, bool optimize, Judge& judge) {
  const Model model = Model::FromBytes(recorded.program, recorded.weights);
  const Plan plan = runtime::BuildPlan(ir::Import(model), {.optimize = optimize});
  ThreadPool pool(1);
  runtime::Executor executor(plan, pool, {});
  for (const RecordedRun& run : recorded.runs) {
    for (const RecordedTensor& input : run.inputs) {
      const TensorView view = input.view();
      const auto port = std::ranges::find(model.inputs(), input.name, &Port::name);
      void* memory = executor.ResizeInput(static_cast<int>(port - model.inputs().begin()),
                                          view.dtype(), Shape(view.shape()), view.lod());
      std::ranges::copy(view.bytes(), static_cast<std::byte*>(memory));
    }
    executor.Run(&judge);
  }
}

TEST_CASE("each static type is that of the tensor that is computed", "[types]") {
  Judge judge;
  for (const RecordedCase& recorded : ReadPacks(kRecordedFolder)) {
    for (const bool optimize : {false, true}) Watch(recorded, optimize, judge);
    for (const std::string& fault : std::exchange(judge.faults, {})) {
      FAIL_CHECK(recorded.name << ": " << fault);
    }
  }

  // A rule that claims nothing is never wrong, so each must also claim enough.
  CHECK(judge.without_dtype == std::set<std::string>());
  std::set<std::string> never_ranked;
  for (const auto& [type, ranked] : judge.has_rank) {
    if (!ranked) never_ranked.insert(type);
  }
  // Whether a squeeze drops an axis depends on its dimension.
  CHECK(never_ranked == std::set<std::string>{"squeeze2"});
  CHECK(judge.has_rank.size() > ops::AllOps().size() * 9 / 10);
}

}  // namespace
}  // namespace oarlock::testing
