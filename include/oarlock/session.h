#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "oarlock/delegate_params.h"
#include "oarlock/export.h"
#include "oarlock/model.h"
#include "oarlock/tensor_view.h"

namespace oarlock {

struct SessionOptions {
  // The most threads that a run uses, counting the caller's. A session never has more than the
  // cores that the process is allowed, and 0 asks for that many.
  int num_threads = 1;
  DelegateParams delegates = {};
  // A run that takes longer ends in an Error with the code kCancelled. 0 sets no limit.
  int64_t time_limit_ms = 0;
  // Makes the random ops that have no seed of their own repeatable. Each run draws other numbers,
  // but sessions with one seed draw the same ones, run for run. With 0 they differ.
  int64_t seed = 0;

  // Room for later options, each of which takes its place from this array, so that the struct keeps
  // its size. Leave it as it is: in such an option, 0 stands for its default.
  int64_t reserved[14] = {};  // NOLINT(modernize-avoid-c-arrays)
};

// Runs a model. A session is for one thread at a time, and stays usable after an exception. Setting
// the inputs, running and reading the outputs again at the same shapes allocates nothing, unless a
// shape in the model depends on values. The child of a fork() may use the sessions that it
// inherits.
class OARLOCK_API Session {
 public:
  // Optimises the model; the first run packs its weights. All the ops that nothing can run are
  // listed in one Error with the code kUnsupported.
  OARLOCK_ABI_TAG explicit Session(const Model& model, const SessionOptions& options = {});
  // A session that was moved from can only be assigned to or destroyed.
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // A session for another thread, which shares the packed weights and has no inputs yet and the
  // initial state. This may be called while the session runs.
  Session Clone() const;

  const Model& model() const;
  // How many threads a run uses, which may be fewer than were asked for.
  int num_threads() const;

  // Copies the data, which then serves every run until it is set again. The type and the rank must
  // be those that the model declares; the dimensions may differ. Indices are those of
  // Model::inputs().
  void SetInput(std::string_view name, const TensorView& tensor);
  void SetInput(size_t index, const TensorView& tensor);

  void Run();
  // Runs on these inputs, in the order of Model::inputs(), and as a rule reads them where they lie.
  // They must not change until it returns, and afterwards no input is set.
  void RunOn(std::span<const TensorView> inputs);
  // Makes the run that is under way end soon, in an Error with the code kCancelled. It has no
  // effect on a run that starts later. Any thread may call this, and so may a signal handler.
  void Cancel() noexcept;

  // The data lasts until the next Run() or Shrink(). Indices are those of Model::outputs().
  TensorView Output(std::string_view name) const;
  TensorView Output(size_t index) const;

  // A model's state is the persistable variables that it writes, such as a streaming model's memory
  // of earlier chunks. Each run that succeeds leaves them to the next. This gives them the file's
  // values again, and starts the random numbers of SessionOptions::seed over.
  void ResetState();

  // Returns the working memory to the system, with the inputs and outputs, so the inputs must be
  // set again. The packed weights and the state stay. A session also frees, unasked, what one large
  // run has left once a stretch of small ones has followed; that keeps the inputs.
  void Shrink();

 private:
  friend struct SessionAccess;
  struct State;
  explicit Session(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace oarlock
