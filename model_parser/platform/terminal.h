#pragma once

#include <cstdio>

namespace oarlock::platform {

bool IsTerminal(std::FILE* stream);

}  // namespace oarlock::platform
