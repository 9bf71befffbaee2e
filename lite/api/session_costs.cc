#include "lite/api/session_costs.h"

#include "lite/api/session_access.h"

namespace oarlock {

analysis::Costs CostsOf(const Session& session, const Cancellation::Poll* poll) {
  const ir::Graph& graph = SessionAccess::PlanOf(session).graph;
  std::vector<analysis::Array> inputs;
  for (int index = 0; index < std::ssize(graph.inputs); ++index) {
    inputs.push_back(analysis::Capture(SessionAccess::ExecutorOf(session).input(index),
                                       /*channels_last=*/false));
  }
  Cancellation cancellation;
  cancellation.Start(/*time_limit_ms=*/0, poll);
  const Cancellation::Scope scope(&cancellation);
  return {graph, inputs, session.model().limits(), /*may_run=*/true};
}

}  // namespace oarlock
