#include <ostream>

#include "tools/cli/commands/commands.h"
#include "tools/cli/commands/model_flags.h"
#include "tools/cli/print/device_report.h"

namespace oarlock::cli {

ExitStatus DevicesCommand(const Invocation& call) {
  bool as_json = false;
  if (!call.Parse({JsonFlag(as_json)})) return kDone;
  const delegates::DeviceSurvey survey = delegates::SurveyDevices();
  if (as_json) {
    call.console.out << DevicesToJson(survey).Dump() << '\n';
  } else {
    PrintDevices(survey, call.console);
  }
  return kDone;
}

}  // namespace oarlock::cli
