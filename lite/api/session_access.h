// What the project's own tools and tests may do with a Session beyond the public API.
#pragma once

#include "lite/core/cancellation.h"
#include "lite/ir/graph.h"
#include "lite/runtime/executor.h"
#include "lite/runtime/plan.h"
#include "oarlock/session.h"

namespace oarlock {

struct SessionAccess {
  // Runs `graph` in the place of the model's own, such as ir::Import(model) with other outputs.
  // Inputs and outputs have the names of the graph's values. The delegates are those of
  // `plan_options`, not of `options`.
  static Session Make(const Model& model, ir::Graph graph, const runtime::PlanOptions& plan_options,
                      const SessionOptions& options = {});
  // What Session's constructor plans with.
  static runtime::PlanOptions PlanOptionsFor(const Model& model, const SessionOptions& options);

  static const runtime::Plan& PlanOf(const Session& session);
  static const runtime::Executor& ExecutorOf(const Session& session);
  // Checks the inputs and infers shapes without computing, for Executor::Sized and arena_bytes.
  static void Prepare(Session& session);
  static void Run(Session& session, runtime::Observer* observer,
                  const Cancellation::Poll* poll = nullptr);
};

}  // namespace oarlock
