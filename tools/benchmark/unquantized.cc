#include "tools/benchmark/unquantized.h"

#include "lite/api/session_access.h"
#include "lite/import/import.h"
#include "lite/passes/quantization.h"

namespace oarlock::benchmark {

Session UnquantizedSession(const Model& model, const SessionOptions& options) {
  ir::Graph graph = ir::Import(model);
  for (ir::Node& node : graph.nodes) {
    // This op only multiplies.
    if (node.Is("quantize_levels")) node.type = graph.context->Str("dequantize_levels");
  }
  ir::ExpandQuantization(graph);
  for (ir::Value& value : graph.values) {
    // The copy does not tell what it was made from, so no kernel can keep it narrow.
    if (value.constant != nullptr && value.constant->scaling() != nullptr)
      value.constant = Constant::Reshape(value.constant, value.constant->shape());
  }
  return SessionAccess::Make(model, std::move(graph), SessionAccess::PlanOptionsFor(model, options),
                             options);
}

}  // namespace oarlock::benchmark
