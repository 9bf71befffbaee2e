// The flags that say which model to open and how to run it. The objects must outlive their flags.
#pragma once

#include <string>
#include <vector>

#include "lite/runtime/plan.h"
#include "oarlock/session.h"
#include "tools/cli/commands/flags.h"
#include "tools/cli/print/console.h"
#include "tools/cli/print/json.h"

namespace oarlock::cli {

struct ModelFlags {
  void AddTo(std::vector<Flag>& flags);
  // `params` may name a cache.
  Model Load(const DelegateParams& params = {}) const;

  std::string path;
  LoadOptions options;
};

struct SessionFlags {
  // The delegates' flags come from their providers.
  void AddTo(std::vector<Flag>& flags);
  // If --print_plan was given, prints the plan, or adds it to `json` if that is not null.
  void ShowPlan(const Session& session, const Console& console, Json* json) const;

  SessionOptions options;
  bool print_plan = false;
};

Flag JsonFlag(bool& json);

}  // namespace oarlock::cli
