#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "oarlock/delegate_params.h"
#include "oarlock/export.h"
#include "oarlock/model.h"
#include "oarlock/tensor_view.h"

namespace oarlock {

struct SessionOptions {
  int num_threads = 1;  // The caller's thread is one of them.
  DelegateParams delegates = {};

  // Room for later options, each of which takes its place from this array, so that the struct keeps
  // its size. Leave it as it is: in such an option, 0 stands for its default.
  int64_t reserved[16] = {};  // NOLINT(modernize-avoid-c-arrays)
};

// Runs a model. A session is for one thread at a time, and stays usable after an exception. Setting
// the inputs, running and reading the outputs again at the same shapes allocates nothing, unless a
// shape in the model depends on values.
class OARLOCK_API Session {
 public:
  // Optimises the model; the first run packs its weights. All the ops that nothing can run are
  // listed in one Error with the code kUnsupported.
  OARLOCK_ABI_TAG explicit Session(const Model& model, const SessionOptions& options = {});
  // A session that was moved from can only be assigned to or destroyed.
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // A session for another thread, which shares the packed weights and has no inputs yet. This may
  // be called while the session runs.
  Session Clone() const;

  const Model& model() const;

  // Copies the data, which then serves every run until it is set again. The type and the rank must
  // be those that the model declares; the dimensions may differ. Indices are those of
  // Model::inputs().
  void SetInput(std::string_view name, const TensorView& tensor);
  void SetInput(size_t index, const TensorView& tensor);

  void Run();

  // The data lasts until the next Run(). Indices are those of Model::outputs().
  TensorView Output(std::string_view name) const;
  TensorView Output(size_t index) const;

 private:
  friend struct SessionAccess;
  struct State;
  explicit Session(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace oarlock
