// Comparing two models, or one model's delegates with its reference kernels.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lite/analysis/verdict.h"
#include "lite/core/cancellation.h"
#include "oarlock/session.h"

namespace oarlock {

class ModelDiff {
 public:
  // Without `other`, the first side is the reference kernels and the second the delegates of
  // `options`. Two models must have as many inputs and outputs.
  ModelDiff(const Model& model, const Model* other, const SessionOptions& options);

  const Session& second() const { return second_; }
  // The first model's, with what it leaves open taken from the other.
  std::vector<Port> Inputs() const;

  // Takes an array for each of Inputs(). Without a tolerance it chooses one that suits the models.
  // The result points into this object.
  analysis::Verdict Run(std::span<const analysis::Array> inputs, std::optional<double> tolerance,
                        const Cancellation::Poll* poll = nullptr);

 private:
  void SetBothInputs(std::span<const analysis::Array> inputs);

  bool alone_;
  Session second_;
  Session first_;
};

}  // namespace oarlock
