// Adds an app's own delegate to those that sessions can choose.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "oarlock/delegate.h"
#include "oarlock/delegate_params.h"
#include "oarlock/export.h"

namespace oarlock {

struct ProvidedDelegate {
  // Null if the delegate is not enabled. It must outlive the sessions that use it.
  const oarlock_delegate* delegate = nullptr;
  // The lowest is applied first. As a rule it is the Position() of the enabling parameter.
  int rank = 0;
  std::map<std::string, std::string> options = {};  // For the delegate's create().
};

struct DelegateProvider {
  std::string name;
  std::vector<DelegateFlag> flags;
  // Called for each new Session, on its thread, with a value of the right type for every flag.
  std::function<ProvidedDelegate(const DelegateParams&)> create;
};

// Lasts for the rest of the process. A provider or flag whose name is taken is an Error.
OARLOCK_API void RegisterDelegateProvider(DelegateProvider provider);

}  // namespace oarlock
