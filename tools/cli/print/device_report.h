#pragma once

#include "lite/delegates/device_survey.h"
#include "tools/cli/print/console.h"
#include "tools/cli/print/json.h"

namespace oarlock::cli {

void PrintDevices(const delegates::DeviceSurvey& survey, const Console& console);
Json DevicesToJson(const delegates::DeviceSurvey& survey);

}  // namespace oarlock::cli
