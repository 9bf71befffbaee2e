// What `oarlock diff` makes of a comparison.
#pragma once

#include "lite/analysis/verdict.h"
#include "oarlock/model.h"
#include "tools/cli/print/console.h"
#include "tools/cli/print/json.h"

namespace oarlock::cli {

// The models and the verdict must outlive it.
class DiffReport {
 public:
  DiffReport(const Model& first, const Model& second, const analysis::Verdict& verdict)
      : first_model_(first), second_model_(second), verdict_(verdict) {}

  void Print(const Console& console) const;
  void AddTo(Json& json) const;

 private:
  void PrintVerdict(const Console& console) const;

  const Model& first_model_;
  const Model& second_model_;
  const analysis::Verdict& verdict_;
};

}  // namespace oarlock::cli
