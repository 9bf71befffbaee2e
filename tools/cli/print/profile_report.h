// What `oarlock bench` makes of a profile.
#pragma once

#include "lite/analysis/profile.h"
#include "tools/cli/print/console.h"
#include "tools/cli/print/json.h"

namespace oarlock::cli {

void PrintProfile(const analysis::Profiler& profiler, const analysis::Costs& costs,
                  const Console& console);
Json ProfileToJson(const analysis::Profiler& profiler, const analysis::Costs& costs);
// The last run in the Trace Event format, which Perfetto opens.
Json TraceToJson(const analysis::Profiler& profiler);

}  // namespace oarlock::cli
