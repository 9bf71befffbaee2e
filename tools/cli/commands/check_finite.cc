#include "tools/cli/commands/check_finite.h"

#include <algorithm>

#include "lite/analysis/steps.h"
#include "lite/api/session_access.h"
#include "lite/import/import.h"
#include "lite/ops/common/elements.h"
#include "tools/cli/io/inputs.h"

namespace oarlock::cli {
namespace {

// Not an Error, to which the executor would add the op's name once more.
struct Finding {
  std::string message;
};

std::string FaultyWeights(const ir::Graph& graph, const ir::Node& node) {
  std::string text;
  for (const ir::Operand& input : node.inputs) {
    const Constant* weight = graph.ConstantOf(input.value);
    if (weight == nullptr) continue;
    analysis::Array array(weight->dtype(), weight->shape());
    weight->CopyTo(array.bytes.data());
    const std::string faults = analysis::Measure(array).Faults();
    if (faults.empty()) continue;
    text += fmt::format("; its weight {} holds {}", graph.values[input.value].name, faults);
  }
  return text;
}

class FiniteChecker : public analysis::ResultObserver {
 public:
  void After(const runtime::Plan& plan, const runtime::Step& step,
             std::span<const Tensor> tensors) override {
    for (const ir::Operand& output : step.node.outputs) {
      const Tensor& tensor = tensors[output.value];
      if (!ops::IsReal(tensor.dtype) || !analysis::HasValues(tensor)) continue;
      const std::string faults = analysis::Measure(analysis::Capture(tensor, false)).Faults();
      if (faults.empty()) continue;
      const ir::Node& node = analysis::LeadNode(plan, step);
      throw Finding{fmt::format(
          "{} is the first op to yield a value that is not finite: {} of {}{}{}",
          ir::Describe(node, plan.graph.values), faults, tensor.size(),
          step.delegate.empty()
              ? ""
              : fmt::format("; {} ran it as {}", step.delegate, analysis::FusedTypes(plan, step)),
          FaultyWeights(plan.graph, node))};
    }
  }
};

}  // namespace

void RunCheckingFinite(Session& session, std::span<const analysis::Array> inputs) {
  const Model& model = session.model();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string faults = analysis::Measure(inputs[i]).Faults();
    if (faults.empty()) continue;
    Fail(ErrorCode::kInvalidInput, "input {} holds {}", model.inputs()[i].name, faults);
  }
  FiniteChecker checker;
  try {
    // Folding and fusion blur which op is at fault, and a fused ReLU can hide a NaN. So the ops
    // first run one by one, unless only a delegate knows some of them.
    if (model.UnsupportedOps().empty()) {
      Session plain = SessionAccess::Make(model, ir::Import(model),
                                          {.limits = model.limits(), .optimize = false});
      SetInputs(plain, inputs);
      SessionAccess::Run(plain, &checker);
    }
    SessionAccess::Run(session, &checker);
  } catch (const Finding& finding) {
    Fail(ErrorCode::kInvalidInput, "{}", finding.message);
  }
}

}  // namespace oarlock::cli
