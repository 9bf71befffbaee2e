#pragma once

#include <vector>

#include "lite/delegates/providers.h"

namespace oarlock::delegates {

// A new delegate gets its flags in every command by a row here.
std::vector<Provider> BuiltinProviders();

}  // namespace oarlock::delegates
