#pragma once

#include "tools/cli/print/console.h"
#include "tools/cli/print/json.h"
#include "tools/cli/results/findings.h"

namespace oarlock::cli {

void PrintFindings(const Findings& findings, const Decoding& decoding, const Console& console);
// Sets the members of `json` that the task has.
void AddFindings(const Findings& findings, const Decoding& decoding, Json& json);

}  // namespace oarlock::cli
