// What `oarlock diff` makes of a comparison.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lite/analysis/comparison.h"
#include "oarlock/session.h"
#include "tools/cli/print/console.h"
#include "tools/cli/print/json.h"

namespace oarlock::cli {

struct Tolerance {
  double bound;
  // Rounding to int8 can fall either way, so there the mean error counts and not the largest.
  bool on_mean;
};

// The sessions must outlive it.
class DiffReport {
 public:
  // `matching` is absent if the sessions are of one model.
  DiffReport(const Session& first, const Session& second,
             std::optional<analysis::Matching> matching,
             std::vector<analysis::ComparedTensor> tensors, Tolerance tolerance);

  // The errors of the outputs in an ordinary run, if the tensors were compared step by step.
  void SetEndToEnd(std::vector<analysis::Errors> outputs) { end_to_end_ = std::move(outputs); }

  bool differs() const { return first_difference_ != nullptr; }
  void Print(const Console& console) const;
  void AddTo(Json& json) const;

  DiffReport(const DiffReport&) = delete;
  DiffReport& operator=(const DiffReport&) = delete;

 private:
  // The op at fault in each plan; null for an output that no op computes.
  struct Culprit {
    const ir::Node* first = nullptr;
    const ir::Node* second = nullptr;
    double weight_difference = 0;
    const analysis::LayerPair* merged = nullptr;
  };

  double ErrorOf(const analysis::ComparedTensor& tensor) const;
  bool Exceeds(const analysis::ComparedTensor& tensor) const;
  Culprit Blame() const;
  void PrintVerdict(const Console& console) const;

  const Model& first_model_;
  const Model& second_model_;
  const runtime::Plan& first_;
  const runtime::Plan& second_;
  std::optional<analysis::Matching> matching_;
  std::vector<analysis::ComparedTensor> tensors_;
  Tolerance tolerance_;
  std::vector<analysis::Errors> end_to_end_;
  const analysis::ComparedTensor* first_difference_ = nullptr;
};

}  // namespace oarlock::cli
