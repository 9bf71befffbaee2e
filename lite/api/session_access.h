// What the project's own tools and tests may do with a Session beyond the public API.
#pragma once

#include <span>
#include <vector>

#include "lite/analysis/array.h"
#include "lite/core/cancellation.h"
#include "lite/ir/graph.h"
#include "lite/runtime/executor.h"
#include "lite/runtime/plan.h"
#include "oarlock/session.h"

namespace oarlock {

struct PictureView;
struct Preprocessing;

// What a session's runs have left for its next one.
struct SavedState {
  std::vector<analysis::Array> variables;  // Empty for the initial state.
  int64_t seed = 0;                        // See Executor::seed().
};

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
  // See oarlock/pictures.h.
  static void SetPictures(Session& session, size_t index, std::span<const PictureView> pictures,
                          const Preprocessing& how);
  static ThreadPool& PoolOf(Session& session);
  // Checks the inputs and infers shapes without computing, for Executor::Sized and arena_bytes.
  static void Prepare(Session& session);
  static void Run(Session& session, runtime::Observer* observer,
                  const Cancellation::Poll* poll = nullptr);
  // As Session::RunOn(). However it ends, no output points into the inputs.
  static void RunOn(Session& session, std::span<const TensorView> inputs,
                    const Cancellation::Poll* poll = nullptr);

  static SavedState SaveState(Session& session);
  // `state` is from a session of the same model.
  static void RestoreState(Session& session, const SavedState& state);
};

}  // namespace oarlock
